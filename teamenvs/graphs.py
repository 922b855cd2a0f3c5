"""Walking distances on a map."""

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
