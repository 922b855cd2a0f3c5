"""The filter, attached to the episodes that are in play."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import cast

import numpy as np

from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import BatchFilter
from coach.learning.tabulated import cached_inputs, can_be_cached, tabulated
from coach.values.interface import LiveView, View
from teamenvs import TooBigError
from teamenvs.common.cache import Recomputes
from teamenvs.envs.world import World
from teamenvs.tabular import is_small


class Tracker(Recomputes, BatchFilter):
    """Call `watch` after every reset and step of `world`. `view` then holds all that a coach knows of it."""

    def __init__(self, model: Behaviour, world: World, p_accept: PAccept = None) -> None:
        super().__init__(model, world.size, acceptance_prior(model, p_accept))
        self._model, self._world, self._steps_left = model, world, np.zeros(world.size, np.int64)
        self._rows = np.zeros(world.size, np.int64) if _has_table(model) else None
        self.view = (View if self._rows is None else LiveView)(
            world.states, self.belief, self._steps_left, self.interventions, self._rows, first=world.first,
            task=model.task, acceptance=self.acceptance, belief_if_ignored=self.belief_if_ignored,
        )  # fmt: skip

    def watch(self) -> None:
        world = self._world
        if self._rows is None:
            self.observe(world.states, world.actions, world.first)
        else:
            update_inputs, observe = self._through_table
            update_inputs()
            observe()
        world.write_steps_left(self._steps_left)

    @cached_property
    def _through_table(self) -> tuple[Callable[[], None], Callable[[], None]]:
        inputs, update = cached_inputs(self._model, self._world, cast(np.ndarray, self._rows))
        return update, self.observer(self._world.first, inputs)


def _has_table(model: Behaviour) -> bool:
    """Beliefs are the same either way, so this may depend on the memory limit."""
    if is_small(model.task) and can_be_cached(model):
        with suppress(TooBigError):
            tabulated(model)
            return True
    return False
