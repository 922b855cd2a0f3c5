"""Estimating a policy from trajectories."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from agents.legibility.process import Process, process_of
from teamenvs import Episodes
from teamenvs.common.errors import InputError, check_choice, check_count, unknown
from teamenvs.families.legibility.grid import Grid
from teamenvs.families.legibility.layouts import GridLike
from teamenvs.families.legibility.task import LegibilityTask
from teamenvs.task import NONE

Trajectory = Iterable[tuple[Any, Any]]


def estimate_policy(task: GridLike, demonstrations: Episodes | Iterable[Trajectory]) -> np.ndarray:
    """Return each state's most frequent action [S]: the first on ties, and -1 where there was none.

    Args:
        task: any one-agent task, its name or layout file, or the side of a square gridworld.
        demonstrations: `Episodes`, or trajectories of (state, action) pairs. A state of a gridworld is (row, column) or
            a cell's name; of another task, its index. An action is a name or an index, or None at a trajectory's end.

    Raises:
        InputError: for a step that the rules forbid, or if there are no actions.
    """
    process = process_of(task)
    if isinstance(demonstrations, Episodes):
        states, actions = _recorded_pairs(process, demonstrations)
    else:
        states, actions = _written_pairs(process, demonstrations)
    if not len(states):
        raise InputError("the demonstrations hold no actions")
    counts = np.zeros(process.allowed.shape, np.int64)
    np.add.at(counts, (states, actions), 1)
    counts *= process.allowed
    return np.where(counts.any(axis=1), counts.argmax(axis=1), NONE)


def _recorded_pairs(process: Process, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
    # Starts, slips and rewards may differ: a policy means the same wherever the states and actions do.
    task, source = process.task, episodes.task
    if (source.fields, source.actions, source.num_agents) != (task.fields, task.actions, 1):
        raise InputError(f"the episodes are of {source.name}, whose states or actions are not those of {task.name}")
    rows = episodes.action_rows
    states = process.table.index(episodes.states[rows])
    if len(faults := rows[states == NONE]):
        raise InputError(f"{episodes.locate(faults[0])}: {task.name} never reaches this state")
    return states, episodes.actions[rows, 0]


def _written_pairs(process: Process, trajectories: Iterable[Trajectory]) -> tuple[np.ndarray, np.ndarray]:
    pairs = []
    for number, trajectory in enumerate(_items(trajectories, "the demonstrations must be Episodes or trajectories")):
        previous = None
        for step, pair in enumerate(_items(trajectory, f"trajectory {number} must be (state, action) pairs")):
            try:
                previous = _read_step(process, pair, previous)
            except InputError as error:
                raise InputError(f"trajectory {number}, step {step}: {error}") from None
            if previous[1] != NONE:
                pairs.append(previous)
    states, actions = np.array(pairs, np.int64).reshape(-1, 2).T
    return states, actions


def _read_step(process: Process, pair: Any, previous: tuple[int, int] | None) -> tuple[int, int]:
    task, table = process.task, process.table
    place, move = _items(pair, "expected a (state, action) pair", size=2)
    if isinstance(task, LegibilityTask):
        state = _read_cell(task.grid, place)
    else:
        state = check_count("the state", place, 0, process.size - 1)

    if previous is not None:
        if previous[1] == NONE:
            raise InputError(f"the trajectory already ended in {process.name(previous[0])}")
        if state not in table.successors[previous][table.chances[previous] > 0]:
            raise InputError(
                f"{process.name(state)} cannot follow {task.actions[previous[1]]} in {process.name(previous[0])}"
            )
    if move is None or process.finished[state]:
        return state, NONE
    if isinstance(move, str):
        return state, task.actions.index(check_choice("action", move, task.actions))
    return state, check_count("the action", move, 0, len(task.actions) - 1)


def _read_cell(grid: Grid, place: Any) -> int:
    if isinstance(place, str):
        if place not in grid.names:
            raise InputError(f"it leaves the map or enters an obstacle: {unknown('cell', place, grid.names)}")
        return grid.names.index(place)
    spot = _items(place, "a cell must be a name or (row, column)", size=2)
    if not all(isinstance(index, int | np.integer) for index in spot):
        raise InputError(f"a row and a column must be whole numbers, not {place!r}")
    row, column = spot
    if not (0 <= row < grid.height and 0 <= column < grid.width):
        raise InputError(
            f"({row}, {column}) leaves the map, which has rows 0 to {grid.height - 1} and columns 0 to {grid.width - 1}"
        )
    if not grid.is_open[row, column]:
        raise InputError(f"({row}, {column}) is an obstacle")
    return int(grid.cell_at[row, column])


def _items(value: Any, expected: str, size: int | None = None) -> list[Any]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else None
    if items is None or size not in (None, len(items)):
        raise InputError(f"{expected}, not {value!r}")
    return items
