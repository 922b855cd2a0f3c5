"""The scripted member of the gridworld."""

import numpy as np

from agents.legibility.steps import goal_values
from agents.scripted.mind import Mind
from teamenvs.families.legibility.task import LegibilityTask


class GoalMind(Mind):
    """Draws a goal uniformly, keeps it, and values each action by the expected steps to that goal."""

    task: LegibilityTask

    def __init__(self, task: LegibilityTask, size: int) -> None:
        super().__init__(task, size)
        self._values = goal_values(task)
        self._cells = np.zeros((size, 1), np.int64)

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        self._cells = self.task.cells_seen(obs)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        goals = len(self.task.intents)
        return np.where(first[:, None, None], 1 / goals, intents[..., None] == np.arange(goals))

    def sensible_intents(self) -> np.ndarray:
        return np.ones((self.size, 1, len(self.task.intents)), bool)

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        return self._values[self._cells, intents]
