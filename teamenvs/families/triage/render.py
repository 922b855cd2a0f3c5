"""Drawing a Triage state, as a scene or as text."""

from functools import lru_cache

import numpy as np

from teamenvs.drawing import Scene, Shape, circle, label, line, polygon, rect, sprites
from teamenvs.drawing.scene import GREEN, GREY, INK, ORANGE, PAPER, VERMILION, WHITE, YELLOW, agent_colour, placed
from teamenvs.families.triage.pomdp import CLOSED, CONDITIONS, READINGS
from teamenvs.families.triage.rules import CONDITION, CONSULTED, READING, UNREAD

_WIDTH, _HEIGHT = 10.0, 7.5
_MIDDLE, _GROUND, _BED = _WIDTH / 2, 5.2, 4.25
_AGENT_XS = (1.6, 8.4)
TAG_SPOTS = tuple((_MIDDLE + 2.3 * side, 6.7) for side in (-1, 0, 1))  # One tag for each condition.
_CONDITION_COLOURS = (GREEN, ORANGE, VERMILION)
_READING_COLOURS = (GREEN, YELLOW, ORANGE, VERMILION)
_FLOOR, _UNLIT = "#e3e0d6", "#d9dce1"


def scene(names: tuple[str, ...], state: np.ndarray, viewer: int | None) -> Scene:
    condition = state[CONDITION]
    figures: list[Shape] = []
    if condition == CLOSED:
        figures.append(label(_MIDDLE, _BED - 0.6, "Case closed", 0.42))
    elif viewer is not None:
        figures += [*_victim(GREY), label(_MIDDLE + 0.1, _BED - 0.36, "?", 0.5, WHITE)]
    else:
        figures += [*_victim(_CONDITION_COLOURS[condition]), *_tag(condition, is_lit=True)]
    for agent, x in enumerate(_AGENT_XS):
        if condition != CLOSED and _is_seen(state, agent, viewer):
            figures += _bubble(x, state[READING + agent])
    if state[CONSULTED]:
        figures += _consultation()
    return Scene(_WIDTH, _HEIGHT, _backdrop(names), tuple(figures))


def text(names: tuple[str, ...], state: np.ndarray, viewer: int | None) -> str:
    condition = state[CONDITION]
    if condition == CLOSED:
        return "victim: case closed"
    lines = [f"victim: {CONDITIONS[condition] if viewer is None else 'condition unknown'}"]
    for agent, name in enumerate(names):
        reading = _reading_name(state[READING + agent]) if _is_seen(state, agent, viewer) else "no report"
        lines.append(f"{agent} {name}: {reading}")
    return "\n".join(lines + ["consulting"] * int(state[CONSULTED]))


def _is_seen(state: np.ndarray, agent: int, viewer: int | None) -> bool:
    return viewer in (None, agent) or bool(state[CONSULTED])


def _reading_name(reading: int) -> str:
    return "no reading yet" if reading == UNREAD else READINGS[reading - 1]


def _victim(colour: str) -> list[Shape]:
    """A standing figure, laid on its side."""
    lying = [
        shape._replace(points=tuple((y, x) for x, y in shape.points), width=shape.width / 2)
        for shape in sprites.person(colour)
    ]
    return placed(lying, _MIDDLE, _BED - 0.36, 2.6)


def _tag(condition: int, is_lit: bool) -> list[Shape]:
    colour = _CONDITION_COLOURS[condition]
    shapes = [
        rect(-0.95, -0.36, 0.95, 0.36, colour if is_lit else WHITE, 0.14, colour),
        label(0, 0, CONDITIONS[condition].capitalize(), 0.36, WHITE if is_lit else GREY),
    ]
    return placed(shapes, *TAG_SPOTS[condition])


def _bubble(x: float, reading: int) -> list[Shape]:
    """A gauge that is lit up to the reading."""
    shapes = [
        rect(-1.35, -0.75, 1.35, 0.75, WHITE, 0.22, GREY),
        polygon([(-0.2, 0.74), (0.2, 0.74), (0, 1.05)], GREY),
        label(0, -0.33, _reading_name(reading).capitalize(), 0.34),
    ]
    for level in range(len(READINGS)):
        left = 0.54 * level - 1.04
        shapes.append(
            rect(left, 0.1, left + 0.46, 0.48, _READING_COLOURS[reading - 1] if level < reading else _UNLIT, 0.06)
        )
    return placed(shapes, x, 1.25)


def _consultation() -> list[Shape]:
    heads = [polygon([(1.85 * side, 0), (1.5 * side, -0.2), (1.5 * side, 0.2)], INK) for side in (-1, 1)]
    return placed([line([(-1.6, 0), (1.6, 0)], INK, 0.07), *heads, label(0, -0.4, "Consulting", 0.34)], _MIDDLE, 1.4)


@lru_cache(maxsize=8)
def _backdrop(names: tuple[str, ...]) -> tuple[Shape, ...]:
    shapes = [rect(0, 0, _WIDTH, _HEIGHT, PAPER), rect(0, _GROUND - 0.15, _WIDTH, _HEIGHT, _FLOOR)]
    for side in (-1, 1):
        shapes.append(line([(_MIDDLE + 1.1 * side, _BED), (_MIDDLE - 1.1 * side, _GROUND - 0.1)], GREY, 0.09))
        shapes.append(circle(_MIDDLE + 1.1 * side, _GROUND - 0.08, 0.17, INK))
    shapes.append(rect(_MIDDLE - 1.6, _BED - 0.05, _MIDDLE + 1.6, _BED + 0.25, WHITE, 0.12, INK))
    for agent, (name, x) in enumerate(zip(names, _AGENT_XS, strict=True)):
        shapes += placed(sprites.person(agent_colour(agent), name[:1]), x, _GROUND - 1.3, 3.2)
        shapes.append(label(x, _GROUND + 0.45, name, 0.36))
    for condition in range(CLOSED):
        shapes += _tag(condition, is_lit=False)
    return tuple(shapes)
