"""The network of the cloning learner."""

from typing import Any

import numpy as np

from coach.learning.cloning.inputs import History, View, view_of
from coach.learning.networks import Array, Shapes, Weights, layer, linear, log_softmax, relu, scaled
from teamenvs import Features
from teamenvs.common.arrays import checked_numbers
from teamenvs.task.floats import FloatFeatures

WIDTH = 128
_CERTAIN = 40.0  # A logit.


class Network:
    """From a member's view and history to its intent, and to its action under each intent. It serves every member.

    Args:
        task: what is played.
        scaling: [2, D], of a view's features. Those with a factor of 0 never varied, and are not read.
    """

    def __init__(self, task: Features, scaling: np.ndarray) -> None:
        self.task, self.history = task, History(task)
        width = task.state_size if isinstance(task, FloatFeatures) else len(task.fields)
        blank = view_of(task, np.zeros((1, width), np.int16))
        scaling = checked_numbers("the model's scaling", scaling, (2, blank.features.shape[2]))
        self.num_hints = blank.hints.shape[2]
        self._columns = np.flatnonzero(scaling[1])
        self._scaling = scaling[:, self._columns]

    def shapes(self) -> Shapes:
        intents, actions = len(self.task.intents), len(self.task.actions)
        shapes = layer("view", len(self._columns), WIDTH) | layer("history", self.history.size, WIDTH)
        shapes |= layer("hints", self.num_hints, WIDTH) | {"members": (self.task.num_agents, WIDTH)}
        shapes |= layer("hidden", WIDTH, WIDTH) | layer("intent", WIDTH, intents) | layer("pursuit", WIDTH, 1)
        return shapes | layer("action", WIDTH, actions) | layer("policy", WIDTH, intents * actions)

    def view(self, states: np.ndarray) -> View:
        view = view_of(self.task, states)
        return view._replace(features=scaled(view.features.take(self._columns, axis=2), self._scaling))

    def log_probs(self, weights: Weights, view: View, histories: Array, kept: Any = 1) -> tuple[Array, Array]:
        """Return those of the intents [N, A, X] and of the actions [N, A, X, K]. `kept` is a dropout mask."""
        hidden = linear(weights, "view", view.features) + linear(weights, "hints", view.hints)
        hidden = relu(hidden + linear(weights, "history", histories) + weights["members"]) * kept
        hidden = hidden + relu(linear(weights, "hidden", hidden))
        # Heading for the target is learned once for all intents, so it holds for one that is advised out of turn too.
        pursuit = linear(weights, "pursuit", hidden)[..., None] * view.progress.swapaxes(2, 3)
        shared = linear(weights, "action", hidden)[:, :, None]
        policy = shared + linear(weights, "policy", hidden).reshape(pursuit.shape)
        intents = linear(weights, "intent", hidden) + _CERTAIN * (view.available - 1)
        return log_softmax(intents), log_softmax(policy + pursuit)
