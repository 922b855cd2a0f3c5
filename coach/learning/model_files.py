"""Model files: one .npz with no pickles."""

import json
import zipfile
import zlib
from typing import Any

import numpy as np

from coach.learning.btil import BtilModel
from coach.learning.filtering import wrong_layout
from coach.learning.model import Model
from coach.learning.pooled import PooledModel
from teamenvs import InputError, Task, load_task
from teamenvs._core.files import PathLike, replacing
from teamenvs.catalog import TaskLike, parse_layout

FORMAT_VERSION = 1
_KINDS: dict[str, type[BtilModel | PooledModel]] = {"btil": BtilModel, "pooled": PooledModel}


def save(model: Model, path: PathLike) -> None:
    if not isinstance(model, BtilModel | PooledModel):
        raise InputError(f"only btil and pooled models can be saved; give {type(model).__name__} its own save()")
    entries: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "learner": model.learner,
        "settings": json.dumps(model.settings),
        "task": model.task.name,
        "layout": model.task.layout,
        "names": _names(model.task),
        "first_intents": model.first_intents,
        **model.arrays,
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **entries)


def load(path: PathLike, task: TaskLike | None = None) -> Model:
    """Read a model. `task` is needed only if it has no layout; if given, it must be the model's."""
    with open(path, "rb") as file:
        try:
            entries = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            version = int(entries["format_version"])
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not a teamcoach model, or truncated or damaged ({error})") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: the model has format version {version}, and this teamcoach reads up to {FORMAT_VERSION}; "
            "upgrade teamcoach"
        )
    try:
        kind, own_task = _KINDS[str(entries["learner"])], _task_of(entries, task)
        arrays = {name: entries[name] for name in kind.array_names}
        return kind(own_task, entries["first_intents"], json.loads(str(entries["settings"])), **arrays)
    except KeyError as error:
        raise InputError(f"{path}: the model is damaged: it has no valid {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def _task_of(entries: dict[str, np.ndarray], given: TaskLike | None) -> Task:
    name, layout = str(entries["task"]), str(entries["layout"])
    own = parse_layout(layout, "the model's layout") if layout else None
    task = own if given is None else load_task(given)
    if task is None:
        raise InputError(f"the task {name!r} has no layout file; pass it: coach.load(path, task)")
    if _names(task) != str(entries["names"]) or (own and not own.is_same_world(task)):
        raise wrong_layout(name, task)
    return task


def _names(task: Task) -> str:
    return json.dumps({"fields": dict(task.fields), "actions": task.actions, "intents": task.intents})
