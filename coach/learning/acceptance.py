"""Who listens: how often each member takes advice, as a hidden type that holds for an episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour, check_distributions
from coach.learning.beliefs import predict, take_advice
from teamenvs._core.errors import InputError, check_per_member
from teamenvs._core.jit import check_length, kernel, subkernel, unsigned
from teamenvs.task import NONE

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


class Listeners(NamedTuple):
    """The filter's joint belief over each member's type and intent, in N episodes.

    Only advice tells types apart. So the belief over intents moves between advice as if there were no types, and
    `joint` is kept only from a member's first advice on.
    """

    joint: np.ndarray  # [N, A, H, X]
    is_tested: np.ndarray  # [N, A]: whether the member has been advised in this episode.
    acceptance: np.ndarray  # [N, A]
    belief_if_ignored: np.ndarray  # [N, A, X]


@kernel
def follow_types(
    hint: tuple[int, ...], likelihoods: np.ndarray, transitions: np.ndarray, transition_of: np.ndarray,
    first: np.ndarray, belief: np.ndarray, action_probs: np.ndarray, rates: np.ndarray, means: np.ndarray,
    joint: np.ndarray, is_tested: np.ndarray, acceptance: np.ndarray, belief_if_ignored: np.ndarray,
) -> None:  # fmt: skip
    """Take `joint` through the step that has just led to `belief`."""
    members, types, intents = joint.shape[1:]
    check_length(hint, intents)
    check_length(hint, belief_if_ignored.shape[2])
    check_length(hint, transitions.shape[-1])
    for env in range(len(first)):
        for member in range(members):
            if first[env]:
                is_tested[env, member], acceptance[env, member] = False, means[member]
            scratch, prob = belief_if_ignored[env, member], action_probs[env, member]
            if not is_tested[env, member]:
                for intent in range(intents):
                    scratch[intent] = belief[env, member, intent]
                continue
            scale = 1 / prob
            for kind in range(types):
                own = joint[env, member, kind]
                for intent in range(intents):
                    scratch[intent] = (
                        own[intent] * likelihoods[env, member, intent] * scale if prob > 0 else own[intent]
                    )
                predict(scratch, transitions[unsigned(transition_of[env]), member], own)
            acceptance[env, member] = _next_advice(joint[env, member], rates[member], scratch)


@kernel
def advise_types(
    advice: np.ndarray, prior: np.ndarray, rates: np.ndarray, weights: np.ndarray,
    joint: np.ndarray, is_tested: np.ndarray, acceptance: np.ndarray, belief_if_ignored: np.ndarray,
) -> None:  # fmt: skip
    """Let each type take `advice[N, A]` at its own rate. `prior[N, A, X]` is the belief before it."""
    members, types, intents = joint.shape[1:]
    for env in range(len(advice)):
        for member in range(members):
            if advice[env, member] != NONE:
                for kind in range(types):
                    if not is_tested[env, member]:
                        for intent in range(intents):
                            joint[env, member, kind, intent] = weights[member, kind] * prior[env, member, intent]
                    take_advice(joint[env, member, kind], advice[env, member], rates[member, kind])
                is_tested[env, member] = True
                acceptance[env, member] = _next_advice(
                    joint[env, member], rates[member], belief_if_ignored[env, member]
                )


@subkernel
def _next_advice(joint: np.ndarray, rates: np.ndarray, belief_if_ignored: np.ndarray) -> float:
    """Return the probability that advice would be taken, and write the belief [X] that holds if it is not."""
    taken = ignored = 0.0
    for intent in range(joint.shape[1]):
        own = 0.0
        for kind in range(len(joint)):
            taken += rates[kind] * joint[kind, intent]
            own += (1 - rates[kind]) * joint[kind, intent]
        belief_if_ignored[intent] = own
        ignored += own
    for intent in range(joint.shape[1]):
        belief_if_ignored[intent] = belief_if_ignored[intent] / ignored if ignored > 0 else 1 / joint.shape[1]
    return taken / (taken + ignored)
