"""How every loop in the suite is compiled.

Kernels are plain loops that fill arrays which their callers allocate. They check no bounds: validate in
Python first.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np

from teamenvs.common.kernel_cache import cache_on_disk

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Without reference counting (_nrt) a kernel cannot allocate, but slices cost nothing and calls are cheaper.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba tests every signed index for being negative, and no unsigned one. That matters in the hottest loops.
unsigned: Callable[[Any], int] = np.uint32  # type: ignore[assignment]


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that Python calls."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        cache_on_disk(compiled)
    return compiled


def bound(compiled: Any, *arguments: Any, later: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """Return a call of a kernel on arrays that only change in place. It cannot be pickled.

    It skips Numba's look at each argument's type, which for a single env takes longer than the kernel does. So any
    arguments that the call still takes must have exactly the types of those in `later`.
    """
    if not numba.config.DISABLE_JIT:
        compiled = compiled.compile(tuple(map(compiled.typeof_pyval, (*arguments, *later))))
    return partial(compiled, *arguments)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call."""
    compiled: Any = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    if resolve := getattr(compiled, "get_call_template", None):  # Or Numba compiles it again for each constant given.
        compiled.get_call_template = lambda kinds, named: resolve(tuple(map(numba.types.unliteral, kinds)), named)
    return compiled


@subkernel
def copy_into(source: np.ndarray, target: np.ndarray) -> None:
    """Fill a contiguous `target` from the start of `source`, whatever their shapes."""
    for index in range(target.size):
        target.flat[index] = source.flat[index]


@subkernel
def copy_state(source: np.ndarray, target: np.ndarray) -> None:
    """States are short, and the exit in the middle keeps LLVM from setting up a vector loop for so few numbers."""
    for field in range(len(source)):
        target[field] = source[field]
        if source[field] < 0:
            break
