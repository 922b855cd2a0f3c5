"""Potential-based reward shaping."""

from collections.abc import Callable
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_number
from teamenvs.envs.wrapper import Wrapper

Potential = Callable[[np.ndarray, np.ndarray], Any]


class ShapingWrapper(Wrapper):
    """Potential-based reward shaping: adds `scale * (discount * potential after - potential before)` to the reward.

    An episode's end, the deadline included, has potential 0, so a learner that uses the same `discount` keeps its
    best policy. Infos hold the addition as `shaping_reward`, and the task's own reward as `task_reward`.

    Args:
        env: a `parallel_env()` or a `make_vec()` batch, bare or wrapped.
        potential: from `states[N, F]` and `steps_left[N]` to N numbers, such as `agents.OptimalPotential`.
        discount: the learner's own, from 0 to 1.
        scale: of the addition.

    Raises:
        InputError: from `reset` or `step`, if the potential has another shape or is not finite.
    """

    fixed_settings = ()

    def __init__(self, env: Any, potential: Potential, *, discount: float = 1.0, scale: float = 1.0) -> None:
        super().__init__(env)
        if not callable(potential):
            raise InputError(f"the potential must be a function of (states, steps_left), not {potential!r}")
        self.potential = potential
        self.discount = check_number("discount", discount, 0, 1)
        self.scale = check_number("scale", scale)
        self._potentials = np.zeros(self.world.size)

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self._potentials = self._measure()
        self.report("shaping_reward", np.zeros(self.world.size), infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray:
        before = self._potentials
        if not self.world.is_over:
            self._potentials = self._measure()
        after = np.where(self.world.terminated | self.world.truncated, 0, self._potentials)
        extra = self.scale * (self.discount * after - before)
        self.report("shaping_reward", extra, infos)
        return extra

    def _measure(self) -> np.ndarray:
        world = self.world
        potentials = np.array(self.potential(world.states.copy(), world.steps_left.copy()), np.float64)
        if potentials.shape != (world.size,):
            raise InputError(f"the potential must return shape ({world.size},), one per state, not {potentials.shape}")
        if not np.isfinite(potentials).all():
            slot = int(np.isfinite(potentials).argmin())
            raise InputError(f"the potential is {potentials[slot]} in the state {world.states[slot].tolist()}")
        return potentials
