"""V(state, joint intent) as a network of two hidden layers. It is trained in NumPy, so the core needs no torch."""

import numpy as np

from coach.learning.networks import initial_weights, layer, linear, relu
from teamenvs import Task
from teamenvs.tabular import joint_choices
from teamenvs.task import implements
from teamenvs.task.encoding import StateEncoding

_LAYERS, _WIDTHS = ("first", "second", "terms"), (128, 64)
# V is a term for the state, plus one for each member's intent and one for the joint intent. Those are scaled down, so
# that they learn more slowly, and noise does not pass for a gain.
_OWN_SCALE, _JOINT_SCALE = 0.3, 0.15
_NEAR = 3  # A distance d is read as 3 / (3 + d).
_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's.


class ValueNetwork:
    """It reads the state's fields and, if the task measures them, the members' distances to each target.

    Attributes:
        unit: the reward that an output of 1 stands for.
    """

    def __init__(self, task: Task) -> None:
        members, intents = task.num_agents, len(task.intents)
        self._task, self._encoding = task, StateEncoding(task)
        self._has_distances = implements(task, "distances")
        self._size = self._encoding.size + members * intents * self._has_distances
        own = np.eye(intents)[joint_choices(intents, members)].reshape(intents**members, -1)
        terms = np.ones((len(own), 1)), _OWN_SCALE * own, _JOINT_SCALE * np.eye(len(own))
        # [Y, T]: which of the outputs add up to each joint intent's V.
        self._terms = np.hstack(terms, dtype=np.float32)

        sizes = self._size, *_WIDTHS, self._terms.shape[1]
        shapes = {key: shape for each in map(layer, _LAYERS, sizes, sizes[1:]) for key, shape in each.items()}
        weights = initial_weights(shapes, np.random.default_rng(0))
        weights["first_weight"] *= 2  # Most inputs are 0.
        weights["terms_weight"] *= 0
        self._weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self._moments = {name: np.zeros((2, *shape), np.float32) for name, shape in shapes.items()}
        self._updates, self.unit = 0, 1.0

    def rescale(self, unit: float, value: float) -> None:
        """Before any update, set the `unit`, and the `value` that every state starts from."""
        self.unit, self._weights["terms_bias"][0] = unit, value / unit

    def inputs(self, states: np.ndarray) -> np.ndarray:
        """Return what the network reads [N, I] of `states[N, F]`."""
        inputs = self._encoding(states, self._size - self._encoding.size)
        if self._has_distances:
            distances = np.reshape(self._task.distances(states), (len(states), -1))
            inputs[:, self._encoding.size :] = _NEAR / (_NEAR + np.maximum(distances, 0))
        return inputs

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """Return V [N, Y], in the task's reward."""
        return self.unit * (self._activations(inputs)[-1] @ self._terms.T)

    def update(self, inputs: np.ndarray, joints: np.ndarray, targets: np.ndarray, rate: float) -> None:
        """Take a step of Adam, on the squared error between `targets[N]` and V of the joint intents `joints[N]`."""
        *below, outputs = self._activations(inputs)
        terms = self._terms[joints]
        slopes = terms * ((outputs * terms).sum(axis=1) - targets / self.unit)[:, None]
        self._updates += 1
        for name, seen in zip(reversed(_LAYERS), reversed(below), strict=True):
            gradients = {f"{name}_weight": seen.T @ slopes, f"{name}_bias": slopes.sum(axis=0)}
            if seen is not inputs:
                slopes = (slopes @ self._weights[f"{name}_weight"].T) * (seen > 0)
            for key, gradient in gradients.items():
                mean, square = self._moments[key]
                mean += (1 - _MOMENTUM) * (gradient - mean)
                square += (1 - _MEMORY) * (gradient * gradient + 1e-12 - square)
                self._weights[key] -= rate * (1 - _MEMORY**self._updates) ** 0.5 * mean / np.sqrt(square)

    def freeze(self) -> None:
        """End the training. In float64, a value does not depend on the size of its batch."""
        self._weights, self._moments = {name: array.astype(float) for name, array in self._weights.items()}, {}

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        found = [inputs]
        for name in _LAYERS[:-1]:
            found.append(relu(linear(self._weights, name, found[-1])))
        return [*found, linear(self._weights, _LAYERS[-1], found[-1])]
