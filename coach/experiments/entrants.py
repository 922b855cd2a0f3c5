"""Coaches by name: `LEARNER+STRATEGY`, where each is built in or a user's `module:name`."""

import functools
import hashlib
import pkgutil
import re
import site
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from coach.advising.strategies import STRATEGIES
from coach.learning.fitting import LEARNERS
from teamenvs import InputError
from teamenvs._core.errors import unknown

NOBODY, BRIEFING, CENTRALIZED = "none", "once", "centralized"
DEFAULT_COACHES = ("pooled+plan", "pooled+value", "btil+value")

# Everything of ours that can move a result.
_OUR_SOURCES = (
    "teamenvs/**/*.py",
    "agents/**/*.py",
    "coach/model.py",
    "coach/learning/**/*.py",
    "coach/values/**/*.py",
    "coach/advising/*.py",
    *(f"coach/experiments/{name}.py" for name in ("cells", "scenarios", "tuning")),
)
_IMPORT_LINE = re.compile(rb"^\s*(?:from|import)\s(.*)", re.MULTILINE)


class Entrant(NamedTuple):
    """A row of the leaderboard. The uncoached and the centralized team have no learner."""

    name: str
    learner: str | None
    strategy: str

    @classmethod
    def parse(cls, name: str) -> "Entrant":
        if name in (NOBODY, CENTRALIZED):
            return cls(name, None, name)
        if name == BRIEFING:
            return cls(name, "pooled", name)
        if name.count("+") != 1:
            raise InputError(
                f"a coach is LEARNER+STRATEGY, such as btil+value or pooled+my_module:my_strategy, not {name!r}"
            )
        learner, strategy = name.split("+")
        _check_part("learner", learner, LEARNERS)
        _check_part("strategy", strategy, STRATEGIES)
        return cls(name, learner, strategy)

    @property
    def own_parts(self) -> list[str]:
        return [part for part in (self.learner, self.strategy) if part and ":" in part]

    def digest(self) -> str:
        """Identifies the code that this process runs for the entrant."""
        return "-".join([_our_digest(), *(_digest_of_module(part.split(":")[0]) for part in self.own_parts)])


def resolve(part: str) -> str | Callable[..., Any]:
    """Import a `module:name`. A built-in name is returned as it is."""
    if ":" not in part:
        return part
    try:
        found = pkgutil.resolve_name(part)
    except Exception as error:
        raise InputError(f"cannot load {part}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{part} must be a function or a class, not {type(found).__name__}")
    return found


def search_in(folder: str) -> None:
    """Let entrants be imported from `folder`. It comes last, so that a user's `agents/` cannot hide ours."""
    if folder not in sys.path:
        sys.path.append(folder)


def _check_part(kind: str, part: str, built_in: Mapping[str, Any]) -> None:
    if ":" not in part and part not in built_in:
        raise InputError(f"{unknown(kind, part, built_in)}, or module:name")
    resolve(part)


@functools.cache
def _our_digest() -> str:
    root = Path(__file__).parents[2]
    return _digest(path for pattern in _OUR_SOURCES for path in sorted(root.glob(pattern)))


@functools.cache
def _digest_of_module(name: str) -> str:
    """Cover the module's whole package, and the modules and packages beside it that it imports.

    The digest is kept because the import is: after an edit, this process still runs the old code.
    """
    module = sys.modules[name]
    if not getattr(module, "__file__", None):
        raise InputError(f"the module {name} has no file, so workers cannot import it; put the coach in a .py file")
    file = Path(str(module.__file__))
    root = file.parents[name.count(".") + hasattr(module, "__path__")]
    is_installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    sources, pending, seen = {file}, {name.split(".")[0]}, set()
    while pending:
        seen.add(top := pending.pop())
        for path in (*root.glob(f"{top}.py"), *root.glob(f"{top}/**/*.py")):
            sources.add(path)
            if not is_installed:
                lines = b" ".join(_IMPORT_LINE.findall(path.read_bytes())).decode(errors="replace")
                pending |= set(re.findall(r"\w+", lines)) - seen
    return _digest(sorted(sources))


def _digest(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:16]
