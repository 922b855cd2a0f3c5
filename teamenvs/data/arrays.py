"""Checking somebody else's arrays, and laying them out as the rows of `Episodes`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from teamenvs.common.arrays import as_array, checked_indices, checked_numbers
from teamenvs.common.errors import InputError, check_count
from teamenvs.task import NONE
from teamenvs.task.floats import FloatFeatures

MOST_CHOICES = 4096  # Of actions or intents. More is surely a mistake, such as ids in place of indices.


def columns_of(
    observations: Any, actions: Any, intents: Any, num_intents: int | None, rewards: Any, num_actions: int | None
) -> tuple[Any, ...]:
    """Return the fields of `Episodes`. See `Episodes.from_arrays`."""
    features = _checked_observations(observations)
    shape, lengths = features[0].shape[1:], [len(each) for each in features]
    members = shape[0]

    def column(name: str, arrays: Any, tail: tuple[int, ...], check: Callable[..., Any], blank: Any) -> np.ndarray:
        """Each episode gains a last row, which is `blank`."""
        pieces = []
        for episode, (array, length) in enumerate(zip(_listed(name, arrays, len(lengths)), lengths, strict=True)):
            source, rows = f"{name} of episode {episode}", np.full((length + 1, *tail), blank)
            if array is not None or name == "actions":
                if (array := as_array(source, array)).shape != (length, *tail):
                    raise InputError(
                        f"{source}: expected shape {(length, *tail)}, a row for each observation, not {array.shape}"
                    )
                rows[:-1] = check(source, array)
            pieces.append(rows)
        return np.concatenate(pieces)

    def choices(name: str, arrays: Any, least: int, count: int | None) -> tuple[np.ndarray, int]:
        limit = MOST_CHOICES if count is None else check_count(f"num_{name}", count, most=MOST_CHOICES)
        found = column(name, arrays, (members,), partial(_indices, least=least, count=limit), np.int16(NONE))
        return found, int(found.max()) + 1 if count is None else limit

    first_actions = as_array("actions of episode 0", _listed("actions", actions, len(lengths))[0])
    if is_continuous := first_actions.ndim == 3:
        num_actions = check_count("the size of a continuous action", first_actions.shape[2])
        taken = column("actions", actions, (members, num_actions), _floats, np.float32(0))
    else:
        taken, num_actions = choices("actions", actions, 0, num_actions)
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
    states = np.concatenate([rows for each in features for rows in (task.pack(each), nothing)])
    earned = column("rewards", rewards, (), partial(checked_numbers, shape=None), 0.0)
    ids, offsets = tuple(map(str, range(len(lengths)))), np.cumsum([0, *(length + 1 for length in lengths)])
    return task, ids, offsets, states, taken, labels, np.full_like(labels, NONE), earned


def _checked_observations(observations: Any) -> list[np.ndarray]:
    listed = _listed("observations", observations)
    features = [_floats(f"observations of episode {index}", each) for index, each in enumerate(listed)]
    if not features:
        raise InputError("observations lists no episode")
    for episode, each in enumerate(features):
        if each.ndim not in (3, 4) or 0 in each.shape[1:]:
            raise InputError(
                f"observations of episode {episode}: expected shape [T, A, D] or [T, A, X, P], not {each.shape}. "
                "Pass a list with an array for each episode"
            )
        if each.shape[1:] != features[0].shape[1:]:
            raise InputError(
                f"observations of episode {episode}: a step has shape {each.shape[1:]}, "
                f"but in episode 0 it has {features[0].shape[1:]}"
            )
    return features


def _floats(source: str, values: Any) -> np.ndarray:
    return checked_numbers(source, values, None, np.float32)


def _indices(source: str, values: np.ndarray, least: int, count: int) -> np.ndarray:
    """Logs often hold them as floats or as flags."""
    if (is_fraction := checked_numbers(source, values, None) % 1 != 0).any():
        raise InputError(f"{source} must be whole numbers, not {values[is_fraction][0]}")
    return checked_indices(source, values.astype(float).clip(-1e9, 1e9).astype(np.int64), None, count, least)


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
