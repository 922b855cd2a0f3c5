"""The gridworld's kernels.

A state is [the agent's cell]. `cells[C, 7]` has a row for each cell that is no obstacle: where a move in each
of four directions leads, then the goal that it is, its row and its column.
"""

import numpy as np

from teamenvs.common.jit import kernel
from teamenvs.task import NONE

FORWARD, LEFT, RIGHT, BACK = range(4)  # The first three are the actions; the agent goes back only by slipping.
GOAL, ROW, COLUMN = 4, 5, 6


@kernel
def write_outcomes(
    cells: np.ndarray, entry_rewards: np.ndarray, slip: float, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    """Outcome 0 is the intended move; 1 and 2 are the slips at right angles to it."""
    for env in range(len(states)):
        cell, action = states[env, 0], actions[env, 0]
        directions = (action, LEFT, RIGHT) if action == FORWARD else (action, FORWARD, BACK)
        for outcome in range(3):
            target = cells[cell, directions[outcome]]
            successors[env, outcome, 0] = target
            chances[env, outcome] = slip if outcome else 1 - 2 * slip
            rewards[env, outcome] = entry_rewards[target]
            finished[env, outcome] = cells[target, GOAL] != NONE


@kernel
def write_observations(cells: np.ndarray, height: int, states: np.ndarray, obs: np.ndarray) -> None:
    for env in range(len(states)):
        cell = states[env, 0]
        obs[env, 0, cells[cell, ROW]] = obs[env, 0, height + cells[cell, COLUMN]] = 1
