"""`plan` against its definition, worked out with dense matrices."""

import itertools
from functools import reduce

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.behaviour import playable
from teamenvs.catalog import parse_layout
from teamenvs.tabular import joint_actions
from tests.support import fitted, rescue_layout

PAIR = parse_layout(rescue_layout(4, {1: 2, 2: 1, 3: 2}, [0, 2], horizon=7))
TRIO = parse_layout(rescue_layout(3, {1: 3, 2: 2}, [0, 0, 1], horizon=4))


def joint(per_member):
    """Turn [S, A, X, ...] into the Kronecker product over members, for each state."""
    return np.array([reduce(np.kron, own) for own in per_member])


def solve(model, p_accept, price):
    """Return Q [k, S, Y], and for each offer the matrix [Y, Y] from intents before advice to intents after."""
    task, table = model.task, teamenvs.tabulate(model.task)
    eye = np.eye(len(task.intents))
    offers = {
        offer: reduce(
            np.kron, [(1 - p) * eye + p * eye[[told] * len(eye)] for told, p in zip(offer, p_accept, strict=True)]
        )
        for offer in itertools.product(*(range(len(eye)) if p else [-1] for p in p_accept))
    }
    policy, steps = playable(model.policy(table.states), task.observations(table.states)[1]), []
    for index, actions in enumerate(joint_actions(task)):
        after = table.successors[:, index, 0]
        chance = joint(policy[:, np.arange(len(actions)), :, actions].swapaxes(0, 1)) * table.chances[:, index]
        dynamics = joint(model.dynamics(table.states, np.tile(actions, (len(after), 1)), table.states[after]))
        steps.append((chance, table.rewards[:, index, None], after, dynamics))
    layers, w = [None], np.zeros(steps[0][0].shape)
    for _ in range(task.horizon):
        q = sum(
            chance * (reward + np.einsum("sxy,sy->sx", dynamics, w[after])) for chance, reward, after, dynamics in steps
        )
        w = np.maximum(q, np.max([q @ effect.T for effect in offers.values()], axis=0) - price)
        layers.append(q)
    return layers, offers


@pytest.mark.parametrize(
    ("task", "learner", "p_accept", "advisable"),
    [
        (PAIR, "pooled", [1, 1], None),
        (PAIR, "btil", [0.7, 0.4], None),
        (PAIR, "pooled", [1, 1], [1]),
        (TRIO, "pooled", [0.9, 1, 0.5], [0, 2]),
    ],
    ids=["all accept", "some refuse", "one advisable", "two of three"],
)
def test_decisions_match_the_definition(task, learner, p_accept, advisable):
    model, price = fitted(task, learner), 0.15
    reached = [p * (advisable is None or member in advisable) for member, p in enumerate(p_accept)]
    layers, offers = solve(model, reached, price)
    env = coach.CoachWrapper(
        teamenvs.make_vec(task, 16), model, "plan", cost=0.1, delta=0.05, p_accept=p_accept, advisable=advisable
    )
    team, advised = agents.scripted_team(task, p_accept), []
    obs, infos = env.reset(seed=0)
    team.reset(seed=0)
    for _ in range(10):
        rows = teamenvs.tabulate(task).index(env.world.states)
        for row, step, belief, advice, gain in zip(rows, env.world.steps, *env.decision, strict=True):
            q, belief = layers[task.horizon - step][row], reduce(np.kron, belief)
            gains = {offer: belief @ (effect @ q - q) for offer, effect in offers.items()}
            assert gain == pytest.approx(max(gains.values()), abs=2e-3)
            advised.append((advice >= 0).any())
            assert advised[-1] == (gain > price)
            assert not advised[-1] or gains[tuple(advice)] == pytest.approx(gain, abs=2e-3)
        obs, *_, infos = env.step(team.act(obs, infos))
    assert 0 < np.mean(advised) < 1
