"""Choosing a joint intent when its worth is a sum over intents, of a score for the coalition that takes each."""

import numpy as np

from teamenvs.common.jit import kernel


def best_partition(scores: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """Share members out among intents, by dynamic programming over subsets: X 3^M steps, where trying all takes X^M.

    Args:
        scores: [N, X, 2^M], for each intent and coalition, a bit a member. -inf rules one out, but must leave some way.
        needed: the coalition [N] of all who are to be shared out.

    Returns:
        The coalition [N, X] at each intent.
    """
    chosen, scratch = np.empty(scores.shape[:2], np.int64), np.empty((scores.shape[1] + 1, scores.shape[2]))
    _partition(np.ascontiguousarray(scores, np.float64), needed, scratch, np.empty(scratch.shape, np.int64), chosen)
    return chosen


@kernel
def _partition(scores: np.ndarray, needed: np.ndarray, best: np.ndarray, taken: np.ndarray, chosen: np.ndarray) -> None:
    """`best[x, S]` is the most that the members S can score at the first x intents."""
    intents, coalitions = scores.shape[1:]
    for env in range(len(scores)):
        for group in range(coalitions):
            best[0, group] = -np.inf if group else 0.0
        for intent in range(intents):
            for group in range(coalitions):
                most, choice, part = best[intent, group] + scores[env, intent, 0], 0, group
                while part:
                    total = best[intent, group ^ part] + scores[env, intent, part]
                    if total > most:
                        most, choice = total, part
                    part = (part - 1) & group
                best[intent + 1, group], taken[intent, group] = most, choice
        group = needed[env]
        for intent in range(intents - 1, -1, -1):
            chosen[env, intent] = taken[intent, group]
            group ^= taken[intent, group]
