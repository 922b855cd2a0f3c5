"""The coaches of a benchmark: each is a learner and a strategy, built in or a user's own."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from coach.advising.strategies import STRATEGIES, is_searched, untrained_strategy
from coach.learning.fitting import LEARNERS, default_learner
from teamenvs import InputError, Task
from teamenvs.common.errors import unknown
from teamenvs.common.limits import memory_limit
from teamenvs.tabular import table_bytes

NOBODY, BRIEFING, DISPATCHER, FLAWLESS, CENTRALIZED = "none", "once", "dispatcher", "flawless", "centralized"
REFERENCES = (FLAWLESS, CENTRALIZED)  # They are no coaches, and pay nothing.
BASELINES = (NOBODY, BRIEFING, DISPATCHER, *REFERENCES)
RIVALS = ("pooled+value", "btil+value")  # Of the default coach, where there is a table.

Part = str | Callable[..., Any]  # A built-in name or a function. Users may also give a `module:name`.
Coach = Part | tuple[Part, Part]


class Entrant(NamedTuple):
    """A row of the leaderboard. The uncoached team and the references have no learner."""

    name: str
    learner: Part | None
    strategy: Part

    @property
    def is_built_in(self) -> bool:
        """Whether none of its code is a user's."""
        return not (callable(self.learner) or callable(self.strategy))


def list_entrants(coaches: Any, task: Task) -> list[Entrant]:
    """Return each coach once, between the task's baselines. None is the task's default coaches."""
    learner, strategy = default_learner(task), untrained_strategy(task)
    if coaches is None:
        coaches = [(learner, strategy), *RIVALS * (strategy == "hedge")]
    if isinstance(coaches, Mapping):
        named = [(str(name), coach) for name, coach in coaches.items()]
    else:
        is_many = isinstance(coaches, Iterable) and not isinstance(coaches, str)
        named = [("", coach) for coach in (coaches if is_many else [coaches])]

    baselines = {name: Entrant(name, learner if name in (BRIEFING, DISPATCHER) else None, name) for name in BASELINES}
    names = [NOBODY, BRIEFING, *[DISPATCHER, FLAWLESS] * is_searched(task), *[CENTRALIZED] * has_table(task)]
    by_name = {name: baselines[name] for name in names}
    for name, coach in named:
        if isinstance(coach, str) and coach in BASELINES:
            entrant = baselines[coach]
        else:
            given = _parts(coach, learner, strategy)
            parts = _resolve("learner", given[0], LEARNERS), _resolve("strategy", given[1], STRATEGIES)
            entrant = Entrant("+".join(map(_name, given)), *parts)
            learner = given[0] if given[0] in tuple(LEARNERS) else learner  # So that strategies meet the same model.
        entrant = entrant._replace(name=name or entrant.name)
        if by_name.setdefault(entrant.name, entrant) != entrant:
            raise InputError(f"two coaches are called {entrant.name!r}; give a dict, with another name for each")
    return sorted(by_name.values(), key=lambda entrant: entrant.name in REFERENCES)


def has_table(task: Task) -> bool:
    """Whether the task's table is within the memory limit."""
    return table_bytes(task) <= memory_limit()


def _resolve(kind: str, part: Any, built_in: Mapping[str, Any]) -> Part:
    """Import a `module:name`. A built-in name or a function is returned as it is."""
    if callable(part) or part in tuple(built_in):
        return part
    if not isinstance(part, str) or ":" not in part:
        raise InputError(f"{unknown(kind, part, built_in)}, or module:name")
    try:
        found = pkgutil.resolve_name(part)
    except Exception as error:
        raise InputError(f"cannot load {part}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{part} must be a function or a class, not {type(found).__name__}")
    return found


def _parts(coach: Any, learner: str, strategy: str) -> tuple[Any, Any]:
    """A function alone is completed by the `learner` or the `strategy`."""
    if callable(coach):
        return (coach, strategy) if _needs_one_argument(coach) else (learner, coach)
    parts = coach.split("+") if isinstance(coach, str) else coach
    if isinstance(parts, tuple | list) and len(parts) == 2:
        return parts[0], parts[1]
    example = "btil+value or pooled+my_module:my_strategy"
    others = "" if isinstance(coach, str) else ", a strategy, a learner, or a pair (learner, strategy)"
    raise InputError(f"a coach is LEARNER+STRATEGY, such as {example}{others}, not {coach!r}")


def _needs_one_argument(function: Callable[..., Any]) -> bool:
    """A learner is called with episodes, and a strategy with a model and settings."""
    try:
        inspect.signature(function).bind(None)
    except (TypeError, ValueError):
        return False
    return True


def _name(part: Any) -> str:
    if isinstance(part, str):
        return part
    function = getattr(part, "func", part)  # That of a functools.partial.
    return getattr(function, "__name__", type(function).__name__)
