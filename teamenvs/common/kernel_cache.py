"""Numba's disk cache, made safe across upgrades.

Numba keys a kernel on its own file alone. But subkernels and constants from other files are compiled into it, and
so are the checks of NUMBA_BOUNDSCHECK.
"""

import hashlib
import inspect
import pickle
import warnings
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

from teamenvs.common import simd

_SIMD_SOURCE = inspect.getsource(simd)  # Its functions are compiled from other code than their bodies.


class _LabelledFiles(IndexDataCacheFile):
    """Numba lists a file before writing it, and reuses names. So another process may meet other code under a name."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._version, self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        *label, data = super().load(key) or [None]
        return data if label == [self._version, self._source_stamp, key] else None


class KernelCache(FunctionCache):
    """Keys a kernel on all that is compiled into it, and drops an entry that is damaged."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            warnings.warn(
                f"a compiled kernel in {self.cache_path} is damaged, and is compiled again; "
                "if this repeats, delete that folder",
                stacklevel=1,
            )
            self.flush()
            return None

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        parts = [*_definition(self._py_func, set()), *_field_names(sig), config.BOUNDSCHECK, _SIMD_SOURCE]
        return super()._index_key(sig, codegen), hashlib.sha256(repr(parts).encode()).hexdigest()


def _definition(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield what Numba freezes of a constant, or of a function and all the globals that it reads."""
    value = getattr(value, "py_func", value)
    if isinstance(code := getattr(value, "__code__", None), CodeType):
        if id(value) not in seen:
            seen.add(id(value))
            yield code.co_code, code.co_names, value.__defaults__
            yield [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
            modules = [each for each in map(value.__globals__.get, code.co_names) if isinstance(each, ModuleType)]
            for scope in value.__globals__, *(vars(module) for module in modules if module is not np):
                for name in code.co_names:
                    yield from _definition(scope.get(name), seen)
    elif isinstance(value, np.ndarray):
        yield value.tolist()
    elif isinstance(value, int | float | str | tuple | np.generic):
        yield value
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", None)


def _field_names(types: Any) -> Iterator[Any]:
    """A signature holds a named tuple's class, but not the order of its fields."""
    for each in types:
        yield getattr(each, "fields", None)
        yield from _field_names(getattr(each, "types", ()))
