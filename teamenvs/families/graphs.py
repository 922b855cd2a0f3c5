"""Cells on a map: their names and walking distances."""

from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.tiles import centre
from teamenvs.task import NONE

UNREACHABLE = -1
WALL = "#"


def steps_from(source: int, moves: np.ndarray, barred: tuple[int, ...] = ()) -> np.ndarray:
    """Return the fewest steps [C] from `source` to each cell, along `moves[C, any]` and never into `barred`."""
    steps = np.full(len(moves), UNREACHABLE)
    frontier, distance = np.array([source]), 0
    while len(frontier):
        steps[frontier] = distance
        neighbours = np.setdiff1d(moves[frontier], barred)
        frontier, distance = neighbours[steps[neighbours] == UNREACHABLE], distance + 1
    return steps


def cell_name(row: int, column: int) -> str:
    """Name a grid cell as a spreadsheet does: a1 is top left, and column z is followed by aa."""
    lap, letter = divmod(column, len(ascii_lowercase))
    return f"{ascii_lowercase[lap - 1] if lap else ''}{ascii_lowercase[letter]}{row + 1}"


class Cells:
    """The open cells of a grid, numbered row by row.

    Attributes:
        spots: the (row, column) of each.
        cell_at: the cell [height, width] at each spot, or -1.
    """

    def __init__(self, section: Section, symbols: str, most: int) -> None:
        """Read the layout's `map`, of these `symbols` and at `most` so many rows and columns."""
        self.rows = tuple(section.grid("map", WALL + symbols, most))
        self.height, self.width = len(self.rows), len(self.rows[0])
        grid = np.array([list(row) for row in self.rows])
        self.is_open = grid != WALL
        self._symbols = grid[self.is_open]
        self.spots = [(row, column) for row, column in np.argwhere(self.is_open).tolist()]
        self.names = tuple(cell_name(*spot) for spot in self.spots)
        self.cell_at = np.full(grid.shape, NONE)
        self.cell_at[self.is_open] = np.arange(len(self.spots))

    def table(self, offsets: Sequence[tuple[int, int]]) -> np.ndarray:
        """Return a row for each cell: where each of the `offsets` leads, a spare -1, and its row and column."""
        (rows, columns), own = np.nonzero(self.is_open), np.arange(len(self.spots))
        fenced = np.pad(self.cell_at, 1, constant_values=NONE)
        neighbours = [fenced[rows + 1 + down, columns + 1 + right] for down, right in offsets]
        moves = [np.where(neighbour == NONE, own, neighbour) for neighbour in neighbours]
        return np.stack([*moves, np.full_like(own, NONE), rows, columns], axis=1)

    def centre(self, cell: int) -> tuple[float, float]:
        return centre(self.spots[cell])

    def marked(self, marks: dict[int, str]) -> str:
        """Return the map as text, with `marks` in place of some cells' symbols."""
        rows = (map(marks.get, cells, row) for cells, row in zip(self.cell_at.tolist(), self.rows, strict=True))
        return "\n".join(map("".join, rows))

    def find(self, section: Section, symbol: str, what: str) -> int:
        """Return the one cell that is marked with `symbol`."""
        found = np.flatnonzero(self._symbols == symbol)
        if not len(found):
            raise section.error(f"the map has no {what}; mark one cell {symbol!r}")
        if len(found) > 1:
            cells = ", ".join(self.names[cell] for cell in found[:5])
            raise section.error(f"the map has more than one {what} ({symbol!r}): on {cells}")
        return int(found[0])
