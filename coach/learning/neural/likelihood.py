"""The likelihood of episodes under a network, and its gradient, which forward-backward supplies.

The gradient of a hidden Markov model's log-likelihood is that of its log-terms, each weighted by its expected count.
"""

import math
from typing import Any

import numpy as np

from coach.learning.beliefs import ENTER, LEAVE
from coach.learning.forward_backward import Contradiction, Evidence, Parameters, add_expected_counts
from coach.learning.networks import Array, Weights, library
from coach.learning.neural.network import WIDTH, Network, transitions
from teamenvs import Episodes
from teamenvs.task import NONE

DROPOUT = 0.15
# Long episodes are cut into segments, so that a few still give many batches, and some to hold out.
SHORTEST_CUT, LONGEST_SEGMENT, ENOUGH_SEGMENTS = 20, 200, 20


class Likelihood:
    """The likelihood of segments of some episodes, as a function of a network's weights.

    Attributes:
        lengths: the steps in each of S segments.
        labelled: which segments [S] have any label.
    """

    def __init__(self, network: Network, episodes: Episodes, p_accept: np.ndarray, scalings: Weights) -> None:
        self._network, self._episodes, self._p_accept, self._scalings = network, episodes, p_accept, scalings
        longest = np.clip(episodes.lengths.sum() // ENOUGH_SEGMENTS, SHORTEST_CUT, LONGEST_SEGMENT)
        cuts = [
            np.linspace(start, start + length, math.ceil(length / longest) + 1).astype(np.int64)
            for start, length in zip(episodes.offsets, episodes.lengths, strict=False)
        ]
        self._starts = np.concatenate([each[:-1] for each in cuts])
        self.lengths = np.concatenate([np.diff(each) for each in cuts])
        labels_before = np.cumsum([0, *(episodes.intents != NONE).any(axis=1)])
        self.labelled = labels_before[self._starts + self.lengths] > labels_before[self._starts]

    def __call__(self, weights: Weights, segments: np.ndarray, noise: Any = None) -> tuple[float, Array]:
        """Return the log-likelihood of `segments`, and a tensor with its gradient. A generator `noise` adds dropout."""
        network, torch = self._network, library(weights["members"])
        offsets = np.cumsum([0, *self.lengths[segments] + 1])
        rows = np.arange(offsets[-1]) + np.repeat(self._starts[segments] - offsets[:-1], np.diff(offsets))
        inputs = network.inputs(self._episodes.states[rows], self._scalings)
        features, available = (torch.from_numpy(each).float() for each in inputs)
        actions = torch.from_numpy(network.encoded(self._episodes.actions[rows], self._scalings)).float()
        kept = None
        if noise is not None:
            draws = noise.random((*features.shape[:2], *[1] * network.is_paired, WIDTH), np.float32)
            kept = torch.from_numpy((draws >= DROPOUT) / np.float32(1 - DROPOUT))
        outputs = network.outputs(weights, features, kept)
        terms = (
            network.log_first(outputs[offsets[:-1]], available[offsets[:-1]]),
            network.log_likelihoods(outputs, actions),
            *network.log_changes(weights, outputs[:-1], available[:-1], actions[:-1], outputs[1:], available[1:]),
        )
        total, counts = self._expected_counts(rows, offsets, *(term.detach().numpy() for term in terms))
        return total, sum((term * torch.from_numpy(n).float()).sum() for term, n in zip(terms, counts, strict=True))

    def _expected_counts(
        self, rows: np.ndarray, offsets: np.ndarray, first: np.ndarray, likelihoods: np.ndarray, *changes: np.ndarray
    ) -> tuple[float, list[np.ndarray]]:
        """Return the log-likelihood, and a count for each entry of the log-terms."""
        evidence = Evidence.by_row(offsets, self._episodes.intents[rows], self._episodes.advice[rows], self._p_accept)
        dynamics = transitions(*changes)
        policy = np.exp(likelihoods.clip(-200, 200), dtype=np.float64)[..., None]
        tables = np.exp(first, dtype=np.float64), policy, dynamics
        weights = Parameters(*(table.swapaxes(0, 1).copy() for table in tables))
        counts = Parameters(*map(np.empty_like, weights))
        try:
            probs = [add_expected_counts(evidence, weights, counts, member) for member in range(len(weights.first))]
        except Contradiction as error:
            error.row = rows[error.row]
            raise
        began, held, changed = (table.swapaxes(0, 1) for table in counts)
        if dynamics.ndim == 5:
            left, taken_up = changed[:, :, LEAVE, 0], changed[:, :, ENTER]
            goes_on = np.ones(len(rows), bool)
            goes_on[offsets[1:] - 2] = False
            stayed = held[:-1, ..., 0] * goes_on[:-1, None, None] - left
        else:
            taken_up = changed * np.exp(changes[1][..., None] + changes[2], dtype=np.float64) / dynamics.clip(1e-300)
            left = taken_up.sum(axis=3)
            stayed = changed.sum(axis=3) - left
        return float(np.log(probs).sum()), [began, held[..., 0], stayed, left, taken_up]
