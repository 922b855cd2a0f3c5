"""Watching a world through a `Sensor`. Nothing else of the coach reads the true states then."""

import numpy as np

from coach.advising.forecast import likeliest_actions, likeliest_states
from coach.learning.behaviour import indexed
from coach.learning.filtering import BatchFilter
from coach.model import Model
from coach.values.sensor import Sensor
from teamenvs import Task, World, tabulate
from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import check_per_member
from teamenvs.common.limits import DEFAULT_GIGABYTES
from teamenvs.common.rng import Purpose
from teamenvs.tabular import is_small, table_bytes
from teamenvs.task import NONE, implements


class Sensing:
    """Keeps the `states[N, F]` that the coach takes to hold, and moves the filter on by what the sensor shows."""

    def __init__(self, sensor: Sensor, world: World, model: Model, beliefs: BatchFilter | None) -> None:
        self._sensor, self._world, self._model, self._filter = sensor, world, model, beliefs
        self._noise = check_per_member("noise", sensor.noise, world.task.num_agents)[:, None]
        check_per_member("dropout", sensor.dropout, world.task.num_agents)
        task = world.task  # Strategies that need the table take no state that it lacks.
        self._may_use_table = isinstance(task, Task) and (is_small(task) or _needs_table(task))
        self._owners = world.task.field_owners()
        self.states, self.next_states = world.states.copy(), world.states.copy()  # As a `World` has them.

    def observe(self) -> None:
        """Call it after every reset and step."""
        world, model, step, count = self._world, self._model, self._world.last, len(self._world.task.actions)
        if world.first.all() and not (step.terminated | step.truncated).any():  # A reset.
            self.states[:] = before = world.states
            shown = guessed = np.zeros(step.actions.shape, np.int64)
        else:
            draws = world.rng.uniforms(Purpose.SENSOR, 3 * step.actions.shape[1]).reshape(*step.actions.shape, 3)
            shown = self._sensor.read(step.states.copy(), step.actions.copy(), count, draws)
            shown = checked_indices("the sensor's actions", shown, step.actions.shape, count, NONE)
            shown = np.where(step.actions == NONE, NONE, shown)  # It is out of play.
            is_hidden = (shown != step.actions) @ self._owners
            before, guessed = self._merged(is_hidden, self.states, step.states), shown.clip(0)
            if self._filter and (shown == NONE).any():
                guessed = np.where(shown == NONE, likeliest_actions(model, before, self._filter.belief), shown)
            self.next_states = self._merged(is_hidden, likeliest_states(world.task, before, guessed), step.next_states)
            self.states[:] = np.where(world.first[:, None], world.states, self.next_states)
        if self._filter:
            initial, _, _, transitions, index = self._filter.reader.read(self.states, guessed, world.first)
            right = model.action_likelihoods(before, guessed)
            likelihoods = (1 - self._noise) * right + self._noise * (1 - right) / max(count - 1, 1)
            likelihoods[shown == NONE] = 1
            self._filter.observer(world.first, (initial, *indexed(likelihoods), transitions, index))()

    def _merged(self, is_hidden: np.ndarray, reckoned: np.ndarray, true: np.ndarray) -> np.ndarray:
        """What is seen may contradict what is reckoned. The coach then keeps to its reckoning until it sees more."""
        task, merged = self._world.task, np.where(is_hidden, reckoned, true)
        is_impossible = task.impossible_states(merged)
        if self._may_use_table:
            is_impossible = tabulate(task).index(merged) < 0
        return np.where(is_impossible[:, None], reckoned, merged)


def _needs_table(task: Task) -> bool:
    return not implements(task, "describe_subtasks") and table_bytes(task) <= DEFAULT_GIGABYTES * 1e9
