"""Checking users' arrays where they enter, as kernels check no bounds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from teamenvs._core.errors import InputError

Shape = Sequence[int | str]  # A name stands for any length.


def checked_array(name: str, values: Any, shape: Shape, kinds: str = "biuf") -> np.ndarray:
    """Return `values` as an array, if it has that shape and one of NumPy's dtype `kinds`."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected {_describe(shape, kinds)}, but this is no array ({error})") from None
    fits = array.shape == shape or (
        array.ndim == len(shape)
        and all(isinstance(wanted, str) or wanted == found for wanted, found in zip(shape, array.shape, strict=True))
    )
    if not fits or array.dtype.kind not in kinds:
        raise InputError(f"{name}: expected {_describe(shape, kinds)}, not {array.dtype} of {array.shape}")
    return array


def checked_indices(
    name: str, values: Any, shape: Shape, count: int, least: int = 0, dtype: type = np.int64
) -> np.ndarray:
    """Return contiguous integers from `least` to `count - 1`. A `least` of -1 allows "none"."""
    array = checked_array(name, values, shape, "iu")
    if array.size and not (least <= array.min() and array.max() < count):
        raise _fault(name, array, (array < least) | (array >= count), f"from {least} to {count - 1}")
    return np.ascontiguousarray(array, dtype)


def checked_numbers(name: str, values: Any, shape: Shape, dtype: type = np.float64) -> np.ndarray:
    """Return contiguous, finite numbers."""
    array: np.ndarray = np.ascontiguousarray(checked_array(name, values, shape), dtype)
    if not np.isfinite(array).all():
        raise _fault(name, array, ~np.isfinite(array), "a finite number")
    return array


def _describe(shape: Shape, kinds: str) -> str:
    return f"{'numbers' if 'f' in kinds else 'integers'} of shape [{', '.join(map(str, shape))}]"


def _fault(name: str, array: np.ndarray, is_wrong: np.ndarray, rule: str) -> InputError:
    where = np.argwhere(is_wrong)[0].tolist()
    return InputError(f"{name}{where} is {array[tuple(where)]}, but must be {rule}")
