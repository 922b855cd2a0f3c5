"""Labels for episodes in which nobody reported an intent."""

import numpy as np

from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import UnsupportedError
from teamenvs.data.episodes import Episodes
from teamenvs.task import NONE


def completions_of(episodes: Episodes) -> np.ndarray:
    """Return the intent [R, A] whose sub-task each row's action completed, or -1."""
    task, rows, found = episodes.task, episodes.action_rows, np.full_like(episodes.intents, NONE)
    completed = task.completions(episodes.states[rows], episodes.actions[rows], episodes.states[rows + 1])
    found[rows] = checked_indices("completions", completed, (len(rows), task.num_agents), len(task.intents), NONE)
    return found


def hindsight_labels(episodes: Episodes) -> np.ndarray:
    """Return the intent [R, A] whose sub-task each member completes next. After its last, that is -1."""
    return filled_backward(completions_of(episodes), np.roll(episodes.row_steps == 0, -1)[:, None])


def filled_backward(intents: np.ndarray, is_break: np.ndarray) -> np.ndarray:
    """Give each row [R, A] the next known intent, if that comes no later than the next break."""
    stops = np.where((intents != NONE) | is_break, np.arange(len(intents))[:, None], len(intents))
    return np.take_along_axis(intents, np.minimum.accumulate(stops[::-1])[::-1], axis=0)


def is_labelled_by_hindsight(episodes: Episodes) -> bool:
    """Whether most labelled episodes have just those labels. A team that reports its intents does so to the end."""
    labelled = episodes.labelled
    ends_unknown = labelled & (episodes.intents[episodes.offsets[1:] - 2] == NONE).any(axis=1)
    if 2 * ends_unknown.sum() <= labelled.sum():
        return False
    try:
        agrees = episodes.totals((episodes.intents != hindsight_labels(episodes)).any(axis=1)) == 0
    except UnsupportedError:
        return False
    return bool(2 * (ends_unknown & agrees).sum() > labelled.sum())
