"""The filter for a live stream, with no env: a front that checks what it is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import Behaviour, task_of
from coach.learning.filtering import BatchFilter
from teamenvs import ExternalTask, InputError
from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.data.gaps import (
    checked_choices,
    checked_floats,
    checked_presence,
    checked_vectors,
    fitted_to,
    with_gaps,
    without_absent,
)
from teamenvs.task import NONE
from teamenvs.task.floats import FloatFeatures, has_continuous_actions


class Filter:
    """The beliefs of `coach.infer`, a step at a time, for one stream or for a batch.

    An observation is what the model was fitted to: [A, D] or [A, X, P] as in `Episodes.from_arrays`, or the
    `features` of an `ExternalTask`. A row [F] of `Episodes.states` serves for any task. If `reset` is given N of them,
    every array in and out has a first axis of N. Actions that were not logged, and a data set's features, are marked
    as in `Episodes.from_arrays`.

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
        self._present = np.ones((0, self._task.num_agents), bool)

    @property
    def belief(self) -> np.ndarray:
        """The distribution [A, X] of the intent behind each member's next action."""
        belief = self._running("belief").belief
        return (belief if self._batch else belief[0]).copy()

    def reset(
        self, observations: ArrayLike, available: ArrayLike | None = None, *, present: ArrayLike | None = None
    ) -> np.ndarray:
        """Begin an episode.

        Args:
            observations: the first ones.
            available: the intents [X] or [A, X] that can be held, as in `ExternalTask`. None is all.
            present: the members [A] that are there. None is all. The features of the others are ignored, and so are
                their next actions.

        Returns:
            The `belief`.

        Raises:
            InputError: for an array of another shape, or a value that is not finite or is out of range.
        """
        states, self._batch, self._present = self._states(observations, available, present)
        self._filter, self._is_advised = BatchFilter(self._model, len(states), self._prior), False
        self._filter.observe(states, np.full((len(states), self._task.num_agents), NONE), np.ones(len(states), bool))
        return self.belief

    def step(
        self,
        actions: ArrayLike,
        observations: ArrayLike,
        available: ArrayLike | None = None,
        first: ArrayLike | None = None,
        *,
        present: ArrayLike | None = None,
    ) -> np.ndarray:
        """Take in what the members did, and what they saw next.

        Args:
            actions: [A], or [A, K] if they are continuous. For an `ExternalTask` they are the env's own, wherever its
                `Discrete` spaces start; None, or -1 if the space lacks it, is no action.
            observations: those that followed.
            available: as in `reset`.
            first: the streams [N] of a batch that begin a new episode with these observations.
            present: as in `reset`, for these observations.

        Returns:
            The `belief`.

        Raises:
            InputError: before `reset`, or for an array that is not valid. The filter is then as it was.
        """
        live, observations = self._running("step"), with_gaps("observations", observations)
        states, batch, there = self._states(observations, available, present)
        if batch != self._batch:
            raise InputError(f"observations: expected the batch shape of reset(), {self._batch}, not {batch}")
        begins = np.zeros(batch, bool) if first is None else checked_array("first", first, batch, "b")
        live.observe(states, self._actions(actions, self._are_states(observations)), begins.reshape(-1).copy())
        self._is_advised, self._present = False, there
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

    def _are_states(self, observations: Any) -> bool:
        task, shape = self._task, np.shape(observations)
        size = task.state_size if isinstance(task, FloatFeatures) else len(task.fields)
        return len(shape) <= 2 and shape[-1:] == (size,) and 0 not in shape

    def _states(
        self, observations: Any, available: Any, present: Any
    ) -> tuple[np.ndarray, tuple[int, ...], np.ndarray]:
        """Return states [N, F], the shape of the batch, and who is present [N, A]."""
        task, given = self._task, with_gaps("observations", observations)
        if self._are_states(given):
            if available is not None or present is not None:
                raise InputError("available and present go with features; a whole state already says what can be held")
            states = task.checked_states(given.reshape(-1, given.shape[-1]), "observations")
            return states, given.shape[:-1], np.ones((len(states), task.num_agents), bool)
        shape = task.feature_shape if isinstance(task, FloatFeatures) else (len(task.fields),)
        batch = given.shape[: given.ndim - len(shape)][:1]
        if given.shape != (*batch, *shape) or not given.size:
            raise InputError(f"observations: the model reads shape {shape}, or a batch of those, not {given.shape}")
        there = checked_presence("present", present, (*batch, task.num_agents))
        flags = there[..., None] & (True if available is None else task.checked_flags("available", available, batch))
        features = checked_floats("observations", without_absent(given, there))
        return task.pack(features.reshape(-1, *shape), flags), batch, there.reshape(-1, task.num_agents)

    def _actions(self, actions: Any, are_rows: bool) -> np.ndarray:
        """Return [N, A] from 0, with -1 for none, or continuous ones [N, A, K]. Rows of `Episodes` hold -1 already."""
        task, given = self._task, with_gaps("actions", actions)
        tail = (len(task.actions),) * has_continuous_actions(task)
        given = fitted_to("actions", given, (*self._batch, task.num_agents, *tail))
        given = without_absent(given, self._present.reshape(*self._batch, -1))
        if tail:
            return checked_vectors("actions", given).reshape(-1, task.num_agents, *tail)
        if isinstance(task, ExternalTask):
            given = _from_zero(task, given)
        least = NONE if are_rows and isinstance(task, FloatFeatures) else 0
        return checked_choices("actions", given, len(task.actions), least).reshape(-1, task.num_agents)


def _from_zero(task: ExternalTask, actions: np.ma.MaskedArray) -> np.ma.MaskedArray:
    """Return an env's own `actions[..., A]` as its episodes hold them."""
    starts, counts = np.array([(space.start, space.n) for space in task.action_spaces.values()], np.int64).T
    indices = actions.data - starts
    is_outside = ~actions.mask & ((indices < 0) | (indices >= counts))
    if len(wrong := np.argwhere(is_outside & (actions.data != NONE))):
        seat = wrong[0, -1]
        raise InputError(
            f"actions: that of {task.agent_names[seat]} must be from {starts[seat]} to "
            f"{starts[seat] + counts[seat] - 1}, not {actions.data[tuple(wrong[0])]}"
        )
    return np.ma.array(indices, mask=actions.mask | is_outside)
