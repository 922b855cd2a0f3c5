"""What episodes say about intents before anything is learned, with or without labels."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from coach.learning.forward_backward import NoLabelsError
from teamenvs import Episodes, UnsupportedError
from teamenvs.common.arrays import checked_indices
from teamenvs.data.hindsight import filled_backward
from teamenvs.task import NONE


class PseudoLabels(NamedTuple):
    """Intents [R, A], or -1. Each fills gaps in the one before it."""

    certain: np.ndarray  # Labels, and advice that is always taken.
    attempted: np.ndarray  # The steps at which an attempt shows the intent.
    guessed: np.ndarray  # The steps that lead up to those.


def pseudo_labels(episodes: Episodes, p_accept: np.ndarray) -> PseudoLabels:
    certain = np.where((episodes.intents == NONE) & (p_accept == 1), episodes.advice, episodes.intents)
    is_last = np.roll(episodes.row_steps == 0, -1)[:, None]
    if (is_last | (certain != NONE)).all():
        return PseudoLabels(certain, certain, certain)
    try:
        attempts = episodes.task.attempts(episodes.states, episodes.actions)
    except UnsupportedError as error:
        if (is_unlabelled := (certain == NONE).all(axis=0)).any():
            raise NoLabelsError(f"agent_{is_unlabelled.argmax()} has no labels, and {error}") from None
        return PseudoLabels(certain, certain, certain)
    attempts = checked_indices("attempts", attempts, certain.shape, len(episodes.task.intents), NONE)
    attempted = np.where((certain == NONE) & episodes.acted, attempts, certain).astype(np.int16)

    # An attempt says nothing of the steps before the latest advice.
    is_break = is_last | np.roll(episodes.advice != NONE, -1, axis=0)
    guessed = filled_backward(attempted, is_break)
    with suppress(UnsupportedError):
        guessed = filled_backward(np.where(guessed == NONE, _lingering(episodes), attempted), is_break)
    return PseudoLabels(certain, attempted, np.where(is_last, certain, guessed))


def _lingering(episodes: Episodes) -> np.ndarray:
    """The target [R, A] on which a member stays, or to which it comes straight back: an attempt with nothing to do."""
    is_there = episodes.task.distances(episodes.states) == 0
    lingers = is_there & (np.roll(is_there, -1, axis=0) | np.roll(is_there, -2, axis=0))
    return np.where(lingers.any(axis=2), lingers.argmax(axis=2), NONE)
