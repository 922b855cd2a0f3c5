"""Taking the filter through recorded episodes."""

from collections.abc import Iterator

import numpy as np

from coach.learning.acceptance import AcceptancePrior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import BatchFilter, Trace
from teamenvs import Episodes
from teamenvs.task import NONE

_CHUNK_ENTRIES = 1 << 22  # Of the dynamics that are read at once.
_CHUNK_ROWS = 1 << 12


def rows_at_once(model: Behaviour) -> int:
    members, intents = model.first_intents.shape
    return min(max(_CHUNK_ENTRIES // (members * intents**2), 1), _CHUNK_ROWS)


def runs(model: Behaviour, episodes: Episodes) -> Iterator[tuple[np.ndarray, tuple[np.ndarray, ...]]]:
    """Yield consecutive rows [N], and the arguments for a reader's `read_rows`."""
    first, size = episodes.row_steps == 0, rows_at_once(model)
    for start in range(0, len(first), size):
        rows = np.arange(start, min(start + size, len(first)))
        yield rows, (episodes.states[rows], episodes.actions[rows - 1], first[rows])


def traces(
    model: Behaviour, episodes: Episodes, prior: AcceptancePrior, with_labels: bool = False
) -> Iterator[tuple[np.ndarray, Trace]]:
    """Yield consecutive rows [N], and the filter at them. Its time does not depend on how long the episodes are."""
    live = BatchFilter(model, 1, prior)
    for rows, (states, actions, first) in runs(model, episodes):
        advice, labels = episodes.advice[rows].astype(np.int64), episodes.intents[rows]
        yield rows, live.trace(states, actions, first, advice, labels if with_labels else np.full_like(labels, NONE))


def final_types(model: Behaviour, episodes: Episodes, prior: AcceptancePrior, with_labels: bool = False) -> np.ndarray:
    """Return the `Trace.types` [E, A, H] at the end of each episode."""
    is_last = np.roll(episodes.row_steps == 0, -1)
    return np.concatenate([trace.types[is_last[rows]] for rows, trace in traces(model, episodes, prior, with_labels)])
