"""`policy_team` and `mixed_team` in somebody else's env, under `record` and in a user's own loop."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import teamenvs
from teamenvs import InputError, mixed_team, policy_team

STEPS = 4
NAMES = [("red", "green", "blue"), tuple(f"unit {index:x}" for index in range(11, 0, -1)), (2, 0, ("van", 1), None)]


class Shifts(ParallelEnv):
    """Each agent works for a range of steps, and sees its seat in a form of its own."""

    def __init__(self, names, shifts=None, order=1):
        self.possible_agents, self.metadata, self.order = list(names), {}, order
        self.shifts = dict.fromkeys(names, range(STEPS)) | (shifts or {})

    def action_space(self, agent):
        return spaces.Discrete(50)

    def reset(self, seed=None, options=None):
        self.time, self.agents = -1, []
        return self.step({})[::4]

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.time += 1
        self.agents = [agent for agent, shift in self.shifts.items() if self.time in shift][:: self.order]
        shown = [*self.agents, *(agent for agent in actions if agent not in self.agents)]
        obs = {agent: FORMS[seat % 3](seat) for agent in shown for seat in [list(self.shifts).index(agent)]}
        left, infos = {agent: agent not in self.agents for agent in shown}, {"first": True, "intent": "ours"}
        return obs, dict.fromkeys(shown, 0), left, dict.fromkeys(shown, False), dict.fromkeys(shown, infos)


FORMS = lambda seat: {"seat": seat}, lambda seat: np.full((2, 2), seat), int
READERS = lambda obs: obs["seat"], lambda obs: obs[..., 0, 1], lambda obs: obs + 0


def task_of(make_env):
    members = len(make_env().possible_agents)
    return teamenvs.ExternalTask(make_env, ["a", "b"], lambda env: np.zeros((members, 2, 1)), horizon=STEPS)


def recorded(make_env, team):
    episodes = teamenvs.record(task_of(make_env), team, 2)
    return episodes.actions[episodes.action_rows].tolist()


def own_loop(make_env, team):
    env, rows = make_env(), []
    for _ in range(2):
        obs, infos = env.reset()
        team.reset()
        while env.agents:
            chosen = team.act(obs, infos)
            actions = {agent: chosen[agent] for agent in env.agents}
            rows.append([actions.get(agent, -1) for agent in env.possible_agents])
            obs, *_, infos = env.step(actions)
    return rows


def of_teams(policies, **options):
    if isinstance(policies, dict):
        return mixed_team({agent: policy_team(policy, **options) for agent, policy in policies.items()})
    return mixed_team([policy_team(policy, **options) for policy in policies])


def of_one_team(policies, **options):
    team = policy_team(policies, **options)
    return mixed_team(dict.fromkeys(policies, team) if isinstance(policies, dict) else [team] * len(policies))


every_way = pytest.mark.parametrize("play", [recorded, own_loop])
every_team = pytest.mark.parametrize("make_team", [policy_team, of_teams, of_one_team])


@every_way
@every_team
@pytest.mark.parametrize("names", NAMES)
def test_seats_follow_possible_agents_or_names(play, make_team, names):
    policies = [lambda obs, seat=seat: READERS[seat % 3](obs) + seat for seat in range(len(names))]
    by_name = dict(reversed(list(zip(names, policies, strict=True))))
    for team in make_team(policies), make_team(by_name), make_team(policies, batched=True):
        assert play(lambda: Shifts(names), team) == [list(range(0, 2 * len(names), 2))] * 2 * STEPS


def counting(stride):
    return lambda obs, count: (count, count + stride)


@every_way
@every_team
def test_memory_stays_with_agents_who_leave_and_join(play, make_team):
    team = make_team({"blue": counting(10), "red": counting(1), "green": counting(3)}, memory=0)
    rows = play(lambda: Shifts(NAMES[0], {"red": range(2), "green": range(1, 4)}, order=-1), team)
    assert rows == [[0, -1, 0], [1, 0, 10], [-1, 3, 20], [-1, 6, 30]] * 2


@every_team
def test_a_list_is_seated_by_record_and_refused_where_its_order_is_unknown(make_team):
    policies = [lambda obs, seat=seat: seat for seat in range(3)]

    def make_env():
        return Shifts(NAMES[0], {"green": range(3, 4)}, order=-1)

    assert recorded(make_env, make_team(policies)) == ([[0, -1, 2]] * 3 + [[0, 1, 2]]) * 2
    with pytest.raises(InputError, match=r"2 agents in play.*give the team a dict"):
        own_loop(make_env, make_team(policies))
    team = make_team(policies)
    own_loop(lambda: Shifts(NAMES[0]), team)
    with pytest.raises(InputError, match="came in the order"):
        own_loop(lambda: Shifts(NAMES[0], order=-1), team)


@every_way
@every_team
def test_an_agent_outside_possible_agents_is_named(play, make_team):
    with pytest.raises(InputError, match="'pink' is in play, but not among the possible_agents"):
        play(lambda: Shifts(NAMES[0], {"pink": range(1, 3)}), make_team([lambda obs: 0] * 3))


@every_way
@every_team
def test_an_agent_with_no_policy_is_named(play, make_team):
    with pytest.raises(InputError, match="none for the agent 'blue'"):
        play(lambda: Shifts(NAMES[0]), make_team(dict.fromkeys(["red", "green"], lambda obs: 0)))


class Holding:
    def __init__(self, intents):
        self.intents = intents

    def reset(self, seed=None):
        pass

    def act(self, obs, infos):
        return dict.fromkeys(obs, 0)


def test_each_seat_is_labelled_by_its_own_team_in_any_form():
    teams = {"blue": Holding([0, 0, 1]), "green": policy_team(lambda obs: 0), "red": Holding({"red": "b", "blue": "a"})}
    episodes = teamenvs.record(task_of(lambda: Shifts(NAMES[0], {"red": range(2)})), mixed_team(teams), 1)
    assert episodes.intents[:-1].tolist() == [[1, -1, 1]] * 2 + [[-1, -1, 1]] * 2


def test_a_team_that_can_is_asked_to_play_only_its_own_seats():
    class Thrifty(Holding):
        def in_seats(self, seats):
            return policy_team(lambda obs: sum(2**seat for seat in seats))

    one, other = Thrifty(None), Thrifty(None)
    assert own_loop(lambda: Shifts(NAMES[0]), mixed_team([one, other, one]))[0] == [5, 2, 5]


def test_continuous_actions_and_common_observations_pass():
    actions = policy_team([lambda obs: obs / 2] * 2).act({"b": np.ones(2), "a": np.ones(1), "common": None}, {})
    assert {agent: action.tolist() for agent, action in actions.items()} == {"b": [0.5, 0.5], "a": [0.5]}
