"""The filter, attached to the episodes that are in play."""

from contextlib import suppress

import numpy as np

from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import BatchFilter
from coach.learning.tabulated import TableReader, can_be_cached, tabulated
from coach.values.interface import View
from teamenvs import TooBigError
from teamenvs.envs.world import World
from teamenvs.tabular import is_small
from teamenvs.task import NONE


class Tracker(BatchFilter):
    """Call `watch` after every reset and step of `world`. `view` then holds all that a coach knows of it."""

    def __init__(self, model: Behaviour, world: World, p_accept: PAccept = None) -> None:
        cache = _cache_for(model, world.size)
        super().__init__(model, world.size, acceptance_prior(model, p_accept), cache)
        self._world, self._steps_left = world, np.zeros(world.size, np.int64)
        self.latest, self.advised_count = (np.full(self.belief.shape[:2], NONE), np.zeros(world.size)), 0
        rows = cache.rows if cache else None
        self.view = View(
            world.states, self.belief, self._steps_left, self.interventions, rows, first=world.first, task=model.task,
            acceptance=self.acceptance, belief_if_ignored=self.belief_if_ignored,
        )  # fmt: skip

    def decide(self, advice: np.ndarray, gain: np.ndarray) -> None:
        """Take in `advice[N, A]`, and keep it as the `latest`, with its `gain[N]` and how many episodes it reached."""
        self.latest, self.advised_count = (advice, gain), self.advise(advice)

    def watch(self) -> None:
        world = self._world
        self.observe(world.states, world.actions, world.first)
        world.write_steps_left(self._steps_left)


def _cache_for(model: Behaviour, size: int) -> TableReader | None:
    """Beliefs are the same either way, so this choice may depend on the memory limit."""
    if is_small(model.task) and can_be_cached(model):
        with suppress(TooBigError):
            tabulated(model)
            return TableReader(model, size)
    return None
