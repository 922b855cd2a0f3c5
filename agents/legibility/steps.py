"""The fewest expected steps to a goal of the gridworld, and the scripted member who walks by them."""

import numpy as np
from scipy.sparse import diags_array, eye_array
from scipy.sparse.linalg import spsolve

from agents.legibility.process import process_of
from agents.scripted.mind import Mind
from teamenvs.common.cache import per_task
from teamenvs.families.legibility.grid import FREE
from teamenvs.families.legibility.layouts import gridworld
from teamenvs.families.legibility.task import LegibilityTask


def step_values(task: LegibilityTask) -> np.ndarray:
    """Return the best undiscounted action values [C, K] at -1 a step, until any goal.

    This is policy iteration. The way to a goal behind the agent is a random walk, on which value iteration crawls.
    """
    process, distances = process_of(task), task.grid.distances.min(axis=1)
    table, playing = process.table, (~process.finished).astype(float)
    # Values are finite only for a policy that always arrives, as one does that may come nearer from every cell.
    policy = (table.chances * (distances[table.successors] < distances[:, None, None])).sum(axis=2).argmax(axis=1)
    total = -np.inf
    while True:
        moves = diags_array(playing) @ process.following(policy)
        values = spsolve((eye_array(process.size) - moves).tocsc(), -playing)
        action_values = (process.transitions @ values).reshape(process.size, -1) - playing[:, None]
        if values.sum() <= total * (1 - 1e-13):
            return action_values
        policy, total = action_values.argmax(axis=1), values.sum()


@per_task(8)
def goal_values(task: LegibilityTask) -> np.ndarray:
    """Return `step_values` [C, X, K] for each goal, were the other goals free cells."""
    digits, rows = task.grid.digits, "\n".join(task.grid.rows)
    maps = [rows.translate({ord(other): FREE for other in digits if other != digit}) for digit in digits]
    return np.stack([step_values(gridworld(map=only_goal, slip=task.slip)) for only_goal in maps], axis=1)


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
