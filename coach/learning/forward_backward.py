"""Forward-backward over each member's hidden intents: the E-step of every learner."""

from typing import NamedTuple

import numpy as np

from coach.learning.beliefs import ENTER, LEAVE, condition, predict, stay_prob, take_advice
from teamenvs.common.errors import InputError
from teamenvs.common.jit import kernel, subkernel
from teamenvs.common.simd import Hint, check_shapes, unrolled
from teamenvs.common.threads import in_threads
from teamenvs.task import NONE


class Evidence(NamedTuple):
    """Episodes as a learner sees them: R rows, as in `Episodes`, whose contexts are numbered."""

    offsets: np.ndarray  # [E + 1]
    policy_contexts: np.ndarray  # [R], below P
    dynamics_contexts: np.ndarray  # [R], below D: of the move from this row to the next
    actions: np.ndarray  # [A, R] int16, or -1 where it was not logged
    labels: np.ndarray  # [A, R] int16
    advice: np.ndarray  # [A, R] int16
    p_accept: np.ndarray  # [A]

    @classmethod
    def by_row(cls, offsets: np.ndarray, labels: np.ndarray, advice: np.ndarray, p_accept: np.ndarray) -> "Evidence":
        """Make each row a context of its own. The policy is then the likelihoods [A, R, X, 1] of what was done."""
        rows, labels, advice = np.arange(len(labels)), *(each.T.astype(np.int16, "C") for each in (labels, advice))
        return cls(offsets, rows, rows, np.zeros_like(labels), labels, advice, p_accept)


class Parameters(NamedTuple):
    """Probabilities, weights or counts.

    The counts of factored dynamics say how often each intent was left, and taken up, for each reason.
    """

    first: np.ndarray  # [A, X], or [A, E, X] with one for each episode
    policy: np.ndarray  # [A, P, X, K]
    dynamics: np.ndarray  # [A, D, X, X], or factored as [A, D, 2, M, X]

    @classmethod
    def filled(cls, value: float, members: int, contexts: tuple[int, int], intents: int, actions: int) -> "Parameters":
        """`contexts` is (P, D)."""
        shapes = (intents,), (contexts[0], intents, actions), (contexts[1], intents, intents)
        return cls(*(np.full((members, *shape), float(value)) for shape in shapes))


class NoLabelsError(InputError):
    """The learner has nothing to tell one of the members' intents apart by."""


class Contradiction(Exception):
    """No sequence of intents explains a member's `row`."""

    def __init__(self, member: int, row: int) -> None:
        super().__init__(
            f"the intent of agent_{member} is impossible: it is not the one advised, though advice is assumed to "
            "be always taken. Lower the acceptance probability (p_accept, or --accept)"
        )
        self.row = row


def add_expected_counts(evidence: Evidence, weights: Parameters, counts: Parameters, member: int) -> np.ndarray:
    """Run forward-backward for one member, and put its expected counts in `counts`.

    Return the probability [R] of each row's action and label, given the rows before it; 1 on an episode's last.
    """
    for table in counts:
        table[member] = 0
    longest, probs = int(np.diff(evidence.offsets).max()), np.ones(len(evidence.policy_contexts))
    row = _forward_backward(
        unrolled(weights.first.shape[-1]), evidence.offsets, evidence.policy_contexts, evidence.dynamics_contexts,
        evidence.actions[member], evidence.labels[member], evidence.advice[member], evidence.p_accept[member],
        np.atleast_2d(weights.first[member]), weights.policy[member], weights.dynamics[member],
        np.atleast_2d(counts.first[member]), counts.policy[member], counts.dynamics[member],
        np.ones((longest + 3, weights.first.shape[-1])), probs,
    )  # fmt: skip
    if row != NONE:
        raise Contradiction(member, row)
    return probs


def expected_counts(evidence: Evidence, weights: Parameters) -> Parameters:
    counts = Parameters(*(np.empty_like(table) for table in weights))
    in_threads(lambda member: add_expected_counts(evidence, weights, counts, member), range(len(weights.first)))
    return counts


@subkernel
def _step_back(
    belief: np.ndarray, dynamics: np.ndarray, message: np.ndarray, counts: np.ndarray, backward: np.ndarray
) -> None:
    """Carry `message[X]` back through the dynamics into `backward[X]`, and count the changes from `belief[X]`."""
    intents = len(belief)
    if dynamics.ndim == 2:
        for before in range(intents):
            total, weight = 0.0, belief[before]
            for after in range(intents):
                onward = dynamics[before, after] * message[after]
                counts[before, after] += weight * onward
                total += onward
            backward[before] = total
    else:
        for intent in range(intents):
            backward[intent] = stay_prob(dynamics, intent) * message[intent]
        for reason in range(dynamics.shape[1]):
            leaving = onward = 0.0
            for intent in range(intents):
                leaving += belief[intent] * dynamics[LEAVE, reason, intent]
                onward += dynamics[ENTER, reason, intent] * message[intent]
            for intent in range(intents):
                backward[intent] += dynamics[LEAVE, reason, intent] * onward
                counts[LEAVE, reason, intent] += belief[intent] * dynamics[LEAVE, reason, intent] * onward
                counts[ENTER, reason, intent] += leaving * dynamics[ENTER, reason, intent] * message[intent]


@kernel
def _forward_backward(
    hint: Hint, offsets: np.ndarray, policy_contexts: np.ndarray, dynamics_contexts: np.ndarray,
    actions: np.ndarray, labels: np.ndarray, advice: np.ndarray, p_accept: float,
    first: np.ndarray, policy: np.ndarray, dynamics: np.ndarray,
    first_counts: np.ndarray, policy_counts: np.ndarray, dynamics_counts: np.ndarray,
    forward: np.ndarray, scales: np.ndarray,
) -> int:  # fmt: skip
    """Return the first row that is impossible, or -1. `forward` is scratch, and its last row is all 1."""
    intents = forward.shape[1]
    check_shapes((hint,), (forward,))
    no_evidence, backward, message = forward[-1], forward[-2], forward[-3]
    for episode in range(len(offsets) - 1):
        start, steps = offsets[episode], offsets[episode + 1] - offsets[episode] - 1
        opening = min(episode, len(first) - 1)
        for step in range(steps):
            row, belief = start + step, forward[step]
            if step:
                predict(hint, forward[step - 1], dynamics[dynamics_contexts[row - 1]], belief)
            else:
                for intent in range(intents):
                    belief[intent] = first[opening, intent]
            take_advice(hint, belief, advice[row], p_accept)
            if labels[row] != NONE:
                for intent in range(intents):
                    belief[intent] *= intent == labels[row]
            if actions[row] == NONE:
                scales[row] = condition(hint, belief, no_evidence)
            else:
                scales[row] = condition(hint, belief, policy[policy_contexts[row], :, actions[row]])
            if not scales[row] > 0:
                return row

        for intent in range(intents):
            backward[intent] = 1
        for step in range(steps - 1, -1, -1):
            row = start + step
            context, action, label, unscale = policy_contexts[row], actions[row], labels[row], 1 / scales[row]
            for intent in range(intents):
                is_possible, likelihood = (label == NONE) | (label == intent), 1.0
                if action != NONE:
                    policy_counts[context, intent, action] += forward[step, intent] * backward[intent]
                    likelihood = policy[context, intent, action]
                message[intent] = is_possible * backward[intent] * likelihood * unscale
            if advice[row] != NONE:  # Dynamics and first intents concern the intent before advice.
                accepted = p_accept * message[advice[row]]
                for intent in range(intents):
                    message[intent] = (1 - p_accept) * message[intent] + accepted
            if step:
                context = dynamics_contexts[row - 1]
                _step_back(forward[step - 1], dynamics[context], message, dynamics_counts[context], backward)
            else:
                for intent in range(intents):
                    first_counts[opening, intent] += first[opening, intent] * message[intent]
    return NONE
