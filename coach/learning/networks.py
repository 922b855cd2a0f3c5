"""Small networks, written once for two libraries: torch trains them, and NumPy runs them.

A network is a dict of weights and a function of it, so a model file holds only arrays, and playing needs no torch.
"""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

from teamenvs import InputError
from teamenvs.common.errors import import_extra

Array = Any  # Of NumPy or of torch.
Weights = Mapping[str, Array]
Shapes = dict[str, tuple[int, ...]]

_MOST_DEVIATIONS = 8.0  # A feature that is further out counts as this far.
_USUAL_SHARE, _FENCE = 0.8, 20  # An outlier is so many times further from the median than this share of the values.


def library(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def linear(weights: Weights, name: str, inputs: Array) -> Array:
    """Apply the layer `name` to the last axis, in one matrix product."""
    matrix, bias = weights[f"{name}_weight"], weights[f"{name}_bias"]
    rows = inputs.reshape(math.prod(inputs.shape[:-1]), matrix.shape[0])
    outputs = rows @ matrix
    outputs += bias
    return outputs.reshape(*inputs.shape[:-1], matrix.shape[1])


def relu(inputs: Array) -> Array:
    return np.maximum(inputs, 0) if isinstance(inputs, np.ndarray) else inputs.relu()


def log_softmax(logits: Array) -> Array:
    if not isinstance(logits, np.ndarray):
        return logits.log_softmax(-1)
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def log_sigmoid(logits: Array) -> Array:
    if not isinstance(logits, np.ndarray):
        return library(logits).nn.functional.logsigmoid(logits)
    return -np.logaddexp(0, -logits)


def layer(name: str, inputs: int, outputs: int) -> Shapes:
    return {f"{name}_weight": (inputs, outputs), f"{name}_bias": (outputs,)}


def initial_weights(shapes: Shapes, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The matrices of layers are random, and all else is 0."""
    return {
        name: rng.normal(0, max(shape[0], 1) ** -0.5, shape) if name.endswith("_weight") else np.zeros(shape)
        for name, shape in shapes.items()
    }


def flattened(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in weights.values()])


def unflattened(vector: np.ndarray, shapes: Shapes) -> dict[str, np.ndarray]:
    """Return the weights as float64, in which a result does not depend on the size of its batch."""
    ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
    if vector.shape != (ends[-1],) or not np.isfinite(vector).all():
        raise InputError(f"the model is damaged: a network of it does not have {ends[-1]} finite weights")
    pieces = np.split(vector.astype(np.float64), ends[:-1])
    return {name: piece.reshape(shape) for (name, shape), piece in zip(shapes.items(), pieces, strict=True)}


def scaling_of(samples: np.ndarray) -> np.ndarray:
    """Return the centre and the factor [2, P] that standardise `samples[N, P]`, whatever their outliers and NaNs.

    A flag is scaled by its range, as a rare one would otherwise drown the rest. A constant is ignored.
    """
    scaling = np.zeros((2, samples.shape[1]))
    for feature, column in enumerate(samples.T):
        if len(values := _usual(column[~np.isnan(column)].astype(np.float64))):
            low, high = values.min(), values.max()
            spread = high - low if ((values == low) | (values == high)).all() else values.std()
            scaling[:, feature] = values.mean(), 1 / spread if spread else 0
    return scaling


def _usual(values: np.ndarray) -> np.ndarray:
    """Drop the outliers. Values at the median do not count towards the usual distance from it, as most may be there."""
    if not len(values) or not (distances := abs(values - np.quantile(values, 0.5, method="lower"))).any():
        return values
    return values[distances <= _FENCE * np.quantile(distances[distances > 0], _USUAL_SHARE, method="lower")]


def scaled(features: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Standardise. A feature that was not logged counts as its mean."""
    standard = ((features - scaling[0]) * scaling[1]).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    standard[np.isnan(standard)] = 0
    return standard


@contextmanager
def torch_on_one_thread() -> Iterator[ModuleType]:
    """These networks are too small to gain from threads, and their results then do not depend on the machine's."""
    torch = import_extra("torch", "neural")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield torch
    finally:
        torch.set_num_threads(threads)


class Optimizer:
    """AdamW, and a running average of the weights, which is steadier than the latest and is what gets used.

    Attributes:
        weights: the tensors that a loss is computed from.
        averaged: their running averages.
    """

    def __init__(self, arrays: Mapping[str, np.ndarray], rate: float, decay: float, averaging: float) -> None:
        self._torch = torch = import_extra("torch", "neural")
        self.averaged = {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}
        self.weights = {name: tensor.clone().requires_grad_() for name, tensor in self.averaged.items()}
        self._adam = torch.optim.AdamW(self.weights.values(), rate, weight_decay=decay, fused=True)
        self._averaging, self._steps = averaging, 0

    def step(self, loss: Array) -> None:
        self._adam.zero_grad()
        loss.backward()
        self._adam.step()
        self._steps += 1
        share = max(self._averaging, 5 / (self._steps + 4))
        for name, tensor in self.averaged.items():
            tensor.lerp_(self.weights[name].detach(), share)

    def set_rate(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = rate

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy().copy() for name, tensor in self.averaged.items()}
