"""`plan` against its definition, worked out with dense matrices."""

import itertools
from functools import cache, reduce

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
        for row, step, own, advice, gain in zip(rows, env.world.steps, *env.decision, strict=True):
            q, belief = layers[task.horizon - step][row], reduce(np.kron, own)
            gains = {offer: belief @ (effect @ q - q) for offer, effect in offers.items()}
            assert gain == pytest.approx(max(gains.values()), abs=2e-3)
            advised.append((advice >= 0).any())
            assert (own[advice >= 0, advice[advice >= 0]] < 0.9).all()  # Those who are on course are left alone.
            implied = np.where(
                (advice < 0) & (own.max(axis=1) >= 0.9) & (np.array(reached) > 0), own.argmax(axis=1), advice
            )
            assert gains[tuple(implied)] == pytest.approx(gain, abs=2e-3) if gain > price else not advised[-1]
        obs, *_, infos = env.step(team.act(obs, infos))
    assert 0 < np.mean(advised) < 1


@pytest.mark.parametrize(("budget", "member_cost"), [(1, 0.0), (2, 0.0), (2, 0.15), (None, 0.15)])
def test_a_plan_within_limits_agrees_with_brute_force_on_flood(budget, member_cost):
    model, horizon, cost = fitted("flood"), 9, 0.02
    task, table = model.task, teamenvs.tabulate("flood")
    joints, intents = joint_actions(task), list(itertools.product(range(len(task.intents)), repeat=2))
    told = (np.array(intents)[:, None] != np.array(intents)).sum(axis=2)

    @cache
    def moves(row):
        states, after = table.states[[row] * len(joints)], table.successors[row, :, 0]
        policy = playable(model.policy(states[:1]), task.observations(states[:1])[1])[0]
        chances = joint(policy[np.arange(2), :, joints])
        dynamics = joint(model.dynamics(states, joints, table.states[after]))
        return [each for each in zip(chances, table.rewards[row], after, dynamics, strict=True) if each[0].any()]

    @cache
    def silent(row, steps, left):
        if not steps or table.finished[row]:
            return np.zeros(len(intents))
        return sum(p * (pay + onward @ best(after, steps - 1, left)) for p, pay, after, onward in moves(row))

    def advised(row, steps, left):
        spent = silent(row, steps, None if left is None else left - 1)
        return np.where(told > 0, spent - cost - member_cost * told, -np.inf).max(axis=1)

    @cache
    def best(row, steps, left):
        return (
            silent(row, steps, left) if left == 0 else np.maximum(silent(row, steps, left), advised(row, steps, left))
        )

    settings = coach.Settings(cost, 0.0, 0.5, "mode", 0, np.ones(2), np.ones(2, bool), member_cost, budget)
    decide, start = coach.strategy("plan")(model, settings), task.starts()[0][[0] * len(intents)]
    view = coach.View(start, np.eye(4)[intents], np.full(len(start), horizon), np.zeros(len(start), int), task=task)
    advice, gain = decide(view)
    row = table.index(start)[0]
    expected = advised(row, horizon, budget) - silent(row, horizon, budget)
    assert gain - cost == pytest.approx(expected, abs=0.01) and expected.max() > 0.1
    assert ((advice >= 0).any(axis=1) == (expected > 0))[abs(expected) > 0.01].all()
