"""Somebody else's env as a task: recording it, and keeping its episodes."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec

import teamenvs
from teamenvs import InputError
from tests.errands import DOORS, Errands, Runners, errands_task, features
from tests.support import same_episodes

TASK = errands_task()


class Diary(Runners):
    """Notes what it is shown and does, in the order of the rows."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def act(self, obs, infos):
        actions = super().act(obs, infos)
        self.steps.append((obs, actions, dict(self.intents)))
        return actions


def test_rows_hold_what_each_agent_saw_did_and_meant_until_it_left():
    team = Diary()
    episodes = teamenvs.record(TASK, team, 20)
    seen, available = TASK.unpack(episodes.states)
    for row, (obs, actions, intents) in zip(episodes.action_rows, team.steps, strict=True):
        for seat, (agent, start) in enumerate(zip(TASK.agents, (0, 0, 10), strict=True)):
            if available[row, seat].any():
                assert (seen[row, seat, :, 2] == 500 * abs(obs[agent]["offsets"]).sum(axis=1) + 1e4).all()
                assert (episodes.actions[row, seat], episodes.intents[row, seat]) == (
                    actions[agent] - start,
                    intents[agent],
                )
            else:
                assert episodes.actions[row, seat] == episodes.intents[row, seat] == -1
    assert 0.3 < episodes.acted.mean() < 0.8 and (episodes.advice == -1).all()


def test_rewards_are_summed_unless_told_otherwise():
    summed, doubled = (
        teamenvs.record(task, Runners(), 20).returns
        for task in (TASK, errands_task(reward=lambda rewards: 2 * sum(rewards.values())))
    )
    assert {2, 3} <= set(summed) <= {1, 2, 3} and (doubled == 2 * summed).all()


def test_a_seed_decides_the_episodes():
    alone = teamenvs.record(TASK, Runners(), 6, seed=3)
    assert same_episodes(alone, teamenvs.record(TASK, Runners(), 9, 3)[:6])
    assert not same_episodes(alone, teamenvs.record(TASK, Runners(), 6, seed=4))
    assert len({row.tobytes() for row in alone.states[alone.offsets[:-1]]}) == 6


def test_the_horizon_ends_an_episode():
    assert teamenvs.record(errands_task(horizon=2), Runners(), 10).lengths.max() == 2


def test_intents_may_be_names():
    class Named(Runners):
        def act(self, obs, infos):
            self.intents = {agent: DOORS.index(name) for agent, name in self.intents.items()}
            actions = super().act(obs, infos)
            self.intents = {agent: DOORS[index] for agent, index in self.intents.items()}
            return actions

    assert same_episodes(teamenvs.record(TASK, Named(), 3), teamenvs.record(TASK, Runners(), 3))


def test_episodes_are_saved_and_read_back(tmp_path):
    episodes, path = teamenvs.record(TASK, Runners(), 5, labelled=0.4), tmp_path / "runs.npz"
    teamenvs.write_episodes(episodes, path)
    assert same_episodes(episodes, teamenvs.read_episodes(path, errands_task()))
    assert same_episodes(episodes, teamenvs.read_episodes(path))
    with pytest.raises(InputError, match="differ in the features"):
        teamenvs.read_episodes(path, errands_task(features=lambda env: features(env)[..., ::-1]))
    with pytest.raises(InputError, match=r"must end in \.npz"):
        teamenvs.write_episodes(episodes, tmp_path / "runs.csv")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated or damaged"):
        teamenvs.read_episodes(path, TASK)


def continuous():
    env = Errands()
    env.action_spaces[7] = spaces.Box(-1, 1, (2,))
    return env


def after_a_door(change):
    return lambda env: features(env) if env.is_unused.all() else change(features(env))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"make_env": continuous}, "discrete actions, and those of 7 are Box"),
        ({"make_env": Errands()}, "make_env must be a function"),
        ({"make_env": object}, "needs a PettingZoo ParallelEnv"),
        ({"make_env": lambda: parallel_to_aec(teamenvs.TeamEnv("flood"))}, "AEC form"),
        ({"intents": ["red", "red", "blue"]}, "different names"),
        ({"intents": DOORS[:2]}, r"must have shape \[3, 2, P\]"),
        ({"features": after_a_door(lambda values: values[:, :2])}, r"changed shape, from \[3, 3, 5\] to \[3, 2, 5\]"),
        ({"features": after_a_door(lambda values: values * np.nan)}, "features.*NaN"),
        ({"features": lambda env: [[[1], [1, 2]]]}, "ragged"),
        ({"available": lambda env: [True, False]}, r"available.*shape \[3\] or \[3, 3\]"),
        ({"available": lambda env: [0, 1, 2]}, "available.*expected flags"),
        ({"reward": lambda rewards: np.nan}, "the team's reward"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_a_bad_description_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        teamenvs.record(errands_task(**changes), Runners(), 3)


@pytest.mark.parametrize(
    ("actions", "intents", "message"),
    [
        ({"zoe": 0, 7: 0}, None, r"action of \('van', 1\) is missing"),
        ({"zoe": 4, 7: 4, ("van", 1): 10}, None, "action of zoe must be an integer from 0 to 3"),
        ({}, {"zoe": 3}, "intent of zoe .* from -1 to 2"),
        ({}, {"zoe": "read"}, "did you mean 'red'"),
        ({}, [0, 1], "each of 3 agents"),
    ],
)
def test_a_bad_team_names_its_cause(actions, intents, message):
    team = type("Team", (), {"reset": lambda *_: None, "act": lambda *_: actions, "intents": intents})()
    with pytest.raises(InputError, match=message):
        teamenvs.record(TASK, team, 1)


def test_a_bare_env_points_to_external_task():
    with pytest.raises(InputError, match="ExternalTask"):
        teamenvs.record(Errands(), Runners())
