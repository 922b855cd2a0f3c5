"""Model files: one .npz with no pickles."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from coach.learning.behaviour import wrong_task
from teamenvs import ExternalTask, Features, InputError, Task, load_task
from teamenvs.catalog import TaskLike, parse_layout
from teamenvs.common.errors import check_version
from teamenvs.common.files import PathLike, read_arrays, replacing
from teamenvs.task.floats import FloatFeatures

# Version 2 adds the fingerprint of a task that no layout rebuilds, a pooled model's probes, the description of a
# data set, and a critic. Version 3 adds models that advise actions, and critics that stay silent.
FORMAT_VERSION = 3

Entries = dict[str, np.ndarray]


def write(task: Features, path: PathLike, settings: dict[str, Any], learned: dict[str, Any], critic: Any) -> None:
    """What was `learned` is the name of the `learner`, and its arrays."""
    entries: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "settings": json.dumps(settings),
        "task": task.name,
        "layout": task.layout,
        "names": _names(task),
        **learned | (critic.entries() if critic else {}),
    }
    if type(task) is FloatFeatures:
        entries["data_set"] = json.dumps(task.description())
    if not (task.layout and parse_layout(task.layout).is_same_world(task)):
        entries["fingerprint"] = json.dumps([type(task).__name__, dict(task.fingerprint().parameters)])
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **entries)


@contextmanager
def opened(path: PathLike, task: TaskLike | None) -> Iterator[tuple[Any, dict[str, Any], Entries]]:
    """Yield the task, the settings and all the file's entries. What the block finds wrong is reported as damage."""
    entries = read_arrays(path, "a teamcoach model")
    try:
        version = int(entries["format_version"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a teamcoach model, or truncated or damaged ({error})") from error
    check_version(path, version, FORMAT_VERSION)
    try:
        if isinstance(task, ExternalTask) and str(entries["learner"]) == "actions":
            task = task.without_intents()
        yield _task_of(entries, task), json.loads(str(entries["settings"])), entries
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged: it has no valid {error}") from error
    except (RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _task_of(entries: Entries, given: TaskLike | None) -> Features:
    name, layout = str(entries["task"]), str(entries["layout"])
    own = parse_layout(layout, "the model's layout") if layout and "fingerprint" not in entries else None
    data_set = FloatFeatures(**json.loads(str(entries["data_set"]))) if "data_set" in entries else None
    given = data_set if given is None else given
    if given is None:
        if own is None:
            raise InputError(f"no layout file rebuilds the task {name!r}; pass it: coach.load(path, task)")
        given = own
    task = given if isinstance(given, Features) and not isinstance(given, Task) else load_task(given)
    if difference := _difference(entries, own, task):
        raise wrong_task(name, task, difference)
    return data_set or task  # Another data set of the same kind may have fewer actions.


def _difference(entries: Entries, own: Task | None, task: Features) -> str:
    if not isinstance(task, FloatFeatures) and _names(task) != str(entries["names"]):
        return "their fields, actions or intents differ"
    if "fingerprint" in entries:
        # A class is known by its name, as its module is __main__ in one program and not in the next. It may have
        # gained or lost attributes since.
        class_name, parameters = json.loads(str(entries["fingerprint"]))
        if class_name != type(task).__name__:
            return f"they are of different classes, {class_name} and {type(task).__name__}"
        changed = task.fingerprint().changed_from(parameters)
        return f"they differ in {', '.join(changed)}" if changed else ""
    return own.fingerprint().difference(task.fingerprint()) if own and not own.is_same_world(task) else ""


def _names(task: Features) -> str:
    return json.dumps({"fields": dict(task.fields), "actions": task.actions, "intents": task.intents})
