"""The published agents' network: three convolutions and four dense layers, with a cache of what it has answered.

Channels are padded to `BLOCK`, and a layer's activations are [width, height x BLOCK], as the agents were trained.
"""

from typing import NamedTuple

import numpy as np

from agents.kitchen.files import FILTERS, HIDDEN
from teamenvs.common.jit import copy_into, kernel, subkernel, unsigned
from teamenvs.common.simd import BLOCK, add_product, aligned
from teamenvs.families.kitchen.observation import POT_ONIONS, POT_TICKS
from teamenvs.families.kitchen.rules import ACTIONS, COOKING_TICKS, RECIPE
from teamenvs.families.kitchen.task import KitchenTask

_SLOPE = np.float32(0.2)
_ACTIONS = len(ACTIONS)
_CACHE_BITS = 20  # Of 32 bytes an entry. Memory is touched only as it fills.
_REACH = 2  # Of the first convolution.


class _Weights(NamedTuple):
    fixed: np.ndarray  # The flat planes of the empty kitchen.
    first: np.ndarray  # What they make of the first layer, with its bias: [width, height x BLOCK].
    stamps: np.ndarray  # What a 1 in each plane adds around it: [20, 5, 5 x BLOCK].
    filters: np.ndarray  # Of the other convolutions: [2, 3, 3 x BLOCK, BLOCK].
    wide: np.ndarray  # The first dense layer, in blocks of outputs: [2, width - 2, (height - 2) x BLOCK, BLOCK].
    dense: np.ndarray  # The others, and the logits: [3, 2, HIDDEN, BLOCK].
    biases: np.ndarray  # Of each layer after the first: [6, HIDDEN].


class Network:
    """A policy with no memory. Threads may share one."""

    def __init__(self, tensors: dict[str, np.ndarray], task: KitchenTask) -> None:
        self._tensors, self._task = tensors, task
        self._weights = _arranged(tensors, task)
        self._salts = np.random.default_rng(0).integers(2**64, size=self._weights.fixed.size, dtype=np.uint64)
        self._cache = aligned(2**_CACHE_BITS, 4, dtype=np.uint64)

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray], KitchenTask]]:
        return Network, (self._tensors, self._task)  # Without the cache.

    def probs(self, obs: np.ndarray, seats: np.ndarray) -> np.ndarray:
        """Return float32 [N, 2, 6] for contiguous float32 `obs[N, 2, D]`. Only `seats` are filled, and others are 0."""
        probs = np.zeros((len(obs), 2, _ACTIONS), np.float32)
        keys = np.empty((len(obs), 2), np.uint64)
        _write_keys(self._salts, seats, obs.view(np.uint32), keys)
        scratch = aligned(3, *self._weights.first.shape, dtype=np.float32), aligned(2, HIDDEN, dtype=np.float32)
        _answer(self._weights, self._cache, seats, keys, obs, *scratch, probs, probs.view(np.uint64))
        return probs


def _padded(array: np.ndarray, *shape: int) -> np.ndarray:
    padded = aligned(*shape, dtype=np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _arranged(tensors: dict[str, np.ndarray], task: KitchenTask) -> _Weights:
    planes, height, width = task.grid_shape
    initial = tensors["conv_initial/kernel"].copy()  # It was trained on counts, which the planes show as fractions.
    initial[:, :, POT_ONIONS] *= RECIPE
    initial[:, :, POT_TICKS] *= COOKING_TICKS
    fenced = np.pad(task.planes.fixed, ((0, 0), (_REACH, _REACH), (_REACH, _REACH)))
    windows = np.lib.stride_tricks.sliding_window_view(fenced, initial.shape[:2], axis=(1, 2))
    first = np.einsum("pyxji,ijpc->xyc", windows, initial) + tensors["conv_initial/bias"]

    filters = np.stack([tensors["conv_0/kernel"], tensors["conv_1/kernel"]])
    wide = tensors["dense/kernel"].reshape(width - 2, height - 2, FILTERS, 2, BLOCK).transpose(3, 0, 1, 2, 4)
    dense = np.stack([tensors["dense_1/kernel"], tensors["dense_2/kernel"], _padded(tensors["w"], HIDDEN, HIDDEN)])
    biases = [f"{layer}/bias" for layer in ("conv_0", "conv_1", "dense", "dense_1", "dense_2")]
    return _Weights(
        task.planes.fixed.ravel(),
        _padded(first, width, height, BLOCK).reshape(width, -1),
        _padded(initial[::-1, ::-1].transpose(2, 0, 1, 3), planes, 5, 5, BLOCK).reshape(planes, 5, -1),
        _padded(filters, 2, 3, 3, BLOCK, BLOCK).reshape(2, 3, -1, BLOCK),
        _padded(wide, 2, width - 2, height - 2, BLOCK, BLOCK).reshape(2, width - 2, -1, BLOCK),
        _padded(dense.reshape(3, HIDDEN, 2, BLOCK).swapaxes(1, 2), 3, 2, HIDDEN, BLOCK),
        np.stack([_padded(tensors[name], HIDDEN) for name in (*biases, "b")]),
    )


@subkernel
def _leak(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = max(values[index], _SLOPE * values[index])


@subkernel
def _first_layer(weights: _Weights, seen: np.ndarray, out: np.ndarray) -> None:
    """Only the few numbers that differ from an empty kitchen's are multiplied."""
    width, height = len(out), out.shape[1] // BLOCK
    for x in range(width):
        copy_into(weights.first[x], out[x])
    for column in range(len(weights.fixed)):
        change = seen[column] - weights.fixed[column]
        if change != 0:
            plane, y, x = column // (width * height), column // width % height, column % width
            top, bottom = max(y - _REACH, 0), min(y + _REACH + 1, height)
            for near in range(max(x - _REACH, 0), min(x + _REACH + 1, width)):
                stamp = weights.stamps[plane, near - x + _REACH, (top - y + _REACH) * BLOCK :]
                target = out[near, top * BLOCK : bottom * BLOCK]
                for index in range(len(target)):
                    target[index] += change * stamp[index]
    for x in range(width):
        _leak(out[x])


@subkernel
def _convolve(filters: np.ndarray, bias: np.ndarray, margin: int, source: np.ndarray, out: np.ndarray) -> None:
    """Fill all but a `margin` of `out`, from 3 x 3 windows."""
    width, height = len(out), out.shape[1] // BLOCK
    for x in range(margin, width - margin):
        for y in range(margin, height - margin):
            totals, top, bottom = out[x, y * BLOCK : (y + 1) * BLOCK], max(y - 1, 0), min(y + 2, height)
            copy_into(bias, totals)
            for near in range(max(x - 1, 0), min(x + 2, width)):
                rows = filters[near - x + 1, (top - y + 1) * BLOCK : (bottom - y + 1) * BLOCK]
                add_product(totals, source[near, top * BLOCK : bottom * BLOCK], rows)
        _leak(out[x])


@subkernel
def _forward(weights: _Weights, seen: np.ndarray, maps: np.ndarray, hidden: np.ndarray, probs: np.ndarray) -> None:
    _first_layer(weights, seen, maps[0])
    for layer in range(2):
        _convolve(weights.filters[layer], weights.biases[layer], layer, maps[layer], maps[layer + 1])
    source, out = hidden[1], hidden[0]
    copy_into(weights.biases[2], out)
    for block in range(2):
        for x in range(weights.wide.shape[1]):
            add_product(out[block * BLOCK :], maps[2, x + 1, BLOCK:-BLOCK], weights.wide[block, x])
    for layer in range(3):
        source, out = out, source
        _leak(source)
        copy_into(weights.biases[3 + layer], out)
        for block in range(2):
            add_product(out[block * BLOCK :], source, weights.dense[layer, block])
    best, total = out[0], np.float32(0)
    for action in range(_ACTIONS):
        best = max(best, out[action])
    for action in range(_ACTIONS):
        probs[action] = np.exp(out[action] - best)
        total += probs[action]
    for action in range(_ACTIONS):
        probs[action] /= total


@kernel
def _write_keys(salts: np.ndarray, seats: np.ndarray, bits: np.ndarray, keys: np.ndarray) -> None:
    """Hash the planes to 64 bits. The low bits of most floats are 0, so the high ones are folded onto them."""
    for env in range(len(bits)):
        for seat in seats:
            own, key = bits[env, seat], np.uint64(0x9E3779B97F4A7C15)
            for column in range(len(salts)):
                key += salts[column] * np.uint64(own[column] ^ own[column] >> 23)
            keys[env, seat] = key


@kernel
def _answer(
    weights: _Weights, cache: np.ndarray, seats: np.ndarray, keys: np.ndarray, obs: np.ndarray,
    maps: np.ndarray, hidden: np.ndarray, probs: np.ndarray, words: np.ndarray,
) -> None:  # fmt: skip
    """An entry is six probabilities as three `words`, and their XOR with the key.

    So one that another thread has half written matches no key, and no lock is needed.
    """
    for env in range(len(obs)):
        for seat in seats:
            key, own = keys[env, seat], words[env, seat]
            entry = cache[unsigned(key >> np.uint64(64 - _CACHE_BITS))]
            own[0], own[1], own[2] = entry[0], entry[1], entry[2]
            if own[0] ^ own[1] ^ own[2] ^ entry[3] != key:
                _forward(weights, obs[env, seat], maps, hidden, probs[env, seat])
                entry[0], entry[1], entry[2], entry[3] = own[0], own[1], own[2], own[0] ^ own[1] ^ own[2] ^ key
