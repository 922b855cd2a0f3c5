"""Value iteration on the tabular model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from teamenvs import InputError, Table
from teamenvs.common.errors import check_count, check_number
from teamenvs.common.jit import kernel
from teamenvs.common.limits import check_memory
from teamenvs.common.threads import in_threads
from teamenvs.tabular import joint_actions

SOLO_DISCOUNT = 0.95
_SOLO_RESIDUAL = 1e-4  # Values are then within 0.002 of the limit.


class Solution(NamedTuple):
    """What `value_iteration` found.

    Attributes:
        values: of each state [S].
        action_values: of each state and joint action [S, J].
        residual: the last sweep's largest change. Values are within residual / (1 - discount) of the limit.
    """

    values: np.ndarray
    action_values: np.ndarray
    residual: float


def value_iteration(table: Table, discount: float, tolerance: float = 1e-9, max_sweeps: int = 100_000) -> Solution:
    """Solve a discounted MDP with no deadline, by value iteration.

    Args:
        table: from `teamenvs.tabulate`.
        discount: from 0 to 1.
        tolerance: stop once no value moves by more in a sweep.
        max_sweeps: the most sweeps to run.

    Raises:
        RuntimeError: if the values have not settled by then.
    """
    if not isinstance(table, Table):
        raise InputError(f"value_iteration takes the result of teamenvs.tabulate, not {type(table).__name__}")
    check_number("discount", discount, 0, 1)
    check_number("tolerance", tolerance, least=0)
    check_memory(f"the action values of {table.task.name}", table.nbytes + 2 * table.chances.nbytes)
    values, best = np.zeros(len(table.states)), np.zeros(len(table.states), np.int32)
    for _ in range(check_count("max_sweeps", max_sweeps)):
        previous, values = values, np.empty_like(values)
        _sweep(table.successors, table.chances, table.rewards, float(discount), previous, values, best)
        if (residual := float(np.abs(values - previous).max())) <= tolerance:
            expected = (table.chances * values[table.successors]).sum(axis=2)
            return Solution(values, table.rewards + discount * expected, residual)
    raise RuntimeError(f"value iteration still changes by {residual:.3g} after {max_sweeps} sweeps")


def backward_induction(table: Table, horizon: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the best undiscounted values [S] and joint actions [S] with 1, 2, ..., `horizon` steps left.

    It ends early once the values stop changing, and the last then holds for any more steps.
    Ties go to the action for one step fewer, so a team with time to spare does not dawdle.
    """
    values, best = np.zeros(len(table.states)), np.zeros(len(table.states), np.int32)
    for steps in range(horizon):
        # What a caller keeps of each step, twice as it is stacked.
        check_memory(f"the optimal plan for {table.task.name}", table.nbytes + 20 * steps * len(values))
        previous, values, best = values, np.empty_like(values), best.copy()
        _sweep(table.successors, table.chances, table.rewards, 1.0, previous, values, best)
        yield values, best
        if np.abs(values - previous).max() < 1e-12:
            break


def solo_action_values(table: Table, agent: int, payoffs: np.ndarray) -> np.ndarray:
    """Return one agent's action values [X, S, K] for `payoffs[X, S, K]`, if its teammates act at random."""
    _, states, actions = payoffs.shape
    joints_of = np.argsort(joint_actions(table.task)[:, agent], kind="stable").reshape(actions, -1)
    # Sized for the worst case; pages that are never touched take no memory.
    ends = np.empty(states * actions + 1, np.uint32)
    targets, weights = np.empty(table.chances.size, np.uint32), np.empty(table.chances.size, np.float32)
    _merge_teammates(table.successors, table.chances, joints_of, np.full(states, -1), ends, targets, weights)

    solved = np.where(table.finished[:, None] & (payoffs > -np.inf), 0, payoffs).astype(np.float32, "C")
    in_threads(lambda own: _solve_solo(ends, targets, weights, np.zeros(states, np.float32), own), solved)
    return solved


@kernel
def _sweep(
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, discount: float,
    previous: np.ndarray, values: np.ndarray, best: np.ndarray,
) -> None:  # fmt: skip
    for state in range(len(values)):
        top, choice = -np.inf, 0
        for joint in range(rewards.shape[1]):
            expected = 0.0
            for outcome in range(chances.shape[2]):
                expected += chances[state, joint, outcome] * previous[successors[state, joint, outcome]]
            value = rewards[state, joint] + discount * expected
            margin = -1e-12 if joint == best[state] else 1e-12  # The last sweep's choice wins ties.
            if value > top + margin:
                top, choice = value, joint
        values[state], best[state] = top, choice


@kernel
def _merge_teammates(
    successors: np.ndarray, chances: np.ndarray, joints_of: np.ndarray, entry_of: np.ndarray,
    ends: np.ndarray, targets: np.ndarray, weights: np.ndarray,
) -> None:  # fmt: skip
    """List the distinct successors of each state and own action, with their discounted chances."""
    count = ends[0] = 0
    for state in range(len(successors)):
        for action in range(len(joints_of)):
            start = count
            for joint in joints_of[action]:
                for outcome in range(chances.shape[2]):
                    if chances[state, joint, outcome] > 0:
                        target = successors[state, joint, outcome]
                        if entry_of[target] < start:
                            entry_of[target], targets[count], weights[count] = count, target, 0
                            count += 1
                        weights[entry_of[target]] += SOLO_DISCOUNT * chances[state, joint, outcome] / joints_of.shape[1]
            ends[state * len(joints_of) + action + 1] = count


@kernel
def _solve_solo(
    ends: np.ndarray, targets: np.ndarray, weights: np.ndarray, values: np.ndarray, payoffs: np.ndarray
) -> None:
    """Turn `payoffs[S, K]` into action values, sweeping `values[S]` in place, to and fro."""
    states, actions = payoffs.shape
    backwards = is_last = False
    while True:  # Each sweep contracts by the discount.
        residual = 0.0
        for position in range(states):
            state = np.uint32(states - 1 - position if backwards else position)
            best = np.float32(-np.inf)
            for action in range(actions):
                value, pair = payoffs[state, action], np.uint64(state * actions + action)
                if value > -np.inf:
                    for entry in range(ends[pair], ends[pair + np.uint64(1)]):
                        value += weights[entry] * values[targets[entry]]
                    best = max(best, value)
                    if is_last:
                        payoffs[state, action] = value
            residual = max(residual, abs(best - values[state]))
            values[state] = best
        if is_last:
            return
        backwards, is_last = not backwards, residual <= _SOLO_RESIDUAL
