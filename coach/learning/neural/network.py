"""The network of the neural learner: from features to the probabilities of an input-output hidden Markov model."""

import math

import numpy as np

from coach.learning.networks import (
    Array,
    Shapes,
    Weights,
    layer,
    library,
    linear,
    log_sigmoid,
    log_softmax,
    relu,
    scaled,
    scaling_of,
)
from teamenvs import Features
from teamenvs.task.encoding import StateEncoding, encoded_states
from teamenvs.task.floats import FloatFeatures, has_continuous_actions

WIDTH = 64
_FIRST, _NEXT, _LEAVE, _POLICY = range(4)  # An intent's outputs. After the policy comes each action's push to leave.
_CERTAIN = 40.0  # A logit. It is finite so that a label or advice can still overrule it.
_STICKINESS = 2.5  # At first, an intent lasts a dozen steps.
_LEAST_LOG_DEVIATION = -4.0  # Of a continuous action, in standard deviations of all of them.
_FURTHEST_ACTION = 1e6  # Likewise. Its square must not overflow in float32.
_OUTLIERS = 1e-3  # The share of continuous actions that say nothing of the intent.


class Network:
    """One network serves every member. Given features for each intent, it serves every intent too, and so an intent
    can only mean what its features describe. Given plain observations, each intent has its own outputs.
    """

    def __init__(self, task: Features) -> None:
        self.task, self.num_actions, self.is_continuous = task, len(task.actions), has_continuous_actions(task)
        shape = task.feature_shape if isinstance(task, FloatFeatures) else (1, StateEncoding(task).size)
        self.num_features, self.is_paired = shape[-1], len(shape) == 3

    def shapes(self) -> Shapes:
        members, intents, outputs = self.task.num_agents, len(self.task.intents), _POLICY + 2 * self.num_actions
        shapes = layer("input", self.num_features, WIDTH) | layer("hidden", WIDTH, WIDTH)
        shapes |= layer("output", WIDTH, outputs) | {"members": (members, WIDTH)}
        if self.is_paired:
            return shapes | {"intents": (intents, WIDTH)}
        return shapes | layer("intents", WIDTH, intents * outputs) | {"successions": (intents, intents)}

    def training_bytes(self, actions: int) -> int:
        """Roughly, with batches of so many actions: the weights in several copies, and what a batch computes."""
        intents, outputs = len(self.task.intents), _POLICY + 2 * self.num_actions
        for_an_action = intents * (outputs + (self.num_features + WIDTH if self.is_paired else intents))
        return 32 * sum(map(math.prod, self.shapes().values())) + 64 * actions * for_an_action

    def scaling(self, states: np.ndarray) -> np.ndarray:
        features, available = self._read(states)
        return scaling_of(features[available if self.is_paired else available.any(axis=2)])

    def inputs(self, states: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """Return the standardised features, [N, A, D] or [N, A, X, P], and what is available [N, A, X], as 0 or 1."""
        features, available = self._read(states)
        features = scaled(features, weights["scaling"])
        return features * available[..., None] if self.is_paired else features, available.astype(np.float64)

    def outputs(self, weights: Weights, features: Array, kept: Array = None) -> Array:
        """Return [N, A, X, outputs]. `kept` is a dropout mask for the first layer."""
        identity = weights["members"][:, None] + weights["intents"] if self.is_paired else weights["members"]
        hidden = relu(linear(weights, "input", features) + identity)
        hidden = relu(linear(weights, "hidden", hidden if kept is None else hidden * kept))
        shared = linear(weights, "output", hidden)
        if self.is_paired:
            return shared
        by_intent = linear(weights, "intents", hidden).reshape(
            *shared.shape[:2], len(self.task.intents), shared.shape[-1]
        )
        return shared[:, :, None] + by_intent

    def log_first(self, outputs: Array, available: Array) -> Array:
        """Return the log-probabilities [N, A, X] of first intents."""
        return log_softmax(outputs[..., _FIRST] + _CERTAIN * (available - 1))

    def log_policy(self, outputs: Array) -> Array:
        """Return the log-probabilities [N, A, X, K] of discrete actions."""
        return log_softmax(outputs[..., _POLICY : _POLICY + self.num_actions])

    def log_likelihoods(self, outputs: Array, actions: Array) -> Array:
        """Return [N, A, X] for `encoded` actions [N, A, K]. One that was not logged is as likely under any intent."""
        actions = actions[:, :, None]
        if not self.is_continuous:
            return (self.log_policy(outputs) * actions).sum(-1)
        xp, size = library(outputs), self.num_actions
        is_logged, actions = ~xp.isnan(actions[..., 0]), xp.nan_to_num(actions)
        means, log_deviations = outputs[..., _POLICY:-size], outputs[..., -size:]
        log_deviations = _LEAST_LOG_DEVIATION - log_sigmoid(_LEAST_LOG_DEVIATION - log_deviations)
        gaussian = -(((actions - means) * xp.exp(-log_deviations)) ** 2 / 2 + log_deviations).sum(-1)
        cauchy = -xp.log1p(actions**2).sum(-1) + math.log(_OUTLIERS) - size * math.log(math.pi)
        return is_logged * xp.logaddexp(gaussian + math.log(1 - _OUTLIERS) - size * math.log(2 * math.pi) / 2, cauchy)

    def log_changes(
        self, weights: Weights, before: Array, was_available: Array, actions: Array, after: Array, available: Array
    ) -> tuple[Array, Array, Array]:
        """Return the log-probabilities of keeping and of leaving each intent [N, A, X], and of taking up each.

        The last is [N, A, 1, X] with features for each intent, and otherwise [N, A, X, X], by the intent that was left.
        `before` and `after` are the outputs on both sides of `actions`.
        """
        xp, leave = library(after), after[..., _LEAVE] - _STICKINESS
        if not self.is_continuous:
            leave = leave + (before[..., -self.num_actions :] * actions[:, :, None]).sum(-1)
        # A member drops what it can no longer hold, chooses afresh when it comes into play, and is still once out.
        was_in, is_in = (xp.amax(flags, -1)[..., None] for flags in (was_available, available))
        leave = leave + _CERTAIN * (is_in * (2 - available * was_in) - 1)
        entry = (after[..., _NEXT] + _CERTAIN * (available - 1))[:, :, None]
        entry = log_softmax(entry if self.is_paired else entry + weights["successions"])
        return log_sigmoid(-leave), log_sigmoid(leave), entry

    def encoded(self, actions: np.ndarray, weights: Weights) -> np.ndarray:
        """Return `actions[N, A]`, or continuous ones, as [N, A, K]: one-hot or all 0, or standardised or NaN."""
        if self.is_continuous:
            centre, factor = weights["action_scaling"]
            return ((actions - centre) * factor).clip(-_FURTHEST_ACTION, _FURTHEST_ACTION)
        return (actions[..., None] == np.arange(self.num_actions)).astype(np.float64)

    def _read(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        task = self.task
        if isinstance(task, FloatFeatures):
            return task.unpack(states)
        features = encoded_states(task, states)[:, None].repeat(task.num_agents, axis=1)
        return features, np.ones((len(states), task.num_agents, len(task.intents)), bool)


def transitions(log_keep: np.ndarray, log_leave: np.ndarray, log_entry: np.ndarray) -> np.ndarray:
    """Return `Network.log_changes` as the filter takes them: factored, or else as matrices."""
    keep, leave, entry = (np.exp(each, dtype=np.float64) for each in (log_keep, log_leave, log_entry))
    if entry.shape[-2] == 1:
        # Kernels take 1 - leave for the chance of keeping, which must not round to 0.
        return np.stack([leave.clip(max=1 - 1e-15)[:, :, None], entry], axis=2)
    return leave[..., None] * entry + keep[..., None] * np.eye(keep.shape[-1])
