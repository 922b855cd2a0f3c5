"""The three moves of a belief [X] over one member's intent, which the filter and forward-backward share.

In a step, advice may replace the intent, the member acts, and the intent then changes by its dynamics. Those are a
matrix [X, X], or factored as [2, M, X]: see `Behaviour.intent_transitions`. Numba compiles only the branch for the
form that it is given.
"""

import numpy as np

from teamenvs.common.jit import subkernel, unsigned
from teamenvs.common.simd import Hint, length, load, store, total, width
from teamenvs.task import NONE

LEAVE, ENTER = 0, 1  # The first axis of factored dynamics.
TIE = 1e-9  # Beliefs or values this close are equal.


def unfactored(transitions: np.ndarray) -> np.ndarray:
    """Return the matrices [..., X, X] of factored `transitions[..., 2, M, X]`."""
    leave, enter = transitions[..., LEAVE, :, :], transitions[..., ENTER, :, :]
    stay = (1 - leave.sum(axis=-2)).clip(0)
    return leave.swapaxes(-1, -2) @ enter + stay[..., None] * np.eye(stay.shape[-1])


@subkernel
def copy(hint: Hint, belief: np.ndarray, target: np.ndarray) -> None:
    for at in range(0, length(hint, belief), width(hint)):
        store(target, at, load(hint, belief, at))


@subkernel
def expectation(hint: Hint, belief: np.ndarray, values: np.ndarray) -> float:
    found = 0.0
    for at in range(0, length(hint, belief), width(hint)):
        found += total(load(hint, belief, at) * load(hint, values, at))
    return found


@subkernel
def take_advice(hint: Hint, belief: np.ndarray, advice: int, p_accept: float) -> None:
    if advice != NONE:
        mass = 0.0  # Not 1 under BTIL's variational weights.
        for at in range(0, length(hint, belief), width(hint)):
            probs = load(hint, belief, at)
            mass += total(probs)
            store(belief, at, probs * (1 - p_accept))
        belief[unsigned(advice)] += p_accept * mass


@subkernel
def condition(hint: Hint, belief: np.ndarray, likelihoods: np.ndarray) -> float:
    """Weigh the belief by an action's `likelihoods[X]`, and return its probability. If that is 0, change nothing."""
    prob = expectation(hint, belief, likelihoods)
    if prob > 0:
        for at in range(0, length(hint, belief), width(hint)):
            store(belief, at, load(hint, belief, at) * load(hint, likelihoods, at) / prob)
    return prob


@subkernel
def predict(hint: Hint, belief: np.ndarray, dynamics: np.ndarray, predicted: np.ndarray) -> None:
    if dynamics.ndim == 2:
        for after in range(0, length(hint, belief), width(hint)):
            probs = belief[0] * load(hint, dynamics[0], after)
            for before in range(1, length(hint, belief)):
                probs = probs + belief[before] * load(hint, dynamics[before], after)
            store(predicted, after, probs)
    else:
        for intent in range(len(belief)):
            predicted[intent] = belief[intent] * stay_prob(dynamics, intent)
        for reason in range(dynamics.shape[1]):
            leaving = 0.0
            for before in range(len(belief)):
                leaving += belief[before] * dynamics[LEAVE, reason, before]
            for after in range(len(belief)):
                predicted[after] += leaving * dynamics[ENTER, reason, after]


@subkernel
def stay_prob(factored: np.ndarray, intent: int) -> float:
    prob = 1.0
    for reason in range(factored.shape[1]):
        prob -= factored[LEAVE, reason, intent]
    return max(prob, 0.0)
