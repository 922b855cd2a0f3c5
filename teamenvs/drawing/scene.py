"""Scenes and the shapes that they are made of. x runs right and y down, in the scene's own units."""

from collections.abc import Iterable
from typing import NamedTuple

Point = tuple[float, float]

# The Okabe-Ito palette, which readers with colour-blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, YELLOW = "#e69f00", "#56b4e9", "#f0e442"
INK, GREY, PAPER, WHITE = "#22272e", "#8b939e", "#f7f5f0", "#ffffff"
_AGENT_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, GREY)


def agent_colour(agent: int) -> str:
    return _AGENT_COLOURS[agent % len(_AGENT_COLOURS)]


class Shape(NamedTuple):
    """Colours are #rrggbb or #rrggbbaa, or empty for none."""

    kind: str  # rect and ellipse (two corners), polygon, line, or text (one point, at its centre)
    points: tuple[Point, ...]
    fill: str = ""
    stroke: str = ""
    width: float = 0  # Of the stroke.
    size: float = 0  # A rect's corner radius, or a text's height.
    text: str = ""


class Scene(NamedTuple):
    width: float
    height: float
    backdrop: tuple[Shape, ...]  # The same in every state, so painted once.
    figures: tuple[Shape, ...]


def rect(left: float, top: float, right: float, bottom: float, fill: str, radius: float = 0, stroke: str = "") -> Shape:
    return Shape("rect", ((left, top), (right, bottom)), fill, stroke, 0.025 if stroke else 0, radius)


def circle(x: float, y: float, radius: float, fill: str, stroke: str = "", width: float = 0.025) -> Shape:
    corners = (x - radius, y - radius), (x + radius, y + radius)
    return Shape("ellipse", corners, fill, stroke, width if stroke else 0)


def polygon(points: Iterable[Point], fill: str) -> Shape:
    return Shape("polygon", tuple(points), fill)


def line(points: Iterable[Point], stroke: str, width: float) -> Shape:
    return Shape("line", tuple(points), "", stroke, width)


def label(x: float, y: float, text: str, size: float, fill: str = INK, halo: str = "") -> Shape:
    return Shape("text", ((x, y),), fill, halo, size / 5 if halo else 0, size, text)


def placed(shapes: Iterable[Shape], x: float, y: float, scale: float = 1) -> list[Shape]:
    """Scale shapes that were drawn around the origin, and move them to (x, y)."""
    return [
        shape._replace(
            points=tuple((x + scale * px, y + scale * py) for px, py in shape.points),
            width=scale * shape.width,
            size=scale * shape.size,
        )
        for shape in shapes
    ]
