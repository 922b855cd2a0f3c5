"""Reading a task's description of its sub-tasks."""

from typing import Any, NamedTuple

import numpy as np

from teamenvs import Features, InputError, Subtasks
from teamenvs.common.arrays import checked_numbers
from teamenvs.common.errors import check_number
from teamenvs.common.threads import is_built_in
from teamenvs.task import NONE, implements

_AXES = {"approach": "NAX", "onward": "NAXX", "holds": "NA"}  # The others are [N, X].
_INDICES = ("holds", "carry_intent", "same_as")


class Described(NamedTuple):
    """`Subtasks`, checked and at full shape. One that is blocked needs nobody.

    `onward` keeps an axis of 1 for N and for A, where they do not matter.
    """

    needs: np.ndarray
    pays: np.ndarray
    approach: np.ndarray
    onward: np.ndarray
    work: np.ndarray
    carry: np.ndarray
    holds: np.ndarray
    carry_intent: np.ndarray
    same_as: np.ndarray
    step_reward: float

    def intents_for(self, subtasks: np.ndarray) -> np.ndarray:
        """Return the intents [N, A] that serve each member's sub-task in `subtasks[N, A]`, or -1 for none."""
        held = self.carry_intent[np.arange(len(subtasks))[:, None], self.holds]
        return np.where(self.holds == NONE, subtasks, held)


def described(task: Features, states: np.ndarray) -> Described:
    """Return the sub-tasks of `states[N, F]`, in a form that kernels can trust."""
    given = task.describe_subtasks(states)
    if not isinstance(given, Subtasks):
        raise InputError(f"describe_subtasks must return a teamenvs.Subtasks, not {type(given).__name__}")
    sizes = {"N": len(states), "A": task.num_agents, "X": len(task.intents)}
    arrays = {name: _expanded(name, getattr(given, name), sizes) for name in Subtasks._fields[:-1]}
    if not (is_built_in(task) and is_built_in(task.describe_subtasks)):
        _check_values(arrays, sizes["X"])
    arrays["needs"] *= arrays.pop("is_blocked") == 0
    for name in ("carry_intent", "same_as"):
        arrays[name] = np.where(arrays[name] == NONE, np.arange(sizes["X"]), arrays[name])
    return Described(**arrays, step_reward=check_number("the sub-tasks' step_reward", given.step_reward, most=0))


def distances_after(task: Features, states: np.ndarray) -> np.ndarray:
    """Return the task's `distances_after` [N, A, K, X]; with no actions, if it has none."""
    shape = len(states), task.num_agents, len(task.actions), len(task.intents)
    if not implements(task, "distances_after"):
        return np.empty((*shape[:2], 0, shape[3]), np.float32)
    if is_built_in(task) and is_built_in(task.distances_after):
        return task.distances_after(states).astype(np.float32, "C")
    return checked_numbers("distances_after", task.distances_after(states), shape, np.float32)


def _expanded(name: str, values: Any, sizes: dict[str, int]) -> np.ndarray:
    values, axes = np.asarray(values), _AXES.get(name, "NX")
    shape, is_integer = [sizes[axis] for axis in axes], name == "needs" or name in _INDICES
    if name == "onward":
        for axis, size in enumerate((1, 1, 1, 1, *values.shape)[-4:-2]):
            shape[axis] = 1 if size == 1 else shape[axis]
    expanded = np.empty(shape, np.int64 if is_integer else np.float32)
    try:
        np.copyto(expanded, values)
    except (TypeError, ValueError):
        raise InputError(
            f"the sub-tasks' {name} must be {'integers' if is_integer else 'numbers'} that broadcast to "
            f"[{', '.join(axes)}], not {values.dtype} of {values.shape}"
        ) from None
    return expanded


def _check_values(arrays: dict[str, np.ndarray], intents: int) -> None:
    for name, values in arrays.items():
        if name in _INDICES and not (values.min() >= NONE and values.max() < intents):
            raise InputError(f"the sub-tasks' {name} must be -1, or an intent from 0 to {intents - 1}")
        if name in ("needs", "work", "carry") and values.min() < 0:
            raise InputError(f"the sub-tasks' {name} must not be negative")
        if not np.isfinite(values).all():
            raise InputError(f"the sub-tasks' {name} must be finite; -1 is the distance where there is no way")
