"""Cells on a map: their names and walking distances."""

from string import ascii_lowercase

import numpy as np

UNREACHABLE = -1


def steps_from(source: int, moves: np.ndarray, barred: tuple[int, ...] = ()) -> np.ndarray:
    """Return the fewest steps [C] from `source` to each cell, along `moves[C, any]` and never into `barred`."""
    steps = np.full(len(moves), UNREACHABLE)
    frontier, distance = np.array([source]), 0
    while len(frontier):
        steps[frontier] = distance
        neighbours = np.setdiff1d(moves[frontier], barred)
        frontier, distance = neighbours[steps[neighbours] == UNREACHABLE], distance + 1
    return steps


def cell_name(row: int, column: int) -> str:
    """Name a grid cell as a spreadsheet does: a1 is top left, and column z is followed by aa."""
    lap, letter = divmod(column, len(ascii_lowercase))
    return f"{ascii_lowercase[lap - 1] if lap else ''}{ascii_lowercase[letter]}{row + 1}"
