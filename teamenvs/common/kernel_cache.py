"""Numba's disk cache, made safe against upgrades, damage and a full disk.

Numba keys a kernel on its own file alone, though subkernels and constants from other files are compiled into it, and
it runs whatever bytes it finds. But it names its files after the function. So we lend the function a name that stands
for all that is compiled into it, and leave a checksum beside the files.
"""

import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np

from teamenvs.common import simd

_SIMD_SOURCE = inspect.getsource(simd)  # Its functions are compiled from other code than their bodies.
_one_at_a_time = threading.RLock()


def cache_on_disk(compiled: Any) -> None:
    """Make a Numba function look for each new signature on disk, and save it there if it can."""
    compile_for = compiled.compile

    def compile_or_load(signature: Any) -> Any:
        if signature not in compiled.signatures:
            with _one_at_a_time, suppress(RuntimeError, OSError):  # No folder is writable, or the disk is full.
                _through_cache(compiled, compile_for, signature)
        return compile_for(signature)

    compiled.compile = compile_or_load


def _through_cache(compiled: Any, compile_for: Callable[[Any], Any], signature: Any) -> None:
    function, name = compiled.py_func, compiled.py_func.__qualname__
    machine = sys.version, numba.__version__, numba.config.BOUNDSCHECK, compiled.targetctx.codegen().magic_tuple()
    variant = _digest(function.__module__, name, signature, machine)
    label = f"{variant}.{_digest(function.__code__.co_firstlineno, *_definition(compiled, set()), *_fields(signature))}"
    folder = Path(numba.njit(cache=True)(function).stats.cache_path)

    def seal() -> Path:
        contents = (hashlib.sha256(path.read_bytes()).digest() for path in sorted(folder.glob(f"*{label}*.nb[ic]")))
        return folder / f"{label}.{_digest(*contents)}.seal"

    if not seal().exists():  # The files are damaged, unfinished or of another version.
        for path in folder.glob(f"*{variant}*"):
            path.unlink(missing_ok=True)
    try:
        function.__qualname__ = f"{name}.{label}"
        compiled.enable_caching()
    finally:
        function.__qualname__ = name
    compile_for(signature)
    if compiled.stats.cache_misses[signature]:
        seal().touch()


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _definition(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield what Numba freezes of a constant, or of a function and all the globals that it reads."""
    function = getattr(value, "py_func", value)
    if inspect.isfunction(function) and function.__module__ == simd.__name__:
        yield _SIMD_SOURCE
    elif inspect.isfunction(function) and id(function) not in seen:
        seen.add(id(function))
        code = function.__code__
        yield code.co_code, code.co_names, function.__defaults__, getattr(value, "targetoptions", None)
        yield [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        owners = [each for each in map(function.__globals__.get, code.co_names) if isinstance(each, ModuleType | type)]
        for scope in function.__globals__, *(vars(owner) for owner in owners if owner is not np):
            for name in code.co_names:
                yield from _definition(scope.get(name), seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.tolist()
    elif isinstance(value, int | float | str | tuple | np.generic | type):
        yield value, getattr(value, "_fields", None)


def _fields(types: Any) -> Iterator[Any]:
    """A signature's text names a named tuple, but neither its module nor the order of its fields."""
    for each in types:
        yield getattr(each, "instance_class", None), getattr(each, "fields", None)
        yield from _fields(getattr(each, "types", ()))
