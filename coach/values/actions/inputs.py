"""What the networks read of a state, and which actions it allows."""

from typing import NamedTuple

import numpy as np

from coach.learning.networks import scaled, scaling_of
from teamenvs import ExternalTask, Task
from teamenvs.task.encoding import StateEncoding

FURTHEST = 100  # Any more steps left look like this many.
_LEAST_SPAN, _OVERLAP, _MOST_PAIRS = 4, 0.5, 256  # Of whole numbers that may be coordinates.
_MOST_LEVELS, _MOST_ONE_HOTS = 20, 256


class Columns(NamedTuple):
    """What the first episodes showed of each of the F numbers of somebody else's state."""

    centre: np.ndarray
    factor: np.ndarray  # 0 for a constant.
    least: np.ndarray
    most: np.ndarray
    is_whole: np.ndarray
    original: np.ndarray  # The first column that always equals it: agents' observations repeat one another.

    @classmethod
    def of(cls, states: np.ndarray) -> "Columns":
        marks = (states * np.random.default_rng(0).random((len(states), 1))).sum(axis=0)
        _, first, copies = np.unique(marks, return_index=True, return_inverse=True)
        centre, factor = scaling_of(states)
        return cls(centre, factor, states.min(axis=0), states.max(axis=0), (states % 1 == 0).all(axis=0), first[copies])

    @property
    def distinct(self) -> np.ndarray:
        """The indices of those that vary, and repeat no other."""
        return np.flatnonzero((self.factor > 0) & (self.original == np.arange(len(self.original))))


class Inputs:
    """Turns states into `size` numbers each.

    The fields of a task with rules are shown one-hot, and as they are. Somebody else's numbers are standardised. Where
    whole ones share most of a range, as coordinates do, a small network is slow to find what is next to what. So each
    pair adds its distance, whether the two are level, and on which side they touch. Other small whole numbers are also
    shown one-hot.

    Args:
        task: one with rules, or somebody else's env.
        horizon: that of the training.
        columns: [6, F], the rows of `Columns`. A task with rules has no use for them.
    """

    def __init__(self, task: Task | ExternalTask, horizon: int, columns: np.ndarray) -> None:
        self.task, self.columns, self.furthest = task, Columns(*columns), min(horizon, FURTHEST)
        if isinstance(task, Task):
            self._encoding = StateEncoding(task)
            self._factors = 1 / (np.maximum(task.field_sizes, 2) - 1).astype(np.float32)
            self.size = self._encoding.size + len(task.fields) + 1
            return
        self._distinct, least, most = self.columns.distinct, self.columns.least, self.columns.most
        self._scaling, spans = columns[:2, self._distinct], most - least
        whole = self._distinct[self.columns.is_whole[self._distinct] > 0]
        wide = whole[spans[whole] >= _LEAST_SPAN]
        shared = np.minimum(most[wide], most[wide, None]) - np.maximum(least[wide], least[wide, None])
        pairs = wide[np.argwhere(np.triu(shared >= _OVERLAP * np.maximum(spans[wide], spans[wide, None]), 1))]
        self._pairs = pairs if len(pairs) <= _MOST_PAIRS else pairs[:0]  # So many are pixels, or the like.
        self._factors = (4 / spans[self._pairs].max(axis=1)).astype(np.float32)
        few = np.setdiff1d(whole[(spans[whole] > 1) & (spans[whole] < _MOST_LEVELS)], self._pairs)
        levels = [(column, least[column] + step) for column in few for step in range(int(spans[column]) + 1)]
        self._levels = np.array(levels[:_MOST_ONE_HOTS], np.int64).reshape(-1, 2)
        self.size = len(self._distinct) + 3 * len(self._pairs) + len(self._levels) + 1

    def __call__(self, states: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
        """Return float32 [N, size] for valid `states[N, F]` and `steps_left[N]`."""
        inputs = np.zeros((len(states), self.size), np.float32)
        if isinstance(self.task, Task):
            self._encoding.write(np.arange(len(states)), states, inputs)
            inputs[:, self._encoding.size : -1] = states * self._factors
        else:
            ends = np.cumsum([len(self._distinct), *[len(self._pairs)] * 3])
            plain, distances, are_level, sides, one_hots = np.split(inputs[:, :-1], ends, 1)
            plain[:] = scaled(states[:, self._distinct], self._scaling.astype(states.dtype))
            offsets = states[:, self._pairs[:, 0]] - states[:, self._pairs[:, 1]]
            distances[:], are_level[:] = abs(offsets) * self._factors - 1, offsets == 0
            sides[:] = offsets * (abs(offsets) == 1)
            one_hots[:] = states[:, self._levels[:, 0]] == self._levels[:, 1]
        inputs[:, -1] = np.minimum(steps_left, self.furthest) * (2 / self.furthest) - 1
        return inputs


def legal_actions(task: Task | ExternalTask, states: np.ndarray) -> np.ndarray:
    """Return which actions [N, A, K] can be played in `states[N, F]`. A member who is out of play has none."""
    if isinstance(task, ExternalTask):
        return task.action_masks(states)
    # Masks come with the observations, which are large.
    return np.concatenate([task.observations(states[at : at + 128])[1] for at in range(0, len(states), 128)]) > 0
