"""What a person can know of a game so far, beyond what they see now."""

from collections.abc import Sequence

import numpy as np

from coach.web.presenters.base import Finished, Presenter
from teamenvs.task import NONE


class Journal:
    """It follows from the steps played, so it is never stored."""

    def __init__(self, presenter: Presenter) -> None:
        self._presenter = presenter
        self.news = ""  # Of the latest step.
        self.finished: Finished = {}
        self.completed = NONE  # The intent that the seat completed in the latest step.
        self.advice = NONE  # The latest to the seat before that step, while it stands.
        self._told = NONE  # Just before that step.

    def record(self, before: np.ndarray, advice: int, actions: Sequence[int], after: np.ndarray) -> None:
        presenter = self._presenter
        self.news = presenter.news(before, actions, after)
        self.finished = presenter.recall(self.finished, before, after)
        self.completed = presenter.completed(before, actions, after)
        self._told, self.advice = advice, self.advice if advice == NONE else advice
        load = presenter.load(after)
        is_delivered = self.advice == presenter.truck and load == NONE
        is_done = is_delivered or self.advice in (self.completed, load, *self.finished)
        # To send somebody back to where they have just been, or after what they passed over, leads them in a circle.
        has_moved_on = presenter.workable(before) == self.advice != presenter.workable(after)
        if is_done or has_moved_on or presenter.load(before) == NONE != load:
            self.advice = NONE

    def is_new(self, advice: int) -> bool:
        """Whether advice now would tell the seat anything."""
        return advice not in (NONE, self.advice, self._told)
