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
        self.advice = NONE  # The latest to the seat before that step, until it is carried out or seen to be moot.

    def record(self, before: np.ndarray, advice: int, actions: Sequence[int], after: np.ndarray) -> None:
        presenter = self._presenter
        self.news = presenter.news(before, actions, after)
        self.finished = presenter.recall(self.finished, before, after)
        self.completed = presenter.completed(before, actions, after)
        if advice != NONE:
            self.advice = advice
        if self.advice in (NONE, self.completed, *self.finished) or presenter.has_arrived(self.advice, after):
            self.advice = NONE
