"""Episode files for float features: one .npz with no pickles."""

import json
from pathlib import Path

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.common.files import PathLike, read_arrays, replacing
from teamenvs.data.episodes import COLUMNS, Episodes
from teamenvs.task.floats import FloatFeatures

FORMAT_VERSION = 2  # It adds advised actions.


def is_archive(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npz"


def write_archive(episodes: Episodes, task: FloatFeatures, path: PathLike) -> None:
    if not is_archive(path):
        raise InputError(f"cannot write {path}: float features are kept as arrays, so the name must end in .npz")
    header = {"format_version": FORMAT_VERSION, "task": task.description(), "ids": episodes.ids}
    header["fingerprint"] = dict(task.fingerprint().parameters)
    columns = {name: getattr(episodes, name) for name in ("offsets", *COLUMNS)}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, header=json.dumps(header), **columns)


def read_archive(path: PathLike, task: FloatFeatures | None) -> Episodes:
    """With no `task`, the episodes are a data set."""
    entries = read_arrays(path, "an .npz from write_episodes")
    try:
        header = json.loads(str(entries["header"]))
        if (version := header["format_version"]) > FORMAT_VERSION:
            raise InputError(f"it has format version {version}; upgrade teamcoach")
        if task is None:
            task = FloatFeatures(**header["task"])
        elif changed := task.fingerprint().changed_from(header["fingerprint"]):
            raise InputError(f"the episodes are not of this {task.name!r}: they differ in {', '.join(changed)}")
        names = COLUMNS if version > 1 else COLUMNS[:-1]
        return Episodes(task, header["ids"], entries["offsets"], *(entries[name] for name in names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not an .npz from write_episodes, or truncated or damaged ({error}). "
            "For arrays of your own, use Episodes.from_arrays"
        ) from error
