"""The best advice by a table of values over joint intents, when each member may be addressed or left alone."""

from functools import reduce

import numpy as np

from coach.learning.beliefs import TIE
from coach.values.interface import ON_COURSE, Settings, View
from teamenvs.task import NONE


def best_offer(
    if_silent: np.ndarray,
    if_advised: np.ndarray,
    view: View,
    acceptance: np.ndarray,
    settings: Settings,
    is_offered: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best `advice[N, A]` to at least one member, and its `gain[N]` over silence, less `member_cost`.

    Args:
        if_silent: the value [N, Y] of each joint intent, if the coach says nothing now.
        if_advised: the same after an intervention. It is lower if that has used up some of a budget.
        view: of the N episodes.
        acceptance: [N, A].
        settings: the coach's.
        is_offered: which intents [N, A, X] may be advised. By default all.
    """
    size, members, intents = view.belief.shape
    silent, offered, prices = if_silent, if_advised, []
    for member in range(members):  # Each member's axis moves to the end, and turns from its intent into what it hears.
        belief, taken = view.belief[:, member, :, None], acceptance[:, member, None, None]
        if_told = taken * np.eye(intents) + (1 - taken) * view.belief_if_ignored[:, member, :, None]
        silent = silent.reshape(size, intents, -1).swapaxes(1, 2) @ belief
        offered = offered.reshape(size, intents, -1).swapaxes(1, 2) @ np.concatenate([belief, if_told], axis=2)
        is_barred = (belief[..., 0] >= ON_COURSE) | ~settings.advisable[member]
        if is_offered is not None:
            is_barred |= ~is_offered[:, member]
        prices.append(np.pad(np.where(is_barred, np.inf, settings.member_cost), ((0, 0), (1, 0))))
    price = reduce(lambda ours, next_: (ours[:, :, None] + next_[:, None]).reshape(size, -1), prices)
    gains = (offered.reshape(size, -1) - price - silent.reshape(size, 1))[:, 1:]  # The first is no advice at all.
    gain = gains.max(axis=1)
    best = 1 + (gains >= gain[:, None] - TIE).argmax(axis=1)
    advice = np.stack(np.unravel_index(best, [intents + 1] * members), axis=1) - 1
    is_possible = np.isfinite(gain)
    return np.where(is_possible[:, None], advice, NONE), np.where(is_possible, gain, 0.0)
