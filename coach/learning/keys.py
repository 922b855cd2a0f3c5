"""64-bit keys for contexts, so that only those that occur need be stored.

A key is a sum of features times fixed random multipliers. Model files hold keys: the multipliers must not change.
"""

import hashlib
from collections.abc import Callable
from functools import cache

import numpy as np


@cache
def multiplier(index: int) -> np.int64:
    digest = hashlib.blake2b(str(index).encode(), digest_size=8).digest()
    return np.int64(int.from_bytes(digest, "little", signed=True) | 1)


def row_keys(rows: np.ndarray) -> np.ndarray:
    """Return a key [N] for each of `rows[N, any]`."""
    return rows @ np.array([multiplier(index) for index in range(rows.shape[1])], np.int64)


def factorize(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct `keys[N]`, in linear time. Return each key's number, and a position of each number."""
    import pandas as pd

    numbers, distinct = pd.factorize(keys)
    examples = np.empty(len(distinct), np.int64)
    examples[numbers] = np.arange(len(keys))
    return numbers, examples


def key_finder(keys: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function that gives the position [N] of each of N keys among these distinct ones, or -1."""
    import pandas as pd

    if not (index := pd.Index(keys)).is_unique:
        raise ValueError("a context appears twice")
    return index.get_indexer
