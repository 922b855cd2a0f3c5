"""Maximum likelihood by stochastic gradients, which forward-backward supplies.

The gradient of a hidden Markov model's log-likelihood is that of its log-terms, each weighted by its expected count.
"""

import math
from typing import Any

import numpy as np

from coach.learning.beliefs import APPEAL, LEAVE
from coach.learning.forward_backward import Contradiction, Evidence, Parameters, add_expected_counts
from coach.learning.networks import Array, Optimizer, Weights, library
from coach.learning.neural.network import WIDTH, Inputs, Network, transitions
from teamenvs import Episodes
from teamenvs.task import NONE

RATE, DECAY, AVERAGING, DROPOUT = 5e-3, 1.0, 0.03, 0.15
BATCH_ACTIONS = 512
LONGEST_SEGMENT = 200  # Longer episodes are cut, so that a few long ones still give many batches.
LABELS_FIRST = 50  # Updates.
HELD_OUT_EVERY, MOST_HELD_OUT = 5, 20_000  # Segments, and actions.
CHECK_EVERY, PATIENCE, LEAST_GAIN = 25, 8, 5e-4  # In updates, in checks, and in nats for an action.


class Likelihood:
    """The likelihood of segments of some episodes, as a function of a network's weights.

    Attributes:
        lengths: the steps in each of S segments.
        labelled: which segments [S] have any label.
    """

    def __init__(
        self, network: Network, episodes: Episodes, p_accept: np.ndarray, scalings: dict[str, np.ndarray]
    ) -> None:
        self._network, self._episodes, self._p_accept = network, episodes, p_accept
        self._scaling = scalings["scaling"].astype(np.float32)
        self._actions = network.encoded(episodes.actions, scalings["action_scaling"]).astype(np.float32)
        # Few episodes are cut finer, to leave some segments for holding out.
        longest = np.clip(episodes.lengths.sum() // (4 * HELD_OUT_EVERY), 20, LONGEST_SEGMENT)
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
        inputs = network.inputs(self._episodes.states[rows], self._scaling)
        features, available = (torch.from_numpy(each).float() for each in inputs)
        actions, kept = torch.from_numpy(self._actions[rows]), None
        if noise is not None:
            draws = noise.random((*features.shape[:2], *[1] * network.is_paired, WIDTH), np.float32)
            kept = torch.from_numpy((draws >= DROPOUT) / np.float32(1 - DROPOUT))
        outputs = network.outputs(weights, Inputs(features, available), kept)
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
        tables = (
            np.exp(first, dtype=np.float64),
            np.exp(likelihoods.clip(-200, 200), dtype=np.float64)[..., None],
            dynamics,
        )
        weights = Parameters(*(table.swapaxes(0, 1).copy() for table in tables))
        counts = Parameters(*map(np.empty_like, weights))
        try:
            probs = [add_expected_counts(evidence, weights, counts, member) for member in range(len(weights.first))]
        except Contradiction as error:
            error.row = rows[error.row]
            raise
        began, held, changed = (table.swapaxes(0, 1) for table in counts)
        if dynamics.ndim == 5:
            left, taken_up = changed[:, :, LEAVE, 0], changed[:, :, APPEAL]
            goes_on = np.ones(len(rows), bool)
            goes_on[offsets[1:] - 2] = False
            stayed = held[:-1, ..., 0] * goes_on[:-1, None, None] - left
        else:
            taken_up = changed * np.exp(changes[1][..., None] + changes[2], dtype=np.float64) / dynamics.clip(1e-300)
            left = taken_up.sum(axis=3)
            stayed = changed.sum(axis=3) - left
        return float(np.log(probs).sum()), [began, held[..., 0], stayed, left, taken_up]


class Trainer:
    """Trains until the likelihood of held-out segments stops rising, and then briefly on those too."""

    def __init__(self, likelihood: Likelihood, members: int, rng: np.random.Generator) -> None:
        self._likelihood, self._members, self._rng = likelihood, members, rng
        order = rng.permutation(len(likelihood.lengths))
        order = order[np.argsort(~likelihood.labelled[order], kind="stable")]  # So both parts have their share.
        is_held_out = np.arange(1, len(order) + 1) % np.clip(len(order), 2, HELD_OUT_EVERY) == 0
        actions = members * likelihood.lengths[order] * is_held_out
        is_held_out &= np.cumsum(actions) - actions < MOST_HELD_OUT  # More would only slow the checks down.
        self._all, self._training, self._held_out = order, order[~is_held_out], order[is_held_out]
        self._batch_size = math.ceil(BATCH_ACTIONS / (members * likelihood.lengths.mean()))

    def run(self, arrays: dict[str, np.ndarray], max_updates: int) -> tuple[dict[str, np.ndarray], int]:
        """Return the best weights, and the number of updates behind them."""
        labelled = self._training[self._likelihood.labelled[self._training]]
        optimizer = Optimizer(arrays, RATE, DECAY, AVERAGING)
        if len(labelled):  # The labels say what each intent means, before the rest can give it another meaning.
            self._update(optimizer, labelled, min(LABELS_FIRST, max_updates))
        best, best_score, best_updates, updates = optimizer.arrays(), -np.inf, 0, 0
        while updates < max_updates and updates - best_updates < PATIENCE * CHECK_EVERY:
            self._update(optimizer, self._training, count := min(CHECK_EVERY, max_updates - updates))
            updates += count
            score = self._score(optimizer.averaged)
            if score > best_score + LEAST_GAIN:
                best, best_score, best_updates = optimizer.arrays(), score, updates
        optimizer = Optimizer(best, RATE / 2, DECAY, AVERAGING)
        self._update(optimizer, self._all, best_updates // 3)
        return optimizer.arrays(), best_updates

    def _update(self, optimizer: Optimizer, segments: np.ndarray, count: int) -> None:
        for _ in range(count):
            batch = self._rng.choice(segments, min(self._batch_size, len(segments)), replace=False)
            optimizer.step(-self._likelihood(optimizer.weights, batch, self._rng)[1] / BATCH_ACTIONS)

    def _score(self, weights: Weights) -> float:
        if not len(self._held_out):  # A single short episode: nothing can show that more training helps.
            return 0.0
        batches = np.array_split(self._held_out, math.ceil(len(self._held_out) / (4 * self._batch_size)))
        total = sum(self._likelihood(weights, batch)[0] for batch in batches)
        return total / (self._members * self._likelihood.lengths[self._held_out].sum())
