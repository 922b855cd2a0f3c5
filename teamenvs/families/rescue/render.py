"""Drawing a rescue state, as a scene or as text."""

import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from teamenvs.drawing import Scene, Shape, circle, label, line, rect, sprites
from teamenvs.drawing.scene import GREY, INK, ORANGE, PURPLE, SKY, WHITE, agent_colour, initials, placed
from teamenvs.families.rescue.geometry import NAME_SIZE, PLOT_RADIUS, geometry
from teamenvs.families.rescue.rules import CELL, DONE, GROUP, LANDMARK, NEEDS, PEOPLE
from teamenvs.families.rescue.town import Town

_LAND, _DIM_LAND, _ROAD, _PLOT, _SHADE = "#e9efdf", "#9aa39b", "#767e88", "#fbfaf6", "#2a313b80"
_MOST_FIGURES = 4  # A larger crowd is written as a number.
_UNIT_PIXELS = 36


def scene(town: Town, state: np.ndarray, viewer: int | None) -> Scene:
    """Names and badges come last, so that nothing hides them."""
    drawn, done = geometry(town), state[len(town.starts) :] == DONE
    figures: list[Shape] = []
    badges: list[Shape] = []
    if viewer is not None and not town.cells[state[viewer], LANDMARK]:
        figures += placed([circle(0, 0, 0.55, "#ffffffb0")], *drawn.cells[int(state[viewer])])
    for site, is_done in zip(town.sites, done, strict=True):
        x, y = drawn.cells[site[CELL]]
        if town.places[town.names[site[CELL]]].icon == "bridge":
            figures += placed(sprites.bridge(is_whole=is_done), x, y)
        top = y - 0.82  # Above the vehicles that park there.
        if is_done:
            badges += placed(sprites.tick(), x - 0.35, top, 0.55)
        elif site[NEEDS] > 1 and not done[town.sites[:, GROUP] == site[GROUP]].any():
            badges += [circle(x - 0.7, top, 0.24, INK), label(x - 0.7, top, f"x{site[NEEDS]}", 0.28, WHITE)]
    for group, place in enumerate(town.groups):
        members = town.sites[:, GROUP] == group
        if not done[members].any():
            figures += _crowd(town.sites[members][0, PEOPLE], *drawn.places[place])
    figures += [*_vehicles(town, state, viewer), *_names(town), *badges]
    return Scene(drawn.side, drawn.side, _backdrop(town, viewer is not None), tuple(figures), _UNIT_PIXELS)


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


def _vehicles(town: Town, state: np.ndarray, viewer: int | None) -> list[Shape]:
    """Those on one cell park in rows, and shrink to fit."""
    parked, marks = defaultdict(list), initials(town.agent_names)
    for agent in _seen_agents(town, state, viewer):
        parked[state[agent]].append(agent)
    shapes: list[Shape] = []
    for cell, agents in parked.items():
        columns = math.ceil(math.sqrt(len(agents)))
        rows, size = math.ceil(len(agents) / columns), min(0.95, 1.6 / columns)
        x, y = geometry(town).cells[cell]
        y += 0.25 * (rows == 1 and town.names[cell] in geometry(town).names)
        for slot, agent in enumerate(agents):
            across, down = slot % columns - (columns - 1) / 2, slot // columns - (rows - 1) / 2
            vehicle = sprites.vehicle(agent_colour(agent), marks[agent])
            shapes += placed(vehicle, x + 0.92 * size * across, y + 0.68 * size * down, size)
    return shapes


def _crowd(people: int, x: float, y: float) -> list[Shape]:
    if people > _MOST_FIGURES:
        count = str(people)
        figure = placed(sprites.person(ORANGE), x + 0.02 - 0.11 * len(count), y - 0.72, 0.55)
        return [*figure, label(x + 0.2, y - 0.76, count, 0.36, INK, WHITE)]
    xs = [x + 0.1 + 0.27 * (index - (people - 1) / 2) for index in range(people)]
    return [shape for x in xs for shape in placed(sprites.person(ORANGE), x, y - 0.72, 0.55)]


@lru_cache(maxsize=8)
def _names(town: Town) -> list[Shape]:
    drawn, shapes = geometry(town), []
    for name, lines in drawn.names.items():
        x, y = drawn.places[name]
        for row, words in enumerate(lines):
            shapes.append(label(x, y + PLOT_RADIUS + NAME_SIZE * (0.45 + 1.1 * row), words, NAME_SIZE, INK, _PLOT))
    return shapes


@lru_cache(maxsize=8)
def _backdrop(town: Town, is_dim: bool) -> tuple[Shape, ...]:
    """In one agent's view the land is dim. Only the landmarks are lit."""
    drawn, land = geometry(town), _DIM_LAND if is_dim else _LAND
    shapes = [rect(0, 0, drawn.side, drawn.side, land)]
    for group, name in enumerate(town.groups):
        if not town.places[name].exits:  # An island, which its sites give a way onto.
            island = drawn.places[name]
            shapes += [circle(*island, 1.75, SKY), circle(*island, 1.1, _LAND)]
            for cell in town.sites[town.sites[:, GROUP] == group, CELL]:
                shapes.append(line([drawn.cells[cell], island], "#b9b3a4", 0.2))
    shapes += [line(road, _ROAD, 0.28) for road in drawn.roads]
    shapes += [circle(*spot, radius, fill) for radius, fill in ((0.17, _ROAD), (0.075, WHITE)) for spot in drawn.cells]

    colours = {town.names[start]: agent_colour(agent) for agent, start in enumerate(town.starts)}
    sites = {town.names[cell] for cell in town.sites[:, CELL]}
    for name in drawn.names:
        place, (x, y) = town.places[name], drawn.places[name]
        shapes.append(circle(x, y, PLOT_RADIUS, _PLOT if place.is_landmark else land, _ROAD, 0.03))
        if place.icon != "bridge":
            colour = colours.get(name, PURPLE if place.icon == "shop" else GREY)
            shapes += placed(getattr(sprites, place.icon)(colour), x, y - 0.03, 0.95)
        elif name not in sites:
            shapes += placed(sprites.bridge(is_whole=True), x, y)
        if not place.is_landmark:
            shapes.append(circle(x, y, PLOT_RADIUS, _SHADE))
    return tuple(shapes)
