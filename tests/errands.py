"""Somebody else's env, with every awkward habit that PettingZoo allows, and a team for it.

Runners cross an open field to doors, and leave by them. Only the first through a door is paid.
"""

from functools import cache

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

import coach
import teamenvs

MOVES = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (0, 0)])
DOORS = ("red", "green", "blue")


class Errands(ParallelEnv):
    def __init__(self, size=7):
        self.size, self.metadata = size, {"name": "errands"}
        self.possible_agents = ["zoe", 7, ("van", 1)]
        actions = spaces.Discrete(4), spaces.Discrete(5), spaces.Discrete(4, start=10)
        self.action_spaces = dict(zip(self.possible_agents, actions, strict=True))
        self.seen = spaces.Dict(offsets=spaces.Box(-size, size, (3, 2), np.int64))
        self.info = {"intent": "none of yours", "advice": [1, 2]}

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "rng"):
            self.rng = np.random.default_rng(seed)
        cells = np.stack(np.divmod(self.rng.choice(self.size**2, 6, replace=False), self.size), axis=1)
        self.cells, self.doors, self.is_unused = cells[:3], cells[3:], np.ones(3, bool)
        self.agents = self.possible_agents[:]
        return self.observe(), dict.fromkeys(self.agents, self.info)

    def step(self, actions):
        assert list(actions) == self.agents
        rewards, left = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, False)
        for agent in self.agents:
            cell = self.cells[self.possible_agents.index(agent)]
            cell[:] = (cell + MOVES[actions[agent] - self.action_spaces[agent].start]).clip(0, self.size - 1)
            for door in np.flatnonzero((self.doors == cell).all(axis=1)):
                rewards[agent], left[agent], self.is_unused[door] = float(self.is_unused[door]), True, False
        obs, self.agents = self.observe(), [agent for agent in self.agents if not left[agent]]
        return obs, rewards, left, dict.fromkeys(left, False), dict.fromkeys(left, self.info)

    def observe(self):
        return {agent: {"offsets": self.doors - self.cells[self.possible_agents.index(agent)]} for agent in self.agents}


class Runners:
    """Each picks any door, and keeps to it unless it is advised."""

    def __init__(self, listens=True):
        self.listens = listens

    def reset(self, seed=None):
        self.rng, self.intents = np.random.default_rng(seed), {}

    def act(self, obs, infos):
        actions = {}
        for agent, seen in obs.items():
            self.intents.setdefault(agent, self.rng.integers(3))
            if self.listens and infos[agent]["advice"] in range(3):
                self.intents[agent] = infos[agent]["advice"]
            distances = abs(seen["offsets"][self.intents[agent]] - MOVES[:4]).sum(axis=1)
            actions[agent] = (self.rng.gumbel(size=4) - 2 * distances).argmax() + (10 if agent == ("van", 1) else 0)
        return actions


def features(env):
    """In units that are far from 1."""
    offsets = env.doors - env.cells[:, None]
    columns = *np.sign(offsets).transpose(2, 0, 1) / 1000, 500 * abs(offsets).sum(axis=2) + 1e4, env.is_unused, 3
    return np.stack(np.broadcast_arrays(*columns), axis=2)


def errands_task(**changes):
    arguments = {"make_env": Errands, "intents": DOORS, "features": features, "horizon": 12, "advice_cost": 0.1}
    return teamenvs.ExternalTask(**arguments | changes)


@cache
def errands_model():
    """It has seen no label."""
    return coach.fit(teamenvs.record(errands_task(), Runners(), 150, labelled=0), max_updates=100)


@cache
def trained_model():
    return coach.train(errands_model(), Runners(), episodes=400)
