"""Conventions, mixed teams, and teams that are made to heed advice."""

import copy
from itertools import permutations

import numpy as np
import pytest

import agents
import coach
import teamenvs
from agents.scripted.population import partners_in_turn
from teamenvs import InputError
from tests.support import SHED, VILLAGE, fitted, grouped, same_episodes


@pytest.mark.parametrize("task", grouped(["movers", "flood", "triage", "legibility", "village"]))
def test_a_task_has_eight_partners_that_play_differently(task):
    train, test, everybody = (agents.partners(task, split) for split in ("train", "test", "all"))
    assert train and test and sorted([*train, *test]) == sorted(everybody)
    env = teamenvs.make_vec(task, 40, max_cycles=min(teamenvs.load_task(task).horizon, 30))
    ways = {teamenvs.record(env, team, 40).actions.tobytes() for team in everybody.values()}
    # In Triage a member who begins with a diagnosis treats at once, and one who does not never has to wait.
    assert len(everybody) >= 8 and len(ways) >= (4 if task == "triage" else 8)


def test_partners_begin_with_the_target_that_they_are_named_for():
    for name, team in agents.partners("flood", "all").items():
        played = teamenvs.record("flood", team, 3)
        assert {played.task.intents[intent] for intent in played.intents[played.offsets[:-1]].flat} == {
            name.split("_", 1)[1]
        }


def test_leaders_wait_for_ever_and_a_follower_gives_way():
    teams = agents.partners(SHED, "all")

    def intents(one, other):
        return teamenvs.record(SHED, teamenvs.mixed_team([teams[one], teams[other]]), 1).intents[:-1]

    assert (intents("leader_box_a", "leader_box_b") == [0, 1]).all()
    assert [0, 0] in intents("leader_box_a", "follower_box_b").tolist()


def test_partners_in_turn_are_the_mixed_teams_whatever_the_batch_size():
    teams = list(agents.partners(VILLAGE, "test").values())
    pairs = list(permutations(teams, 2))
    together = teamenvs.record(teamenvs.make_vec(VILLAGE, 5), partners_in_turn(VILLAGE, "test", True), len(pairs))
    for number, pair in enumerate(pairs):
        assert same_episodes(together[number], teamenvs.record(VILLAGE, teamenvs.mixed_team(pair), len(pairs))[number])


class Counting:
    """Written for a single env. It has a memory, and keeps what it was shown."""

    def reset(self, seed=None):
        self.steps, self.shown = 0, getattr(self, "shown", [])

    def act(self, obs, infos):
        self.steps += 1
        self.shown.append((obs["agent_0"], infos["agent_0"]))
        return dict.fromkeys(obs, self.steps % 2)


def test_each_seat_is_played_and_labelled_by_its_own_team():
    script = agents.scripted_team(VILLAGE)
    alone = teamenvs.record(VILLAGE, script, 6)
    for pair in [script, script], [script, copy.deepcopy(script)]:
        assert same_episodes(teamenvs.record(VILLAGE, teamenvs.mixed_team(pair), 6), alone)
    mixed = teamenvs.record(teamenvs.TeamEnv(VILLAGE), teamenvs.mixed_team([Counting(), script]), 3)
    rows = mixed.action_rows
    assert np.array_equal(mixed.actions[rows, 0], (mixed.row_steps[rows] + 1) % 2)
    assert (mixed.intents[rows, 0] == -1).all() and (mixed.intents[rows, 1] >= 0).all()


def told_once(model, settings):
    return lambda view: (np.where(view.steps_left[:, None] == 10, [[1, -1]], -1), np.zeros(len(view.belief)))


def test_a_seat_is_taken_over_from_its_advice_to_the_end_of_the_sub_task():
    inner = Counting()
    team = agents.heeding(inner, VILLAGE)
    played = teamenvs.record(coach.CoachWrapper(teamenvs.TeamEnv(VILLAGE), fitted(VILLAGE), told_once), team, 1)
    done = played.rewards.argmax() + 1
    assert played.returns[0] == 1 and 2 < done < 11
    own = np.r_[0:2, done:12]
    assert np.array_equal(played.actions[own, 0], (own + 1) % 2)
    assert np.array_equal(played.actions[:-1, 1], np.arange(1, 13) % 2)
    assert team.steps_taken_over(1).tolist() == [[done - 2, 0]]
    assert not any(obs[VILLAGE.blocks["advice"]].any() or "advice" in infos for obs, infos in inner.shown)


def test_heeding_changes_nothing_uncoached_and_does_not_depend_on_the_batch_size():
    script = agents.scripted_team(SHED, p_accept=0)
    team = agents.heeding(script, SHED, p_accept=0.8)
    assert same_episodes(teamenvs.record(SHED, team, 20), teamenvs.record(SHED, script, 20))
    runs = []
    for env in teamenvs.make_vec(SHED, 7), teamenvs.TeamEnv(SHED):
        runs += [teamenvs.record(coach.CoachWrapper(env, fitted(SHED)), team, 12), team.steps_taken_over(12).copy()]
    assert same_episodes(runs[0], runs[2]) and np.array_equal(runs[1], runs[3]) and runs[1].any()


@pytest.mark.parametrize(
    ("team", "message"),
    [
        (lambda: agents.partners(SHED, "validation"), "unknown split"),
        (lambda: agents.heeding(print, SHED), "a team has reset"),
        (lambda: agents.heeding(agents.scripted_team(VILLAGE), SHED), "was made for"),
        (lambda: agents.heeding(agents.scripted_team(SHED), SHED).steps_taken_over(1), "episodes must be"),
        (lambda: teamenvs.mixed_team(agents.partners(SHED)), "keys must be among the possible_agents"),
        (lambda: teamenvs.mixed_team(agents.scripted_team(SHED)), "takes a list"),
        (lambda: teamenvs.mixed_team([agents.scripted_team(SHED)] * 3), "3 seats, but the task has 2"),
        (lambda: teamenvs.mixed_team([agents.scripted_team(SHED), agents.scripted_team(VILLAGE)]), "was made for"),
    ],
)
def test_bad_input_is_named(team, message):
    with pytest.raises(InputError, match=message):
        teamenvs.record(SHED, team(), 1)
