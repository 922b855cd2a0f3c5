"""Checking users' arrays where they enter, as kernels check no bounds."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.common.jit import kernel

Shape = Sequence[int | str] | None  # A name stands for any length, and None for any shape.


def as_array(name: str, values: Any) -> np.ndarray:
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        raise InputError(f"{name}: some values are masked, but all are needed here")
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected an array, with rows of one length, not ragged ones ({error})") from None


def checked_array(name: str, values: Any, shape: Shape, kinds: str = "biuf") -> np.ndarray:
    """Return `values` as an array, if it has that shape and one of NumPy's dtype `kinds`."""
    array = as_array(name, values)
    if not (array.shape == shape or _fits(array.shape, shape)) or array.dtype.kind not in kinds:
        raise InputError(f"{name}: expected {_describe(shape, kinds)}, not {array.dtype} of {array.shape}")
    return array


def checked_indices(
    name: str, values: Any, shape: Shape, count: int, least: int = 0, dtype: type = np.int64
) -> np.ndarray:
    """Return contiguous integers from `least` to `count - 1`. A `least` of -1 allows "none"."""
    array = np.ascontiguousarray(checked_array(name, values, shape, "iu"), np.int64)
    if not is_within(array.ravel(), least, count):
        raise _fault(name, array, (array < least) | (array >= count), f"from {least} to {count - 1}")
    return array.astype(dtype, copy=False)


def checked_numbers(name: str, values: Any, shape: Shape, dtype: type = np.float64) -> np.ndarray:
    """Return contiguous, finite numbers."""
    with np.errstate(over="ignore"):  # What is too large for the dtype becomes infinite, and is refused.
        array: np.ndarray = np.ascontiguousarray(checked_array(name, values, shape), dtype)
    if not np.isfinite(array).all():
        raise _fault(name, array, ~np.isfinite(array), "a finite number, not NaN or infinity")
    return array


def checked_rows(name: str, values: Any, columns: Iterable[str], sizes: np.ndarray) -> np.ndarray:
    """Return contiguous int16 [N, F], in which each of the named `columns` is below its entry in `sizes[F]`."""
    rows = checked_array(name, values, ("N", len(sizes)), "iu")
    narrow = np.ascontiguousarray(rows, np.int16)
    if not (_columns_are_within(narrow, sizes) and (narrow is rows or (narrow == rows).all())):
        row, column = np.argwhere((rows < 0) | (rows >= sizes))[0]
        found = f"{[*columns][column]} is {rows[row, column]}"
        raise InputError(f"{name}: {found}, but must be from 0 to {sizes[column] - 1}")
    return narrow


def _fits(found: tuple[int, ...], wanted: Shape) -> bool:
    if wanted is None:
        return True
    for length, other in zip(found, wanted, strict=False):
        if length != other and type(other) is not str:
            return False
    return len(found) == len(wanted)


def _describe(shape: Shape, kinds: str) -> str:
    what = "numbers" if "f" in kinds else "flags" if "b" in kinds else "integers"
    return what if shape is None else f"{what} of shape [{', '.join(map(str, shape))}]"


def _fault(name: str, array: np.ndarray, is_wrong: np.ndarray, rule: str) -> InputError:
    where = np.argwhere(is_wrong)[0].tolist()
    return InputError(f"{name}{where} is {array[tuple(where)]}, but must be {rule}")


# These run at every step, and for a single env a kernel is several times cheaper than NumPy.


@kernel
def is_within(values: np.ndarray, least: int, count: int) -> bool:
    is_valid = True
    for index in range(len(values)):
        is_valid &= (least <= values[index]) & (values[index] < count)
    return is_valid


@kernel
def _columns_are_within(rows: np.ndarray, sizes: np.ndarray) -> bool:
    is_valid = True
    for row in range(len(rows)):
        for column in range(len(sizes)):
            is_valid &= (rows[row, column] >= 0) & (rows[row, column] < sizes[column])
    return is_valid
