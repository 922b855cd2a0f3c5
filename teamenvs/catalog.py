"""Finding tasks: built-in layouts by name, and users' layouts by path."""

import copy
import functools
import os
import pkgutil
from importlib import resources
from pathlib import Path

from teamenvs.common.errors import InputError, unknown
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
