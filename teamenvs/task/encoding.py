"""States as networks read them: each field one-hot, but for sets of flags, which are shown bit by bit."""

import numpy as np

from teamenvs.common.jit import kernel, unsigned
from teamenvs.task.features import Features
from teamenvs.task.rules import GeneratedTask


class StateEncoding:
    """Turns a task's integer states into `size` numbers each."""

    def __init__(self, task: Features) -> None:
        sizes = task.field_sizes
        self._one_hot = one_hot = len(sizes) - (task.bit_fields if isinstance(task, GeneratedTask) else 0)
        self._starts = np.cumsum((0, *sizes[:one_hot], *((size - 1).bit_length() for size in sizes[one_hot:])))
        self.size = int(self._starts[-1])

    def write(self, rows: np.ndarray, states: np.ndarray, encoded: np.ndarray) -> None:
        """Fill `rows[M]` of zeroed `encoded[N, size or more]` from the same rows of valid `states[N, F]`."""
        _encode(rows, states, self._starts, self._one_hot, encoded)

    def __call__(self, states: np.ndarray, spare: int = 0) -> np.ndarray:
        """Return valid `states[N, F]` as float32 [N, size + spare]."""
        self.write(np.arange(len(states)), states, encoded := np.zeros((len(states), self.size + spare), np.float32))
        return encoded


def encoded_states(task: Features, states: np.ndarray) -> np.ndarray:
    """Return `states[N, F]` as float32 [N, size]."""
    return StateEncoding(task)(task.checked_states(states))


@kernel
def _encode(rows: np.ndarray, states: np.ndarray, starts: np.ndarray, one_hot: int, encoded: np.ndarray) -> None:
    for field in range(one_hot):
        for row in rows:
            encoded[unsigned(row), unsigned(starts[field] + states[unsigned(row), field])] = 1
    for field in range(one_hot, states.shape[1]):
        for row in rows:
            for bit in range(starts[field + 1] - starts[field]):
                encoded[row, starts[field] + bit] = states[row, field] >> bit & 1
