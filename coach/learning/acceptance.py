"""Who listens: how often each member takes advice, as a hidden type that holds for an episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour, check_distributions
from coach.learning.beliefs import predict
from teamenvs.common.errors import InputError, check_per_member
from teamenvs.common.jit import subkernel
from teamenvs.common.simd import Hint, length, load, store, total, width

# One probability, or one for each member. None, for the team or for a member, is to be inferred.
PAccept = float | Sequence[float | None] | np.ndarray | None

# Until coached episodes say otherwise, a member takes advice never, sometimes or always.
RATES, WEIGHTS = (0.0, 0.7, 1.0), (0.05, 0.1, 0.85)


class AcceptancePrior(NamedTuple):
    """Member a is of type h with probability `weights[a, h]`, and then takes advice with probability `rates[a, h]`."""

    rates: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return (self.rates * self.weights).sum(axis=1)

    @property
    def likeliest(self) -> np.ndarray:
        """The rate [A] of each member's likeliest type."""
        return self.rates[np.arange(len(self.rates)), self.weights.argmax(axis=1)]


def told_rates(p_accept: PAccept, members: int) -> np.ndarray:
    """Return `p_accept` as [A], checked, with NaN where it is to be inferred."""
    values = np.array(p_accept, object)
    is_open = np.equal(values, np.array(None))
    return np.where(is_open, np.nan, check_per_member("p_accept", np.where(is_open, 0, values).tolist(), members))


def acceptance_prior(model: Behaviour, p_accept: PAccept) -> AcceptancePrior:
    """Return what is known as an episode begins: `p_accept` where it is given, and else what the model learned."""
    members = model.task.num_agents
    told = told_rates(p_accept, members)[:, None]
    is_open = np.isnan(told)
    if not is_open.any():
        return AcceptancePrior(told, np.ones_like(told))
    rates, weights = np.array(model.settings.get("acceptance_prior", ([RATES] * members, [WEIGHTS] * members)), float)
    check_distributions("acceptance_prior", weights, (members, len(RATES)))
    if not ((rates >= 0) & (rates <= 1)).all():
        raise InputError("a model's acceptance_prior must have rates from 0 to 1")
    return AcceptancePrior(np.where(is_open, rates, told), np.where(is_open, weights, np.eye(len(RATES))[0]))


# The moves of one member's `joint[H, X]`, the belief over its type and intent.


@subkernel
def follow_types(
    hint: Hint, joint: np.ndarray, likelihoods: np.ndarray, prob: float, dynamics: np.ndarray, scratch: np.ndarray
) -> None:
    """Take each type through an action of probability `prob`, and through the dynamics."""
    scale = 1 / prob
    if dynamics.ndim == 2 and len(hint) and len(joint) == 3 and prob > 0:  # The usual case fits in registers.
        row = likelihoods[0] * load(hint, dynamics[0], 0)
        never, sometimes, always = joint[0, 0] * row, joint[1, 0] * row, joint[2, 0] * row
        for before in range(1, len(hint)):
            row, own = likelihoods[before] * load(hint, dynamics[before], 0), joint[:, before]
            never, sometimes, always = never + own[0] * row, sometimes + own[1] * row, always + own[2] * row
        store(joint[0], 0, never * scale)
        store(joint[1], 0, sometimes * scale)
        store(joint[2], 0, always * scale)
        return
    for kind in range(len(joint)):
        for at in range(0, length(hint, scratch), width(hint)):
            own = load(hint, joint[kind], at)
            store(scratch, at, own * (load(hint, likelihoods, at) * scale) if prob > 0 else own)
        predict(hint, scratch, dynamics, joint[kind])


@subkernel
def marginalize(
    hint: Hint, joint: np.ndarray, rates: np.ndarray, belief: np.ndarray, belief_if_ignored: np.ndarray
) -> float:
    """Write the `belief[X]`, and the one that holds if advice is ignored. Return the probability that it is taken."""
    intents, taken, ignored = length(hint, belief), 0.0, 0.0
    for at in range(0, intents, width(hint)):
        either = load(hint, joint[0], at)
        takers, others = rates[0] * either, (1 - rates[0]) * either
        for kind in range(1, len(joint)):
            own = load(hint, joint[kind], at)
            either, takers, others = either + own, takers + rates[kind] * own, others + (1 - rates[kind]) * own
        store(belief, at, either)
        store(belief_if_ignored, at, others)
        taken, ignored = taken + total(takers), ignored + total(others)
    for at in range(0, intents, width(hint)):
        others = load(hint, belief_if_ignored, at)
        store(belief_if_ignored, at, others / ignored if ignored > 0 else others + 1 / intents)
    return taken / (taken + ignored)
