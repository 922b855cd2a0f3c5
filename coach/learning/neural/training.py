"""Maximum likelihood by stochastic gradients, with early stopping."""

import math

import numpy as np

from coach.learning.networks import Optimizer, Weights
from coach.learning.neural.likelihood import Likelihood

RATE, DECAY, AVERAGING = 5e-3, 1.0, 0.03
BATCH_ACTIONS = 512
LABELS_FIRST = 50  # Updates.
HELD_OUT_EVERY, MOST_HELD_OUT = 5, 20_000  # Segments, and actions.
CHECK_EVERY, PATIENCE, LEAST_GAIN = 25, 8, 5e-4  # In updates, in checks, and in nats for an action.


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
