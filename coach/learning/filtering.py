"""The one filter: the forward algorithm over each member's intent and acceptance, a step at a time, for N episodes."""

import numpy as np

from coach.learning.acceptance import AcceptancePrior, Listeners, advise_types, follow_types
from coach.learning.behaviour import Behaviour, Reader, Terms
from coach.learning.beliefs import condition, predict, take_advice
from teamenvs._core.jit import check_length, kernel, unrolled
from teamenvs.task import NONE


class ModelReader:
    """Asks the model itself, and only about steps that happened."""

    def __init__(self, model: Behaviour) -> None:
        self._model = model
        self._before = np.empty(0)

    def read(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> Terms:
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
        return initial, likelihoods, transitions, np.cumsum(~first) - 1


class BatchFilter:
    """Follows `size` episodes. It needs only a model; a `reader` may stand in for that with a cache.

    Call `observe` with the first states and after every step, and `advise` with any advice. Neither checks its
    arrays. Given fewer than `size` rows, they leave the later episodes as they are. These change in place:

    Attributes:
        belief: [N, A, X], advice included.
        belief_before_advice: [N, A, X].
        acceptance: the probability [N, A] that each member would take advice now.
        belief_if_ignored: the belief [N, A, X] about a member who would not.
        action_probs: the probability [N, A] that the filter gave each member's last action.
        interventions: how often each episode [N] has been advised.
        is_advised: which episodes [N] the latest advice reached.
    """

    def __init__(self, model: Behaviour, size: int, prior: AcceptancePrior, reader: Reader | None = None) -> None:
        self.prior = prior
        self.belief = np.tile(model.first_intents, (size, 1, 1))
        self.belief_before_advice = self.belief.copy()
        self.action_probs = np.ones(self.belief.shape[:2])
        self.interventions, self.is_advised = np.zeros(size, np.int64), np.zeros(size, bool)
        self._reader = reader or model.filter_reader() or ModelReader(model)
        self._means, self._hint = prior.mean, unrolled(self.belief.shape[2])
        self.acceptance, self.belief_if_ignored = np.tile(self._means, (size, 1)), self.belief
        self.listeners = None
        if prior.rates.shape[1] > 1:
            self.belief_if_ignored = self.belief.copy()
            joint = prior.weights[..., None] * self.belief[:, :, None]
            self.listeners = Listeners(joint, np.zeros(joint.shape[:2], bool), self.acceptance, self.belief_if_ignored)

    def observe(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        """Move on to `states[N, F]`, which followed `actions[N, A]`, or begin an episode where `first[N]`."""
        terms = self._reader.read(states, actions, first)
        _observe(
            self._hint, *terms, first, self.belief, self.belief_before_advice, self.action_probs, self.interventions
        )
        if self.listeners:
            follow_types(
                self._hint,
                *terms[1:],
                first,
                self.belief,
                self.action_probs,
                self.prior.rates,
                self._means,
                *self.listeners,
            )

    def advise(self, advice: np.ndarray) -> int:
        """Take in `advice[N, A]`, of int64 intents or -1. Return how many episodes were advised."""
        count = _advise(
            advice, self.acceptance, self.belief_if_ignored, self.belief, self.interventions, self.is_advised
        )
        if count and self.listeners:
            advise_types(advice, self.belief_before_advice, *self.prior, *self.listeners)
        return count

    def types(self) -> np.ndarray:
        """Return the probability [N, A, H] that each member is of each of the prior's types."""
        if self.listeners is None:
            return np.ones((*self.acceptance.shape, 1))
        weights = np.where(self.listeners.is_tested[..., None], self.listeners.joint.sum(axis=3), self.prior.weights)
        return weights / weights.sum(axis=2, keepdims=True)


@kernel
def _observe(
    hint: tuple[int, ...], initial: np.ndarray, likelihoods: np.ndarray, transitions: np.ndarray,
    transition_of: np.ndarray, first: np.ndarray,
    belief: np.ndarray, prior: np.ndarray, action_probs: np.ndarray, interventions: np.ndarray,
) -> None:  # fmt: skip
    members, intents = belief.shape[1:]
    check_length(hint, intents)
    for env in range(len(first)):
        if first[env]:
            interventions[env] = 0
        for member in range(members):
            if first[env]:
                action_probs[env, member] = 1
                for intent in range(intents):
                    prior[env, member, intent] = initial[env, member, intent]
            else:
                action_probs[env, member] = condition(belief[env, member], likelihoods[env, member])
                predict(belief[env, member], transitions[transition_of[env], member], prior[env, member])
            for intent in range(intents):
                belief[env, member, intent] = prior[env, member, intent]


@kernel
def _advise(
    advice: np.ndarray, acceptance: np.ndarray, belief_if_ignored: np.ndarray,
    belief: np.ndarray, interventions: np.ndarray, is_advised: np.ndarray,
) -> int:  # fmt: skip
    count = 0
    for env in range(len(advice)):
        is_advised[env] = False
        for member in range(advice.shape[1]):
            if advice[env, member] != NONE:
                for intent in range(belief.shape[2]):
                    belief[env, member, intent] = belief_if_ignored[env, member, intent]
                take_advice(belief[env, member], advice[env, member], acceptance[env, member])
                is_advised[env] = True
        interventions[env] += is_advised[env]
        count += is_advised[env]
    return count
