"""Drawing a hauling state, as a scene or as text."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from teamenvs.drawing import Point, Scene, Shape, rect, sprites, tiles
from teamenvs.drawing.scene import agent_colour, initials, placed
from teamenvs.families.graphs import WALL
from teamenvs.families.hauling.floor import TRUCK, Floor
from teamenvs.families.hauling.rules import HELD, HOME, ITEMS

_HOME_MARK = "#c9c2b2"


class _View(NamedTuple):
    """What is shown: the agents, each with its cell and load, and the items on their homes."""

    agents: dict[int, tuple[int, int | None]]
    lying: list[int]


def centre(floor: Floor, cell: int) -> Point:
    return tiles.centre(floor.spots[cell])


def scene(floor: Floor, item: str, names: Sequence[str], joint: bool, state: np.ndarray, viewer: int | None) -> Scene:
    view, sprite = _view(floor, joint, state, viewer), sprites.box if item == "box" else sprites.bag
    figures: list[Shape] = []
    for lying in view.lying:
        figures += placed(sprite(floor.letters[lying]), *centre(floor, floor.homes[lying]))
    for agent, (cell, load) in view.agents.items():
        x, y = centre(floor, cell)
        shares_cell = sum(other == cell for other, _ in view.agents.values()) > 1
        is_crowded = shares_cell or cell == floor.truck or cell in floor.homes[view.lying]
        if is_crowded:
            x += 0.29 if agent else -0.29
        figures += placed(sprites.person(agent_colour(agent), initials(names)[agent]), x, y, 0.85 if is_crowded else 1)
        if load is not None and not joint:
            figures += placed(sprite(floor.letters[load]), x + (-0.25 if agent else 0.25), y + 0.16, 0.62)
        elif load is not None and agent == 1:
            figures += placed(sprite(floor.letters[load]), centre(floor, cell)[0], y + 0.14, 0.6)
    if viewer is not None:
        figures += tiles.fog(floor.height, floor.width, floor.spots[state[viewer]], reach=1)
    return Scene(floor.width, floor.height, _backdrop(floor), tuple(figures))


def text(
    floor: Floor, items: Sequence[str], names: Sequence[str], joint: bool, state: np.ndarray, viewer: int | None
) -> str:
    """The map with the layout's symbols, `&` where both agents stand and `?` out of sight; then who holds what."""
    view = _view(floor, joint, state, viewer)
    marks = {floor.spots[floor.truck]: TRUCK}
    marks |= {floor.spots[floor.homes[item]]: floor.letters[item] for item in view.lying}
    marks |= {
        floor.spots[cell]: "&" if state[0] == state[1] else str(agent) for agent, (cell, _) in view.agents.items()
    }

    def symbol(row: int, column: int) -> str:
        ground = "." if sees(floor, state, viewer, (row, column)) else "?"
        return WALL if floor.rows[row][column] == WALL else marks.get((row, column), ground)

    lines = ["".join(symbol(row, column) for column in range(floor.width)) for row in range(floor.height)]
    lines += [
        f"{agent} {names[agent]}: {floor.names[cell]}" + ("" if load is None else f", holding {items[load]}")
        for agent, (cell, load) in view.agents.items()
    ]
    return "\n".join(lines)


def sees(floor: Floor, state: np.ndarray, viewer: int | None, spot: tuple[int, int]) -> bool:
    return viewer is None or all(abs(a - b) <= 1 for a, b in zip(floor.spots[state[viewer]], spot, strict=True))


def _view(floor: Floor, joint: bool, state: np.ndarray, viewer: int | None) -> _View:
    statuses, agents = state[ITEMS:].tolist(), {}
    for agent, cell in enumerate(state[:ITEMS].tolist()):
        if sees(floor, state, viewer, floor.spots[cell]):
            held = HELD if joint else HELD + agent
            agents[agent] = cell, statuses.index(held) if held in statuses else None
    lying = [
        item
        for item, home in enumerate(floor.homes)
        if statuses[item] == HOME and sees(floor, state, viewer, floor.spots[home])
    ]
    return _View(agents, lying)


@lru_cache(maxsize=8)
def _backdrop(floor: Floor) -> tuple[Shape, ...]:
    shapes = [rect(0, 0, floor.width, floor.height, tiles.WALL)]
    shapes += [tiles.tile(*spot, tiles.GROUT, margin=0) for spot in floor.spots]
    shapes += [tiles.tile(*spot) for spot in floor.spots]
    for home in floor.homes:
        shapes += placed([rect(-0.42, -0.42, 0.42, 0.42, "", 0.1, _HOME_MARK)], *centre(floor, home))
    return (*shapes, *placed(sprites.truck(), *centre(floor, floor.truck)))
