"""Reading a published agent's folder, which is in the format of TensorFlow.js."""

import json
import math
import os
import zlib
from pathlib import Path

import numpy as np

from teamenvs import InputError, load_task
from teamenvs.common.files import PathLike, read_text
from teamenvs.families.kitchen.task import KitchenTask

FILTERS, HIDDEN = 25, 64
_LAYOUTS = ("cramped_room", "asymmetric_advantages", "coordination_ring", "forced_coordination", "counter_circuit")
# Two layouts have one size, and nothing in the files says which an agent knows. These are the CRC-32s of their weights.
_CHECKSUMS = {
    "coordination_ring": (0xFB13E099, 0x9FED4D4B, 0x5035ECBD),
    "forced_coordination": (0x3BE37863, 0x5585D81A, 0x8B47BE28),
}


def read_weights(folder: PathLike, task: KitchenTask) -> dict[str, np.ndarray]:
    """Return the policy's tensors by their names after `/pi/`, checked against the task."""
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"expected the path of an agent's folder, not {folder!r}")
    folder = Path(folder)
    if not (folder / "model.json").is_file():
        problem = "has no model.json" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}; an agent is a folder with model.json and group1-shard1of1")
    shapes, files = _read_manifest(folder / "model.json")
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise InputError(f"{folder} has no {missing[0]}, which holds the agent's weights")
    sizes = [math.prod(shape) for shape in shapes.values()]
    if (found := sum((folder / file).stat().st_size for file in files)) != 4 * sum(sizes):
        raise InputError(f"{folder} is damaged: model.json lists {4 * sum(sizes):,} bytes of weights, not {found:,}")
    data = b"".join((folder / file).read_bytes() for file in files)
    _check_layout(folder, zlib.crc32(data), task)

    tensors = dict(zip(shapes, np.split(np.frombuffer(data, "<f4"), np.cumsum(sizes)[:-1]), strict=True))
    names, weights = {name.partition("/pi/")[2]: name for name in shapes}, {}
    for short, shape in _expected_shapes(task).items():
        if short not in names:
            raise InputError(f"{folder} is not an Overcooked agent of the 2019 study: it has no tensor pi/{short}")
        if shapes[names[short]] != shape:
            cause = f"is for a kitchen of another size than {task.name}" if short == "dense/kernel" else "is damaged"
            raise InputError(f"{folder} {cause}: pi/{short} has shape {shapes[names[short]]}, not {shape}")
        weights[short] = tensors[names[short]].reshape(shape)
        if not np.isfinite(weights[short]).all():
            raise InputError(f"{folder} is damaged: pi/{short} holds NaN or infinity")
    return weights


def _read_manifest(path: Path) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """Return each tensor's shape, and the files that hold the tensors end to end."""
    text = read_text(path)
    try:
        groups = json.loads(text)["weightsManifest"]
        tensors = [tensor for group in groups for tensor in group["weights"]]
        shapes = {str(tensor["name"]): tuple(map(int, tensor["shape"])) for tensor in tensors}
        return shapes, [Path(file).name for group in groups for file in group["paths"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: expected JSON with a weightsManifest ({error!r})") from None


def _check_layout(folder: Path, checksum: int, task: KitchenTask) -> None:
    by_weights = [layout for layout, known in _CHECKSUMS.items() if checksum in known]
    by_name = [layout for layout in _LAYOUTS if folder.resolve().name.endswith(f"_{layout}_agent")]
    for layout in (by_weights or by_name)[:1]:
        own = load_task(layout)
        if isinstance(own, KitchenTask) and own.floor.rows != task.floor.rows:
            raise InputError(f"{folder} holds an agent for the layout {layout}, and {task.name} has another map")


def _expected_shapes(task: KitchenTask) -> dict[str, tuple[int, ...]]:
    planes, height, width = task.grid_shape
    kernels = {
        "conv_initial": (5, 5, planes, FILTERS),
        **dict.fromkeys(("conv_0", "conv_1"), (3, 3, FILTERS, FILTERS)),
        "dense": ((width - 2) * (height - 2) * FILTERS, HIDDEN),
        **dict.fromkeys(("dense_1", "dense_2"), (HIDDEN, HIDDEN)),
    }
    shapes: dict[str, tuple[int, ...]] = {"w": (HIDDEN, len(task.actions)), "b": (len(task.actions),)}
    for layer, shape in kernels.items():
        shapes |= {f"{layer}/kernel": shape, f"{layer}/bias": shape[-1:]}
    return shapes
