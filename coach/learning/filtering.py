"""The one filter: the forward algorithm over each member's intent and acceptance, a step at a time, for N episodes."""

from collections.abc import Callable

import numpy as np

from coach.learning.acceptance import AcceptancePrior, follow_types, marginalize
from coach.learning.behaviour import Behaviour, FilterInputs, indexed
from coach.learning.beliefs import condition, copy, expectation, predict, take_advice
from teamenvs.common.jit import bound, kernel, unsigned
from teamenvs.common.simd import AHEAD, Hint, check_shapes, prefetch, unrolled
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
            transitions = model.intent_transitions(before, taken, states[going])
        self._before = states.copy()
        return initial, *indexed(likelihoods), transitions, np.cumsum(~first) - 1


class BatchFilter:
    """Follows `size` episodes. It needs only a model.

    Call `observe` with the first states and after every step, and `advise` with any advice. Neither checks its
    arrays. Given fewer than `size` rows, they leave the later episodes as they are. These change in place:

    Attributes:
        belief: [N, A, X], advice included.
        belief_before_advice: [N, A, X].
        acceptance: the probability [N, A] that each member would take advice now.
        belief_if_ignored: the belief [N, A, X] about a member who would not. Advice leaves it as it is, if H > 1.
        action_probs: the probability [N, A] that the filter gave each member's last action.
        interventions: how often each episode [N] has been advised.
        is_advised: which episodes [N] the latest advice reached.
        joint: the belief [N, A, H, X] over each member's type of listener and its intent, where `is_tested[N, A]`.
            Only advice tells types apart, so it is kept from a member's first advice on, and only if H > 1.
    """

    def __init__(self, model: Behaviour, size: int, prior: AcceptancePrior) -> None:
        self.prior = prior
        self.belief = np.tile(model.first_intents, (size, 1, 1))
        self.belief_before_advice = self.belief.copy()
        self.action_probs = np.ones(self.belief.shape[:2])
        self.interventions, self.is_advised = np.zeros(size, np.int64), np.zeros(size, bool)
        self._reached = np.empty(size, np.int64)
        self._reader = model.filter_reader() or ModelReader(model)
        self.acceptance, self.is_tested = np.tile(prior.mean, (size, 1)), np.zeros(self.belief.shape[:2], bool)
        self.joint = prior.weights[..., None] * self.belief[:, :, None]
        self.belief_if_ignored = self.belief.copy() if prior.rates.shape[1] > 1 else self.belief
        self._held = (
            *map(unrolled, self.joint.shape[1:]), self.belief, self.belief_before_advice, self.belief_if_ignored,
            self.joint, self.is_tested, self.acceptance, self.interventions, prior.rates,
        )  # fmt: skip
        self._held_to_observe = *self._held, prior.mean, self.action_probs

    def observe(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        """Move on to `states[N, F]`, which followed `actions[N, A]`, or begin an episode where `first[N]`."""
        _observe(*self._held_to_observe, first, *self._reader.read(states, actions, first))

    def observer(self, first: np.ndarray, inputs: FilterInputs) -> Callable[[], None]:
        """Return a quicker `observe`, for a cache of the model's `inputs` that changes in place, as `first` does."""
        return bound(_observe, *self._held_to_observe, first, *inputs)

    def advise(self, advice: np.ndarray) -> int:
        """Take in `advice[N, A]`, of int64 intents or -1. Return how many episodes were advised."""
        return _advise(*self._held, self.prior.weights, self.is_advised, self._reached, advice)

    def types(self) -> np.ndarray:
        """Return the probability [N, A, H] that each member is of each of the prior's types."""
        weights = np.where(self.is_tested[..., None], self.joint.sum(axis=3), self.prior.weights)
        return weights / weights.sum(axis=2, keepdims=True)


@kernel
def _observe(
    members_hint: Hint, types_hint: Hint, hint: Hint,
    beliefs: np.ndarray, priors: np.ndarray, beliefs_if_ignored: np.ndarray, joints: np.ndarray, is_tested: np.ndarray,
    acceptance: np.ndarray, interventions: np.ndarray, rates: np.ndarray,
    means: np.ndarray, action_probs: np.ndarray, first: np.ndarray, initial: np.ndarray,
    likelihoods: np.ndarray, likelihood_of: np.ndarray, transitions: np.ndarray, transition_of: np.ndarray,
) -> None:  # fmt: skip
    check_shapes((hint,), (likelihoods,))
    check_shapes((members_hint, hint), (initial, beliefs, priors, beliefs_if_ignored))
    check_shapes((members_hint, types_hint, hint), (joints,))
    check_shapes((members_hint, types_hint), (rates,))
    check_shapes((members_hint,), (likelihood_of, is_tested, acceptance, action_probs))
    if transitions.ndim == 4:
        check_shapes((members_hint, hint, hint), (transitions,))
    for env in range(len(first)):
        if len(hint) and env + AHEAD < len(first):
            prefetch(transitions[unsigned(transition_of[env + AHEAD])])
            for member in range(beliefs.shape[1]):
                prefetch(likelihoods[unsigned(likelihood_of[env + AHEAD, member])])
        if first[env]:
            interventions[env] = 0
        for member in range(beliefs.shape[1]):
            belief, prior = beliefs[env, member], priors[env, member]
            if first[env]:
                action_probs[env, member], is_tested[env, member], acceptance[env, member] = 1, False, means[member]
                copy(hint, initial[env, member], prior)
                continue
            own = likelihoods[unsigned(likelihood_of[env, member])]
            dynamics = transitions[unsigned(transition_of[env]), member]
            if joints.shape[2] > 1 and is_tested[env, member]:
                action_probs[env, member] = prob = expectation(hint, belief, own)
                follow_types(hint, joints[env, member], own, prob, dynamics, belief)
            else:
                action_probs[env, member] = condition(hint, belief, own)
                predict(hint, belief, dynamics, prior)
    for env in range(len(first)):  # A pass of its own lets the processor overlap the divisions of more members.
        for member in range(beliefs.shape[1]):
            prior, if_ignored = priors[env, member], beliefs_if_ignored[env, member]
            if joints.shape[2] > 1 and is_tested[env, member]:
                acceptance[env, member] = marginalize(hint, joints[env, member], rates[member], prior, if_ignored)
            elif joints.shape[2] > 1:
                copy(hint, prior, if_ignored)
            copy(hint, prior, beliefs[env, member])


@kernel
def _advise(
    members_hint: Hint, types_hint: Hint, hint: Hint,
    beliefs: np.ndarray, priors: np.ndarray, beliefs_if_ignored: np.ndarray, joints: np.ndarray, is_tested: np.ndarray,
    acceptance: np.ndarray, interventions: np.ndarray, rates: np.ndarray,
    weights: np.ndarray, is_advised: np.ndarray, reached: np.ndarray, advice: np.ndarray,
) -> int:  # fmt: skip
    members, types, intents = joints.shape[1:]
    check_shapes((members_hint, hint), (beliefs, priors, beliefs_if_ignored))
    check_shapes((members_hint, types_hint, hint), (joints,))
    check_shapes((members_hint, types_hint), (rates, weights))
    check_shapes((members_hint,), (is_tested, acceptance, advice))
    count = 0
    for env in range(len(advice)):  # Listing them first saves a branch that the processor cannot predict.
        is_reached = False
        for member in range(members):
            is_reached |= advice[env, member] != NONE
        is_advised[env], reached[unsigned(count)] = is_reached, env
        count += is_reached
    for at in range(count):
        env = unsigned(reached[at])
        interventions[env] += 1
        for member in range(members):
            offer, joint, if_ignored = advice[env, member], joints[env, member], beliefs_if_ignored[env, member]
            if offer == NONE:
                continue
            copy(hint, if_ignored, beliefs[env, member])
            take_advice(hint, beliefs[env, member], offer, acceptance[env, member])
            if types > 1:
                if not is_tested[env, member]:
                    for kind in range(types):
                        for intent in range(intents):
                            joint[kind, intent] = weights[member, kind] * priors[env, member, intent]
                for kind in range(types):
                    take_advice(hint, joint[kind], offer, rates[member, kind])
                is_tested[env, member] = True
    return count
