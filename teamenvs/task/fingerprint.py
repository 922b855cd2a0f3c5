"""What sets one task apart from another."""

import dis
import functools
import hashlib
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from teamenvs.common.threads import is_built_in

_DATA = (int, float, str, tuple, list, dict, set, frozenset, np.ndarray, np.generic)


class Fingerprint(NamedTuple):
    """Tasks with equal fingerprints are the same world, and may share episodes, models and cached results.

    Attributes:
        task_class: the task's class.
        parameters: the name of each of its `rule_parameters`, and a digest of the value that every process agrees on.
        horizon: its horizon, or None where that does not matter.
    """

    task_class: type
    parameters: tuple[tuple[str, str], ...]
    horizon: int | None

    def difference(self, other: "Fingerprint") -> str:
        """Say, for a message, how this differs from `other`."""
        if self.task_class is not other.task_class:
            return f"they are of different classes, {self.task_class.__name__} and {other.task_class.__name__}"
        changed = sorted({name for name, _ in {*self.parameters} ^ {*other.parameters}})
        return f"they differ in {', '.join(changed or ['horizon'])}"

    def changed_from(self, digests: Mapping[str, str]) -> list[str]:
        """Return the names of the parameters that have another value in `digests`. It may lack some."""
        return [name for name, own in self.parameters if digests.get(name, own) != own]


def digest(value: Any) -> str:
    """Hash a value by its content, following containers, functions and other objects to the data that they hold."""
    return hashlib.sha256(repr(_content(value, ())).encode()).hexdigest()[:16]


def globals_read(members: Iterable[Any]) -> dict[str, Any]:
    """Return the global data that the functions among `members` read, or that their module's other functions do."""
    found: dict[str, Any] = {}
    functions = [each for each in map(_function_of, members) if each and not is_built_in(each)]
    for function in functions:  # It grows as helpers are met.
        for name in _global_names(function.__code__) & function.__globals__.keys():
            helper = _function_of(value := function.__globals__[name])
            if isinstance(value, _DATA):
                found[f"the global {name}"] = value
            elif helper and helper.__globals__ is function.__globals__ and helper not in functions:
                functions.append(helper)
    return found


@functools.lru_cache(maxsize=256)
def _global_names(code: CodeType) -> set[str]:
    names = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"}
    return names.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _function_of(value: Any) -> FunctionType | None:
    """See through a property, a static method or Numba's wrapper."""
    inner = value.fget if isinstance(value, property) else getattr(value, "__wrapped__", value)
    return inner if isinstance(inner, FunctionType) else None


def _content(value: Any, parents: tuple[int, ...]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, int | float | complex | str | bytes | range | slice | Enum | PurePath):
        return value
    if isinstance(value, type | ModuleType | np.ufunc):
        return value.__name__
    if id(value) in parents:
        return ...
    content = functools.partial(_content, parents=(*parents, id(value)))
    if isinstance(value, list | tuple):
        return [*map(content, value)]
    if isinstance(value, Set):
        return sorted(map(repr, map(content, value)))
    if isinstance(value, Mapping):
        return [*map(content, value.items())]
    if hasattr(type(value), "__array__"):
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            return content(array.tolist())
        return array.shape, hashlib.sha256(np.ascontiguousarray(array, "<f8").tobytes()).hexdigest()
    if isinstance(value, MethodType | functools.partial):
        return content(value.__func__ if isinstance(value, MethodType) else (value.func, value.args, value.keywords))
    if isinstance(function := getattr(value, "py_func", value), FunctionType):
        # Not its bytecode, which changes with Python's version.
        code, cells = function.__code__, [cell.cell_contents for cell in function.__closure__ or ()]
        return content((function.__name__, code.co_consts, code.co_names, function.__defaults__, cells))
    slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
    return type(value).__name__, content(sorted((getattr(value, "__dict__", {}) | slots).items()))
