"""The filter for a live stream, with no env: a front that checks what it is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import Behaviour, task_of
from coach.learning.filtering import BatchFilter
from teamenvs import ExternalTask, InputError
from teamenvs.common.arrays import checked_array, checked_indices, checked_numbers
from teamenvs.task import NONE
from teamenvs.task.floats import FloatFeatures, has_continuous_actions


class Filter:
    """The beliefs of `coach.infer`, a step at a time, for one stream or for a batch.

    An observation is what the model was fitted to: [A, D] or [A, X, P] as in `Episodes.from_arrays`, or the
    `features` of an `ExternalTask`. A row [F] of `Episodes.states` serves for any task. If `reset` is given N of them,
    every array in and out has a first axis of N.

    Example:
        live = coach.Filter(model)
        belief = live.reset(observations[0])
        belief = live.step(actions[0], observations[1])

    Args:
        model: a `coach.Model`.
        p_accept: how often members are assumed to take advice: one number, or one for each member. None is inferred.
    """

    def __init__(self, model: Behaviour, p_accept: PAccept = None) -> None:
        self._task: Any = task_of(model)
        self._model, self._prior = model, acceptance_prior(model, p_accept)
        self._filter: BatchFilter | None = None
        self._batch: tuple[int, ...] = ()
        self._is_advised = False

    @property
    def belief(self) -> np.ndarray:
        """The distribution [A, X] of the intent behind each member's next action."""
        belief = self._running("belief").belief
        return (belief if self._batch else belief[0]).copy()

    def reset(self, observations: ArrayLike, available: ArrayLike | None = None) -> np.ndarray:
        """Begin an episode.

        Args:
            observations: the first ones.
            available: the intents [X] or [A, X] that can be held, as in `ExternalTask`. None is all.

        Returns:
            The `belief`.

        Raises:
            InputError: for an array of another shape, or a value that is not finite or is out of range.
        """
        states, self._batch = self._states(observations, available)
        self._filter, self._is_advised = BatchFilter(self._model, len(states), self._prior), False
        self._filter.observe(states, np.full((len(states), self._task.num_agents), NONE), np.ones(len(states), bool))
        return self.belief

    def step(
        self,
        actions: ArrayLike,
        observations: ArrayLike,
        available: ArrayLike | None = None,
        first: ArrayLike | None = None,
    ) -> np.ndarray:
        """Take in what the members did, and what they saw next.

        Args:
            actions: [A], or [A, K] if they are continuous. For an `ExternalTask`, -1 is a member that is out of play.
            observations: those that followed.
            available: as in `reset`. A member that is out of play can hold no intent.
            first: the streams [N] of a batch that begin a new episode with these observations.

        Returns:
            The `belief`.

        Raises:
            InputError: before `reset`, or for an array that is not valid. The filter is then as it was.
        """
        live, (states, batch) = self._running("step"), self._states(observations, available)
        if batch != self._batch:
            raise InputError(f"observations: expected the batch shape of reset(), {self._batch}, not {batch}")
        begins = np.zeros(batch, bool) if first is None else checked_array("first", first, batch, "b")
        live.observe(states, self._actions(actions), begins.reshape(-1).copy())
        self._is_advised = False
        return self.belief

    def advise(self, advice: ArrayLike) -> np.ndarray:
        """Take in `advice[A]`, of intents or -1, that was given before the next actions. Return the `belief`.

        Raises:
            InputError: for an intent that is out of range, or a second call in one step.
        """
        live, task = self._running("advise"), self._task
        advice = checked_indices("advice", advice, (*self._batch, task.num_agents), len(task.intents), NONE)
        if self._is_advised:
            raise InputError("advise() takes all of a step's advice at once; call step() before it is called again")
        self._is_advised = live.advise(advice.reshape(-1, task.num_agents)) > 0
        return self.belief

    def _running(self, call: str) -> BatchFilter:
        if self._filter is None:
            raise InputError(f"call reset() before {call}")
        return self._filter

    def _states(self, observations: Any, available: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return states [N, F], and the shape of the batch."""
        task, given = self._task, checked_array("observations", observations, None)
        shape: tuple[int, ...] = (task.state_size if isinstance(task, FloatFeatures) else len(task.fields),)
        if given.ndim <= 2 and given.shape[-1:] == shape and given.size:
            if available is not None:
                raise InputError("available goes with features; a whole state already says what can be held")
            return task.checked_states(given.reshape(-1, *shape), "observations"), given.shape[:-1]
        shape = task.feature_shape if isinstance(task, FloatFeatures) else shape
        batch = given.shape[: given.ndim - len(shape)][:1]
        if given.shape != (*batch, *shape) or not given.size:
            raise InputError(f"observations: the model reads shape {shape}, or a batch of those, not {given.shape}")
        flags = True if available is None else task.checked_flags("available", available, batch)
        return task.pack(checked_numbers("observations", given, None, np.float32).reshape(-1, *shape), flags), batch

    def _actions(self, actions: Any) -> np.ndarray:
        task = self._task
        if has_continuous_actions(task):
            shape = task.num_agents, len(task.actions)
            return checked_numbers("actions", actions, (*self._batch, *shape), np.float32).reshape(-1, *shape)
        least = NONE if isinstance(task, ExternalTask) else 0
        checked = checked_indices("actions", actions, (*self._batch, task.num_agents), len(task.actions), least)
        return checked.reshape(-1, task.num_agents)
