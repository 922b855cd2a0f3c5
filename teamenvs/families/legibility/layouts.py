"""Making gridworld layouts in code. Each goes through TOML text, so `task.layout` always rebuilds the task."""

import tomllib
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from teamenvs.catalog import TaskLike, load_task, parse_layout
from teamenvs.common.errors import InputError, check_count
from teamenvs.common.settings import to_toml
from teamenvs.families.graphs import WALL
from teamenvs.families.legibility.grid import FREE, MAX_SIDE, Grid
from teamenvs.families.legibility.task import LegibilityTask

GridLike = TaskLike | int | None
LegibilityLike = ArrayLike | Callable[[int, int], float]

_PAPERS_LAYOUTS = {9: "legibility", 13: "legibility_13"}


def gridworld(layout: GridLike = None, *, legibility: LegibilityLike | None = None, **keys: Any) -> LegibilityTask:
    """Return a gridworld task.

    Args:
        layout: any task, name or file of this family, or the side of a square one. None is the 9 x 9.
        legibility: what a step pays for the cell where it ends: values [C] for the cells that are no obstacle, row by
            row, or [height, width], or a function of (row, column).
        **keys: replace the layout's keys. None removes one.

    Raises:
        InputError: for a layout of another family, or values that do not fit the map.
    """
    if layout is None or isinstance(layout, Number):
        side = check_count("the side of a square layout", 9 if layout is None else layout, 2, MAX_SIDE)
        task = load_task(_PAPERS_LAYOUTS[side]) if side in _PAPERS_LAYOUTS else parse_layout(_square(side))
    else:
        task = load_task(layout)  # type: ignore[arg-type]
    if not isinstance(task, LegibilityTask):
        raise InputError(f"expected a layout of the legibility family, not the task {task.name!r}")
    if keys:
        task = gridworld(parse_layout(to_toml(tomllib.loads(task.layout) | keys)))
    if legibility is not None:
        rows = np.zeros(task.grid.is_open.shape)
        rows[task.grid.is_open] = cell_values(task.grid, legibility)
        task = gridworld(parse_layout(to_toml(tomllib.loads(task.layout) | {"legibility": rows})))
    return task


def cell_values(grid: Grid, legibility: LegibilityLike) -> np.ndarray:
    """Return a legibility function in any of its forms as finite values [C]."""
    if callable(legibility):
        legibility = [legibility(*spot) for spot in grid.spots]
    try:
        values = np.asarray(legibility, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"legibility must be numbers, or a function from (row, column) to a number: {error}") from None
    if values.shape == grid.is_open.shape:
        values = values[grid.is_open]
    if values.shape != (len(grid.cells),):
        raise InputError(
            f"legibility must have shape ({len(grid.cells)},), for the cells that are no obstacle, "
            f"or {grid.is_open.shape}, for the whole map, not {values.shape}"
        )
    if len(faults := np.flatnonzero(~np.isfinite(values))):
        raise InputError(f"the legibility of {grid.names[faults[0]]} must be a finite number, not {values[faults[0]]}")
    return values


def _square(side: int) -> str:
    """Goals in the top corners, and an obstacle on every fourth row and column but the last."""
    symbols = np.full((side, side), FREE)
    symbols[2:-1:4, 2:-1:4] = WALL
    symbols[0, [0, -1]] = "1", "2"
    return to_toml({"family": "legibility", "name": f"legibility_{side}", "map": "\n".join(map("".join, symbols))})
