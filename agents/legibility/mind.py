"""The scripted member of the gridworld."""

from functools import lru_cache

import numpy as np

from agents.mind import Mind
from agents.planning import value_iteration
from teamenvs.legibility.grid import FREE
from teamenvs.legibility.layouts import gridworld
from teamenvs.legibility.task import LegibilityTask
from teamenvs.tabular import tabulate_everything


class GoalMind(Mind):
    """Draws a goal uniformly, keeps it, and values each action by the expected steps to that goal."""

    task: LegibilityTask

    def __init__(self, task: LegibilityTask, size: int) -> None:
        super().__init__(task, size)
        self._values = goal_values(task)
        self._cells = np.zeros((size, 1), np.int64)

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        rows, columns = (obs[..., self.task.blocks[block]].argmax(axis=2) for block in ("row", "column"))
        self._cells = self.task.grid.cell_at[rows, columns]

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        goals = len(self.task.intents)
        return np.where(first[:, None, None], 1 / goals, intents[..., None] == np.arange(goals))

    def sensible_intents(self) -> np.ndarray:
        return np.ones((self.size, 1, len(self.task.intents)), bool)

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        return self._values[self._cells, intents]


@lru_cache(maxsize=8)
def goal_values(task: LegibilityTask) -> np.ndarray:
    """Return the best undiscounted action values [C, X, K] at -1 a step, were each goal the only one."""
    values = []
    for digit in task.grid.digits:
        only_goal = "\n".join(task.grid.rows).translate({ord(other): FREE for other in set(task.grid.digits) - {digit}})
        alone = gridworld(map=only_goal, slip=task.slip)
        values.append(value_iteration(tabulate_everything(alone), discount=1, tolerance=1e-11).action_values)
    return np.stack(values, axis=1)
