"""What a cook's actions and changes of intent may depend on, for the `pooled` learner."""

import numpy as np

from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.needs import POINTLESS, URGENCIES
from teamenvs.families.kitchen.rules import (
    CELL,
    CONTENTS,
    COUNTER,
    DISH,
    FACING,
    LOAD,
    NEXT,
    NOTHING,
    ONION,
    POT,
    READY,
    RECIPE,
    STAY,
)
from teamenvs.task import Context

_SEATS = np.arange(2)[:, None]


def of_policy(
    floor: Floor, states: np.ndarray, urgencies: np.ndarray, counters: np.ndarray, after_moves: np.ndarray
) -> list[Context]:
    """`after_moves[N, A, K, X]` are the distances after each action."""
    cells, facings, loads = (states[:, part : part + 2, None] for part in (CELL, FACING, LOAD))
    distances, pots = after_moves[:, :, STAY], states[:, None, CONTENTS : CONTENTS + len(floor.pots)]
    closer = sum((after_moves[:, :, way] < distances).view(np.int8) << way for way in range(STAY))
    is_due = np.repeat(loads == NOTHING, urgencies.shape[2], axis=2) | (urgencies != POINTLESS)
    is_due[..., COUNTER] = urgencies[..., COUNTER] != POINTLESS
    is_due[..., POT:] = np.where(loads == ONION, pots < RECIPE, (loads == DISH) & (pots == READY))
    others_next = floor.ahead[cells, facings, NEXT][:, ::-1]
    counter = counters[..., None] * (np.arange(urgencies.shape[2]) == COUNTER)
    return [
        Context(1, [closer + 16 * (distances == 0) * (1 + is_due)]),
        Context(5, [cells, counter, others_next == cells]),
        Context(5, [cells[:, ::-1]]),
        Context(5, [facings, facings[:, ::-1]]),
        Context(5, [np.sign(loads - loads[:, ::-1]), _SEATS * (loads == loads[:, ::-1])]),
    ]


def of_dynamics(held: np.ndarray, states: np.ndarray, urgencies: np.ndarray) -> list[Context]:
    """`held[N, A]` are the loads before the step that led to `states`."""
    loads = states[:, LOAD:CONTENTS, None]
    return [
        Context(1, [urgencies, loads, held[..., None] != loads]),
        Context(3, [(urgencies @ URGENCIES ** np.arange(urgencies.shape[2]))[..., None]]),
        Context(30, [_SEATS]),
    ]
