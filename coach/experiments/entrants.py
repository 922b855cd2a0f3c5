"""The coaches of a benchmark: each is a learner and a strategy, built in or a user's own."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from coach.advising.strategies import STRATEGIES
from coach.learning.fitting import LEARNERS
from teamenvs import InputError
from teamenvs._core.errors import unknown

NOBODY, BRIEFING, CENTRALIZED = "none", "once", "centralized"
DEFAULT_COACHES = ("guided+hedge", "pooled+value", "btil+value")

Part = str | Callable[..., Any]  # A built-in name, a `module:name`, or the function itself.
Coach = Part | tuple[Part, Part]


class Entrant(NamedTuple):
    """A row of the leaderboard. The uncoached and the centralized team have no learner."""

    name: str
    learner: Part | None
    strategy: Part

    @classmethod
    def parse(cls, coach: Coach) -> "Entrant":
        """Read a coach in any of the forms that `run_benchmark` takes."""
        if isinstance(coach, str) and coach in (NOBODY, BRIEFING, CENTRALIZED):
            return cls(coach, "pooled" if coach == BRIEFING else None, coach)
        learner, strategy = _parts(coach)
        _check_part("learner", learner, LEARNERS)
        _check_part("strategy", strategy, STRATEGIES)
        return cls(f"{_name(learner)}+{_name(strategy)}", learner, strategy)

    @property
    def is_built_in(self) -> bool:
        """Whether none of its code is a user's."""
        return not any(callable(resolve(part)) for part in (self.learner, self.strategy) if part is not None)


def list_entrants(coaches: Any) -> list[Entrant]:
    """Return each coach once, between the baselines."""
    if isinstance(coaches, Mapping):
        given = [Entrant.parse(coach)._replace(name=str(name)) for name, coach in coaches.items()]
    else:
        is_many = isinstance(coaches, Iterable) and not isinstance(coaches, str)
        given = [Entrant.parse(coach) for coach in (coaches if is_many else [coaches])]
    by_name = {name: Entrant.parse(name) for name in (NOBODY, BRIEFING, CENTRALIZED)}
    for entrant in given:
        if by_name.setdefault(entrant.name, entrant) != entrant:
            raise InputError(f"two coaches are called {entrant.name!r}; give a dict, with another name for each")
    return sorted(by_name.values(), key=lambda entrant: entrant.name == CENTRALIZED)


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


def _parts(coach: Any) -> tuple[Part, Part]:
    if callable(coach):
        return (coach, "plan") if _needs_one_argument(coach) else ("pooled", coach)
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
