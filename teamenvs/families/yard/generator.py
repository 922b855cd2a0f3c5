"""Making maps from seeds, and first states from maps. A map is a grid of symbols' indices."""

import numpy as np

from teamenvs.common.jit import kernel, subkernel
from teamenvs.common.rng import Purpose, uniform
from teamenvs.families.yard.rules import direction
from teamenvs.families.yard.state import MAX_WEIGHT, STRIP, Sizes, parts_of, strips_in

SYMBOLS = ".123#T@"  # An item is its weight.
OPEN, WALL, TRUCK, START = 0, 4, 5, 6
_CELLS_PER_WALL, _SHORTEST, _LONGEST = 5, 2, 4
_RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))  # Clockwise from above.
_WALLS, _PLACES = range(2)  # A map's two streams of draws.
_START = int(Purpose.START)


def room(size: int) -> int:
    """The open cells that every generated map of this side has, at least."""
    return size**2 - size**2 // _CELLS_PER_WALL


@subkernel
def _below(limit: int, seed: int, stream: int, draw: int, part: int) -> int:
    return int(limit * uniform(seed, stream, draw, _START, part))


@subkernel
def _is_open(grid: np.ndarray, row: int, column: int) -> bool:
    return 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1] and grid[row, column] != WALL


@subkernel
def _can_be_bypassed(grid: np.ndarray, row: int, column: int) -> bool:
    """Whether a cell's open neighbours are joined within the ring around it, so that a wall there cuts no path."""
    ring = 0
    for index in range(8):
        ring |= int(_is_open(grid, row + _RING[index][0], column + _RING[index][1])) << index
    ring |= ring << 8
    groups = 0
    for side in range(0, 8, 2):  # Count the open sides that are not joined to the next, around their corner.
        groups += (ring >> side) & 1 == 1 and (ring >> side) & 7 != 7
    return groups <= 1


@subkernel
def _build_walls(seed: int, grid: np.ndarray) -> None:
    """Lay straight runs until a fifth of the cells are walls. A run ends early where it would cut a path."""
    left = grid.size // _CELLS_PER_WALL
    for run in range(grid.size):
        row, column = _below(grid.shape[0], seed, _WALLS, run, 0), _below(grid.shape[1], seed, _WALLS, run, 1)
        down, right = direction(_below(4, seed, _WALLS, run, 2))
        for _ in range(min(_SHORTEST + _below(_LONGEST - _SHORTEST + 1, seed, _WALLS, run, 3), left)):
            if not (_is_open(grid, row, column) and _can_be_bypassed(grid, row, column)):
                break
            grid[row, column] = WALL
            row, column, left = row + down, column + right, left - 1
        if left == 0:
            return


@kernel
def generate(seed: int, agents: int, items: int, grid: np.ndarray) -> None:
    """Fill `grid[height, width]`. The starts come last, so teams of all sizes get the same walls and places."""
    grid[:] = OPEN
    _build_walls(seed, grid)
    placed = draw = 0
    while placed < 1 + items + agents:
        row, column = _below(grid.shape[0], seed, _PLACES, draw, 0), _below(grid.shape[1], seed, _PLACES, draw, 1)
        draw += 1
        if grid[row, column] == OPEN:
            weight = min(1 + (placed - 1) % MAX_WEIGHT, agents)
            grid[row, column] = TRUCK if placed == 0 else weight if placed <= items else START
            placed += 1


@kernel
def write_start(sizes: Sizes, grid: np.ndarray, state: np.ndarray) -> None:
    """Fill `state[F]` from a map that has these sizes. Agents and items are numbered in reading order."""
    state[:] = 0
    first, agent, item = parts_of(state, sizes), 0, 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            symbol = grid[row, column]
            if symbol == WALL:
                first.walls[row * strips_in(grid.shape[1]) + column // STRIP] |= 1 << column % STRIP
            elif symbol == TRUCK:
                first.target_rows[-1], first.target_columns[-1] = row, column
            elif symbol == START:
                first.rows[agent], first.columns[agent] = row, column
                agent += 1
            elif symbol != OPEN:
                first.target_rows[item], first.target_columns[item], first.weights[item] = row, column, symbol
                item += 1


@kernel
def write_starts(sizes: Sizes, seeds: np.ndarray, grid: np.ndarray, states: np.ndarray) -> None:
    """Fill `states[M, F]` from the maps of `seeds[M]`. `grid[height, width]` is scratch space."""
    for index in range(len(seeds)):
        generate(seeds[index], sizes[0], sizes[1], grid)
        write_start(sizes, grid, states[index])


@kernel
def draw_maps(key: int, episodes: np.ndarray, last: int, indices: np.ndarray) -> None:
    """Fill `indices[M]` with a number from 0 to `last` for each of `episodes[M]`."""
    for index in range(len(episodes)):
        indices[index] = min(int((last + 1.0) * uniform(key, episodes[index], 0, _START, 0)), last)


@kernel
def shuffle_seats(sizes: Sizes, key: int, episodes: np.ndarray, states: np.ndarray) -> None:
    """Deal the starts of `states[M, F]` out to the seats at random (Fisher-Yates)."""
    for index in range(len(episodes)):
        first = parts_of(states[index], sizes)
        for agent in range(1, sizes[0]):
            other = _below(agent + 1, key, episodes[index], 0, agent)
            first.rows[agent], first.rows[other] = first.rows[other], first.rows[agent]
            first.columns[agent], first.columns[other] = first.columns[other], first.columns[agent]
