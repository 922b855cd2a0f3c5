"""What a strategy is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coach.model import Model
from coach.values.interface import View

CERTAINTIES = ("mode", "confidence", "expectation")


@dataclass(frozen=True, eq=False)
class Settings:
    """The wrapper's arguments as a strategy gets them: checked, with the task's defaults filled in.

    Attributes:
        cost: of an intervention.
        delta: the further gain that advice must promise.
        theta: the threshold of the `confidence` certainty.
        certainty: `mode`, `confidence` or `expectation`.
        first_step: the wrapper drops any advice before this step.
        p_accept: how often each member [A] is expected to take advice as an episode begins: as the wrapper was
            told, or as is likeliest under the model. `View.acceptance` has what the episode has shown since.
        advisable: which members [A] can be advised. The wrapper drops advice to the others.
    """

    cost: float
    delta: float
    theta: float
    certainty: str
    first_step: int
    p_accept: np.ndarray
    advisable: np.ndarray


# Returns new arrays: `advice[N, A]`, with -1 for none, and the `gain[N]` in task reward that the best advice
# is expected to bring, whether or not it is given.
Decide = Callable[[View], tuple[np.ndarray, np.ndarray]]
Strategy = str | Callable[[Model, Settings], Decide]
