"""The optimal centralized team: the yardstick that sees the whole state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.planning.solvers import backward_induction
from teamenvs import load_task, tabulate
from teamenvs.catalog import TaskLike
from teamenvs.tabular import joint_actions
from teamenvs.teams import AllSeeingTeam


class CentralizedTeam(AllSeeingTeam):
    """The optimal centralized team: it plays the best joint action for the steps left, by backward induction.

    Args:
        env: the parallel env or batch that it will play in. It reads that env's state, and plays only there.

    Raises:
        TooBigError: if the task's table would pass the memory limit.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._table = tabulate(self.world.task)
        self._policy = np.empty(0, np.int64)
        self._planned_steps = 0
        self._joint_actions = joint_actions(self.world.task)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        world = self.world
        if world.max_cycles > self._planned_steps:
            self._policy, self._planned_steps = backward_induction(self._table, world.max_cycles)[1], world.max_cycles
        steps_left = (world.max_cycles - world.steps).clip(1, len(self._policy))
        return self._joint_actions[self._policy[steps_left - 1, self._table.index(world.states)]]


def optimal_value(task: TaskLike) -> float:
    """Return the expected reward of the optimal centralized policy over the task's horizon.

    Args:
        task: a task, a built-in name or the path of a layout file.

    Raises:
        TooBigError: if the task's table would pass the memory limit.
    """
    task = load_task(task)
    table = tabulate(task)
    return float(table.start_chances() @ backward_induction(table, task.horizon)[0])
