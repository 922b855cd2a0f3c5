"""Exact measures of a policy under a legibility function."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agents.legibility.function import Legibility, check_legibility


class Assessment(NamedTuple):
    """Expectations over the task's starts. All but `value` stop at the task's horizon.

    Attributes:
        score: the undiscounted sum of L over the states entered, with a goal counted once. Loitering raises it.
        reach: the probability of finishing.
        steps: how many are taken.
        value: the discounted legibility, which the program and the learners maximise.
    """

    score: float
    reach: float
    steps: float
    value: float


def assess(legibility: Legibility, policy: ArrayLike) -> Assessment:
    """Evaluate a policy exactly, with no sampling.

    Args:
        legibility: from `learn_legibility`, or `Legibility(task, values)`.
        policy: an action for each state [S], or -1 where it is unknown.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    process = check_legibility(legibility).process
    moves, starts = process.following(policy), process.table.start_chances()
    values = spsolve((eye_array(process.size) - legibility.discount * moves).tocsc(), legibility.values)

    score = steps = 0.0
    playing, forward = starts, moves.T
    for _ in range(process.task.horizon):
        steps += playing.sum()
        entered = forward @ playing
        score += entered @ legibility.values
        playing = np.where(process.finished, 0, entered)
    return Assessment(float(score), float(1 - playing.sum()), float(steps), float(starts @ values))
