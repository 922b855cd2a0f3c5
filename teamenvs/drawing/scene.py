"""Scenes and the shapes that they are made of. x runs right and y down, in the scene's own units."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Point = tuple[float, float]

# The Okabe-Ito palette, which readers with colour-blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, YELLOW = "#e69f00", "#56b4e9", "#f0e442"
INK, GREY, PAPER, WHITE = "#22272e", "#8b939e", "#f7f5f0", "#ffffff"
_AGENT_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK, "#6a3fb5")  # Not grey, as roads and walls are.


def agent_colour(agent: int) -> str:
    return _AGENT_COLOURS[agent % len(_AGENT_COLOURS)]


def initials(names: Sequence[str]) -> list[str]:
    """A different short mark for each agent: the numbers that end the names, their first letters, or the indices."""
    numbers = [name[len(name.rstrip("0123456789")) :] for name in names]
    for marks in numbers, [name.strip()[:1].upper() for name in names]:
        if len(set(marks)) == len(names) and all(1 <= len(mark) <= 2 for mark in marks):
            return marks
    return [str(agent) for agent in range(len(names))]


class Shape(NamedTuple):
    """One thing to draw. Colours are #rrggbb or #rrggbbaa, or empty for none.

    Attributes:
        kind: `rect` or `ellipse` (two corners), `polygon`, `line`, or `text` (one point, at its centre).
        points: in the scene's units.
        fill: the colour inside.
        stroke: the colour of the outline.
        width: of the stroke.
        size: a rect's corner radius, or a text's height.
        text: what a text says.
    """

    kind: str
    points: tuple[Point, ...]
    fill: str = ""
    stroke: str = ""
    width: float = 0
    size: float = 0
    text: str = ""


class Scene(NamedTuple):
    """What `Task.scene` returns. Frames, replays and the web app all draw it. x runs right, and y down.

    Attributes:
        width: in the scene's own units.
        height: likewise.
        backdrop: the shapes that are the same in every state, and so are painted once.
        figures: those that change, drawn over it in order.
    """

    width: float
    height: float
    backdrop: tuple[Shape, ...]
    figures: tuple[Shape, ...]
    unit_pixels: float = 24  # The fewest pixels to a unit at which it can be read.


def rect(left: float, top: float, right: float, bottom: float, fill: str, radius: float = 0, stroke: str = "") -> Shape:
    """Return a rectangle between four edges, with corners of `radius` and perhaps a `stroke` around its `fill`."""
    return Shape("rect", ((left, top), (right, bottom)), fill, stroke, 0.025 if stroke else 0, radius)


def circle(x: float, y: float, radius: float, fill: str, stroke: str = "", width: float = 0.025) -> Shape:
    """Return a circle around (x, y), with perhaps a `stroke` of this `width` around its `fill`."""
    corners = (x - radius, y - radius), (x + radius, y + radius)
    return Shape("ellipse", corners, fill, stroke, width if stroke else 0)


def polygon(points: Iterable[Point], fill: str) -> Shape:
    """Return the area inside `points`, in the colour `fill`."""
    return Shape("polygon", tuple(points), fill)


def line(points: Iterable[Point], stroke: str, width: float) -> Shape:
    """Return a line through `points`, in the colour `stroke`."""
    return Shape("line", tuple(points), "", stroke, width)


def label(x: float, y: float, text: str, size: float, fill: str = INK, halo: str = "") -> Shape:
    """Return `text` of height `size`, centred on (x, y), with perhaps a `halo` around its `fill`."""
    return Shape("text", ((x, y),), fill, halo, size / 5 if halo else 0, size, text)


def text_width(text: str, size: float) -> float:
    """About the most room that a label takes, in the fonts that Pillow and browsers use."""
    return size * sum(1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.62 for letter in text)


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
