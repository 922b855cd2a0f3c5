"""The three moves of a belief [X] over one member's intent, which the filter and forward-backward share.

In a step, advice may replace the intent, the member acts, and the intent then changes by its dynamics. Those are a
matrix [X, X], or factored as [2, M, X]: see `Behaviour.intent_transitions`. Numba compiles only the branch for the
form that it is given.
"""

import numpy as np

from teamenvs._core.jit import subkernel
from teamenvs.task import NONE

LEAVE, APPEAL = 0, 1  # The first axis of factored dynamics.
TIE = 1e-9  # Beliefs or values this close are equal.


def unfactored(transitions: np.ndarray) -> np.ndarray:
    """Return the matrices [..., X, X] of factored `transitions[..., 2, M, X]`."""
    leave, appeal = transitions[..., LEAVE, :, :], transitions[..., APPEAL, :, :]
    stay = (1 - leave.sum(axis=-2)).clip(0)
    return leave.swapaxes(-1, -2) @ appeal + stay[..., None] * np.eye(stay.shape[-1])


@subkernel
def take_advice(belief: np.ndarray, advice: int, p_accept: float) -> None:
    if advice != NONE:
        total = 0.0  # Not 1 under BTIL's variational weights.
        for intent in range(len(belief)):
            total += belief[intent]
            belief[intent] *= 1 - p_accept
        belief[advice] += p_accept * total


@subkernel
def condition(belief: np.ndarray, likelihoods: np.ndarray) -> float:
    """Weigh the belief by an action's `likelihoods[X]`, and return its probability. If that is 0, change nothing."""
    prob = 0.0
    for intent in range(len(belief)):
        prob += belief[intent] * likelihoods[intent]
    if prob > 0:
        for intent in range(len(belief)):
            belief[intent] = belief[intent] * likelihoods[intent] / prob
    return prob


@subkernel
def predict(belief: np.ndarray, dynamics: np.ndarray, predicted: np.ndarray) -> None:
    if dynamics.ndim == 2:
        for after in range(len(belief)):
            prob = 0.0
            for before in range(len(belief)):
                prob += belief[before] * dynamics[before, after]
            predicted[after] = prob
    else:
        for intent in range(len(belief)):
            predicted[intent] = belief[intent] * stay_prob(dynamics, intent)
        for reason in range(dynamics.shape[1]):
            leaving = 0.0
            for before in range(len(belief)):
                leaving += belief[before] * dynamics[LEAVE, reason, before]
            for after in range(len(belief)):
                predicted[after] += leaving * dynamics[APPEAL, reason, after]


@subkernel
def stay_prob(factored: np.ndarray, intent: int) -> float:
    prob = 1.0
    for reason in range(factored.shape[1]):
        prob -= factored[LEAVE, reason, intent]
    return max(prob, 0.0)
