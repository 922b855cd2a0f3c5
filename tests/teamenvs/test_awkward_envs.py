"""Small envs, each with one habit of other people's simulators."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import coach
import teamenvs
from teamenvs import InputError
from tests.errands import Errands, Runners, errands_task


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


class Shared(Levers):
    """All its instances drive one engine."""

    engine = {}  # noqa: RUF012
    live = property(lambda self: self.engine["live"], lambda self, live: self.engine.update(live=live))


def seeded(kind):
    class Seeded(kind):
        def reset(self, seed=None, options=None):
            self.live = np.random.default_rng(seed).integers(2)
            return super().reset()

    return Seeded


def test_training_is_the_same_with_an_engine_that_is_shared_or_one_that_checks():
    scores = []
    for make_env in map(seeded, (Shared, Licensed)):
        task = task_of(make_env, advice_cost=0.5)
        model = coach.train(coach.fit(teamenvs.record(task, Pullers(), 20), max_updates=10), Pullers(), episodes=200)
        with closing(make_env()) as env:
            scores.append(coach.evaluate(coach.CoachWrapper(env, model), Pullers(), 30).objective.tolist())
    assert scores[0] == scores[1] and Licensed.open_now == 0
    assert np.mean(scores[0]) > 6  # Alone, the team gets 4 of 8.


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


class Chatty(Errands):
    """It has no metadata, and adds the entry that PettingZoo allows for what is common to all."""

    def __init__(self):
        super().__init__()
        del self.metadata

    def observe(self):
        return super().observe() | {"common": None}

    def reset(self, seed=None, options=None):
        obs, infos = super().reset(seed)
        return obs, infos | {"common": {}}


@pytest.mark.parametrize("make_env", [Errands, Chatty])
def test_a_coached_env_has_an_aec_form(make_env):
    def tell_all(model, settings):
        return lambda view: (np.array([[0, 1, 2]]), np.zeros(1))

    def choose(agent, seen, info):
        team.reset(0)
        return team.act({agent: seen}, {agent: info})[agent]

    model, team = coach.fit(teamenvs.record(errands_task(), Runners(), 3), max_updates=1), Runners()
    parallel, turns = (coach.CoachWrapper(make_env(), model, tell_all) for _ in range(2))
    turns = teamenvs.TeamAECEnv(turns)
    for seed, steps in enumerate([12, 12, 2]):
        parallel.max_cycles = turns.max_cycles = steps
        (obs, infos), expected, found = parallel.reset(seed=seed), [], []
        while parallel.agents:
            actions = {agent: choose(agent, obs[agent], infos[agent]) for agent in parallel.agents}
            obs, rewards, *_, infos = parallel.step(actions)
            expected += rewards.values()
        turns.reset(seed=seed)
        with pytest.raises(InputError, match="action of zoe must be an integer from 0 to 3"):
            turns.step(4)
        for agent in turns.agent_iter():
            seen, reward, terminated, truncated, info = turns.last()
            found.append(reward)
            turns.step(None if terminated or truncated else choose(agent, seen, info))
        assert sorted(found) == sorted([0, 0, 0, *expected]) and any(expected)
