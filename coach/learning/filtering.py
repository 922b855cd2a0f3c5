"""The one filter: the forward algorithm over each member's intent and acceptance, a step at a time, for N episodes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from coach.learning.acceptance import AcceptancePrior, follow_types, marginalize
from coach.learning.behaviour import Behaviour, FilterInputs, indexed
from coach.learning.beliefs import condition, copy, expectation, predict, take_advice
from teamenvs.common.jit import bound, kernel, subkernel, unsigned
from teamenvs.common.simd import AHEAD, Hint, aligned, check_shapes, prefetch, unrolled
from teamenvs.task import NONE


class ModelReader:
    """Asks the model itself, and only about steps that happened."""

    def __init__(self, model: Behaviour) -> None:
        self._model = model
        self._before = np.empty(0)

    def read(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        model, going = self._model, np.flatnonzero(~first)
        members, intents = model.first_intents.shape
        initial, likelihoods = np.empty((2, len(states), members, intents))
        transitions = np.empty((0, members, intents, intents))
        if len(going) < len(states):
            initial[first] = model.initial_beliefs(states[first])
        if len(going):
            before, taken = self._before[going], actions[going]
            likelihoods[going] = model.action_likelihoods(before, taken)
            if actions.ndim == 2:
                likelihoods[actions == NONE] = 1  # Whatever a user's model makes of an action that was not seen.
            transitions = model.intent_transitions(before, taken, states[going])
        self._before = states.copy()
        return initial, *indexed(likelihoods), transitions, np.cumsum(~first) - 1

    def read_rows(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        self._before = np.concatenate([states[:1] if first[0] else self._before[-1:], states[:-1]])
        return self.read(states, actions, first)


class Trace(NamedTuple):
    """The filter at N rows of recorded episodes. See `BatchFilter`."""

    belief: np.ndarray
    belief_before_advice: np.ndarray
    belief_if_ignored: np.ndarray
    acceptance: np.ndarray
    action_probs: np.ndarray  # [N, A]: the probability that it gave the action that led there, or 1.
    types: np.ndarray  # [N, A, H]: each member's type of listener, if members are independent.


class BatchFilter:
    """Follows `size` episodes. It needs only a model.

    Call `observe` with the first states and after every step, and `advise` with any advice. Neither checks its
    arrays. These change in place:

    Attributes:
        belief: [N, A, X], advice included.
        belief_before_advice: [N, A, X].
        acceptance: the probability [N, A] that each member would take advice now.
        belief_if_ignored: the belief [N, A, X] about a member who would not. Advice leaves it as it is, if H > 1.
        joint: the belief [N, A, H, X] over each member's type of listener and its intent, if members are
            independent. Only advice tells types apart, so it is kept only where `is_tested[N, A]`, from a member's
            first advice on, and only if H > 1.
        types: `joint` summed over intents [N, A, H], where it is kept.
    """

    def __init__(self, model: Behaviour, size: int, prior: AcceptancePrior) -> None:
        self.prior = prior
        self.belief, self.belief_before_advice, if_ignored = beliefs = aligned(3, size, *model.first_intents.shape)
        beliefs[:] = model.first_intents
        self.reader = model.filter_reader() or ModelReader(model)
        self.acceptance, self.is_tested = np.tile(prior.mean, (size, 1)), np.zeros(self.belief.shape[:2], bool)
        self.joint = aligned(size, *prior.rates.shape, beliefs.shape[-1])  # `advise` fills it.
        self.types = np.tile(prior.own_weights, (size, 1, 1))
        self.belief_if_ignored = if_ignored if prior.rates.shape[1] > 1 else self.belief
        self._held = (
            *map(unrolled, self.joint.shape[1:]), self.belief, self.belief_before_advice, self.belief_if_ignored,
            self.joint, self.types, self.is_tested, self.acceptance, prior.rates,
        )  # fmt: skip
        weights = prior.own_weights
        odds, means = prior.team_weights / (1 - prior.team_weights.sum()), (prior.rates * weights).sum(axis=1)
        self._held_to_observe = *self._held, odds, 1 / weights.clip(1e-20), means
        self._held_to_advise = *self._held, weights, np.empty(size, np.int64)

    def observe(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        """Move on to `states[N, F]`, which followed `actions[N, A]`, or begin an episode where `first[N]`.

        An action of -1 was not seen, and is no evidence.
        """
        _observe(*self._held_to_observe, first, *self.reader.read(states, actions, first))

    def observer(self, first: np.ndarray, inputs: FilterInputs) -> Callable[[], None]:
        """Return a quicker `observe`, for a cache of the model's `inputs` that changes in place, as `first` does."""
        return bound(_observe, *self._held_to_observe, first, *inputs)

    def advise(self, advice: np.ndarray) -> int:
        """Take in `advice[N, A]`, of int64 intents or -1. Return how many episodes were advised."""
        return _advise(*self._held_to_advise, np.ascontiguousarray(advice, np.int64))

    def adviser(self, advice: np.ndarray) -> Callable[[], int]:
        """Return a quicker `advise`, for `advice` that changes in place."""
        return bound(_advise, *self._held_to_advise, advice)

    def trace(
        self, states: np.ndarray, actions: np.ndarray, first: np.ndarray, advice: np.ndarray, labels: np.ndarray
    ) -> Trace:
        """Take a filter of one episode through N consecutive rows: `observe`, `advise`, and reveal `labels[N, A]`."""
        size, (members, types, intents) = len(states), self.joint.shape[1:]
        tails: tuple[list[int], ...] = [intents], [intents], [intents], [], [], [types]
        trace = Trace(*(np.empty((size, members, *tail)) for tail in tails))
        now = self.belief[0], self.belief_before_advice[0], self.belief_if_ignored[0], self.acceptance[0]
        _trace(
            self._held_to_observe, self._held_to_advise, first, *self.reader.read_rows(states, actions, first),
            advice, labels, *now, self.joint[0], self.types[0], self.is_tested[0], self.prior.own_weights, trace,
        )  # fmt: skip
        return trace


@kernel
def _observe(
    members_hint: Hint, types_hint: Hint, hint: Hint,
    beliefs: np.ndarray, priors: np.ndarray, beliefs_if_ignored: np.ndarray, joints: np.ndarray, types: np.ndarray,
    is_tested: np.ndarray, acceptance: np.ndarray, rates: np.ndarray,
    odds: np.ndarray, unweigh: np.ndarray, means: np.ndarray, first: np.ndarray, initial: np.ndarray,
    likelihoods: np.ndarray, likelihood_of: np.ndarray, transitions: np.ndarray, transition_of: np.ndarray,
) -> None:  # fmt: skip
    check_shapes((hint,), (likelihoods,))
    check_shapes((members_hint, hint), (initial, beliefs, priors, beliefs_if_ignored))
    check_shapes((members_hint, types_hint, hint), (joints,))
    check_shapes((members_hint, types_hint), (types, rates, unweigh))
    check_shapes((members_hint,), (likelihood_of, is_tested, acceptance))
    if transitions.ndim == 4:
        check_shapes((members_hint, hint, hint), (transitions,))
    for env in range(len(first)):
        if len(hint) and env + AHEAD < len(first):
            prefetch(transitions[unsigned(transition_of[env + AHEAD])])
            for member in range(beliefs.shape[1]):
                prefetch(likelihoods[unsigned(likelihood_of[env + AHEAD, member])])
        for member in range(beliefs.shape[1]):
            belief, prior = beliefs[env, member], priors[env, member]
            if first[env]:
                is_tested[env, member] = False
                copy(hint, initial[env, member], prior)
            else:
                own = likelihoods[unsigned(likelihood_of[env, member])]
                dynamics = transitions[unsigned(transition_of[env]), member]
                if joints.shape[2] > 1 and is_tested[env, member]:
                    follow_types(hint, joints[env, member], types[env, member], own, dynamics, belief)
                    continue
                condition(hint, belief, own)
                predict(hint, belief, dynamics, prior)
            copy(hint, prior, belief)
            copy(hint, prior, beliefs_if_ignored[env, member])
    # A pass of its own lets the processor overlap the divisions of more members.
    for env in range(len(first) if joints.shape[2] > 1 else 0):
        for member in range(beliefs.shape[1]):
            never, sometimes, apart = odds[0], odds[1], 1.0  # That all are of that type, or not, by the others alone.
            for other in range(beliefs.shape[1]):
                if other != member and is_tested[env, other]:
                    never *= types[env, other, 0] * unweigh[other, 0]
                    sometimes *= types[env, other, 1] * unweigh[other, 1]
                if not len(members_hint) and never + sometimes > 1e100:  # Only many members can make them overflow.
                    never, sometimes, apart = never * 1e-100, sometimes * 1e-100, max(apart * 1e-100, 1e-100)
            never, sometimes = never / apart, sometimes / apart
            prior, if_ignored, own = priors[env, member], beliefs_if_ignored[env, member], rates[member]
            if is_tested[env, member]:
                joint, alike = joints[env, member], (never * unweigh[member, 0], sometimes * unweigh[member, 1])
                taken = marginalize(hint, joint, types[env, member], own, alike, prior, if_ignored)
                copy(hint, prior, beliefs[env, member])
            else:
                taken = (means[member] + never * own[0] + sometimes * own[1]) / (1 + never + sometimes)
            acceptance[env, member] = taken


@kernel
def _advise(
    members_hint: Hint, types_hint: Hint, hint: Hint,
    beliefs: np.ndarray, priors: np.ndarray, beliefs_if_ignored: np.ndarray, joints: np.ndarray, types: np.ndarray,
    is_tested: np.ndarray, acceptance: np.ndarray, rates: np.ndarray,
    weights: np.ndarray, reached: np.ndarray, advice: np.ndarray,
) -> int:  # fmt: skip
    members, kinds, intents = joints.shape[1:]
    check_shapes((members_hint, hint), (beliefs, priors, beliefs_if_ignored))
    check_shapes((members_hint, types_hint, hint), (joints,))
    check_shapes((members_hint, types_hint), (rates, weights))
    check_shapes((members_hint,), (is_tested, acceptance, advice))
    count = 0
    for env in range(len(advice)):  # Listing them first saves a branch that the processor cannot predict.
        is_reached = False
        for member in range(members):
            is_reached |= advice[env, member] != NONE
        reached[unsigned(count)] = env
        count += is_reached
    for at in range(count):
        env = unsigned(reached[at])
        for member in range(members):
            offer, joint, if_ignored = advice[env, member], joints[env, member], beliefs_if_ignored[env, member]
            if offer == NONE:
                continue
            copy(hint, if_ignored, beliefs[env, member])
            take_advice(hint, beliefs[env, member], offer, acceptance[env, member])
            if kinds > 1:
                if not is_tested[env, member]:
                    for kind in range(kinds):
                        types[env, member, kind] = weights[member, kind]
                        for intent in range(intents):
                            joint[kind, intent] = weights[member, kind] * priors[env, member, intent]
                for kind in range(kinds):
                    take_advice(hint, joint[kind], offer, rates[member, kind])
                is_tested[env, member] = True
    return count


@kernel
def _trace(
    to_observe: tuple, to_advise: tuple, first: np.ndarray, initial: np.ndarray,
    likelihoods: np.ndarray, likelihood_of: np.ndarray, transitions: np.ndarray, transition_of: np.ndarray,
    advice: np.ndarray, labels: np.ndarray, belief: np.ndarray, prior: np.ndarray, if_ignored: np.ndarray,
    acceptance: np.ndarray, joint: np.ndarray, types: np.ndarray, is_tested: np.ndarray, weights: np.ndarray,
    trace: Trace,
) -> None:  # fmt: skip
    for row in range(len(first)):
        for member in range(len(belief)):
            own = 1.0 if first[row] else expectation((), belief[member], likelihoods[likelihood_of[row, member]])
            trace.action_probs[row, member] = own
        at = slice(row, row + 1)
        _observe(*to_observe, first[at], initial[at], likelihoods, likelihood_of[at], transitions, transition_of[at])
        for member in range(len(belief)):
            copy((), if_ignored[member], trace.belief_if_ignored[row, member])
        _advise(*to_advise, advice[at])
        for member in range(len(belief)):
            if labels[row, member] != NONE:
                _reveal(labels[row, member], joint[member] if is_tested[member] else belief[member : member + 1])
            trace.acceptance[row, member] = acceptance[member]
            copy((), belief[member], trace.belief[row, member])
            copy((), prior[member], trace.belief_before_advice[row, member])
            for kind, weight in enumerate(weights[member]):
                trace.types[row, member, kind] = types[member, kind] if is_tested[member] else weight


@subkernel
def _reveal(label: int, joint: np.ndarray) -> None:
    """Condition `joint[any, X]` on an intent, unless the model rules that out."""
    prob = 0.0
    for own in joint:
        prob += own[label]
    for kind in range(len(joint) if prob > 0 else 0):
        for intent in range(joint.shape[1]):
            joint[kind, intent] = joint[kind, intent] / prob if intent == label else 0.0
