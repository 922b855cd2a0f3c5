"""Coach mpe2's simple_spread, which is not one of our tasks. It needs: pip install mpe2 '.[neural]'"""

import sys
from functools import partial

import numpy as np
from mpe2 import simple_spread_v4

import coach
import teamenvs

PUSHES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])  # What each action does.
COASTING = 0.4  # An agent that stops pushing drifts on by this times its velocity.


class Drifters:
    """Each steers for a nearby landmark, whatever the others do. It takes advice, and now and then picks again."""

    def reset(self, seed=None):
        self.rng, self.intents = np.random.default_rng(seed), {}

    def act(self, obs, infos):
        return {agent: self.choose(agent, obs[agent], infos[agent].get("advice", -1), len(obs)) for agent in obs}

    def choose(self, agent, obs, advice, landmarks):
        velocity, offsets = obs[:2], obs[4 : 4 + 2 * landmarks].reshape(landmarks, 2)
        if advice >= 0:
            self.intents[agent] = advice
        elif agent not in self.intents or self.rng.random() < 0.03:
            self.intents[agent] = self.softmax_choice(-np.hypot(*offsets.T), 0.3)
        miss = offsets[self.intents[agent]] - COASTING * velocity
        return self.softmax_choice(-np.hypot(*(miss - 0.2 * PUSHES).T), 0.05)

    def softmax_choice(self, scores, temperature):
        return (scores / temperature + self.rng.gumbel(size=len(scores))).argmax()


def features(env):
    """How each landmark looks to each agent: [agent, landmark, feature]."""
    world = env.unwrapped.world
    positions = np.array([agent.state.p_pos for agent in world.agents])
    velocities = np.array([agent.state.p_vel for agent in world.agents])
    offsets = np.array([landmark.state.p_pos for landmark in world.landmarks]) - positions[:, None]
    distance = np.linalg.norm(offsets, axis=2)
    beyond = distance - distance.min(axis=0), distance - distance.min(axis=1, keepdims=True)
    columns = [distance, *beyond, *offsets.transpose(2, 0, 1), *velocities.T[..., None]]
    return np.stack(np.broadcast_arrays(*columns), axis=2)


def make_task(agents):
    make_env = partial(simple_spread_v4.parallel_env, N=agents, max_cycles=25)
    landmarks = [f"landmark_{index}" for index in range(agents)]
    return teamenvs.ExternalTask(make_env, landmarks, features, horizon=25, advice_cost=1.0)


if __name__ == "__main__":
    task, team, budget = make_task(3), Drifters(), int(sys.argv[1]) if sys.argv[1:] else 1000
    model = coach.fit(teamenvs.record(task, team, budget // 5, labelled=0))
    print(f"accuracy with no labels: {coach.infer(model, teamenvs.record(task, team, 20, seed=1)).accuracy:.2f}")
    coached = coach.CoachWrapper(task.make_env(), coach.train(model, team, budget))
    for name, env in ("uncoached", task), ("coached", coached):
        print(f"{name}: J {coach.evaluate(env, team, budget // 6, seed=1).objective.mean():.2f}")
