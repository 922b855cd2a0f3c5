"""What a cook sees: the whole kitchen, as 20 planes."""

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.rules import (
    ACTIONS,
    CELL,
    CONTENTS,
    COOKING_TICKS,
    COUNTER,
    DISHES,
    FACING,
    ITEMS,
    LOAD,
    NOTHING,
    ONIONS,
    POT,
    READY,
    RECIPE,
    SERVING,
    STAY,
)

PLANES = (
    *("cook", "other"),
    *(f"{who}_{way}" for who in ("cook", "other") for way in ACTIONS[:STAY]),
    *("pots", "counters", "onions", "dishes", "hatches", "pot_onions", "pot_ticks", "soup", "dish", "onion"),
)
FACINGS, FIXTURES, POT_ONIONS, POT_TICKS = 2, 10, 15, 16
ITEM_PLANES = len(PLANES)  # An item's plane is this less the item.

_POT_VALUES = np.arange(READY + 1)
_ONIONS_SHOWN = (_POT_VALUES.clip(max=RECIPE) / RECIPE).astype(np.float32)
_TICKS_SHOWN = ((_POT_VALUES - RECIPE + 1).clip(0) / COOKING_TICKS).astype(np.float32)


class Planes:
    """Where things lie in the flat `grid` block.

    Attributes:
        shape: (20, height, width).
        fixed: the planes of an empty kitchen with no cooks, in that shape.
    """

    def __init__(self, floor: Floor) -> None:
        self.shape = len(PLANES), floor.height, floor.width
        self.fixed = np.zeros(self.shape, np.float32)
        for plane, station in enumerate((POT, COUNTER, ONIONS, DISHES, SERVING), FIXTURES):
            self.fixed[plane] = floor.stations.clip(max=POT) == station
        self._ones = np.flatnonzero(self.fixed).astype(np.uint32)
        self._places = floor.spots @ (floor.width, 1), floor.holders @ (floor.width, 1)
        self._sizes = floor.height * floor.width, len(floor.pots)

    def write(self, states: np.ndarray, obs: np.ndarray) -> None:
        """Clear `obs[N, 2, D]`, and fill its `grid` block from `states[N, F]`."""
        _write(*self._sizes, self._ones, *self._places, states, obs, obs.reshape(-1, 2 * obs.shape[2]))

    def read(self, obs: np.ndarray, threshold: float) -> np.ndarray:
        """Return the states [N x 2, F] that `obs[N, 2, D]` show, each with its viewer in seat 0.

        A flag counts as set above `threshold`. A cell or a facing that is not shown is -1.
        """
        states = np.empty((2 * len(obs), CONTENTS + len(self._places[1])), np.int16)
        _read(*self._sizes, *self._places, threshold, obs.reshape(len(states), -1), states)
        return states


@subkernel
def _item_at(area: int, place: int, threshold: float, seen: np.ndarray) -> int:
    found = NOTHING
    for item in range(NOTHING + 1, len(ITEMS)):
        found = item if seen[unsigned((ITEM_PLANES - item) * area + place)] > threshold else found
    return found


@kernel
def _read(
    area: int, pots: int, cells: np.ndarray, holders: np.ndarray, threshold: float, obs: np.ndarray, states: np.ndarray
) -> None:
    for row in range(len(obs)):
        seen, state = obs[row], states[row]
        for cook in range(2):
            cell = facing = -1
            for each in range(len(cells)):
                cell = each if seen[unsigned(cook * area + cells[each])] > threshold else cell
            for way in range(STAY):
                facing = way if seen[(FACINGS + 4 * cook + way) * area + cells[cell]] > threshold else facing
            state[CELL + cook], state[FACING + cook] = cell, facing
            state[LOAD + cook] = _item_at(area, cells[cell], threshold, seen)
        for pot in range(pots):
            onions, ticks = seen[POT_ONIONS * area + holders[pot]], seen[POT_TICKS * area + holders[pot]]
            value = int(onions * RECIPE + 0.5)
            value = RECIPE - 1 + max(int(ticks * COOKING_TICKS + 0.5), 1) if value >= RECIPE else value
            state[CONTENTS + pot] = min(max(value, 0), READY)
        for counter in range(pots, len(holders)):
            state[CONTENTS + counter] = _item_at(area, holders[counter], threshold, seen)


@kernel
def _write(
    area: int, pots: int, ones: np.ndarray, cells: np.ndarray, holders: np.ndarray,
    states: np.ndarray, obs: np.ndarray, flat: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(states)):
        state, first, second = states[env], obs[env, 0], obs[env, 1]
        for index in range(flat.shape[1]):  # A batch outgrows the processor's cache, so it is best visited once.
            flat[env, index] = 0
        for column in ones:
            first[column] = second[column] = 1
        for cook in range(2):
            place, facing = cells[unsigned(state[CELL + cook])], state[FACING + cook]
            for viewer in range(2):
                is_other = cook ^ viewer
                obs[env, viewer, unsigned(is_other * area + place)] = 1
                obs[env, viewer, unsigned((FACINGS + 4 * is_other + facing) * area + place)] = 1
            if state[LOAD + cook] != NOTHING:
                column = unsigned((ITEM_PLANES - state[LOAD + cook]) * area + place)
                first[column] = second[column] = 1
        for pot in range(pots):
            value, column = unsigned(state[CONTENTS + pot]), unsigned(POT_ONIONS * area + holders[pot])
            first[column] = second[column] = _ONIONS_SHOWN[value]
            first[unsigned(column + area)] = second[unsigned(column + area)] = _TICKS_SHOWN[value]
        for counter in range(pots, len(holders)):
            item = state[unsigned(CONTENTS + counter)]
            if item != NOTHING:
                column = unsigned((ITEM_PLANES - item) * area + holders[counter])
                first[column] = second[column] = 1
