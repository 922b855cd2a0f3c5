"""Drawing a rescue state, as a scene or as text."""

from functools import lru_cache

import numpy as np

from teamenvs.drawing import sprites
from teamenvs.drawing.scene import (
    GREY,
    INK,
    ORANGE,
    PURPLE,
    SKY,
    WHITE,
    Point,
    Scene,
    Shape,
    agent_colour,
    circle,
    label,
    line,
    placed,
    rect,
)
from teamenvs.families.rescue.rules import CELL, DONE, GROUP, LANDMARK, MAX_EXITS, NEEDS, PEOPLE
from teamenvs.families.rescue.town import Town

_SIDE, _MARGIN = 10.0, 0.55
_LAND, _DIM_LAND, _ROAD, _PLOT = "#e9efdf", "#9aa39b", "#767e88", "#fbfaf6"
_MOST_FIGURES = 5  # A larger crowd is written as a number.


def position(spot: Point) -> Point:
    """Turn a layout's coordinates into the scene's, leaving room for the labels below."""
    span = _SIDE - 2 * _MARGIN
    return _MARGIN + span * spot[0], _MARGIN + (span - 0.5) * spot[1]


def scene(town: Town, state: np.ndarray, viewer: int | None) -> Scene:
    done = state[len(town.starts) :] == DONE
    figures: list[Shape] = []
    if viewer is not None and not town.cells[state[viewer], LANDMARK]:
        figures.append(circle(*position(town.spots[state[viewer]]), 0.55, "#ffffffb0"))
    for site, is_done in zip(town.sites, done, strict=True):
        x, y = position(town.spots[site[CELL]])
        if town.places[town.names[site[CELL]]].icon == "bridge":
            figures += placed(sprites.bridge(is_whole=is_done), x, y)
        if is_done:
            figures += placed(sprites.tick(), x - 0.5, y - 0.45, 0.5)
        elif site[NEEDS] > 1:
            figures += placed([circle(0, 0, 0.22, INK), label(0, 0, f"x{site[NEEDS]}", 0.25, WHITE)], x - 0.5, y - 0.45)
    for group, place in enumerate(town.groups):
        members = town.sites[:, GROUP] == group
        if not done[members].any():
            figures += _crowd(town.sites[members][0, PEOPLE], *position(town.places[place].at))

    seen = _seen_agents(town, state, viewer)
    for agent in seen:
        x, y = position(town.spots[state[agent]])
        beside = [other for other in seen if state[other] == state[agent]]
        shift = beside.index(agent) - (len(beside) - 1) / 2
        y += 0.22 * town.cells[state[agent], LANDMARK] + 0.1 * shift
        figures += placed(sprites.vehicle(agent_colour(agent), town.agent_names[agent][:1]), x + 0.6 * shift, y, 0.9)
    return Scene(_SIDE, _SIDE, _backdrop(town, viewer is not None), tuple(figures))


def text(town: Town, state: np.ndarray, viewer: int | None) -> str:
    seen = _seen_agents(town, state, viewer)
    lines = [
        f"{agent} {name}: {town.names[state[agent]] if agent in seen else 'out of sight'}"
        for agent, name in enumerate(town.agent_names)
    ]
    lines += [
        f"[{'x' if status == DONE else ' '}] {town.names[site[CELL]]}: needs {site[NEEDS]}, saves {site[PEOPLE]}"
        for site, status in zip(town.sites, state[len(town.starts) :], strict=True)
    ]
    return "\n".join(lines)


def _seen_agents(town: Town, state: np.ndarray, viewer: int | None) -> list[int]:
    return [
        agent
        for agent in range(len(town.starts))
        if viewer is None or state[agent] == state[viewer] or town.cells[state[agent], LANDMARK]
    ]


def _crowd(people: int, x: float, y: float) -> list[Shape]:
    shown = people if people <= _MOST_FIGURES else 1
    shapes = [] if shown == people else [label(x + 0.5, y - 0.72, str(people), 0.3, INK, WHITE)]
    for index in range(shown):
        shapes += placed(sprites.person(ORANGE), x + 0.08 + 0.27 * (index - (shown - 1) / 2), y - 0.68, 0.55)
    return shapes


@lru_cache(maxsize=8)
def _backdrop(town: Town, is_dim: bool) -> tuple[Shape, ...]:
    """In one agent's view the land is dim, and only the landmarks are lit."""
    shapes = [rect(0, 0, _SIDE, _SIDE, _DIM_LAND if is_dim else _LAND)]
    for group, name in enumerate(town.groups):
        if not town.places[name].exits:  # An island, which its sites give a way onto.
            island = position(town.places[name].at)
            shapes += [circle(*island, 1.75, SKY), circle(*island, 1.1, _LAND)]
            for cell in town.sites[town.sites[:, GROUP] == group, CELL]:
                shapes.append(line([position(town.spots[cell]), island], "#b9b3a4", 0.2))
    for cell, spot in enumerate(town.spots):
        ends = [town.spots[other] for other in town.cells[cell, :MAX_EXITS] if other > cell]
        shapes += [line([position(spot), position(end)], _ROAD, 0.3) for end in ends]
    for spot in town.spots:
        shapes += [circle(*position(spot), 0.19, _ROAD), circle(*position(spot), 0.08, WHITE)]

    colours = {town.names[start]: agent_colour(agent) for agent, start in enumerate(town.starts)}
    sites = [town.names[cell] for cell in town.sites[:, CELL]]
    drawn = {name: place for name, place in town.places.items() if place.is_landmark or name in sites}
    for name, place in drawn.items():
        x, y = position(place.at)
        shapes.append(circle(x, y, 0.64, _PLOT if place.is_landmark else _LAND, _ROAD, 0.03))
        if place.icon != "bridge":
            colour = colours.get(name, PURPLE if place.icon == "shop" else GREY)
            shapes += placed(getattr(sprites, place.icon)(colour), x, y - 0.03, 0.95)
        elif name not in sites:
            shapes += placed(sprites.bridge(is_whole=True), x, y)
    for name, place in drawn.items():
        x, y = position(place.at)
        shapes.append(label(x, y + 0.8, name.replace("_", " ").capitalize(), 0.3, INK, _PLOT))
    return tuple(shapes)
