"""Keeping results that are slow to make. Threads may share any of these caches."""

import functools
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The last `size` values that were asked for. Threads that want the same one wait for the first to make it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._values:
                while len(self._values) >= self._size:  # First, so that the old and the new never add up.
                    self._values.popitem(last=False)
                self._values[key] = make()
            self._values.move_to_end(key)
            return self._values[key]


def per_task(size: int, with_horizon: bool = False) -> Callable[[Callable[[Any], Value]], Callable[[Any], Value]]:
    """Keep a function's results for the last `size` tasks, by their fingerprints."""

    def decorate(function: Callable[[Any], Value]) -> Callable[[Any], Value]:
        recent: Recent[Value] = Recent(size)
        return functools.wraps(function)(
            lambda task: recent.get(task.fingerprint(with_horizon), lambda: function(task))
        )

    return decorate


def per_object(function: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """Keep a function's result for as long as its argument lives. The result must not refer to the argument."""
    kept: dict[int, Recent[Value]] = {}  # By identity: a user's model need not be hashable.

    @functools.wraps(function)
    def cached(owner: Any) -> Value:
        if id(owner) not in kept:
            kept.setdefault(id(owner), Recent(1))
            weakref.finalize(owner, kept.pop, id(owner), None)
        return kept[id(owner)].get(None, lambda: function(owner))

    return cached


def recent_per_object(size: int) -> Callable[[Any], Recent[Any]]:
    """Return a function that gives each object its own `Recent`."""
    return per_object(lambda _: Recent(size))


class Recomputes:
    """Leaves cached properties out of pickles and copies: they are large, and can be worked out again."""

    def unshare_keys(self) -> None:
        """In Python 3.11 a cached property slows every attribute of its object, unless that has a plain dict."""
        self.__dict__ = dict(self.__dict__.items())

    def __getstate__(self) -> dict[str, Any]:
        cls = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(cls, name, None), functools.cached_property)
        }
