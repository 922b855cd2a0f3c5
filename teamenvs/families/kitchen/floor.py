"""A kitchen's map, read and checked."""

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.families.graphs import UNREACHABLE, cell_name, steps_from
from teamenvs.families.kitchen.rules import (
    CONTENTS,
    COUNTER,
    DISHES,
    FLOOR,
    NEXT,
    OFFSETS,
    ONIONS,
    POT,
    SERVING,
    STATION,
    STATIONS,
)

MAX_SIDE, MAX_POTS = 20, 8
SYMBOLS = {ONIONS: "O", DISHES: "D", SERVING: "S", COUNTER: "X", POT: "P"}
_NEEDED = {ONIONS: "onions", DISHES: "dishes", SERVING: "serving hatch", POT: "pot"}
_STARTS, _FREE = "12", " ."


class Floor:
    """The C cells that cooks stand on, and the stations around them. All are numbered in reading order.

    Attributes:
        rows: the map, with a space for each cell of floor.
        spots: the row and column [C, 2] of each cell.
        starts: the cell [2] of each seat.
        pots: the row and column [P, 2] of each pot.
        counters: likewise, of each counter that lies beside the floor.
        stations: the intent [height, width] that each place serves, or -1 for floor.
        ahead: [C, 4, 3]. For each cell and direction: the cell that a move ends on, the intent of the station that
            lies there or -1, and the state's field for what that station holds or 0.
    """

    def __init__(self, section: Section) -> None:
        drawn = section.grid("map", "".join(SYMBOLS.values()) + _STARTS + _FREE, MAX_SIDE)
        symbols = np.array([list(row) for row in drawn])
        self.height, self.width = symbols.shape
        is_floor = np.isin(symbols, list(_STARTS + _FREE))
        self.rows = tuple(map("".join, np.where(is_floor, " ", symbols)))
        self.spots = np.argwhere(is_floor)
        self.names = tuple(cell_name(*spot) for spot in self.spots.tolist())
        for name, (row, column) in zip(self.names, self.spots, strict=True):
            if row in (0, self.height - 1) or column in (0, self.width - 1):
                raise section.error(f"the map's edge must be counters or stations, but {name} is floor")
        self.starts = np.array([self._find_start(section, symbols[is_floor], digit) for digit in _STARTS])

        beside = tuple((self.spots[:, None] + OFFSETS).transpose(2, 0, 1))  # Rows and columns [C, 4].
        is_beside = np.zeros_like(is_floor)
        is_beside[beside] = True
        self.pots = np.argwhere(symbols == SYMBOLS[POT])
        self.counters = np.argwhere((symbols == SYMBOLS[COUNTER]) & is_beside)
        if len(self.pots) > MAX_POTS:
            raise section.error(f"the map has {len(self.pots)} pots; the limit is {MAX_POTS}")
        self.intents = (*STATIONS, *(f"pot_{pot + 1}" for pot in range(len(self.pots))))

        self.stations = np.select([symbols == symbol for symbol in SYMBOLS.values()], list(SYMBOLS), FLOOR)
        self.stations[tuple(self.pots.T)] += np.arange(len(self.pots))
        self.holders = np.concatenate([self.pots, self.counters])  # In the order of their fields.
        fields, cells = np.zeros((2, *symbols.shape), np.int64)
        fields[tuple(self.holders.T)] = CONTENTS + np.arange(len(self.holders))
        cells[is_floor] = own = np.arange(len(self.spots))
        moves = np.where(is_floor[beside], cells[beside], own[:, None])
        self.ahead = np.stack([moves, self.stations[beside], fields[beside]], axis=2)
        self._check_reach(section)

    def _find_start(self, section: Section, symbols: np.ndarray, digit: str) -> int:
        found = np.flatnonzero(symbols == digit)
        if len(found) != 1:
            raise section.error(f"the map needs one {digit}, where seat {int(digit) - 1} starts, but has {len(found)}")
        return int(found[0])

    def _check_reach(self, section: Section) -> None:
        is_reached = np.any([steps_from(start, self.ahead[..., NEXT]) != UNREACHABLE for start in self.starts], axis=0)
        reached = self.ahead[is_reached, :, STATION].clip(max=POT)
        for station, name in _NEEDED.items():
            if station not in reached:
                raise section.error(f"the map has no {name} ({SYMBOLS[station]}) that a cook can reach")
