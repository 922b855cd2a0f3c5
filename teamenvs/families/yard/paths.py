"""Walking distances, by breadth-first search on a board: a map with a ring of walls around it, flattened."""

import functools

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.families.graphs import UNREACHABLE
from teamenvs.families.yard.rules import ACTIONS, direction
from teamenvs.families.yard.state import Sizes, parts_of, walls_in_row
from teamenvs.task import NONE

BLOCKED = UNREACHABLE - 1
_MOST_KEPT = 1024  # States.


def empty_board(height: int, width: int) -> np.ndarray:
    return np.pad(np.full((height, width), UNREACHABLE, np.int16), 1, constant_values=BLOCKED).ravel()


@subkernel
def board_cell(width: int, row: int, column: int) -> int:
    return (int(row) + 1) * (width + 2) + int(column) + 1


@subkernel
def flood(board: np.ndarray, width: int, source: int, goal: int, queue: np.ndarray, steps: np.ndarray) -> None:
    """Fill `steps` with the board, and on it the steps from `source` to each cell that is no further than `goal`."""
    for cell in range(len(board)):
        steps[cell] = board[cell]
    steps[source], queue[0] = 0, source
    head, tail = 0, 1
    while head < tail and queue[head] != goal:
        cell = int(queue[head])
        further = steps[unsigned(cell)] + 1
        head += 1
        for neighbour in cell - width - 2, cell + width + 2, cell - 1, cell + 1:
            known = steps[unsigned(neighbour)]  # With no branch, as it would be mispredicted.
            steps[unsigned(neighbour)] = further if known == UNREACHABLE else known
            queue[unsigned(tail)] = neighbour
            tail += known == UNREACHABLE


@subkernel
def steps_after(steps: np.ndarray, width: int, cell: int, action: int) -> int:
    down, right = direction(action)
    there = steps[cell + down * (width + 2) + right]
    return max(int(steps[cell]), UNREACHABLE) if there == BLOCKED else int(there)


def walks(sizes: Sizes, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps to each target after each agent's each move [N, A, K, X], and from the truck [N, X]."""
    if len(states) > _MOST_KEPT:
        return _walks(sizes, states)
    from_agents, from_truck = _kept_walks(sizes, states.shape, states.astype(np.int16).tobytes())
    return from_agents.copy(), from_truck.copy()


@functools.lru_cache(maxsize=4)
def _kept_walks(sizes: Sizes, shape: tuple[int, ...], states: bytes) -> tuple[np.ndarray, np.ndarray]:
    """A coach asks about each step's states five times, and each has a map of its own to search."""
    return _walks(sizes, np.frombuffer(states, np.int16).reshape(shape).copy())


def _walks(sizes: Sizes, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    agents, items, height, width = sizes
    board = empty_board(height, width)
    from_agents = np.empty((len(states), agents, len(ACTIONS), items + 1), np.int16)
    from_truck = np.empty((len(states), items + 1), np.int16)
    _write_walks(sizes, states, board, np.empty_like(board), np.tile(board, (items + 1, 1)), from_agents, from_truck)
    return from_agents, from_truck


@subkernel
def _is_same_map(sizes: Sizes, state: np.ndarray, other: np.ndarray) -> bool:
    differences = 0
    for field in range(3 * sizes[0] + sizes[1], len(state)):
        differences += state[field] != other[field]
    return differences == 0


@kernel
def _write_walks(
    sizes: Sizes, states: np.ndarray, board: np.ndarray, queue: np.ndarray, steps: np.ndarray,
    from_agents: np.ndarray, from_truck: np.ndarray,
) -> None:  # fmt: skip
    agents, _, height, width = sizes
    for env in range(len(states)):
        now = parts_of(states[env], sizes)
        if env == 0 or not _is_same_map(sizes, states[env], states[env - 1]):  # An episode's rows share one search.
            for row in range(height):
                bits = walls_in_row(now.walls, sizes, row)
                for column in range(width):
                    board[board_cell(width, row, column)] = BLOCKED if bits >> column & 1 else UNREACHABLE
            for target in range(len(steps)):
                source = board_cell(width, now.target_rows[target], now.target_columns[target])
                flood(board, width, source, NONE, queue, steps[target])
        truck = board_cell(width, now.target_rows[-1], now.target_columns[-1])
        for target in range(len(steps)):
            from_truck[env, target] = max(steps[target, truck], UNREACHABLE)
            for agent in range(agents):
                cell = board_cell(width, now.rows[agent], now.columns[agent])
                for action in range(from_agents.shape[2]):
                    from_agents[env, agent, action, target] = steps_after(steps[target], width, cell, action)
