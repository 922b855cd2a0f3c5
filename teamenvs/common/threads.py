"""Using the cores that there are. Kernels release the GIL, so threads are enough."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba


def cores() -> int:
    """Those that this process may run on, unless the variable NUMBA_NUM_THREADS says otherwise."""
    return numba.config.NUMBA_NUM_THREADS


def parts(size: int, count: int) -> list[tuple[int, int]]:
    """Cut 0 to `size` into `count` even ranges."""
    return [(size * part // count, size * (part + 1) // count) for part in range(count)]


def in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Map a function that spends its time in kernels. No thread outlives the call, so forking stays safe."""
    first, *rest = items
    if cores() == 1:
        return [function(item) for item in (first, *rest)]
    with ThreadPoolExecutor(cores()) as pool:
        others = pool.map(function, rest)
        # This thread takes a share: starting another can last as long as a small task's whole sweep.
        return [function(first), *others]


def is_built_in(thing: Any) -> bool:
    """Whether a function, class or object is the suite's own, and so known to be safe in threads."""
    return str(getattr(thing, "func", thing).__module__).partition(".")[0] in ("teamenvs", "agents", "coach")
