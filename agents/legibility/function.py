"""A legibility function, learned or given, and the exact measures of a policy under it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import eye_array
from scipy.sparse.linalg import spsolve

from agents.legibility.process import process_of
from teamenvs.common.arrays import checked_numbers
from teamenvs.common.errors import InputError, check_number
from teamenvs.families.legibility.layouts import GridLike, LegibilityLike, cell_values
from teamenvs.families.legibility.task import LegibilityTask

DEFAULT_DISCOUNT = 0.9
MAX_DISCOUNT = 0.999


class Legibility:
    """A legibility function L: what each state pays at every step. A finished state goes on paying for ever.

    Args:
        task: any one-agent task, its name or layout file, or the side of a square gridworld.
        values: L [S]. A gridworld also takes [height, width], or a function of (row, column).
        discount: at most 0.999.
        objective: that of the linear program, if the function came from one.
    """

    def __init__(
        self, task: GridLike, values: LegibilityLike, discount: float = DEFAULT_DISCOUNT, objective: float | None = None
    ) -> None:
        self.process = process_of(task)
        self.task = self.process.task
        self.discount = check_number("discount", discount, 0, MAX_DISCOUNT)
        self.objective = objective
        if isinstance(self.task, LegibilityTask):
            values = cell_values(self.task.grid, values)
        self.values = checked_numbers("legibility", values, (self.process.size,)).copy()

    @property
    def rewards(self) -> np.ndarray:
        """What an env must pay for entering each state [S] to have the same best policies at this discount.

        An episode stops at a goal, so the goal pays all of its future at once. Paid only its value, an agent loiters.
        """
        return np.where(self.process.finished, self.values / (1 - self.discount), self.values)


def check_legibility(legibility: object) -> Legibility:
    if not isinstance(legibility, Legibility):
        raise InputError(
            f"expected a Legibility, not {type(legibility).__name__}: "
            "pass the result of learn_legibility, or Legibility(task, values)"
        )
    return legibility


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
