"""Reading one array of somebody else's log, in which values may be missing.

A value was not logged if it is masked, None or `pandas.NA`. Among actions and labels, NaN says so too, as that is what
pandas makes of a gap in integers. Nothing reads what lies under a mask.
"""

import sys
from typing import Any

import numpy as np

from teamenvs.common.arrays import as_array, checked_array, checked_indices, checked_numbers
from teamenvs.common.errors import InputError
from teamenvs.task import NONE
from teamenvs.task.floats import exact_type


def with_gaps(name: str, values: Any) -> np.ma.MaskedArray:
    """Return numbers, masked where they were not logged."""
    if isinstance(values, list | tuple) and _holds_masks(values):  # NumPy would drop the masks of nested arrays.
        rows = [with_gaps(name, row) for row in values]
        return np.ma.array(as_array(name, [row.data for row in rows]), mask=[row.mask for row in rows])
    is_masked = isinstance(values, np.ma.MaskedArray)
    array = as_array(name, values.data if is_masked else values)
    is_gap = np.ma.getmaskarray(values) if is_masked else np.zeros(array.shape, bool)
    if array.dtype == object:
        blank = getattr(sys.modules.get("pandas"), "NA", None)
        is_gap = is_gap | np.reshape([each is None or each is blank for each in array.flat], array.shape).astype(bool)
        array = as_array(name, np.where(is_gap, 0, array).tolist())
    return np.ma.array(checked_array(name, array, None), mask=is_gap)


def fitted_to(name: str, values: np.ma.MaskedArray, shape: tuple[int, ...]) -> np.ma.MaskedArray:
    """Check the shape. Replay buffers give single numbers a last axis of 1, which is dropped."""
    if values.shape not in (shape, (*shape, 1)):
        raise InputError(f"{name}: expected shape {list(shape)}, not {list(values.shape)}")
    return values.reshape(shape)


def checked_presence(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return which members are there, as flags of that shape. None is all."""
    if values is None:
        return np.ones(shape, bool)
    flags = fitted_to(name, with_gaps(name, values), shape)
    if flags.mask.any() or not np.isin(flags.data, (0, 1)).all():
        raise InputError(f"{name} must be True or False for every member")
    return flags.data.astype(bool)


def without_absent(values: np.ma.MaskedArray, present: np.ndarray) -> np.ma.MaskedArray:
    """Mask whatever stands in for the members that are not `present`, whose axes come first."""
    return np.ma.array(
        values.data, mask=values.mask | ~present.reshape(present.shape + (1,) * (values.ndim - present.ndim))
    )


def checked_floats(name: str, values: np.ma.MaskedArray) -> np.ndarray:
    """Return floats that lose no digit, with NaN in the gaps."""
    try:
        floats = checked_numbers(name, values.filled(0), None, exact_type(values))
        checked_numbers(name, floats, None, np.float32)  # Larger ones would overflow in their statistics.
    except InputError as error:
        raise InputError(f"{error}. Mask what was not logged, as np.ma.masked_invalid does") from None
    return np.where(values.mask, np.nan, floats)


def checked_vectors(name: str, values: np.ma.MaskedArray) -> np.ndarray:
    """Return continuous actions [..., K]. One that lacks a component is NaN throughout."""
    is_gap = (values.mask | np.isnan(values.data)).any(axis=-1)
    return checked_floats(name, without_absent(values, ~is_gap))


def checked_choices(name: str, values: np.ma.MaskedArray, count: int, least: int = 0) -> np.ndarray:
    """Return indices from `least` to `count - 1`, with -1 in the gaps. Logs often hold them as floats or as flags."""
    is_gap = values.mask | np.isnan(values.data)
    numbers = checked_numbers(name, np.where(is_gap, 0, values.data), None)
    if (is_fraction := numbers % 1 != 0).any():
        raise InputError(f"{name} must be whole numbers, not {numbers[is_fraction][0]}")
    try:
        return np.where(is_gap, NONE, checked_indices(name, numbers.clip(-1e9, 1e9).astype(int), None, count, least))
    except InputError as error:
        if least == 0 and numbers.min() < 0:  # It may be either, and a guess would be silently wrong.
            raise InputError(f"{error}. Number them from 0, and mask one that was not logged or make it NaN") from None
        raise


def _holds_masks(values: list[Any] | tuple[Any, ...]) -> bool:
    return any(
        _holds_masks(each) if isinstance(each, list | tuple) else isinstance(each, np.ma.MaskedArray) for each in values
    )
