"""Checking the arguments of the methods that take states, by their names, so that the methods need not."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import InputError, check_count
from teamenvs.task.features import Features

Method = TypeVar("Method", bound=Callable[..., Any])


def _state(task: Features, state: Any, name: str) -> Any:
    return task.checked_states(checked_array(name, state, ("F",))[None], name)[0]


def _agent(task: Features, agent: Any, name: str) -> int | None:
    return None if agent is None and name == "viewer" else check_count(name, agent, 0, task.num_agents - 1)


_BATCHES: dict[str, Callable[[Features, Any, str], Any]] = {
    **dict.fromkeys(("states", "before", "after"), lambda task, states, name: task.checked_states(states, name)),
    "actions": lambda task, actions, name: task.checked_actions(actions),
}
_CHECKS = _BATCHES | {
    "state": _state,
    "agent": _agent,
    "viewer": _agent,
    "intent": lambda task, intent, name: check_count(name, intent, 0, len(task.intents) - 1),
}


def checks_arguments(method: Method) -> Method:
    """Make a method of a task, or of something that has a `task`, check the arguments that `_CHECKS` names."""
    names = list(inspect.signature(method).parameters)[1:]
    if not _CHECKS.keys() & names:
        return method

    @functools.wraps(method)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        task, rows = self if isinstance(self, Features) else self.task, set()

        def check(name: str, value: Any) -> Any:
            if name in _CHECKS:
                value = _CHECKS[name](task, value, name)
            if name in _BATCHES:
                rows.add(len(value))
            return value

        args = (*map(check, names, args), *args[len(names) :])
        kwargs = {name: check(name, value) for name, value in kwargs.items()}
        if len(rows) > 1:
            raise InputError(f"the arguments of {method.__name__} must have as many rows each, not {sorted(rows)}")
        return method(self, *args, **kwargs)

    return checked  # type: ignore[return-value]
