"""Policies from a legibility function: by value iteration, and by Q-learning."""

from dataclasses import replace

import numpy as np

from agents.legibility.function import Legibility, check_legibility
from agents.legibility.process import first_best
from agents.planning.solvers import value_iteration
from teamenvs.common.errors import check_count, check_number
from teamenvs.common.jit import kernel
from teamenvs.common.rng import CounterRNG, Purpose, pick, uniform

_START, _OUTCOME, _ACTION = int(Purpose.START), int(Purpose.OUTCOME), int(Purpose.ACTION)
_STEP_SIZE_DECAY = 0.6


def best_policy(legibility: Legibility) -> np.ndarray:
    """Return the policy [S] of the highest discounted `legibility`, by value iteration.

    Ties within 1e-6 go to the first action.
    """
    process, values = check_legibility(legibility).process, legibility.values
    table = replace(process.table, rewards=np.where(process.allowed, values[:, None], -np.inf))
    tolerance = 1e-12 * max(np.abs(values).max(), 1)
    return first_best(value_iteration(table, legibility.discount, tolerance).action_values)


def q_learning(
    legibility: Legibility, episodes: int = 20_000, epsilon: float = 0.3, seed: int | None = 0
) -> np.ndarray:
    """Return the greedy policy [S] after tabular Q-learning, with step size (visits to the pair)^-0.6.

    Args:
        legibility: from `learn_legibility`, or `Legibility(task, values)`.
        episodes: how many to play.
        epsilon: the probability of a random action.
        seed: decides them. None draws a new one.
    """
    process, rng = check_legibility(legibility).process, CounterRNG()
    rng.reset(seed)
    table, values = process.table, np.where(process.allowed, 0, -np.inf)
    values[process.finished] = legibility.rewards[process.finished, None]
    _learn(
        rng.key, check_count("episodes", episodes), process.task.horizon, check_number("epsilon", epsilon, 0, 1),
        table.start_chances(), table.successors, table.chances, table.finished,
        process.allowed / process.allowed.sum(axis=1, keepdims=True), legibility.values, legibility.discount,
        np.zeros(values.shape), values,
    )  # fmt: skip
    return values.argmax(axis=1)


@kernel
def _learn(
    key: int, episodes: int, horizon: int, epsilon: float,
    starts: np.ndarray, successors: np.ndarray, chances: np.ndarray, finished: np.ndarray,
    random_policy: np.ndarray, payoffs: np.ndarray, discount: float,
    visits: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Update `values[S, K]`, whose rows for finished states already hold their final worth."""
    for episode in range(episodes):
        state = pick(starts, uniform(key, episode, 0, _START, 0))
        for step in range(horizon):
            if finished[state]:
                break
            draw = uniform(key, episode, step, _ACTION, 0)
            action = pick(random_policy[state], draw / epsilon) if draw < epsilon else values[state].argmax()
            after = successors[state, action, pick(chances[state, action], uniform(key, episode, step, _OUTCOME, 0))]
            target = payoffs[state] + discount * max(values[after])
            visits[state, action] += 1
            values[state, action] += visits[state, action] ** -_STEP_SIZE_DECAY * (target - values[state, action])
            state = after
