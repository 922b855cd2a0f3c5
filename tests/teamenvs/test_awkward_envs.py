"""Small envs, each with one habit of other people's simulators."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import teamenvs
from teamenvs import InputError


class Levers(ParallelEnv):
    """Two agents see nothing, and are paid for pulling the lever that is live."""

    pay = 1.0

    def __init__(self):
        self.possible_agents, self.metadata, self.live = ["b", "a"], {}, 0

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        rewards = {agent: self.pay if actions[agent] == self.live else 0 * self.pay for agent in self.agents}
        flags = dict.fromkeys(self.agents, False)
        return dict.fromkeys(self.agents, 0), rewards, flags, flags, {agent: {} for agent in self.agents}


class Pullers:
    """Each keeps to a lever until it is advised."""

    def __init__(self, lever=None):
        self.lever = lever

    def reset(self, seed=None):
        self.rng, self.intents = np.random.default_rng(seed), {}

    def act(self, obs, infos):
        for agent in obs:
            self.intents.setdefault(agent, self.rng.integers(2) if self.lever is None else self.lever)
            if (advice := infos[agent].get("advice", -1)) >= 0:
                self.intents[agent] = advice
        return dict(self.intents)


def features(env):
    return np.tile([[0, env.live == 0], [1, env.live == 1]], (2, 1, 1))


def task_of(make_env, features=features, **options):
    return teamenvs.ExternalTask(make_env, ["left", "right"], features, horizon=4, **options)


class Licensed(Levers):
    """Its engine refuses a second instance."""

    open_now = 0

    def __init__(self):
        assert not Licensed.open_now, "the engine is in use"
        super().__init__()
        Licensed.open_now += 1

    def close(self):
        Licensed.open_now -= 1


class Continuous(Licensed):
    def action_space(self, agent):
        return spaces.Box(0, 1)


class Crashing(Licensed):
    def reset(self, seed=None, options=None):
        raise ZeroDivisionError


@pytest.mark.parametrize(
    ("make_env", "read"),
    [
        (Continuous, features),
        (Crashing, features),
        (Licensed, lambda env: features(env)[0]),
        (Licensed, lambda env: features(env) * np.nan),
        (Licensed, lambda env: 1 / 0),
    ],
)
def test_the_probe_is_closed_when_a_task_is_refused(make_env, read, monkeypatch):
    monkeypatch.setattr(Licensed, "open_now", 0)
    with pytest.raises((InputError, ZeroDivisionError)):
        task_of(make_env, read)
    assert Licensed.open_now == 0


@pytest.mark.parametrize("pay", [np.int8(100), np.uint8(200), np.array([100], np.int8), np.float16(40_000)])
@pytest.mark.parametrize("reward", [None, lambda rewards: rewards["a"] + rewards["b"]])
def test_narrow_rewards_do_not_overflow(pay, reward):
    task = task_of(type("Rich", (Levers,), {"pay": pay}), reward=reward)
    assert teamenvs.record(task, Pullers(0), 1).returns == [8 * float(pay.item())]


class RandomInstance(Levers):
    def __init__(self, rng):
        super().__init__()
        self.live = rng.integers(2)


class RandomReset(Levers):
    def __init__(self, rng):
        super().__init__()
        self.rng = rng

    def reset(self, seed=None, options=None):
        self.live = self.rng.integers(2)
        return super().reset()


@pytest.mark.parametrize("kind", [RandomInstance, RandomReset])
def test_an_env_that_ignores_its_seed_is_always_the_same_world(kind, tmp_path):
    make_env = partial(kind, np.random.default_rng(0))
    for _ in range(30):
        teamenvs.write_episodes(teamenvs.record(task_of(make_env), Pullers(), 1), tmp_path / "runs.npz")
        assert len(teamenvs.read_episodes(tmp_path / "runs.npz", task_of(make_env))) == 1


def test_other_features_of_an_env_with_one_start_are_refused(tmp_path):
    teamenvs.write_episodes(teamenvs.record(task_of(Levers), Pullers(), 1), tmp_path / "runs.npz")
    with pytest.raises(InputError, match="differ in the features"):
        teamenvs.read_episodes(tmp_path / "runs.npz", task_of(Levers, lambda env: -features(env)))


def test_an_agent_outside_possible_agents_is_named():
    class Gatecrashed(Levers):
        def step(self, actions):
            results = super().step(actions)
            self.agents.append("c")
            return results

    with pytest.raises(InputError, match="'c' is in play, but not among the possible_agents"):
        teamenvs.record(task_of(Gatecrashed), Pullers(), 1)
