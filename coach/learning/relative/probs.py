"""From features and weights to the probabilities that the filter reads, and from posteriors back to tallies.

A member changes its intent for two reasons: it gives the old one up and picks another, or it joins teammates.
"""

import numpy as np

from coach.learning.beliefs import ENTER, LEAVE
from coach.learning.relative.features import EFFECTS
from coach.learning.relative.tables import EVENTS, EXPOSURE, Tables
from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.task import NONE

GIVING_UP, JOINING = range(REASONS := 2)
_NEGLIGIBLE = 1e-6  # Most intents are ruled out at any step, and tallying them would take most of the time.


def first_intents(weights: Tables, statuses: np.ndarray) -> np.ndarray:
    _write_choices(statuses, weights.first, weights.first_factors, beliefs := np.empty(statuses.shape))
    return beliefs


def action_likelihoods(weights: Tables, statuses: np.ndarray, effects: np.ndarray, actions: np.ndarray) -> np.ndarray:
    likelihoods, actions = np.empty(statuses.shape), np.ascontiguousarray(actions, np.int64)
    _write_likelihoods(effects, statuses, actions, weights.policy, weights.policy_factors, likelihoods)
    return likelihoods


def intent_transitions(weights: Tables, statuses: np.ndarray, changes: np.ndarray, crowds: np.ndarray) -> np.ndarray:
    """`statuses[N, A, X]` are those after the steps."""
    size, members, intents = statuses.shape
    transitions = np.empty((size, members, 2, REASONS, intents))
    tables = weights.leave, weights.enter, weights.join, weights.enter_factors
    _write_transitions(changes, crowds, statuses, *tables, transitions)
    return transitions


@kernel
def _write_likelihoods(
    effects: np.ndarray, statuses: np.ndarray, actions: np.ndarray, weights: np.ndarray, factors: np.ndarray,
    likelihoods: np.ndarray,
) -> None:  # fmt: skip
    """Fill `likelihoods[N, A, X]` for `actions[N, A]`, with 1 for an action that was not seen."""
    stride = len(weights) // EFFECTS
    for row in range(len(effects)):
        for member in range(effects.shape[1]):
            own, factor = effects[row, member], factors[member]
            for intent in range(effects.shape[3]):
                total = taken = 0.0
                for action in range(effects.shape[2]):
                    effect = own[action, intent]
                    weight = weights[unsigned(effect * stride + statuses[row, member, intent])] * factor[effect, action]
                    total += weight
                    taken += weight * (action == actions[row, member])
                likelihoods[row, member, intent] = 1.0 if actions[row, member] == NONE else taken / total


@subkernel
def _write_choice(statuses: np.ndarray, weights: np.ndarray, factors: np.ndarray, probs: np.ndarray) -> None:
    total = 0.0
    for intent in range(len(probs)):
        probs[intent] = weights[statuses[intent]] * factors[intent]
        total += probs[intent]
    scale = 1 / total
    for intent in range(len(probs)):
        probs[intent] *= scale


@kernel
def _write_choices(statuses: np.ndarray, weights: np.ndarray, factors: np.ndarray, probs: np.ndarray) -> None:
    """Fill `probs[N, A, X]` with the distribution of a freshly chosen intent."""
    for row in range(len(probs)):
        for member in range(probs.shape[1]):
            _write_choice(statuses[row, member], weights, factors[member], probs[row, member])


@kernel
def _write_transitions(
    changes: np.ndarray, crowds: np.ndarray, statuses_after: np.ndarray,
    leave: np.ndarray, enter: np.ndarray, join: np.ndarray, factors: np.ndarray, transitions: np.ndarray,
) -> None:  # fmt: skip
    """Fill the factored `transitions[N, A, 2, 2, X]`. The probabilities of joining exclude each other."""
    size, members, intents = changes.shape
    for row in range(size):
        for member in range(members):
            own, joins = transitions[row, member], 0.0
            _write_choice(statuses_after[row, member], enter, factors[member], own[ENTER, GIVING_UP])
            for intent in range(intents):
                joins += join[crowds[row, member, intent]]
            scale = 1 / joins if joins > 0 else 0.0
            for intent in range(intents):
                own[LEAVE, GIVING_UP, intent] = gives_up = leave[changes[row, member, intent]]
                own[LEAVE, JOINING, intent] = (1 - gives_up) * min(joins, 1.0)
                own[ENTER, JOINING, intent] = join[crowds[row, member, intent]] * scale if joins > 0 else 1 / intents


# Each of these tallies N rows of one member, and so takes that member's factors alone.


@kernel
def tally_actions(
    effects: np.ndarray, statuses: np.ndarray, actions: np.ndarray, posteriors: np.ndarray,
    weights: np.ndarray, factors: np.ndarray, tally: np.ndarray, factor_tally: np.ndarray,
) -> None:  # fmt: skip
    stride = len(weights) // EFFECTS
    for row in range(len(effects)):
        for intent in range(effects.shape[2]):
            share, status = posteriors[row, intent], statuses[row, intent]
            if share > _NEGLIGIBLE and actions[row] != NONE:
                own, total = effects[row, :, intent], 0.0
                for action in range(len(own)):
                    total += weights[own[action] * stride + status] * factors[own[action], action]
                for action in range(len(own)):
                    effect, entry = own[action], own[action] * stride + status
                    tally[EXPOSURE, entry] += share / total * factors[effect, action]
                    factor_tally[EXPOSURE, effect, action] += share / total * weights[entry]
                tally[EVENTS, own[actions[row]] * stride + status] += share
                factor_tally[EVENTS, own[actions[row]], actions[row]] += share


@kernel
def tally_choices(
    statuses: np.ndarray, chosen: np.ndarray, weights: np.ndarray, factors: np.ndarray,
    tally: np.ndarray, factor_tally: np.ndarray,
) -> None:  # fmt: skip
    """`chosen[N, X]` is how often each intent is expected to have been picked."""
    for row in range(len(statuses)):
        choices = total = 0.0
        for intent in range(len(factors)):
            choices += chosen[row, intent]
            total += weights[statuses[row, intent]] * factors[intent]
        if choices > _NEGLIGIBLE:
            for intent in range(len(factors)):
                status = statuses[row, intent]
                tally[EVENTS, status] += chosen[row, intent]
                tally[EXPOSURE, status] += choices / total * factors[intent]
                factor_tally[EVENTS, intent] += chosen[row, intent]
                factor_tally[EXPOSURE, intent] += choices / total * weights[status]


@kernel
def tally_changes(
    changes: np.ndarray, crowds: np.ndarray, is_followed: np.ndarray, posteriors: np.ndarray, counts: np.ndarray,
    join: np.ndarray, leave_tally: np.ndarray, join_tally: np.ndarray,
) -> None:  # fmt: skip
    """`counts[N, 2, 2, X]` are forward-backward's. They cover the rows that another action follows."""
    for row in range(len(changes)):
        if is_followed[row]:
            kept, joins = 1.0, 0.0
            for intent in range(changes.shape[1]):
                joins += join[crowds[row, intent]]
                if posteriors[row, intent] > _NEGLIGIBLE:
                    kept -= counts[row, LEAVE, GIVING_UP, intent]
                    leave_tally[EVENTS, changes[row, intent]] += counts[row, LEAVE, GIVING_UP, intent]
                    leave_tally[EXPOSURE, changes[row, intent]] += posteriors[row, intent]
            for intent in range(changes.shape[1]):
                if crowds[row, intent]:
                    join_tally[EVENTS, crowds[row, intent]] += counts[row, ENTER, JOINING, intent]
                    join_tally[EXPOSURE, crowds[row, intent]] += max(kept, 0.0) / max(joins, 1.0)
