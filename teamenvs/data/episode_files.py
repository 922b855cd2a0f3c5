"""Episode files: CSV with one row per step, optionally gzipped."""

import difflib
import re
import warnings
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.errors import InputError, check_count, unknown
from teamenvs.common.files import PathLike
from teamenvs.data.archives import is_archive, read_archive, write_archive
from teamenvs.data.episodes import Episodes, check_episodes
from teamenvs.data.spreadsheets import MISSING, column_name, named, quote, unquote, write_sheet
from teamenvs.data.validation import REWARD, RuleBreach, replay
from teamenvs.task import NONE, Features, Task
from teamenvs.task.floats import FloatFeatures

if TYPE_CHECKING:
    from teamenvs.data.sheet import Sheet

_CHOICES = ("action", "intent", "advice", "advised_action")
_CHOICE_COLUMN = rf"({'|'.join(_CHOICES)})_\d+"


def write_episodes(episodes: Episodes, path: PathLike) -> None:
    """Write episodes as CSV, with a row for each step. Advice gets columns only if there is any.

    Args:
        episodes: what to write.
        path: the file, which is gzipped if its name ends in .gz, and is written whole or not at all. The float
            features of an `ExternalTask` or a data set go into an archive instead, whose name ends in .npz.

    Raises:
        InputError: if two episodes have one id, or the path cannot be written.
    """
    check_episodes("write_episodes", episodes, needs_steps=False)
    if isinstance(episodes.task, FloatFeatures):
        return write_archive(episodes, episodes.task, path)
    _check_field_names(episodes.task)
    if len(set(episodes.ids)) < len(episodes):
        repeated = Counter(episodes.ids).most_common(1)[0][0]
        raise InputError(f"episode {repeated} appears more than once, and the ids in a file must differ")
    task = episodes.task
    columns = {
        "episode": named(episodes.row_episodes, [quote(name) for name in episodes.ids]),
        "step": episodes.row_steps,
    }
    columns |= episodes.named_columns(with_advice=bool((episodes.advice != NONE).any()))
    if isinstance(task, Task) and not task.is_trusted:
        rewards, codes = np.unique(episodes.rewards, return_inverse=True)
        columns[REWARD] = named(codes, [*map(repr, rewards.tolist())])
    write_sheet(columns, path)


def read_episodes(path: PathLike, task: TaskLike | None = None, max_cycles: int | None = None) -> Episodes:
    """Read an episode file. A CSV file is replayed against the rules.

    Args:
        path: UTF-8 CSV with a row for each step, gzipped if its name ends in .gz; or an archive of episodes.
        task: a task, a built-in name or a layout file. An archive needs none.
        max_cycles: the most steps that an episode in a CSV file may have. None is the task's horizon, if it
            `has_deadline`.

    Returns:
        The episodes. Those of a CSV file come in the natural order of their ids, with the rules' rewards.

    Raises:
        InputError: for a file that cannot be read or breaks the rules. The message gives the row and the column.
    """
    from teamenvs.data.sheet import Sheet

    if isinstance(task, FloatFeatures) or (task is None and is_archive(path)):
        return read_archive(path, task)
    if task is None:
        raise InputError(f"{path}: a CSV file is checked against its task, so pass that: read_episodes(path, task)")
    task = load_task(task)
    _check_field_names(task)
    if max_cycles is None:
        max_cycles = task.horizon if task.has_deadline else None
    else:
        max_cycles = check_count("max_cycles", max_cycles)
    sheet = Sheet(path, ("episode", "step"))
    _check_columns(sheet, task)
    ids, offsets = _sort_rows(sheet)

    def per_agent(prefix: str, kind: str, names: tuple[str, ...]) -> np.ndarray:
        return np.stack([sheet.codes(f"{prefix}_{agent}", kind, names) for agent in range(task.num_agents)], 1)

    states = np.stack([sheet.codes(field, "value", values) for field, values in task.fields.items()], axis=1)
    sheet.require(states != NONE, list(task.fields), "is blank; every row needs its whole state")
    actions = per_agent("action", "action", task.actions)
    intents, advice = per_agent("intent", "intent", task.intents), per_agent("advice", "intent", task.intents)
    told = per_agent("advised_action", "action", task.actions)

    last_rows = offsets[1:] - 1
    is_given = actions != NONE
    is_given[last_rows] = True
    columns = [f"action_{agent}" for agent in range(task.num_agents)]
    sheet.require(is_given, columns, "is blank; only an episode's last row may lack actions")
    _warn_of_unused(sheet, last_rows, np.concatenate([actions, intents, advice, told], axis=1))
    actions[last_rows] = intents[last_rows] = advice[last_rows] = told[last_rows] = NONE

    episodes = Episodes(task, ids, offsets, states, actions, intents, advice, np.zeros(len(states)), told)
    try:
        episodes.rewards[:] = replay(episodes, max_cycles, _stated_rewards(sheet))
    except RuleBreach as breach:
        raise sheet.error(breach.row, breach.field, f"{episodes.locate(breach.row)}: {breach}") from None
    return episodes


def _check_field_names(task: Features) -> None:
    columns = [*map(column_name, task.fields)]
    for field, column in zip(task.fields, columns, strict=True):
        if columns.count(column) > 1 or re.fullmatch(f"episode|step|{REWARD}|{_CHOICE_COLUMN}|", column):
            raise InputError(f"episode files already have a column {column!r}: rename the field {field!r}")


def _stated_rewards(sheet: "Sheet") -> np.ndarray:
    import pandas as pd

    texts, codes = sheet.texts(REWARD)
    return pd.to_numeric(np.array(texts, object), errors="coerce").astype(float)[codes]


def _check_columns(sheet: "Sheet", task: Task) -> None:
    required = [*map(column_name, task.fields), *(f"action_{agent}" for agent in range(task.num_agents))]
    if missing := [column for column in required if column not in sheet.header]:
        raise InputError(
            f"{sheet.path}, row {sheet.header_row}: no column {', '.join(missing)}, which {task.name} needs. "
            f"Is the file from another task? Its columns are: {', '.join(sheet.header[:30])}"
        )
    optional = [f"{kind}_{agent}" for kind in _CHOICES[1:] for agent in range(task.num_agents)]
    absent = [column for column in optional if column not in sheet.header]
    for column in sheet.header:
        if column in required or column in optional:
            continue
        if re.fullmatch(_CHOICE_COLUMN, column):
            raise InputError(
                f"{sheet.path}, row {sheet.header_row}, column {column}: {task.name} has only "
                f"{task.num_agents} agents, numbered from 0. Is the file from another task?"
            )
        if absent:
            _check_stray_column(sheet, column, absent, task)


def _check_stray_column(sheet: "Sheet", column: str, absent: list[str], task: Task) -> None:
    """A column that we do not know may have the name, or the cells, of an optional one that is `absent`."""
    cells = {text.lower() for text in sheet.cells(column)} - {*MISSING}
    has_cells = 2 * len(cells & {name.lower() for name in task.intents}) > len(cells)
    has_name = difflib.get_close_matches(column, absent, cutoff=0.7) or any(n.split("_")[0] in column for n in absent)
    if has_name and has_cells:
        problem = f"it holds intents, but is an {unknown('column', column, absent)}. Rename it, or delete it"
        raise InputError(f"{sheet.path}, row {sheet.header_row}: {problem}")
    if has_name or has_cells:
        warnings.warn(f"{sheet.path}: ignoring an {unknown('column', column, absent)}", stacklevel=4)


def _sort_rows(sheet: "Sheet") -> tuple[tuple[str, ...], np.ndarray]:
    """Put the sheet in order of episode and step. Return the ids, and each episode's first row."""
    names, episodes = sheet.texts("episode")
    sheet.require((np.array(names) != "")[episodes], ["episode"], "is blank; every row needs its episode")
    ids = sorted({names[index] for index in np.flatnonzero(np.bincount(episodes))}, key=_natural_order)
    rank = {name: index for index, name in enumerate(ids)}
    episodes = np.array([rank.get(name, NONE) for name in names])[episodes]
    steps = sheet.whole_numbers("step")
    order = np.lexsort((steps, episodes))
    sheet.reorder(order)
    episodes, steps = episodes[order], steps[order]

    offsets = np.concatenate([[0], np.cumsum(np.bincount(episodes))])
    expected = np.arange(len(steps)) - offsets[episodes]
    if len(wrong := np.flatnonzero(steps != expected)):
        row = wrong[0]
        if steps[row] < expected[row]:
            problem = f"repeats step {steps[row]}, which is also in row {sheet.row_numbers[row - 1]}"
        else:
            problem = f"is missing step {expected[row]}; the next it has is {steps[row]}"
        raise sheet.error(row, "step", f"episode {ids[episodes[row]]} {problem}")
    return tuple(map(unquote, ids)), offsets


def _natural_order(name: str) -> tuple[list[tuple[int, str]], str]:
    """Sort runs of digits by their value, so that episode 2 comes before episode 10."""
    parts = re.split(r"0*([0-9]+)", name.lower())
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)], name


def _warn_of_unused(sheet: "Sheet", last_rows: np.ndarray, choices: np.ndarray) -> None:
    if len(rows := last_rows[(choices[last_rows] != NONE).any(axis=1)]):
        warnings.warn(
            f"{sheet.path}, row {sheet.row_numbers[rows[0]]}: an episode's last row holds only its final "
            f"state, so the actions, intents or advice on {len(rows)} such row(s) are not used",
            stacklevel=3,
        )
