"""The optimal centralized team, which sees the whole state, and its value: as a yardstick, and as a potential."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.planning.solvers import backward_induction
from teamenvs import InputError, load_task, tabulate
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import check_count
from teamenvs.tabular import joint_actions
from teamenvs.task import NONE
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
            self._policy = np.stack([best for _, best in backward_induction(self._table, world.max_cycles)])
            self._planned_steps = world.max_cycles
        steps_left = (world.max_cycles - world.steps).clip(1, len(self._policy))
        return self._joint_actions[self._policy[steps_left - 1, self._table.index(world.states)]]


def optimal_value(task: TaskLike) -> float:
    """Return the expected reward of the optimal centralized policy over the task's horizon.

    Args:
        task: a task, a built-in name or the path of a layout file.

    Raises:
        TooBigError: if the task's table would pass the memory limit.
    """
    table = tabulate(task)
    *_, (values, _) = backward_induction(table, table.task.horizon)
    return float(table.start_chances() @ values)


class OptimalPotential:
    """The optimal centralized team's value for the steps left, as a potential for `teamenvs.ShapingWrapper`.

    The shaped reward is then, on average, minus the value that each joint action throws away.

    Args:
        task: a task, a built-in name or the path of a layout file.
        max_cycles: how many steps ahead to plan. None is as many as are ever left.

    Raises:
        TooBigError: if the task's table would pass the memory limit.
    """

    def __init__(self, task: TaskLike, max_cycles: int | None = None) -> None:
        self._task, self._is_limited = load_task(task), max_cycles is not None
        self._plan(self._task.horizon if max_cycles is None else check_count("max_cycles", max_cycles))

    def __call__(self, states: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
        """Return the values [N] of `states[N, F]` with `steps_left[N]`. A state that cannot occur is refused."""
        indices = self._index_of_code[self._task.checked_states(states) @ self._strides]
        if indices.min(initial=0) == NONE:
            raise InputError(f"state {indices.argmin()} cannot occur in {self._task.name}")
        steps_left = checked_array("steps_left", steps_left, () if np.isscalar(steps_left) else indices.shape, "iu")
        if not self._is_limited and steps_left.max(initial=0) > self._horizon:
            self._plan(int(steps_left.max()))
        return self._values[np.clip(steps_left.astype(np.int64), 0, len(self._values) - 1), indices]

    def _plan(self, horizon: int) -> None:
        table = tabulate(self._task)
        values = [np.zeros(len(table.states)), *(values for values, _ in backward_induction(table, horizon))]
        self._values = np.array(values)  # [steps left, S]; the last row holds for any more steps.
        # Not the whole table, which would travel with every pickled env.
        self._horizon, self._strides, self._index_of_code = horizon, table.strides, table.index_of_code
