"""A baseline for any task that describes its sub-tasks: the dispatcher that one would write by hand."""

import numpy as np

from coach.model import Model
from coach.values.interface import Settings, View
from coach.values.search.dispatch import dispatch
from coach.values.search.subtasks import described
from teamenvs.task import NONE


class Dispatcher:
    """Sends the team out at its first chance, and again whenever a sub-task is finished.

    It reads neither the model nor the beliefs, so its gain is 0.
    """

    def __init__(self, model: Model, settings: Settings) -> None:
        self._task, self._advisable = model.task, settings.advisable
        self._left = np.zeros(1, np.int64)  # How many sub-tasks each episode had a step ago.

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        subtasks = described(self._task, view.state)
        before, self._left = self._left, np.count_nonzero(subtasks.needs, axis=1)
        speaks = (view.interventions == 0) | (self._left < before)
        advice = subtasks.intents_for(dispatch(subtasks, view.steps_left))
        return np.where(speaks[:, None] & self._advisable, advice, NONE), np.zeros(len(advice))
