"""A gridworld map, read and checked."""

import numpy as np

from teamenvs.common.errors import unknown
from teamenvs.common.settings import Section
from teamenvs.families.graphs import UNREACHABLE, Cells, steps_from
from teamenvs.families.legibility.rules import FORWARD, GOAL, LEFT

MAX_SIDE = 181  # The largest square whose cells a state's int16 can number.
FREE, GOAL_DIGITS = ".", "123456789"
OFFSETS = ((-1, 0), (0, -1), (0, 1), (1, 0))  # Of each direction, as (row, column).


class Grid(Cells):
    """The cells that are no obstacle, numbered row by row. `cells` is the table that the kernels read."""

    def __init__(self, section: Section, slips: bool) -> None:
        super().__init__(section, FREE + GOAL_DIGITS, MAX_SIDE)
        self.digits = "".join(digit for digit in GOAL_DIGITS if any(digit in row for row in self.rows))
        if not self.digits:
            raise section.error("the map has no goals; mark them 1, 2, ...")
        self.goals = np.array([self.find(section, digit, "goal") for digit in self.digits])
        self.starts = self._read_starts(section, np.setdiff1d(np.arange(len(self.spots)), self.goals))

        self.cells = self.table(OFFSETS)
        self.cells[self.goals, GOAL] = np.arange(len(self.goals))
        self.distances = self._measure_distances(section, slips)

    def _read_starts(self, section: Section, free: np.ndarray) -> np.ndarray:
        if not len(free):
            raise section.error(f"the map has no free cell to start on; mark one {FREE!r}")
        by_name = {self.names[cell]: cell for cell in free}
        names = section.texts("starts", list(by_name))
        if not names:
            raise section.error("starts is empty; leave it out to start on any free cell")
        for name in names:
            if name not in by_name:
                raise section.error(f"starts: {unknown('free cell', name, by_name)}")
        return np.unique([by_name[name] for name in names])

    def _measure_distances(self, section: Section, slips: bool) -> np.ndarray:
        """The fewest moves [C, X] to each goal, were the others free cells. Refuse a goal that cannot be reached."""
        # The search runs from the goal, so it goes forward where the agent would have to slip back.
        reversed_moves = self.cells[:, FORWARD if slips else LEFT : GOAL]
        distances = np.stack([steps_from(cell, reversed_moves) for cell in self.goals], axis=1)
        is_cut_off = distances == UNREACHABLE
        # A goal that is walled in cannot reach the others either, so name the most isolated one.
        for goal in np.argsort(-is_cut_off.sum(axis=0), kind="stable"):
            cell = self.goals[goal]
            problem = f"goal {self.digits[goal]} on {self.names[cell]} cannot be reached"
            if is_cut_off[:, goal].any():
                cause = "obstacles are in the way" + ("" if slips else ", or it lies behind and slip is 0")
                raise section.error(f"{problem} from {self.names[is_cut_off[:, goal].argmax()]}: {cause}")
            if (steps_from(cell, reversed_moves, barred=tuple(self.goals))[self.starts] == UNREACHABLE).all():
                raise section.error(f"{problem}: every way from a start ends at another goal first")
        return distances
