"""Checking what a user's `Task` declares, before any kernel relies on it."""

from collections.abc import Mapping

import numpy as np

from teamenvs.common.errors import InputError, check_count, check_number
from teamenvs.task.rules import Task

_REQUIRED = ("name", "agent_names", "actions", "intents", "fields", "sight", "horizon", "advice_cost")
_SUITE_BLOCKS = ("agent", "time_left", "advice", "intent")
_MOST_VALUES = np.iinfo(np.int16).max


def check_declaration(task: Task) -> None:
    try:
        _check_attributes(task)
        _check_starts(task)
    except InputError as error:
        raise InputError(f"{type(task).__name__}: {error}") from None


def _check_attributes(task: Task) -> None:
    if missing := [name for name in _REQUIRED if not hasattr(task, name)]:
        raise InputError(f"a task must set {', '.join(missing)}")
    for name in ("fields", "sight"):
        if not isinstance(getattr(task, name), Mapping):
            raise InputError(f"{name} must be a dict")
    check_count("the number of fields", len(task.fields))
    lists = {"agent_names": task.agent_names, "actions": task.actions, "intents": task.intents}
    for what, names in (lists | {f"the field {field}": values for field, values in task.fields.items()}).items():
        if isinstance(names, str) or not np.iterable(names) or not all(isinstance(n, str) and n for n in names):
            raise InputError(f"{what} must be a tuple of names, not {names!r}")
        check_count(f"the number of names in {what}", len(names), most=_MOST_VALUES)
        if what != "agent_names" and len({name.lower() for name in names}) < len(names):
            raise InputError(f"{what} repeats a name; episode files do not tell letter cases apart")
    for block, size in task.sight.items():
        if block in _SUITE_BLOCKS:
            raise InputError(f"the suite adds the block {block!r} itself; give yours another name")
        check_count(f"the size of the block {block}", size)
    check_count("agent_block_size", task.agent_block_size, least=0)
    check_count("intent_hint_size", task.intent_hint_size, least=0)
    check_count("horizon", task.horizon)
    check_count("max_outcomes", task.max_outcomes)
    check_number("advice_cost", task.advice_cost, least=0)


def _check_starts(task: Task) -> None:
    states, chances = map(np.asarray, task.starts())
    task.checked_states(states, "starts()")
    if chances.shape != (len(states),) or not ((chances >= 0).all() and np.isclose(chances.sum(), 1)):
        raise InputError(f"starts() must give a probability for each of its {len(states)} states, and they sum to 1")
