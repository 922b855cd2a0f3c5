"""The yard's rules. Each agent's part of a step reads only the state before it, so no seat comes first."""

import numpy as np

from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.yard.state import CARRIED, DELIVERED, EMPTY_HANDED, WAITING, Parts, Sizes, is_wall, parts_of

ACTIONS = ("up", "down", "left", "right", "stay", "handle")
UP, DOWN, LEFT, RIGHT, STAY, HANDLE = range(6)
STEP_REWARD = -0.1


@subkernel
def direction(action: int) -> tuple[int, int]:
    """The rows down and the columns right that an action leads."""
    return int(action == DOWN) - int(action == UP), int(action == RIGHT) - int(action == LEFT)


@subkernel
def _lift(now: Parts, actions: np.ndarray, agent: int, after: Parts) -> None:
    row, column = now.rows[agent], now.columns[agent]
    for item in range(len(now.statuses)):
        if (now.target_rows[item] == row) & (now.target_columns[item] == column) & (now.statuses[item] == WAITING):
            hands = 0
            for other in range(len(actions)):
                is_here = (now.rows[other] == row) & (now.columns[other] == column)
                hands += is_here & (now.loads[other] == EMPTY_HANDED) & (actions[other] == HANDLE)
            if hands >= now.weights[item]:
                after.loads[agent], after.statuses[item] = item + 1, CARRIED


@subkernel
def _pull(now: Parts, sizes: Sizes, actions: np.ndarray, agent: int) -> tuple[int, int]:
    """The sum of the moves of an agent's crew, without any part of it that points at a wall."""
    down = right = 0
    for other in range(len(actions)):
        if now.loads[other] == now.loads[agent]:
            own_down, own_right = direction(actions[other])
            down, right = down + own_down, right + own_right
    row, column = int(now.rows[agent]), int(now.columns[agent])
    return (
        0 if is_wall(now.walls, sizes, row + np.sign(down), column) else down,
        0 if is_wall(now.walls, sizes, row, column + np.sign(right)) else right,
    )


@subkernel
def _deliver(after: Parts, agent: int) -> int:
    """Unload a carrier who is on the truck. Return the item's weight for the first of its crew, and otherwise 0."""
    if after.rows[agent] != after.target_rows[-1] or after.columns[agent] != after.target_columns[-1]:
        return 0
    item = after.loads[agent] - 1
    is_first = after.statuses[item] != DELIVERED
    after.loads[agent], after.statuses[item] = EMPTY_HANDED, DELIVERED
    return int(after.weights[item]) if is_first else 0


@subkernel
def _play(now: Parts, sizes: Sizes, actions: np.ndarray, ties_go_vertical: bool, after: Parts) -> tuple[int, bool]:
    """Change `after`, a copy of the state. Return the weight that was delivered, and whether any pull was tied."""
    delivered, is_tied = 0, False
    for agent in range(len(actions)):
        if now.loads[agent] != EMPTY_HANDED:
            down, right = _pull(now, sizes, actions, agent)
            is_tied |= abs(down) == abs(right) != 0
            if abs(down) + ties_go_vertical > abs(right):
                after.rows[agent] += np.sign(down)
            else:
                after.columns[agent] += np.sign(right)
            delivered += _deliver(after, agent)
        elif actions[agent] == HANDLE:
            _lift(now, actions, agent, after)
        else:
            down, right = direction(actions[agent])
            row, column = int(now.rows[agent]) + down, int(now.columns[agent]) + right
            if not is_wall(now.walls, sizes, row, column):
                after.rows[agent], after.columns[agent] = row, column
    return delivered, is_tied


@kernel
def write_outcomes(
    sizes: Sizes, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(states)):
        for outcome in range(2):
            for field in range(states.shape[1]):
                successors[env, outcome, field] = states[env, field]
            after = parts_of(successors[env, outcome], sizes)
            delivered, is_tied = _play(parts_of(states[env], sizes), sizes, actions[env], outcome == 0, after)
            left = 0
            for item in range(len(after.statuses)):
                left += after.statuses[item] != DELIVERED
            rewards[env, outcome], finished[env, outcome] = delivered + STEP_REWARD, left == 0
            if not is_tied:
                break
        chances[env, 1] = 0.5 * is_tied
        chances[env, 0] = 1 - chances[env, 1]
