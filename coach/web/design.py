"""A study's design: all that would make participants' data incomparable if it changed."""

import hashlib
import json
from pathlib import Path
from typing import Any

from coach.web.arena import Arena
from coach.web.study_file import Study
from teamenvs import task_names

Design = dict[str, Any]  # By the names that a message gives.


def typed_design(study: Study) -> Design:
    """The part that is in the study file itself."""
    design: Design = {key: getattr(study, key) for key in ("kind", "simulated", "seed", "ask_every")}
    for index, block in enumerate(study.blocks):
        settings = {key: getattr(block, key) for key in ("seat", "tutorial", "practice", "trials")}
        design |= of_task(index, settings | block.coaching._asdict())
    for form in ("demographics", "survey"):
        for question in getattr(study, form):
            design[f"question {question.id}"] = {"form": form, **question._replace(text="")._asdict()}
    return design


def file_design(study: Study, arenas: list[Arena], folder: Path) -> Design:
    """The part that is in the files which it names."""
    design: Design = {}
    for index, (block, arena) in enumerate(zip(study.blocks, arenas, strict=True)):
        # A built-in task is known by its name: should an upgrade touch its file, the pinned layout is still played.
        layout = block.task if block.task in task_names() else _digest(arena.task.layout.encode())
        model = _digest((folder / block.model).read_bytes()) if block.model else None
        design |= of_task(index, {"layout": layout, "model": model})
    return design


def of_task(index: int, settings: dict[str, Any]) -> Design:
    return {f"{key} of task {index + 1}": value for key, value in settings.items()}


def changes(old: Design, new: Design) -> list[str]:
    """Say what differs, with the old value, which the researcher needs to undo it."""
    return [phrase for key in old | new for phrase in _changes(key, old.get(key), new.get(key))]


def _changes(key: str, old: Any, new: Any) -> list[str]:
    if old == new:
        return []
    if key.startswith("question "):
        if old is None or new is None:
            return [f"{key} is new" if old is None else f"{key}, a {old['kind']} in the {old['form']}, is gone"]
        return [phrase for part in old for phrase in _changes(f"{part} of {key}", old[part], new[part])]
    if key.startswith(("layout ", "model ")) and old not in (None, *task_names()):
        return [f"{key} was a file with other content, which the database keeps in its table `tasks`"]
    if key.startswith(("layout ", "model ")) and new not in (None, *task_names()):
        return [f"{key} was {_as_typed(old)}, and is now a file"]
    return [f"{key} was {_as_typed(old)}, and is now {_as_typed(new)}"]


def _as_typed(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
