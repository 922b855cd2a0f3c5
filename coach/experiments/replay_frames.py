"""One frame of a replay: the board on the left, and on the right what the coach believed and advised.

A small team gets a bar for every intent. A large one gets a row for each member, and lines on the board.
Advice about actions gets such rows too.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from teamenvs import Task
from teamenvs.drawing import Point, Scene, Shape, circle, label, line, polygon, rect
from teamenvs.drawing.raster import paint
from teamenvs.drawing.scene import GREY, INK, WHITE, YELLOW, agent_colour, initials, placed, text_width
from teamenvs.task import NONE

_BOARD, _PANEL, _LEAST_PIXELS, _MOST_PIXELS = 10.0, 6.0, 720, 1800
_LEFT, _MIDDLE, _RIGHT = _BOARD + 0.4, _BOARD + _PANEL / 2, _BOARD + _PANEL - 0.4
_BAR_LEFT, _BAR_RIGHT = _BOARD + 2.5, _BOARD + 5.2
_ROSTER_LEFT, _ROSTER_RIGHT = _BOARD + 1.75, _BOARD + 3.65
_ROWS_TOP, _ROWS_BOTTOM, _MOST_BARS = 2.7, 9.3, 24
_TRACK = "#eceef1"
_FAINTEST = 0.2  # Weaker beliefs get no line.


class Moment(NamedTuple):
    """What one frame shows. Arrays of intents are [A], with -1 for none."""

    state: np.ndarray
    title: str
    headline: str
    detail: str
    beliefs: np.ndarray | None  # [A, X]
    intents: np.ndarray
    advice: np.ndarray
    is_given: bool  # Otherwise the advice is only what the coach would say.
    of_actions: bool = False  # Then `intents` and `advice` hold the actions that were played and advised.


def paint_frame(task: Task, moment: Moment, viewer: int | None) -> Image.Image:
    board = task.scene(moment.state, viewer)
    side, legend = max(board.width, board.height), tuple[Shape, ...]()
    if moment.of_actions:
        marked = [*board.figures, *_halos(task, moment, viewer)]
        rows = _roster(task, moment._replace(beliefs=None), task.actions, "plays")
    elif task.num_agents * (1 + len(task.intents)) > _MOST_BARS:
        marked = [*_lines(task, moment, viewer, side), *board.figures]  # Lines go under the names and the members.
        rows = _roster(task, moment, task.intents, "belief" if moment.beliefs is not None else "intent")
        legend = _legend(True, moment.beliefs is not None)
    else:
        marked, rows = [*board.figures, *_rings(task, moment, side)], _bars(task, moment)
        legend = _legend(False, moment.beliefs is not None) + _bar_names(task)
    backdrop = _backdrop(board.backdrop, board.width, board.height) + legend
    figures = *_fitted(marked, board.width, board.height), *_heading(moment), *rows
    pixels = np.clip(board.unit_pixels * side * (_BOARD + _PANEL) / _BOARD, _LEAST_PIXELS, _MOST_PIXELS)
    return paint(Scene(_BOARD + _PANEL, _BOARD, backdrop, figures), int(pixels))


def _fitted(shapes: list[Shape] | tuple[Shape, ...], width: float, height: float) -> list[Shape]:
    """Centre a board's shapes in the square on the left."""
    scale = _BOARD / max(width, height)
    return placed(shapes, (_BOARD - scale * width) / 2, (_BOARD - scale * height) / 2, scale)


@lru_cache(maxsize=1)
def _backdrop(board: tuple[Shape, ...], width: float, height: float) -> tuple[Shape, ...]:
    return (*_fitted(board, width, height), rect(_BOARD, 0, _BOARD + _PANEL, _BOARD, WHITE))


def _legend(is_large: bool, has_beliefs: bool) -> tuple[Shape, ...]:
    if not is_large:
        text = "bars: the coach's belief    dot: true intent" if has_beliefs else "dot: true intent"
    elif has_beliefs:
        text = "lines: beliefs    arrows: advice    dot: belief is right"
    else:
        text = "lines: true intents    arrows: advice"
    return (label(_MIDDLE, 9.65, text, 0.22 if is_large else 0.28, GREY),)


def _heading(moment: Moment) -> list[Shape]:
    return [
        label(_MIDDLE, 0.55, moment.title, 0.44),
        rect(_LEFT, 1.1, _RIGHT, 2.4, YELLOW if moment.is_given else _TRACK, 0.25),
        label(_MIDDLE, 1.5 if moment.detail else 1.75, moment.headline, 0.42),
        label(_MIDDLE, 2.02, moment.detail, 0.33),
    ]


def _rows(count: int) -> tuple[np.ndarray, float]:
    """Return the y of each row, and the height of one."""
    size = min((_ROWS_BOTTOM - _ROWS_TOP) / count, 0.6)
    return _ROWS_TOP + size * (np.arange(count) + 0.5), size


# Advice about actions.


def _halos(task: Task, moment: Moment, viewer: int | None) -> list[Shape]:
    """Around whoever is advised. A viewer's board does not give teammates away."""
    advised = [each for each in np.flatnonzero(moment.advice != NONE).tolist() if viewer in (None, each)]
    spots = [task.position(moment.state, member) for member in advised if moment.is_given]
    layers = (INK, 0.1), (YELLOW, 0.06)
    return [circle(*spot, 0.52, "", colour, width) for spot in spots if spot for colour, width in layers]


# A small team.


def _rings(task: Task, moment: Moment, side: float) -> list[Shape]:
    return [
        circle(*target, 0.055 * side + 0.08 * (member + 1), "", agent_colour(member), 0.06)
        for member, intent in enumerate(moment.advice)
        if moment.is_given and intent != NONE and (target := task.target_in(moment.state, intent))
    ]


def _bar_rows(task: Task) -> tuple[np.ndarray, float]:
    """The y [A, 1 + X] of each member's name and intents."""
    ys, size = _rows(task.num_agents * (1 + len(task.intents)))
    return ys.reshape(task.num_agents, -1), size


def _bar_names(task: Task) -> tuple[Shape, ...]:
    (heights, size), shapes = _bar_rows(task), []
    for member, ys in enumerate(heights):
        shapes.append(label(_MIDDLE, ys[0] + 0.05 * size, task.agent_names[member], 0.72 * size, agent_colour(member)))
        for name, y in zip(task.intents, ys[1:], strict=True):
            shapes.append(label(_BOARD + 1.45, y, name.replace("_", " "), 0.6 * size))
            shapes.append(rect(_BAR_LEFT, y - 0.3 * size, _BAR_RIGHT, y + 0.3 * size, _TRACK))
    return tuple(shapes)


def _bars(task: Task, moment: Moment) -> list[Shape]:
    (heights, size), shapes = _bar_rows(task), []
    for member, ys in enumerate(heights):
        for intent, y in enumerate(ys[1:]):
            if moment.beliefs is not None and (belief := moment.beliefs[member, intent]) > 0.005:
                right = _BAR_LEFT + belief * (_BAR_RIGHT - _BAR_LEFT)
                shapes.append(rect(_BAR_LEFT, y - 0.3 * size, right, y + 0.3 * size, agent_colour(member)))
            if intent == moment.advice[member]:
                fill = YELLOW + "70" if moment.is_given else ""
                shapes.append(rect(_LEFT, y - size / 2, _BAR_RIGHT + 0.1, y + size / 2, fill, 0.1, INK))
            if intent == moment.intents[member]:
                shapes.append(circle(_BAR_RIGHT + 0.35, y, 0.2 * size, INK))
    return shapes


# A large team.


def _shown_beliefs(moment: Moment, choices: int) -> np.ndarray:
    """With no model, the recorded intents stand in."""
    return moment.intents[:, None] == np.arange(choices) if moment.beliefs is None else moment.beliefs


def _lines(task: Task, moment: Moment, viewer: int | None, side: float) -> list[Shape]:
    """From each member to its likely targets, and over those the advice. A viewer's would give teammates away."""
    beliefs, unit = _shown_beliefs(moment, len(task.intents)), min(side / 12, 1)
    lines, arrows = [], []
    for member in range(task.num_agents) if viewer is None else [viewer]:
        if (start := task.position(moment.state, member)) is None:
            continue
        for intent in np.flatnonzero(beliefs[member] >= _FAINTEST).tolist():
            if end := task.target_in(moment.state, intent):
                belief = float(beliefs[member, intent])
                colour = f"{agent_colour(member)}{round(90 + 130 * belief):02x}"
                lines.append(line([start, end], colour, unit * (0.03 + 0.11 * belief)))
        is_advised = moment.is_given and moment.advice[member] != NONE
        if is_advised and (end := task.target_in(moment.state, moment.advice[member])):
            arrows += _arrow(start, end, unit)
    return lines + arrows


def _arrow(start: Point, end: Point, unit: float) -> list[Shape]:
    """It stops short of the target, which stays in view. A member who is there already gets a ring."""
    if (length := math.dist(start, end)) < 1.1 * unit:
        return [circle(*end, 0.8 * unit, "", INK, 0.2 * unit), circle(*end, 0.76 * unit, "", YELLOW, 0.12 * unit)]
    along = np.subtract(end, start) / length * unit
    across, shapes = along[::-1] * (1, -1), []
    for colour, rim in ((INK, 0.04), (YELLOW, 0)):
        tip, base = end - (0.6 - 2 * rim) * along, end - (1.1 + rim) * along
        corners = tip, base + (0.24 + 2 * rim) * across, base - (0.24 + 2 * rim) * across
        shaft = line([start, tuple(end - 1.05 * along)], colour, (0.14 + 2 * rim) * unit)
        shapes += [shaft, polygon(map(tuple, corners), colour)]
    return shapes


def _roster(task: Task, moment: Moment, names: Sequence[str], heading: str) -> list[Shape]:
    """A row for each member: its likeliest choice among `names`, under `heading`, and its advice."""
    ys, size = _rows(task.num_agents + 1)
    advice_left, beliefs = _ROSTER_RIGHT + 0.35, _shown_beliefs(moment, len(names))

    def text(left: float, right: float, y: float, words: str, colour: str = INK) -> Shape:
        words = words.replace("_", " ")
        fitting = min(0.68 * size, 0.3, (right - left) / text_width(words, 0.9))
        return label((left + right) / 2, y, words, fitting, colour)

    shapes = [text(_ROSTER_LEFT, _ROSTER_RIGHT, ys[0], heading, GREY), text(advice_left, _RIGHT, ys[0], "advice", GREY)]
    for member, (y, mark) in enumerate(zip(ys[1:], initials(task.agent_names), strict=True)):
        top, bottom = y - 0.43 * size, y + 0.43 * size
        colour, likeliest = agent_colour(member), beliefs[member].argmax()
        shapes += [rect(_LEFT, top, _LEFT + 0.4, bottom, colour, 0.06), text(_LEFT, _LEFT + 0.4, y, mark, WHITE)]
        shapes.append(text(_LEFT + 0.45, _ROSTER_LEFT - 0.05, y, task.agent_names[member] or mark))
        shapes.append(rect(_ROSTER_LEFT, top, _ROSTER_RIGHT, bottom, _TRACK))
        if belief := float(beliefs[member, likeliest]):
            right = _ROSTER_LEFT + belief * (_ROSTER_RIGHT - _ROSTER_LEFT)
            shapes.append(rect(_ROSTER_LEFT, top, right, bottom, colour + "60"))
            shapes.append(text(_ROSTER_LEFT, _ROSTER_RIGHT, y, names[likeliest]))
        is_advised = moment.is_given and moment.advice[member] != NONE  # Its earlier intent is then not recorded.
        if moment.beliefs is not None and moment.intents[member] == likeliest and not is_advised:
            shapes.append(circle(_ROSTER_RIGHT + 0.17, y, min(0.2 * size, 0.08), INK))
        if moment.advice[member] != NONE:
            shapes.append(rect(advice_left, top, _RIGHT, bottom, YELLOW if moment.is_given else _TRACK, 0.06))
            shapes.append(text(advice_left, _RIGHT, y, names[moment.advice[member]]))
    return shapes
