"""Training the perceptrons of a critic of actions."""

import numpy as np

from coach.learning.networks import Optimizer, flattened, initial_weights, library
from coach.values.actions.critic import perceptron, shapes
from teamenvs.common.errors import import_extra

RATE, DECAY, AVERAGING = 5e-3, 0.01, 0.1
BATCH = 256


def new_perceptron(inputs: int, outputs: int, rng: np.random.Generator) -> Optimizer:
    """Its outputs begin at 0."""
    weights = initial_weights(shapes(inputs, outputs), rng)
    weights["last_weight"] *= 0
    return Optimizer(weights, RATE, DECAY, AVERAGING)


def outputs_of(optimizer: Optimizer, inputs: np.ndarray) -> np.ndarray:
    """By the averaged weights."""
    return perceptron(optimizer.averaged, library(optimizer.averaged["last_bias"]).from_numpy(inputs)).numpy()


class Regression:
    """A perceptron whose outputs keep to the scale of its targets, as in PopArt (van Hasselt and others, 2016)."""

    def __init__(self, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        self.optimizer, self.unit = new_perceptron(inputs, outputs, rng), 0.0
        self._tensor = import_extra("torch", "neural").from_numpy

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return outputs_of(self.optimizer, inputs) * self.unit

    def fit(
        self, inputs: np.ndarray, targets: np.ndarray, weighting: np.ndarray, order: np.ndarray, rate: float
    ) -> None:
        """Go through `inputs[T, D]` in that `order`, for `targets[T, O]` whose errors have that `weighting`."""
        if not (spread := float(np.sqrt(np.mean(np.square(targets * weighting))))):
            return
        unit = 0.9 * self.unit + 0.1 * spread if self.unit else spread
        for weights in self.optimizer.weights, self.optimizer.averaged:
            for name in "last_weight", "last_bias":
                weights[name].data *= self.unit / unit
        self.unit = unit
        self.optimizer.set_rate(rate)
        columns = inputs, (targets / unit).astype(np.float32), weighting
        for some, wanted, mask in zip(*(self._tensor(each[order]).split(BATCH) for each in columns), strict=True):
            self.optimizer.step(((perceptron(self.optimizer.weights, some) - wanted) * mask).square().mean())

    def vector(self) -> np.ndarray:
        arrays = self.optimizer.arrays()
        return flattened(arrays | {name: arrays[name] * self.unit for name in ("last_weight", "last_bias")})
