"""Grids, drawn at one unit to a cell."""

from collections.abc import Sequence

from teamenvs.drawing.scene import PAPER, Point, Shape, rect

WALL, GROUT, _FOG = "#5b6470", "#e2ded4", "#1c222b8c"


def centre(spot: Sequence[int]) -> Point:
    """Of the cell at (row, column)."""
    return int(spot[1]) + 0.5, int(spot[0]) + 0.5


def tile(row: int, column: int, colour: str = PAPER, margin: float = 0.02) -> Shape:
    """A cell, with a `margin` in which the grout shows."""
    return rect(column + margin, row + margin, column + 1 - margin, row + 1 - margin, colour, 2.5 * margin)


def fog(height: int, width: int, spot: Sequence[int], reach: int) -> list[Shape]:
    """Dim all that is more than `reach` rows or columns from `spot`."""
    top, bottom = max(spot[0] - reach, 0), min(spot[0] + reach + 1, height)
    left, right = spot[1] - reach, spot[1] + reach + 1
    bands = [(0, 0, width, top), (0, bottom, width, height), (0, top, left, bottom), (right, top, width, bottom)]
    return [rect(*band, _FOG) for band in bands if band[0] < band[2] and band[1] < band[3]]
