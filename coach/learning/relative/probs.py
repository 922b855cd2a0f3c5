"""From situations and weights to the probabilities that the filter reads, and from posteriors back to tallies.

A member changes its intent for two reasons: it gives the old one up and picks another, or it joins teammates.
"""

import numpy as np

from coach.learning.beliefs import APPEAL, LEAVE
from coach.learning.relative.situations import EFFECTS
from coach.learning.relative.tables import EVENTS, EXPOSURE
from teamenvs.common.jit import kernel, subkernel, unsigned

GIVING_UP, JOINING = range(REASONS := 2)
_NEGLIGIBLE = 1e-6  # Most intents are ruled out at any step, and tallying them would take most of the time.


@kernel
def write_likelihoods(
    effects: np.ndarray, stances: np.ndarray, actions: np.ndarray, weights: np.ndarray, habits: np.ndarray,
    likelihoods: np.ndarray,
) -> None:  # fmt: skip
    """Fill `likelihoods[N, A, X]` for `actions[N, A]`."""
    stride = len(weights) // EFFECTS
    for row in range(len(effects)):
        for member in range(effects.shape[1]):
            own, habit = effects[row, member], habits[member]
            for intent in range(effects.shape[3]):
                total = taken = 0.0
                for action in range(effects.shape[2]):
                    effect = own[action, intent]
                    weight = weights[unsigned(effect * stride + stances[row, member, intent])] * habit[effect, action]
                    total += weight
                    taken += weight * (action == actions[row, member])
                likelihoods[row, member, intent] = taken / total


@subkernel
def _write_choice(stances: np.ndarray, weights: np.ndarray, habits: np.ndarray, probs: np.ndarray) -> None:
    total = 0.0
    for intent in range(len(probs)):
        probs[intent] = weights[stances[intent]] * habits[intent]
        total += probs[intent]
    scale = 1 / total
    for intent in range(len(probs)):
        probs[intent] *= scale


@kernel
def write_choices(stances: np.ndarray, weights: np.ndarray, habits: np.ndarray, probs: np.ndarray) -> None:
    """Fill `probs[N, A, X]` with the distribution of a freshly chosen intent."""
    for row in range(len(probs)):
        for member in range(probs.shape[1]):
            _write_choice(stances[row, member], weights, habits[member], probs[row, member])


@kernel
def write_transitions(
    changes: np.ndarray, calls: np.ndarray, stances_after: np.ndarray,
    leave: np.ndarray, appeal: np.ndarray, join: np.ndarray, habits: np.ndarray, transitions: np.ndarray,
) -> None:  # fmt: skip
    """Fill the factored `transitions[N, A, 2, 2, X]`. The probabilities of joining exclude each other."""
    size, members, intents = changes.shape
    for row in range(size):
        for member in range(members):
            own, joins = transitions[row, member], 0.0
            _write_choice(stances_after[row, member], appeal, habits[member], own[APPEAL, GIVING_UP])
            for intent in range(intents):
                joins += join[calls[row, member, intent]]
            scale = 1 / joins if joins > 0 else 0.0
            for intent in range(intents):
                own[LEAVE, GIVING_UP, intent] = gives_up = leave[changes[row, member, intent]]
                own[LEAVE, JOINING, intent] = (1 - gives_up) * min(joins, 1.0)
                own[APPEAL, JOINING, intent] = join[calls[row, member, intent]] * scale if joins > 0 else 1 / intents


# Each of these tallies N rows of one member, and so takes that member's habits alone.


@kernel
def tally_actions(
    effects: np.ndarray, stances: np.ndarray, actions: np.ndarray, posteriors: np.ndarray,
    weights: np.ndarray, habits: np.ndarray, tally: np.ndarray, habit_tally: np.ndarray,
) -> None:  # fmt: skip
    stride = len(weights) // EFFECTS
    for row in range(len(effects)):
        for intent in range(effects.shape[2]):
            share, stance = posteriors[row, intent], stances[row, intent]
            if share > _NEGLIGIBLE:
                own, total = effects[row, :, intent], 0.0
                for action in range(len(own)):
                    total += weights[own[action] * stride + stance] * habits[own[action], action]
                for action in range(len(own)):
                    effect, entry = own[action], own[action] * stride + stance
                    tally[EXPOSURE, entry] += share / total * habits[effect, action]
                    habit_tally[EXPOSURE, effect, action] += share / total * weights[entry]
                tally[EVENTS, own[actions[row]] * stride + stance] += share
                habit_tally[EVENTS, own[actions[row]], actions[row]] += share


@kernel
def tally_choices(
    stances: np.ndarray, chosen: np.ndarray, weights: np.ndarray, habits: np.ndarray,
    tally: np.ndarray, habit_tally: np.ndarray,
) -> None:  # fmt: skip
    """`chosen[N, X]` is how often each intent is expected to have been picked."""
    for row in range(len(stances)):
        choices = total = 0.0
        for intent in range(len(habits)):
            choices += chosen[row, intent]
            total += weights[stances[row, intent]] * habits[intent]
        if choices > _NEGLIGIBLE:
            for intent in range(len(habits)):
                stance = stances[row, intent]
                tally[EVENTS, stance] += chosen[row, intent]
                tally[EXPOSURE, stance] += choices / total * habits[intent]
                habit_tally[EVENTS, intent] += chosen[row, intent]
                habit_tally[EXPOSURE, intent] += choices / total * weights[stance]


@kernel
def tally_changes(
    changes: np.ndarray, calls: np.ndarray, is_followed: np.ndarray, posteriors: np.ndarray, counts: np.ndarray,
    join: np.ndarray, leave_tally: np.ndarray, join_tally: np.ndarray,
) -> None:  # fmt: skip
    """`counts[N, 2, 2, X]` are forward-backward's. They cover the rows that another action follows."""
    for row in range(len(changes)):
        if is_followed[row]:
            kept, joins = 1.0, 0.0
            for intent in range(changes.shape[1]):
                joins += join[calls[row, intent]]
                if posteriors[row, intent] > _NEGLIGIBLE:
                    kept -= counts[row, LEAVE, GIVING_UP, intent]
                    leave_tally[EVENTS, changes[row, intent]] += counts[row, LEAVE, GIVING_UP, intent]
                    leave_tally[EXPOSURE, changes[row, intent]] += posteriors[row, intent]
            for intent in range(changes.shape[1]):
                if calls[row, intent]:
                    join_tally[EVENTS, calls[row, intent]] += counts[row, APPEAL, JOINING, intent]
                    join_tally[EXPOSURE, calls[row, intent]] += max(kept, 0.0) / max(joins, 1.0)
