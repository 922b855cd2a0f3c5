"""Drawing the gridworld, as a scene or as text."""

from functools import lru_cache

import numpy as np

from teamenvs.drawing import Point, Scene, Shape, label, line, polygon, rect, sprites, tiles
from teamenvs.drawing.scene import GREEN, INK, PAPER, WHITE, agent_colour, placed
from teamenvs.families.legibility.grid import OFFSETS, Grid
from teamenvs.families.legibility.rules import GOAL
from teamenvs.task import NONE

_NEGATIVE, _ZERO, _POSITIVE = np.array([[86, 180, 233], [247, 245, 240], [236, 140, 20]])
_AGENT, _ARROWS = "@", "^<>"


def scene(grid: Grid, legibility: np.ndarray | None, name: str, cell: int) -> Scene:
    agent = placed(sprites.person(agent_colour(0), name[:1]), *grid.centre(cell))
    return chart(grid, legibility, None)._replace(figures=tuple(agent))


def chart(grid: Grid, legibility: np.ndarray | None, policy: np.ndarray | None) -> Scene:
    """The map, with `legibility[C]` as a heat map and `policy[C]` as arrows."""
    arrows: list[Shape] = []
    for cell, action in _shown_actions(grid, policy):
        arrows += placed(_arrow(*OFFSETS[action]), *grid.centre(cell))
    backdrop = _backdrop(grid, None if legibility is None else tuple(legibility.tolist()))
    return Scene(grid.width, grid.height, backdrop, tuple(arrows))


def text(grid: Grid, name: str, cell: int) -> str:
    """The layout's map with `@` for the agent, then the agent's cell."""
    return f"{grid.marked({cell: _AGENT})}\n{_AGENT} {name}: {grid.names[cell]}"


def policy_text(grid: Grid, policy: np.ndarray) -> str:
    return grid.marked({cell: _ARROWS[action] for cell, action in _shown_actions(grid, policy)})


def _shown_actions(grid: Grid, policy: np.ndarray | None) -> list[tuple[int, int]]:
    if policy is None:
        return []
    return [(cell, policy[cell]) for cell in np.flatnonzero((policy != NONE) & (grid.cells[:, GOAL] == NONE)).tolist()]


@lru_cache(maxsize=8)
def _backdrop(grid: Grid, legibility: tuple[float, ...] | None) -> tuple[Shape, ...]:
    colours = [PAPER] * len(grid.cells) if legibility is None else _heat(np.array(legibility))
    shapes = [rect(0, 0, grid.width, grid.height, tiles.GROUT)]
    for (row, column), cell in np.ndenumerate(grid.cell_at):
        shapes.append(tiles.tile(row, column, tiles.WALL if cell == NONE else colours[cell]))
    for digit, cell in zip(grid.digits, grid.goals, strict=True):
        shapes += placed(_flag(digit), *grid.centre(cell))
    return tuple(shapes)


def _heat(values: np.ndarray) -> list[str]:
    """Pale at 0; orange at the largest magnitude, or blue where that is negative."""
    shares = values[:, None] / (np.abs(values).max() or 1)
    colours = _ZERO + np.abs(shares) * (np.where(shares < 0, _NEGATIVE, _POSITIVE) - _ZERO)
    return ["#" + bytes(colour).hex() for colour in colours.round().astype(np.uint8)]


def _flag(digit: str) -> list[Shape]:
    return [
        rect(-0.28, -0.38, 0.38, 0.1, GREEN, 0.03),
        rect(-0.33, -0.41, -0.26, 0.41, INK, 0.02),
        label(0.06, -0.14, digit, 0.42, WHITE),
    ]


def _arrow(down: int, right: int) -> list[Shape]:
    def point(ahead: float, aside: float) -> Point:
        return ahead * right + aside * down, ahead * down + aside * right

    return [
        line([point(-0.26, 0), point(0.1, 0)], INK, 0.07),
        polygon([point(0.3, 0), point(0.04, 0.15), point(0.04, -0.15)], INK),
    ]
