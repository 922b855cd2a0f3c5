"""Coach level-based foraging, which is not one of our tasks. It needs: pip install lbforaging '.[neural]'"""

import sys

import numpy as np
from lbforaging.foraging import ForagingEnv
from pettingzoo import ParallelEnv

import coach
import teamenvs

MOVES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # The sixth action loads.


class Foraging(ParallelEnv):  # lbforaging is a Gymnasium env. Here every player sees the whole board.
    def __init__(self):
        self.game = ForagingEnv(4, 1, 2, 1, None, (12, 12), 6, sight=12, max_episode_steps=30, force_coop=False)
        self.possible_agents, self.metadata = [f"player_{index}" for index in range(4)], {"name": "foraging"}
        self.action_space = dict(zip(self.possible_agents, self.game.action_space, strict=True)).get

    def reset(self, seed=None, options=None):
        for player in self.game.players:
            player.position = None  # Or the last episode would bear on where this one starts.
        self.game.reset(seed=seed)
        self.agents, self.foods = self.possible_agents[:], np.argwhere(self.game.field)  # Numbered now, for good.
        self.levels, self.total = np.array([[player.level] for player in self.game.players]), self.game.field.sum()
        return self.look(), {agent: {} for agent in self.agents}

    def step(self, actions):
        _, rewards, done, _, _ = self.game.step([actions[agent] for agent in self.agents])
        agents, self.agents = self.agents, [] if done else self.agents
        ends = dict.fromkeys(agents, bool(done)), dict.fromkeys(agents, False)
        return self.look(), dict(zip(agents, rewards, strict=True)), *ends, {agent: {} for agent in agents}

    def look(self):
        cells, field = np.array([player.position for player in self.game.players]), self.game.field
        ahead, self.left = cells[:, None] + MOVES[1:], field[*self.foods.T]
        walls = ((ahead < 0) | (ahead >= 12)).any(axis=2) | (field[*ahead.clip(0, 11).T].T > 0)
        self.offsets, self.blocked = self.foods - cells[:, None], walls | (ahead[:, :, None] == cells).all(3).any(2)
        return {name: (self.offsets[a], self.blocked[a], self.left) for a, name in enumerate(self.possible_agents)}


class Foragers:  # Each walks to a nearby food, whatever the others do, and takes advice.
    def reset(self, seed=None):
        self.rng, self.intents = np.random.default_rng(seed), {}

    def act(self, obs, infos):
        return {agent: self.choose(agent, *obs[agent], infos[agent].get("advice", -1)) for agent in obs}

    def choose(self, agent, offsets, blocked, left, advice):
        distances, food = abs(offsets).sum(axis=1), self.intents.get(agent)
        if food is None or not left[food] or (distances[food] == 1 and self.rng.random() < 0.1):
            food = np.where(left, -distances / 3 + self.rng.gumbel(size=6), -np.inf).argmax()
        self.intents[agent] = food = food if advice < 0 else advice
        gained = distances[food] - abs(offsets[food] - MOVES[1:]).sum(axis=1)
        scores = np.array([-1, *np.where(blocked, -1, gained), 2 if distances[food] == 1 else -1])
        return (scores / 0.3 + self.rng.gumbel(size=6)).argmax()


def features(env):  # [player, food, feature]
    distance, time_left = abs(env.offsets).sum(axis=2), 30 - env.game.current_step
    beyond = distance - distance.min(axis=0), distance - np.where(env.left, distance, 99).min(axis=1, keepdims=True)
    columns = [distance, time_left - distance, *beyond, env.levels, env.left, env.left / env.total, distance == 1]
    columns += [time_left, *np.sign(env.offsets).transpose(2, 0, 1), *env.blocked.T[..., None]]
    return np.stack(np.broadcast_arrays(*columns), axis=2)


FOODS = [f"food_{index}" for index in range(6)]
TASK = teamenvs.ExternalTask(Foraging, FOODS, features, lambda env: env.left > 0, horizon=30, advice_cost=0.02)

if __name__ == "__main__":
    team, budget = Foragers(), int(sys.argv[1]) if sys.argv[1:] else 3000
    model = coach.fit(teamenvs.record(TASK, team, budget // 15, labelled=0))
    print(f"accuracy with no labels: {coach.infer(model, teamenvs.record(TASK, team, 20, seed=1)).accuracy:.2f}")
    coached = coach.CoachWrapper(Foraging(), coach.train(model, team, budget))
    for name, env in ("uncoached", TASK), ("coached", coached):
        print(f"{name}: J {coach.evaluate(env, team, budget // 6, seed=1).objective.mean():.2f}")
