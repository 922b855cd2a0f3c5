"""Checking somebody else's arrays, and laying them out as the rows of `Episodes`."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_count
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
from teamenvs.task.floats import FloatFeatures

MOST_CHOICES = 4096  # Of actions or intents. More is surely a mistake, such as ids in place of indices.


def columns_of(
    observations: Any,
    actions: Any,
    intents: Any,
    num_intents: int | None,
    rewards: Any,
    num_actions: int | None,
    present: Any,
) -> tuple[Any, ...]:
    """Return the fields of `Episodes`. See `Episodes.from_arrays`."""
    features, present = _checked_observations(observations, present)
    shape, lengths = features[0].shape[1:], [len(each) for each in features]
    members = shape[0]

    def column(name: str, arrays: Any, tail: tuple[int, ...], check: Callable[..., Any], blank: Any) -> np.ndarray:
        """Each episode gains a last row, which is `blank`."""
        pieces = []
        for episode, (array, length) in enumerate(zip(_listed(name, arrays, len(lengths)), lengths, strict=True)):
            source, rows = f"{name} of episode {episode}", np.full((length + 1, *tail), blank)
            if array is not None or name == "actions":
                array = fitted_to(source, with_gaps(source, array), (length, *tail))
                rows[:-1] = check(source, without_absent(array, present[episode]) if tail else array)
            pieces.append(rows)
        return np.concatenate(pieces)

    def choices(name: str, arrays: Any, least: int, count: int | None) -> tuple[np.ndarray, int]:
        limit = MOST_CHOICES if count is None else check_count(f"num_{name}", count, most=MOST_CHOICES)
        found = column(name, arrays, (members,), partial(checked_choices, least=least, count=limit), np.int16(NONE))
        return found, int(found.max()) + 1 if count is None else limit

    listed = enumerate(_listed("actions", actions, len(lengths)))
    actions = [with_gaps(f"actions of episode {episode}", each) for episode, each in listed]
    if is_continuous := _are_continuous(actions, num_actions):
        num_actions = check_count("the size of a continuous action", actions[0].shape[2])
        taken = column("actions", actions, (members, num_actions), checked_vectors, 0.0)
    else:
        taken, num_actions = choices("actions", actions, 0, num_actions)
    if not num_actions:
        raise InputError("no action was logged, so say how many there are: num_actions=...")
    if len(shape) == 3:
        if num_intents not in (None, shape[1]):
            raise InputError(f"num_intents is {num_intents}, but the observations describe {shape[1]} intents")
        num_intents = shape[1]
    labels, num_intents = choices("intents", intents, NONE, num_intents)
    if not num_intents:
        raise InputError("no step is labelled, so say how many intents to discover: num_intents=...")

    names = _names("agent", members), _names("action", num_actions), _names("intent", num_intents)
    task = FloatFeatures("data", *names, shape, is_continuous, max(*lengths, 1))
    nothing = np.zeros((1, task.state_size), np.float32)
    packed = (task.pack(each, there[..., None]) for each, there in zip(features, present, strict=True))
    states = np.concatenate([rows for each in packed for rows in (each, nothing)])
    earned = column("rewards", rewards, (), lambda source, values: np.nan_to_num(checked_floats(source, values)), 0.0)
    ids, offsets = tuple(map(str, range(len(lengths)))), np.cumsum([0, *(length + 1 for length in lengths)])
    return task, ids, offsets, states, taken, labels, np.full_like(labels, NONE), earned, np.full_like(labels, NONE)


def _checked_observations(observations: Any, present: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each episode's features, and which members [T, A] were there."""
    if not (listed := _listed("observations", observations)):
        raise InputError("observations lists no episode")
    features: list[np.ndarray] = []
    presence = []
    for episode, (given, there) in enumerate(zip(listed, _listed("present", present, len(listed)), strict=True)):
        seen = with_gaps(source := f"observations of episode {episode}", given)
        if seen.ndim not in (3, 4) or 0 in seen.shape[1:]:
            raise InputError(
                f"{source}: expected shape [T, A, D] or [T, A, X, P], not {seen.shape}. "
                "Pass a list with an array for each episode"
            )
        if features and seen.shape[1:] != (usual := features[0].shape[1:]):
            raise InputError(f"{source}: a step has shape {seen.shape[1:]}, but in episode 0 it has {usual}")
        presence.append(checked_presence(f"present of episode {episode}", there, seen.shape[:2]))
        features.append(checked_floats(source, without_absent(seen, presence[-1])))
    return features, presence


def _are_continuous(actions: list[np.ma.MaskedArray], num_actions: int | None) -> bool:
    """Only floats [T, A, K] are. With `num_actions`, floats [T, A, 1] are indices."""
    if actions[0].ndim != 3:
        return False
    are_floats = any(each.dtype.kind == "f" for each in actions)
    if (size := actions[0].shape[2]) > 1 and not are_floats:
        raise InputError(
            f"actions: integers of shape [T, A, {size}] are ambiguous. Pass one index for each action, from argmax if "
            "they are one-hot or np.ravel_multi_index if they have several parts; or floats if they are continuous"
        )
    is_continuous = are_floats and (size > 1 or num_actions is None)
    if is_continuous and size == 1 and not any((each.compressed() % 1 > 0).any() for each in actions):
        warnings.warn(
            "actions are whole floats [T, A, 1], read as continuous; for discrete ones pass num_actions", stacklevel=4
        )
    return is_continuous


def _listed(name: str, arrays: Any, count: int | None = None) -> list[Any]:
    if arrays is None and count is not None:
        return [None] * count
    if not np.iterable(arrays):
        raise InputError(f"{name} must be a list with an array for each episode, not {type(arrays).__name__}")
    listed = list(arrays)
    if count not in (None, len(listed)):
        raise InputError(f"there are observations of {count} episodes, but {name} of {len(listed)}")
    return listed


def _names(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}_{index}" for index in range(count))
