"""Exact inference over one member's hidden intents: the filter's three moves, and forward-backward.

In a step, advice may replace the intent, the member acts, and the intent then changes by its dynamics.
"""

from typing import NamedTuple

import numpy as np

from teamenvs._core.errors import InputError
from teamenvs._core.jit import in_threads, kernel, subkernel
from teamenvs.task import NONE


@subkernel
def take_advice(belief: np.ndarray, advice: int, p_accept: float) -> None:
    if advice != NONE:
        total = 0.0  # Not 1 under BTIL's variational weights.
        for intent in range(len(belief)):
            total += belief[intent]
            belief[intent] *= 1 - p_accept
        belief[advice] += p_accept * total


@subkernel
def condition(belief: np.ndarray, policy: np.ndarray, action: int) -> float:
    """Weigh `belief[X]` by `policy[X, K]`, and return the action's chance. An impossible action changes nothing."""
    prob = 0.0
    for intent in range(len(belief)):
        prob += belief[intent] * policy[intent, action]
    if prob > 0:
        for intent in range(len(belief)):
            belief[intent] = belief[intent] * policy[intent, action] / prob
    return prob


@subkernel
def predict(belief: np.ndarray, dynamics: np.ndarray, predicted: np.ndarray) -> None:
    for after in range(len(belief)):
        prob = 0.0
        for before in range(len(belief)):
            prob += belief[before] * dynamics[before, after]
        predicted[after] = prob


class Evidence(NamedTuple):
    """Episodes as a learner sees them: R rows, as in `Episodes`, whose contexts are numbered."""

    offsets: np.ndarray  # [E + 1]
    policy_contexts: np.ndarray  # [R], below P
    dynamics_contexts: np.ndarray  # [R], below D: of the move from this row to the next
    actions: np.ndarray  # [A, R] int16
    labels: np.ndarray  # [A, R] int16
    advice: np.ndarray  # [A, R] int16
    p_accept: np.ndarray  # [A]


class Parameters(NamedTuple):
    """Probabilities, weights or counts."""

    first: np.ndarray  # [A, X]
    policy: np.ndarray  # [A, P, X, K]
    dynamics: np.ndarray  # [A, D, X, X]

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


def add_expected_counts(evidence: Evidence, weights: Parameters, counts: Parameters, member: int) -> None:
    """Run forward-backward for one member, and put its expected counts in `counts`."""
    for table in counts:
        table[member] = 0
    longest, intents = int(np.diff(evidence.offsets).max()), weights.first.shape[1]
    row = _forward_backward(
        evidence.offsets, evidence.policy_contexts, evidence.dynamics_contexts,
        evidence.actions[member], evidence.labels[member], evidence.advice[member], evidence.p_accept[member],
        weights.first[member], weights.policy[member], weights.dynamics[member],
        counts.first[member], counts.policy[member], counts.dynamics[member],
        np.empty((longest + 2, intents)), np.empty(longest),
    )  # fmt: skip
    if row != NONE:
        raise Contradiction(member, row)


def expected_counts(evidence: Evidence, weights: Parameters) -> Parameters:
    counts = Parameters(*(np.empty_like(table) for table in weights))
    in_threads(lambda member: add_expected_counts(evidence, weights, counts, member), range(len(weights.first)))
    return counts


@kernel
def _forward_backward(
    offsets: np.ndarray, policy_contexts: np.ndarray, dynamics_contexts: np.ndarray,
    actions: np.ndarray, labels: np.ndarray, advice: np.ndarray, p_accept: float,
    first: np.ndarray, policy: np.ndarray, dynamics: np.ndarray,
    first_counts: np.ndarray, policy_counts: np.ndarray, dynamics_counts: np.ndarray,
    forward: np.ndarray, scales: np.ndarray,
) -> int:  # fmt: skip
    """Return the first row that is impossible, or -1. `forward` and `scales` are scratch."""
    intents = len(first)
    backward, message = forward[-1], forward[-2]
    for episode in range(len(offsets) - 1):
        start, steps = offsets[episode], offsets[episode + 1] - offsets[episode] - 1
        for step in range(steps):
            row, belief = start + step, forward[step]
            if step:
                predict(forward[step - 1], dynamics[dynamics_contexts[row - 1]], belief)
            else:
                for intent in range(intents):
                    belief[intent] = first[intent]
            take_advice(belief, advice[row], p_accept)
            if labels[row] != NONE:
                for intent in range(intents):
                    belief[intent] *= intent == labels[row]
            scales[step] = condition(belief, policy[policy_contexts[row]], actions[row])
            if not scales[step] > 0:
                return row

        for intent in range(intents):
            backward[intent] = 1
        for step in range(steps - 1, -1, -1):
            row = start + step
            context, action, label, unscale = policy_contexts[row], actions[row], labels[row], 1 / scales[step]
            for intent in range(intents):
                policy_counts[context, intent, action] += forward[step, intent] * backward[intent]
                is_possible = (label == NONE) | (label == intent)
                message[intent] = is_possible * backward[intent] * policy[context, intent, action] * unscale
            if advice[row] != NONE:  # Dynamics and first intents concern the intent before advice.
                accepted = p_accept * message[advice[row]]
                for intent in range(intents):
                    message[intent] = (1 - p_accept) * message[intent] + accepted
            if step == 0:
                for intent in range(intents):
                    first_counts[intent] += first[intent] * message[intent]
                break
            context = dynamics_contexts[row - 1]
            for before in range(intents):
                total, weight = 0.0, forward[step - 1, before]
                for after in range(intents):
                    onward = dynamics[context, before, after] * message[after]
                    dynamics_counts[context, before, after] += weight * onward
                    total += onward
                backward[before] = total
    return NONE
