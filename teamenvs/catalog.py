"""Finding tasks: built-in layouts by name, users' layouts by path, and random ones by seed."""

import copy
import functools
import inspect
import os
import pkgutil
from importlib import resources
from pathlib import Path
from typing import Any

from teamenvs.common.errors import InputError, check_choice, check_count, unknown
from teamenvs.common.files import PathLike, read_text
from teamenvs.common.settings import Section
from teamenvs.task import Features, Task, with_rules
from teamenvs.task.checks import check_declaration

TaskLike = Features | PathLike

# Each is built from its layout's text and top-level table.
FAMILIES = {
    "hauling": "teamenvs.families.hauling.task:HaulingTask",
    "rescue": "teamenvs.families.rescue.task:RescueTask",
    "triage": "teamenvs.families.triage.task:TriageTask",
    "legibility": "teamenvs.families.legibility.task:LegibilityTask",
    "yard": "teamenvs.families.yard.task:YardTask",
    "kitchen": "teamenvs.families.kitchen.task:KitchenTask",
}
# Each is `(seed, **options) -> TOML`, and checks its own options.
GENERATORS = {
    "hauling": "teamenvs.families.hauling.generator:generate",
    "rescue": "teamenvs.families.rescue.generator:generate",
    "yard": "teamenvs.families.yard.layouts:generate_yard",
}
# The layouts that have an environment module, `teamenvs.NAME_v0`.
ENVIRONMENTS = ("movers", "cleanup", "flood", "blackout", "triage", "legibility", "yard", "kitchen")
_DEFAULT_LAYOUTS = {"kitchen": "cramped_room"}  # Of the environments that are named after no layout.

_LAYOUTS = resources.files("teamenvs") / "layouts"


def task_names() -> list[str]:
    """Return the names of the built-in layouts, sorted."""
    return sorted(entry.name.removesuffix(".toml") for entry in _LAYOUTS.iterdir())


def load_task(task: TaskLike) -> Task:
    """Return a task.

    Args:
        task: a built-in name, the path of a layout file, a layout's TOML text, or a `Task`, which is checked and
            returned as it is.

    Raises:
        InputError: for an unknown name, a layout that is not valid, or a `Task` that declares something wrong.
    """
    if isinstance(task, Features):
        task = with_rules(task, "this")
        if not task.is_trusted:
            check_declaration(task)
        return task
    if not isinstance(task, str | os.PathLike):
        raise InputError(f"expected a task, its name or the path of a layout file, not {task!r}")
    if isinstance(task, str):
        task = _DEFAULT_LAYOUTS.get(task, task)
    if task in task_names():
        return parse_layout((_LAYOUTS / f"{task}.toml").read_text(encoding="utf-8"), str(task))
    if isinstance(task, str) and "\n" in task:
        return parse_layout(task)
    if os.path.isfile(task):
        return parse_layout(read_text(task), str(task))
    if Path(task).suffix:
        raise InputError(f"there is no layout file {task}")
    raise InputError(unknown("task", str(task), task_names()) + ", or the path of a layout file")


def parse_layout(text: str, where: str = "layout") -> Task:
    """Build a task from TOML text. `where` starts every error message."""
    task = copy.copy(_parsed(text, where))  # Whoever sets its horizon or its prices must change nobody else's.
    task.default_deltas = dict(task.default_deltas)
    return task


@functools.lru_cache(maxsize=32)
def _parsed(text: str, where: str) -> Task:
    section = Section.parse(text, where)
    return pkgutil.resolve_name(FAMILIES[section.choice("family", FAMILIES)])(text, section)


def generate_layout(family: str, seed: int = 0, **options: Any) -> str:
    """Make a random layout, in which everything can be reached.

    Args:
        family: `rescue`, `hauling` or `yard`.
        seed: decides the layout.
        **options: for `rescue`: `agents` (8), `sites` (two for each agent) and `horizon` (30). For `hauling`: the
            `size` of a side (11), `items` (4), `carriers` (2), the share of `walls` (0.15) and `horizon` (by the map).
            For `yard`: `agents` (4), `size` (11), `items` (6), `view` (5) and `horizon` (size x items).

    Returns:
        TOML text, which `load_task` and all that take a task accept.

    Raises:
        InputError: for an unknown family or option, a size past its limit, or a map with no room for the items.
    """
    generate = pkgutil.resolve_name(GENERATORS[check_choice("family", family, GENERATORS)])
    for name in options:
        check_choice(f"option of a {family} layout", name, list(inspect.signature(generate).parameters)[1:])
    return generate(check_count("seed", seed, least=0), **options)
