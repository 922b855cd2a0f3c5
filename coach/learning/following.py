"""Taking the filter through recorded episodes."""

from collections.abc import Iterator

import numpy as np

from coach.learning.acceptance import AcceptancePrior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import BatchFilter
from teamenvs import Episodes
from teamenvs.task import NONE

_CHUNK_ENTRIES = 1 << 22  # Of one step's dynamics.


def follow(model: Behaviour, episodes: Episodes, prior: AcceptancePrior) -> Iterator[tuple[np.ndarray, BatchFilter]]:
    """Yield rows [N], and a filter whose first N episodes are at them. The caller gives it their advice."""
    members, intents = model.first_intents.shape
    # With the longest first, the episodes that are still going are always the first of their batch.
    order, size = np.argsort(-episodes.lengths, kind="stable"), max(_CHUNK_ENTRIES // (members * intents**2), 1)
    for chosen in np.split(order, range(size, len(order), size)):
        starts, lengths = episodes.offsets[chosen], episodes.lengths[chosen]
        live = BatchFilter(model, len(chosen), prior)
        for step in range(lengths[0] + 1):
            rows = starts[lengths >= step] + step
            live.observe(episodes.states[rows], episodes.actions[rows - 1], np.full(len(rows), step == 0))
            yield rows, live


def final_types(model: Behaviour, episodes: Episodes, prior: AcceptancePrior, with_labels: bool = False) -> np.ndarray:
    """Return the probability [E, A, H] that each member is of each of the prior's types, given its whole episode."""
    found, owners = np.empty((len(episodes), *prior.rates.shape)), episodes.row_episodes
    for rows, live in follow(model, episodes, prior):
        live.advise(episodes.advice[rows].astype(np.int64))
        if with_labels:
            _reveal(live, episodes.intents[rows])
        found[owners[rows]] = live.types()[: len(rows)]
    return found


def _reveal(live: BatchFilter, labels: np.ndarray) -> None:
    """Condition on `labels[N, A]`, but for those that the model rules out."""
    envs, members = np.nonzero(labels != NONE)
    shown = np.eye(live.belief.shape[2])[labels[envs, members]]
    joint = live.joint[envs, members] * shown[:, None]
    totals = joint.sum(axis=(1, 2))
    is_tested = live.is_tested[envs, members]
    kept = is_tested & (totals > 0)
    live.joint[envs[kept], members[kept]] = joint[kept] / totals[kept, None, None]
    kept |= ~is_tested
    live.belief[envs[kept], members[kept]] = shown[kept]
