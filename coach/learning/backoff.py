"""Hierarchical Dirichlet back-off: (counts + strength x coarser estimate) / (total + strength)."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from coach.learning.behaviour import check_distributions
from coach.learning.keys import factorize, key_finder, multiplier
from teamenvs import Context, InputError
from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import check_number
from teamenvs.common.jit import kernel
from teamenvs.task import NONE

_STEP, _WEAKEST, _STRONGEST = 3.0, 0.5, 2000.0  # How strengths are searched.
_WORTHWHILE = 2.0  # A smaller gain in held-out log-likelihood is noise.

# The prior [n, A, X, W] of the coarsest contexts, for the situations with some indices [n].
Base = Callable[[np.ndarray], np.ndarray]


def level_keys(contexts: Sequence[Context], shape: tuple[int, int, int]) -> Iterator[np.ndarray]:
    """Yield each level's keys for `shape` = (N, A, X), flat. A key includes the intent and all coarser features."""
    keys = np.broadcast_to(np.arange(shape[2]) * multiplier(0), shape)
    used = 1
    if not len(contexts):
        raise InputError("a task's contexts must be a list of at least one teamenvs.Context")
    for context in contexts:
        added = np.full(1, multiplier(used))
        for index, feature in enumerate(context.features, used + 1):
            added = added + _whole_numbers(feature, shape) * multiplier(index)
        keys, used = keys + added, used + 1 + len(context.features)
        yield keys.ravel()


def _whole_numbers(feature: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    values = checked_array("a context's feature", feature, None)
    if values.ndim > 3 or any(own not in (1, full) for own, full in zip(values.shape[::-1], shape[::-1], strict=False)):
        raise InputError(f"a context's feature must broadcast to [N, A, X], which is {shape}, unlike {values.shape}")
    if values.dtype.kind == "f" and not (is_whole := np.isfinite(values) & (values == np.floor(values))).all():
        raise InputError(
            f"a context's features must be whole numbers, not {values[~is_whole][0]}; bin them, as with np.digitize"
        )
    return values.astype(np.int64)


class BackoffEstimator:
    """The contexts of N situations in training data, level by level."""

    def __init__(self, contexts: Sequence[Context], shape: tuple[int, int, int], base: Base) -> None:
        self.strengths = [check_number("a context's strength", context.strength, least=1e-9) for context in contexts]
        self._keys: list[np.ndarray] = []
        self._parents: list[np.ndarray] = []
        coarser = np.arange(math.prod(shape))
        for keys in level_keys(contexts, shape):
            numbers, examples = factorize(keys)
            self._keys.append(keys[examples])
            self._parents.append(coarser[examples])
            coarser = numbers
        self._base, self._parents[0] = _base_rows(base, self._parents[0], shape), np.arange(len(self._parents[0]))
        self._finest = coarser.reshape(shape).swapaxes(0, 1).ravel()

    @property
    def table_bytes(self) -> int:
        """The size of one table of all levels."""
        return 8 * self._base.shape[1] * sum(map(len, self._keys))

    def estimate(self, counts: np.ndarray) -> np.ndarray:
        """Turn `counts[A, N, X, W]` into probabilities of the same shape."""
        return self._levels(counts)[-1].take(self._finest, axis=0).reshape(counts.shape)

    def table(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys [C] and estimates [C, W] of the contexts of all levels."""
        return np.concatenate(self._keys), np.concatenate(self._levels(counts))

    def tune(self, halves: Sequence[np.ndarray]) -> None:
        """Move each strength, level by level, to where each of two halves' counts best predicts the other's."""
        one, other = map(self._totals, halves)

        def held_out_likelihood(strengths: list[float]) -> float:
            return sum(
                _log_likelihood(held_out[-1], self._smoothed(known, strengths)[-1])
                for known, held_out in ((one, other), (other, one))
            )

        best = held_out_likelihood(self.strengths)
        for level in range(len(self.strengths)):
            for factor in (_STEP, 1 / _STEP):
                while _WEAKEST <= self.strengths[level] * factor <= _STRONGEST:
                    trial = [strength * factor if n == level else strength for n, strength in enumerate(self.strengths)]
                    if (score := held_out_likelihood(trial)) <= best + _WORTHWHILE:
                        break
                    best, self.strengths = score, trial

    def _levels(self, counts: np.ndarray) -> list[np.ndarray]:
        return self._smoothed(self._totals(counts), self.strengths)

    def _totals(self, counts: np.ndarray) -> list[np.ndarray]:
        """Return the counts [C, W] of each level's contexts."""
        levels, finer, owners = [], counts.reshape(-1, counts.shape[-1]), self._finest
        for parents in reversed(self._parents):
            totals = np.zeros((len(parents), finer.shape[1]))
            _add_rows(finer, owners, totals)
            levels.append(totals)
            finer, owners = totals, parents
        return levels[::-1]

    def _smoothed(self, totals: list[np.ndarray], strengths: list[float]) -> list[np.ndarray]:
        levels = [self._base]
        for counts, parents, strength in zip(totals, self._parents, strengths, strict=True):
            levels.append(np.empty_like(counts))
            _back_off(counts, parents, levels[-2], strength, levels[-1])
        return levels[1:]


class BackoffTable:
    """An estimator's table, which answers for any situation with its finest context that occurred."""

    def __init__(self, name: str, keys: np.ndarray, rows: np.ndarray, width: int) -> None:
        check_distributions(name, rows, (len(keys), width))
        self._find = key_finder(keys)
        self._rows = np.concatenate([rows, np.zeros((1, width))])

    def has_seen_any(self, contexts: Sequence[Context], shape: tuple[int, int, int]) -> bool:
        """Whether any of the situations occurred, down to its finest context for every member and intent."""
        *_, finest = level_keys(contexts, shape)
        return bool((self._find(finest) != NONE).reshape(shape).all(axis=(1, 2)).any())

    def look_up(self, contexts: Sequence[Context], shape: tuple[int, int, int], base: Base) -> np.ndarray:
        """Return [N, A, X, W]."""
        rows = np.full(math.prod(shape), NONE)
        known = np.arange(len(rows))
        for keys in level_keys(contexts, shape):
            found = self._find(keys[known])
            known = known[found != NONE]  # Levels nest: an unseen context has no seen refinement.
            rows[known] = found[found != NONE]
        probs = self._rows.take(rows, axis=0)
        if len(unseen := np.flatnonzero(rows == NONE)):
            probs[unseen] = _base_rows(base, unseen, shape)
        return probs.reshape(*shape, self._rows.shape[1])


def _base_rows(base: Base, entries: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Return the prior [n, W] of `entries[n]`, which are flat indices into `shape`."""
    situations, members, intents = np.unravel_index(entries, shape)
    distinct, places = np.unique(situations, return_inverse=True)
    return base(distinct)[places, members, intents]


@kernel
def _add_rows(rows: np.ndarray, owners: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            totals[owners[row], column] += rows[row, column]


@kernel
def _back_off(
    counts: np.ndarray, parents: np.ndarray, coarser: np.ndarray, strength: float, estimates: np.ndarray
) -> None:
    for row in range(len(counts)):
        total = strength
        for column in range(counts.shape[1]):
            total += counts[row, column]
        scale = 1 / total
        for column in range(counts.shape[1]):
            estimates[row, column] = (counts[row, column] + strength * coarser[parents[row], column]) * scale


@kernel
def _log_likelihood(counts: np.ndarray, estimates: np.ndarray) -> float:
    total = 0.0
    for row in range(len(counts)):
        for column in range(counts.shape[1]):
            if counts[row, column] > 1e-6:
                total += counts[row, column] * np.log(estimates[row, column])
    return total
