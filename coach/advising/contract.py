"""What a strategy is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coach.learning.model import Model

CERTAINTIES = ("mode", "confidence", "expectation")


@dataclass(frozen=True, eq=False)
class Settings:
    """The wrapper's arguments, checked, with the task's defaults filled in."""

    cost: float
    delta: float
    theta: float
    certainty: str
    first_step: int
    p_accept: np.ndarray  # [A]
    advisable: np.ndarray  # [A] bool


class View(NamedTuple):
    """All that the coach knows of N episodes."""

    state: np.ndarray  # [N, F]
    belief: np.ndarray  # [N, A, X]
    steps_left: np.ndarray  # [N]
    interventions: np.ndarray  # [N], so far in the episode
    row: np.ndarray  # [N]: the state's index in the tabular model


# Returns new arrays: `advice[N, A]`, with -1 for none, and the `gain[N]` in task reward that the best advice
# is expected to bring, whether or not it is given.
Decide = Callable[[View], tuple[np.ndarray, np.ndarray]]
Strategy = str | Callable[[Model, Settings], Decide]
