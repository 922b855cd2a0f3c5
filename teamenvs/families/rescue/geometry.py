"""Where a town's places and cells are drawn.

A layout's coordinates give the shape of the town. The scene is as large as its places and roads need, and places
that would still overlap are pushed apart.
"""

import textwrap
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from teamenvs.drawing.scene import Point, text_width
from teamenvs.families.rescue.rules import CELL
from teamenvs.families.rescue.town import Town

PLOT_RADIUS, NAME_SIZE = 0.64, 0.33
_CROWD_TOP = 1.0  # Above a place's centre.
_JUNCTION_RADIUS, _CELL_GAP = 0.25, 0.36
_MOST_SPACED_CELLS = 6  # The cells of a longer road run together.
_LEAST_SPAN, _MOST_SPAN, _MARGIN = 8.4, 50.0, 0.2
_MOST_SPREAD_PLACES, _ROUNDS = 300, 200  # Spreading takes time in the square of the places.


class Geometry(NamedTuple):
    side: float
    places: dict[str, Point]
    cells: list[Point]
    roads: list[list[Point]]  # Each as a line from place to place.
    names: dict[str, list[str]]  # The lines of each name. A bare junction has no entry.


@lru_cache(maxsize=8)
def geometry(town: Town) -> Geometry:
    index = {name: row for row, name in enumerate(town.places)}
    notable = {*town.groups, *(town.names[cell] for cell in town.sites[:, CELL])}
    names = {
        name: textwrap.wrap(name.replace("_", " ").capitalize(), 15, max_lines=3, placeholder="...")
        for name, place in town.places.items()
        if place.is_landmark or name in notable
    }
    boxes = np.array([_footprint(names.get(name), name in town.groups) for name in index])
    ends = np.array([[index[town.names[road.cells[end]]] for end in (0, -1)] for road in town.roads])
    lengths = np.array([len(road.cells) - 2 for road in town.roads])
    centres, span = _spread(np.array([place.at for place in town.places.values()]), boxes, ends, lengths)

    along = np.linspace(0, 1, 41)[:, None]
    curves = [
        (1 - along) * centres[start] + along * centres[end] + 4 * along * (1 - along) * span * np.array(road.bend)
        for road, (start, end) in zip(town.roads, ends, strict=True)
    ]
    kerbs = [curve + room for curve in curves for room in (-PLOT_RADIUS, PLOT_RADIUS)]  # Where vehicles may reach.
    extent = np.vstack([centres + boxes[:, 0], centres + boxes[:, 1], *kerbs])
    low, high = extent.min(axis=0), extent.max(axis=0)
    side = round(max((high - low).max() + 2 * _MARGIN, _LEAST_SPAN), 2)
    shift = (side - low - high) / 2

    places = dict(zip(index, _points(centres + shift), strict=True))
    cells = [places.get(name, (0.0, 0.0)) for name in town.names]
    for road, curve, pair in zip(town.roads, curves, ends, strict=True):
        spots = _open_spots(curve, boxes[pair], len(road.cells) - 2)
        for cell, spot in zip(road.cells[1:-1], _points(spots + shift), strict=True):
            cells[cell] = spot
    roads = [
        _points(curve[:: 4 if any(road.bend) else 40] + shift) for road, curve in zip(town.roads, curves, strict=True)
    ]
    return Geometry(float(side), places, cells, roads, names)


def _points(rows: np.ndarray) -> list[Point]:
    return [(x, y) for x, y in rows.round(3).tolist()]


def _footprint(name: list[str] | None, has_crowd: bool) -> list[Point]:
    """The top left and bottom right of all that is drawn for a place, from its centre."""
    if name is None:
        return [(-_JUNCTION_RADIUS, -_JUNCTION_RADIUS), (_JUNCTION_RADIUS, _JUNCTION_RADIUS)]
    half_width = max(PLOT_RADIUS + 0.2, *(text_width(line, NAME_SIZE) / 2 for line in name))
    top = _CROWD_TOP if has_crowd else PLOT_RADIUS + 0.1
    return [(-half_width, -top), (half_width, PLOT_RADIUS + 1.1 * NAME_SIZE * len(name))]


def _spread(at: np.ndarray, boxes: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the places' centres [P, 2], and the scale of the layout's coordinates."""
    if len(at) > _MOST_SPREAD_PLACES:
        return at * _MOST_SPAN, _MOST_SPAN
    turns = np.arange(len(at))
    at = at + 1e-6 * np.stack([np.cos(turns), np.sin(turns)], axis=1)  # Places on one spot part in some direction.
    road_room = np.zeros((len(at), len(at)))
    road_room[*ends.T] = road_room[*ends.T[::-1]] = _CELL_GAP * lengths.clip(0, _MOST_SPACED_CELLS)

    def spacing(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From each place to each other: the direction [P, P, 2], the distance, and the distance needed."""
        offsets = centres - centres[:, None]
        distances = np.linalg.norm(offsets, axis=2) + np.diag(np.full(len(at), np.inf))
        headings = offsets / distances[..., None]
        apart = np.where(headings > 0, boxes[:, None, 1] - boxes[:, 0], boxes[:, 1] - boxes[:, None, 0])
        side_by_side = (apart / abs(headings).clip(1e-3)).min(axis=2)
        reach = _reach(boxes[:, None], headings)
        return headings, distances, np.maximum(side_by_side, reach + reach.T + road_room)

    _, distances, needed = spacing(at)
    span = float(np.clip(np.quantile((needed / distances).max(axis=1), 0.25), _LEAST_SPAN, _MOST_SPAN))
    centres = at * span
    for _ in range(_ROUNDS):
        headings, distances, needed = spacing(centres)
        if not (overlaps := np.where(needed > distances, needed - distances + 0.02, 0)).any():
            break
        centres -= 0.4 * (overlaps[..., None] * headings).sum(axis=1)
    return centres, span


def _reach(boxes: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """How far a road with some heading runs under its place: the plot, the crowd above or the name below."""
    half_width, top, bottom = boxes[..., 1, 0], -boxes[..., 0, 1], boxes[..., 1, 1]
    across, down = abs(headings[..., 0]).clip(1e-3), headings[..., 1]
    plot = np.minimum(half_width, PLOT_RADIUS + 0.1)
    under_name = np.minimum(half_width / across, bottom / down.clip(1e-3))
    return np.maximum(plot, np.where(under_name * down > PLOT_RADIUS, under_name, -top * down))


def _open_spots(curve: np.ndarray, boxes: np.ndarray, count: int) -> np.ndarray:
    """Space `count` cells evenly along the part of a road that its two places leave in view."""
    travelled = np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())
    headings = curve[[4, -5]] - curve[[0, -1]]
    hidden = _reach(boxes, headings / np.linalg.norm(headings, axis=1, keepdims=True).clip(1e-9))
    first, last = np.minimum(hidden, 0.45 * travelled[-1])
    stops = first + (travelled[-1] - first - last) * (np.arange(count) + 0.5) / max(count, 1)
    return np.stack([np.interp(stops, travelled, axis) for axis in curve.T], axis=1)
