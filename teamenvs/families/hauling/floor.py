"""A hauling map, read and checked."""

from functools import cached_property
from string import ascii_uppercase

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.families.graphs import UNREACHABLE, Cells, steps_from
from teamenvs.families.hauling.rules import HANDLE, HOME_OF

MAX_SIDE = 100
TRUCK = "T"
ITEM_LETTERS = ascii_uppercase[: ascii_uppercase.index(TRUCK)]
_OFFSETS = ((-1, 0), (1, 0), (0, -1), (0, 1), (0, 0), (0, 0))  # Of each action, as (row, column).


class Floor(Cells):
    """The cells that are no wall, numbered row by row. `cells` is the table that the kernels read."""

    def __init__(self, section: Section) -> None:
        super().__init__(section, f".{TRUCK}01{ITEM_LETTERS}", MAX_SIDE)
        self.truck = self.find(section, TRUCK, "truck")
        self.starts = tuple(self.find(section, str(agent), f"start of agent_{agent}") for agent in range(2))
        self.letters = "".join(letter for letter in ITEM_LETTERS if any(letter in row for row in self.rows))
        if not self.letters:
            raise section.error("the map has no items; mark their homes A, B, ...")
        self.homes = np.array([self.find(section, letter, f"item {letter}") for letter in self.letters])

        self.cells = self.table(_OFFSETS)
        self.cells[self.homes, HOME_OF] = np.arange(len(self.homes))

        moves = self.cells[:, :HANDLE]
        walks = [steps_from(home, moves, barred=(self.truck,)) for home in self.homes]
        self.distances = np.stack([*walks, steps_from(self.truck, moves)], axis=1)  # [C, X]
        # Nobody walks through the truck, but a carrier may stand on it.
        self.distances[self.truck, :-1] = self.distances[self.homes, -1]

    @cached_property
    def in_the_way(self) -> np.ndarray:
        """[items, X]: whether an item lies on the shortest way to the truck of another, which has no way round."""
        moves = self.cells[:, :HANDLE]
        is_clear = steps_from(self.truck, moves, barred=tuple(self.homes)) != UNREACHABLE
        is_shut_in = ~is_clear[moves[self.homes]].any(axis=1)
        between, to_truck = self.distances[self.homes, :-1], self.distances[self.homes, -1]
        is_on_way = (between > 0) & (to_truck[:, None] + between == to_truck)
        return np.pad(is_on_way & is_shut_in, ((0, 0), (0, 1)))

    def check_reachable(self, section: Section, joint: bool) -> None:
        """Refuse a map on which some item could never be delivered."""
        for item, letter in enumerate(self.letters):
            where = f"item {letter} on {self.names[self.homes[item]]}"
            cut_off = [agent for agent in range(2) if self.distances[self.starts[agent], item] == UNREACHABLE]
            if len(cut_off) == 2 or (joint and cut_off):
                whom = "either agent" if len(cut_off) == 2 else f"agent_{cut_off[0]}"
                raise section.error(f"{where} cannot be reached by {whom}: walls or the truck are in the way")
            if self.distances[self.homes[item], -1] == UNREACHABLE:
                raise section.error(f"the truck cannot be reached from {where}")
