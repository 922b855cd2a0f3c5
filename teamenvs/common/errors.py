"""The errors that users can cause, and the checks that raise them."""

import difflib
import importlib
import math
import re
import sys
from collections.abc import Iterable
from numbers import Integral, Real
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

_LONGEST_WORD, _LONGEST_MESSAGE = 300, 2000


class InputError(ValueError):
    """A file, an option or a call that cannot be used. The message names the cause."""

    def __init__(self, message: str = "") -> None:
        super().__init__(abridged(message))


class UnsupportedError(InputError):
    """The task lacks an optional part that this job needs."""


class TooBigError(InputError):
    """The job would pass the memory limit."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def abridged(message: str) -> str:
    """Leave out the middle of whatever is too long to read. Messages quote their input, which may have any size."""

    def cut(text: str, most: int) -> str:
        return text if len(text) <= most else f"{text[: most // 2]}...{text[-most // 4 :]}"

    return cut(re.sub(rf"\S{{{_LONGEST_WORD},}}", lambda word: cut(word[0], _LONGEST_WORD), message), _LONGEST_MESSAGE)


def unknown(kind: str, found: object, valid: Iterable[str]) -> str:
    """Say that `found` is no valid `kind`, with the nearest name that is."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(found)[:_LONGEST_WORD].lower(), names, n=1, cutoff=0.3)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return abridged(f"unknown {kind} {found!r}{hint} Expected one of: {listed}")


def check_choice(name: str, value: object, valid: Iterable[str]) -> str:
    names = list(valid)
    if not isinstance(value, str) or value not in names:
        raise InputError(unknown(name, value, names))
    return value


def check_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number{_bounds(least, most)}, not {_shown(value)}")
    return int(value)


def check_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and max(least, -sys.float_info.max) <= value <= min(most, sys.float_info.max)):
        raise InputError(f"{name} must be a finite number{_bounds(least, most)}, not {_shown(value)}")
    return float(value)


def check_per_member(name: str, value: Any, members: int, least: float = 0, most: float = 1) -> np.ndarray:
    """Return [A] numbers from one for everybody or one for each member."""
    values = list(value) if np.ndim(value) else [value] * members
    if len(values) != members:
        raise InputError(f"{name} needs one value, or one for each of {members} members, not {len(values)}")
    return np.array([check_number(name, each, least, most) for each in values])


def check_version(where: object, version: int, latest: int) -> int:
    if version > latest:
        raise InputError(f"{where}: it has format version {version}, and we read up to {latest}; upgrade teamcoach")
    return version


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, from the {extra!r} extra: pip install 'teamcoach[{extra}]'"
        ) from error


def _shown(value: Any) -> str:
    """Python refuses to write an integer of thousands of digits."""
    is_huge = isinstance(value, int) and value.bit_length() > 1000
    return f"a number of about {value.bit_length() * math.log10(2):,.0f} digits" if is_huge else repr(value)


def _bounds(least: float, most: float) -> str:
    if most < math.inf:
        return f" from {least:g} to {most:g}"
    return f" of at least {least:g}" if least > -math.inf else ""


class FixedSettingError(InputError, AttributeError):
    """The setting is read only when its object is made."""


class FixedSettings:
    """Refuses an assignment that would otherwise be silently ignored.

    A class lists the arguments that only its constructor reads. A subclass may reuse the names.
    """

    fixed_settings: ClassVar[tuple[str, ...]] = ()

    def _assign(self, name: str, value: Any) -> None:
        if name in self.fixed_settings and "fixed_settings" in vars(type(self)):
            owner = type(self).__name__
            raise FixedSettingError(f"the {name} of a {owner} is fixed when it is made: make another with that {name}")
        object.__setattr__(self, name, value)

    if not TYPE_CHECKING:  # A type checker would take any misspelt attribute for valid.
        __setattr__ = _assign
