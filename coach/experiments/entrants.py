"""The coaches of a benchmark: each is a learner and a strategy, built in or a user's own."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from coach.advising.strategies import STRATEGIES, is_searched
from coach.learning.fitting import LEARNERS, default_learner
from teamenvs import InputError, Task, TooBigError
from teamenvs.common.errors import unknown
from teamenvs.tabular import check_size

NOBODY, BRIEFING, DISPATCHER, FLAWLESS, CENTRALIZED = "none", "once", "dispatcher", "flawless", "centralized"
REFERENCES = (FLAWLESS, CENTRALIZED)  # They are no coaches, and pay nothing.
BASELINES = (NOBODY, BRIEFING, DISPATCHER, *REFERENCES)
RIVALS = ("pooled+value", "btil+value")  # Of the default coach, where there is a table.

Part = str | Callable[..., Any]  # A built-in name, a `module:name`, or the function itself.
Coach = Part | tuple[Part, Part]


class Entrant(NamedTuple):
    """A row of the leaderboard. The uncoached team and the references have no learner."""

    name: str
    learner: Part | None
    strategy: Part

    @classmethod
    def parse(cls, coach: Coach, task: Task) -> "Entrant":
        """Read a coach in any of the forms that `run_benchmark` takes."""
        if isinstance(coach, str) and coach in BASELINES:
            return cls(coach, _usual_parts(task)[0] if coach in (BRIEFING, DISPATCHER) else None, coach)
        learner, strategy = _parts(coach, task)
        _check_part("learner", learner, LEARNERS)
        _check_part("strategy", strategy, STRATEGIES)
        return cls(f"{_name(learner)}+{_name(strategy)}", learner, strategy)

    @property
    def is_built_in(self) -> bool:
        """Whether none of its code is a user's."""
        return not any(callable(resolve(part)) for part in (self.learner, self.strategy) if part is not None)


def list_entrants(coaches: Any, task: Task) -> list[Entrant]:
    """Return each coach once, between the task's baselines. None is the task's default coaches."""
    baselines = [NOBODY, BRIEFING, *[DISPATCHER, FLAWLESS] * is_searched(task), *[CENTRALIZED] * has_table(task)]
    if coaches is None:
        coaches = [_usual_parts(task)] if is_searched(task) else [(default_learner(task), "hedge"), *RIVALS]
    if isinstance(coaches, Mapping):
        given = [Entrant.parse(coach, task)._replace(name=str(name)) for name, coach in coaches.items()]
    else:
        is_many = isinstance(coaches, Iterable) and not isinstance(coaches, str)
        given = [Entrant.parse(coach, task) for coach in (coaches if is_many else [coaches])]
    by_name = {name: Entrant.parse(name, task) for name in baselines}
    for entrant in given:
        if by_name.setdefault(entrant.name, entrant) != entrant:
            raise InputError(f"two coaches are called {entrant.name!r}; give a dict, with another name for each")
    return sorted(by_name.values(), key=lambda entrant: entrant.name in REFERENCES)


def has_table(task: Task) -> bool:
    """Whether the task's table is within the memory limit."""
    try:
        check_size(task)
    except TooBigError:
        return False
    return True


def resolve(part: Part) -> Part:
    """Import a `module:name`. A built-in name or a function is returned as it is."""
    if not isinstance(part, str) or ":" not in part:
        return part
    try:
        found = pkgutil.resolve_name(part)
    except Exception as error:
        raise InputError(f"cannot load {part}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{part} must be a function or a class, not {type(found).__name__}")
    return found


def _usual_parts(task: Task) -> tuple[str, str]:
    """The learner and the strategy for a coach that names only the other."""
    return (default_learner(task), "search") if is_searched(task) else ("pooled", "plan")


def _parts(coach: Any, task: Task) -> tuple[Part, Part]:
    if callable(coach):
        learner, strategy = _usual_parts(task)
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


def _check_part(kind: str, part: Any, built_in: Mapping[str, Any]) -> None:
    if not (callable(part) or (isinstance(part, str) and (":" in part or part in built_in))):
        raise InputError(f"{unknown(kind, part, built_in)}, or module:name")
    resolve(part)
