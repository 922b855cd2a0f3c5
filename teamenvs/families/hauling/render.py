"""Drawing a hauling state, as a scene or as text."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from teamenvs.drawing import Scene, Shape, rect, sprites, tiles
from teamenvs.drawing.scene import agent_colour, initials, placed
from teamenvs.families.hauling.floor import TRUCK, Floor
from teamenvs.families.hauling.rules import HELD, HOME, ITEMS

_HOME_MARK = "#c9c2b2"


def scene(floor: Floor, item: str, names: Sequence[str], joint: bool, state: np.ndarray, viewer: int | None) -> Scene:
    (agents, lying), sprite = _shown(floor, joint, state, viewer), sprites.box if item == "box" else sprites.bag
    figures = [shape for n in lying for shape in placed(sprite(floor.letters[n]), *floor.centre(floor.homes[n]))]
    for agent, load in agents.items():
        cell = state[agent]
        x, y = floor.centre(cell)
        is_crowded = state[0] == state[1] or cell == floor.truck or cell in floor.homes[lying]
        if is_crowded:
            x += 0.29 if agent else -0.29
        figures += placed(sprites.person(agent_colour(agent), initials(names)[agent]), x, y, 0.85 if is_crowded else 1)
        if load is not None and not joint:
            figures += placed(sprite(floor.letters[load]), x + (-0.25 if agent else 0.25), y + 0.16, 0.62)
        elif load is not None and agent == 1:
            figures += placed(sprite(floor.letters[load]), floor.centre(cell)[0], y + 0.14, 0.6)
    if viewer is not None:
        figures += tiles.fog(floor.height, floor.width, floor.spots[state[viewer]], reach=1)
    return Scene(floor.width, floor.height, _backdrop(floor), tuple(figures))


def text(
    floor: Floor, items: Sequence[str], names: Sequence[str], joint: bool, state: np.ndarray, viewer: int | None
) -> str:
    """The map with the layout's symbols, `&` where both agents stand and `?` out of sight; then who holds what."""
    (agents, lying), lines = _shown(floor, joint, state, viewer), []
    marks = {cell: "." if sees(floor, state, viewer, spot) else "?" for cell, spot in enumerate(floor.spots)}
    marks |= {floor.truck: TRUCK} | {floor.homes[item]: floor.letters[item] for item in lying}
    for agent, load in agents.items():
        marks[state[agent]] = "&" if state[0] == state[1] else str(agent)
        holding = "" if load is None else f", holding {items[load]}"
        lines.append(f"{agent} {names[agent]}: {floor.names[state[agent]]}{holding}")
    return "\n".join([floor.marked(marks), *lines])


def sees(floor: Floor, state: np.ndarray, viewer: int | None, spot: tuple[int, int]) -> bool:
    return viewer is None or all(abs(a - b) <= 1 for a, b in zip(floor.spots[state[viewer]], spot, strict=True))


def _shown(floor: Floor, joint: bool, state: np.ndarray, viewer: int | None) -> tuple[dict[int, int | None], list[int]]:
    """Return the agents in view, each with its load, and the items in view that lie on their homes."""
    statuses, agents = state[ITEMS:].tolist(), {}
    for agent, cell in enumerate(state[:ITEMS].tolist()):
        if sees(floor, state, viewer, floor.spots[cell]):
            held = HELD if joint else HELD + agent
            agents[agent] = statuses.index(held) if held in statuses else None
    in_view = [item for item, home in enumerate(floor.homes) if sees(floor, state, viewer, floor.spots[home])]
    return agents, [item for item in in_view if statuses[item] == HOME]


@lru_cache(maxsize=8)
def _backdrop(floor: Floor) -> tuple[Shape, ...]:
    shapes = [rect(0, 0, floor.width, floor.height, tiles.WALL)]
    shapes += [tiles.tile(*spot, tiles.GROUT, margin=0) for spot in floor.spots]
    shapes += [tiles.tile(*spot) for spot in floor.spots]
    for home in floor.homes:
        shapes += placed([rect(-0.42, -0.42, 0.42, 0.42, "", 0.1, _HOME_MARK)], *floor.centre(home))
    return (*shapes, *placed(sprites.truck(), *floor.centre(floor.truck)))
