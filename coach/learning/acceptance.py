"""Who listens: how often each member takes advice, as a hidden type that holds for an episode.

Members are often alike: a team that was never taught to take advice ignores it as a whole. So with some probability all
are of one type, and otherwise their types are independent. The filter follows each member as if they were independent,
and the odds that all are of a type are then a product over the members. That is exact, with no joint table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour, check_distributions
from coach.learning.beliefs import expectation, predict
from teamenvs.common.errors import InputError, check_per_member
from teamenvs.common.jit import subkernel
from teamenvs.common.simd import Hint, length, load, store, width

# One probability, or one for each member. None, for the team or for a member, is to be inferred.
PAccept = float | Sequence[float | None] | np.ndarray | None

# Until coached episodes say otherwise, a member takes advice never, sometimes or always.
RATES, WEIGHTS = (0.0, 0.7, 1.0), (0.07, 0.14, 0.79)
ALIKE = (0.3, 0.7)  # How much of the first two types' weight is that of teams in which all are of that type.
_TINY = 1e-100


class AcceptancePrior(NamedTuple):
    """Member a is of type h with probability `weights[a, h]`, and then takes advice with probability `rates[a, h]`."""

    rates: np.ndarray
    weights: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return (self.rates * self.weights).sum(axis=1)

    @property
    def team_weights(self) -> np.ndarray:
        """The probability [H] that the team's members are all of one type, not by coincidence."""
        shares = np.pad(ALIKE, (0, self.weights.shape[1]))[: self.weights.shape[1]]
        return shares * self.weights.min(axis=0)

    @property
    def own_weights(self) -> np.ndarray:
        """The weights [A, H] in a team of independent members."""
        return (self.weights - self.team_weights) / (1 - self.team_weights.sum())

    @property
    def likeliest(self) -> np.ndarray:
        """The rate [A] of each member's likeliest type."""
        return self.rates[np.arange(len(self.rates)), self.weights.argmax(axis=1)]

    def posterior(self, own: np.ndarray) -> np.ndarray:
        """Return the probability [E, A, H] of each type, given those that would hold for independent members."""
        evidence = np.log((own / self.own_weights.clip(_TINY)).clip(1e-300)).sum(axis=1, keepdims=True)
        alike, apart = self.team_weights * np.exp(evidence.clip(max=500)), 1 - self.team_weights.sum()
        return (apart * own + alike) / (apart + alike.sum(axis=2, keepdims=True))

    def draw(self, uniforms: np.ndarray) -> np.ndarray:
        """Return the rates [N, A] of N teams, from `uniforms[N, A + 1]`."""
        common = (uniforms[:, :1] >= self.team_weights.cumsum()).sum(axis=1, keepdims=True)
        own = (uniforms[:, 1:, None] >= self.own_weights.cumsum(axis=1)[:, :-1]).sum(axis=2)
        return self.rates[np.arange(len(self.rates)), np.where(common < self.rates.shape[1], common, own)]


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


# The moves of one member's `joint[H, X]`, the belief over its type and intent if members are independent, and of its
# `types[H]`, which are that summed over intents.


@subkernel
def follow_types(
    hint: Hint, joint: np.ndarray, types: np.ndarray, likelihoods: np.ndarray, dynamics: np.ndarray, scratch: np.ndarray
) -> None:
    """Take each type through an action and through the dynamics. An impossible action is no evidence."""
    if dynamics.ndim == 2 and len(hint) and len(joint) == 3:  # The usual case fits in registers.
        row, own = load(hint, dynamics[0], 0), likelihoods[0]
        p_never, p_sometimes, p_always = joint[0, 0] * own, joint[1, 0] * own, joint[2, 0] * own
        never, sometimes, always = p_never * row, p_sometimes * row, p_always * row
        for before in range(1, len(hint)):
            row, own = load(hint, dynamics[before], 0), likelihoods[before]
            one, two, three = joint[0, before] * own, joint[1, before] * own, joint[2, before] * own
            never, sometimes, always = never + one * row, sometimes + two * row, always + three * row
            p_never, p_sometimes, p_always = p_never + one, p_sometimes + two, p_always + three
        p_any = p_never + p_sometimes + p_always
        if p_any > 0:
            scale = 1 / p_any
            types[0], types[1], types[2] = p_never * scale, p_sometimes * scale, p_always * scale
            store(joint[0], 0, never * scale)
            store(joint[1], 0, sometimes * scale)
            store(joint[2], 0, always * scale)
            return
    prob = 0.0
    for kind in range(len(joint)):
        prob += expectation(hint, joint[kind], likelihoods)
    for kind in range(len(joint)):
        types[kind] = expectation(hint, joint[kind], likelihoods) / prob if prob > 0 else types[kind]
        for at in range(0, length(hint, scratch), width(hint)):
            part = load(hint, joint[kind], at)
            store(scratch, at, part * load(hint, likelihoods, at) / prob if prob > 0 else part)
        predict(hint, scratch, dynamics, joint[kind])


@subkernel
def marginalize(
    hint: Hint, joint: np.ndarray, types: np.ndarray, rates: np.ndarray, odds: tuple[float, float],
    belief: np.ndarray, belief_if_ignored: np.ndarray,
) -> float:  # fmt: skip
    """Write the `belief[X]`, and the one that holds if advice is ignored. Return the probability that it is taken.

    Times its `types`, `odds` are those that all members are of the first type, and of the second, against their being
    independent.
    """
    intents, apart = length(hint, belief), 1 / (1 + odds[0] * types[0] + odds[1] * types[1])
    first, second = 1 + odds[0], 1 + odds[1]
    deaf, wavering = first * (1 - rates[0]), second * (1 - rates[1])
    ignored = deaf * types[0] + wavering * types[1]
    for kind in range(2, len(joint)):
        ignored += types[kind] * (1 - rates[kind])
    scale = 1 / (ignored + intents * _TINY)  # If advice is always taken, the belief about one who ignores it is flat.
    for at in range(0, intents, width(hint)):
        one, two = load(hint, joint[0], at), load(hint, joint[1], at)
        either, others = first * one + second * two, deaf * one + wavering * two + _TINY
        for kind in range(2, len(joint)):
            own = load(hint, joint[kind], at)
            either, others = either + own, others + (1 - rates[kind]) * own
        store(belief, at, either * apart)
        store(belief_if_ignored, at, others * scale)
    return max(1 - ignored * apart, 0.0)
