"""Reading somebody else's states and observations, of any structure, as rows of numbers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError

MASK = "action_mask"
_MOST_PIXELS = 1024  # Channels included.


def flattened(value: Any) -> np.ndarray:
    """Return the numbers in nested dicts, tuples and arrays, end to end. Text and action masks are left out."""
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str) if key != MASK]
    if isinstance(value, list | tuple):
        return np.concatenate([np.zeros(0), *map(flattened, value)])
    if value is None or isinstance(value, str | bytes):
        return np.zeros(0)
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise InputError(f"the coach cannot read a {type(value).__name__} as numbers: give the ExternalTask features")
    return (_shrunk(array) if array.ndim > 1 and array.size > _MOST_PIXELS else array).ravel()


def _shrunk(image: np.ndarray) -> np.ndarray:
    """Average square blocks over the two longest axes, wherever the channels are."""
    side = math.ceil(math.sqrt(image.size / _MOST_PIXELS))
    for axis in np.argsort(image.shape, kind="stable")[-2:].tolist():
        image = np.add.reduceat(image, np.arange(0, image.shape[axis], side), axis, np.float32) / side
    return image


def has_state(env: Any) -> bool:
    """PettingZoo's base class has a `state()` that only raises."""
    try:
        return flattened(env.state()).size > 0
    except (NotImplementedError, AttributeError, TypeError):
        return False


def mask_in(observation: Any, info: Any) -> Any:
    """Return an agent's action mask from either of PettingZoo's places for it, or None."""
    return next((each[MASK] for each in (observation, info) if isinstance(each, Mapping) and MASK in each), None)
