"""The fewest expected steps to a goal of the gridworld."""

import numpy as np

from agents.legibility.process import process_of
from teamenvs.common.cache import per_task
from teamenvs.families.legibility.grid import FREE
from teamenvs.families.legibility.layouts import gridworld
from teamenvs.families.legibility.task import LegibilityTask


def step_values(task: LegibilityTask) -> np.ndarray:
    """Return the best undiscounted action values [C, K] at -1 a step, until any goal.

    This is policy iteration. The way to a goal behind the agent is a random walk, on which value iteration crawls.
    """
    from scipy.sparse import diags_array, eye_array
    from scipy.sparse.linalg import spsolve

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
