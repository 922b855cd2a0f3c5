"""A rescue map, read and checked: places, the roads between them, the sites and the starts."""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from teamenvs.common.errors import check_number, unknown
from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point
from teamenvs.families.graphs import UNREACHABLE, steps_from
from teamenvs.families.rescue.rules import CELL, GROUP, MAX_EXITS, NEEDS, NEXT_IN_GROUP, SITE, STAY
from teamenvs.task import NONE

MAX_CELLS, MAX_AGENTS, MAX_SITES = 5000, 32, 64
ICONS = ("building", "station", "hospital", "hall", "tent", "shop", "bridge")


class Place(NamedTuple):
    exits: list[str]  # With none, the place is only drawn.
    at: Point
    is_landmark: bool
    icon: str


class Road(NamedTuple):
    cells: list[int]  # From place to place, both included.
    bend: Point = (0, 0)  # How far its middle is drawn from the straight line.


class Town:
    """Cells are the places that have exits, then each road's cells. `cells` and `sites` are the kernels' tables."""

    def __init__(self, section: Section) -> None:
        self.places = _read_places(section)
        self.names = [name for name, place in self.places.items() if place.exits]
        self.roads: list[Road] = []
        self._index = {name: cell for cell, name in enumerate(self.names)}
        self.cells = self._lay_roads(section)

        agents = section.sections("agents")
        if not 1 <= len(agents) <= MAX_AGENTS:
            raise section.error(f"agents must list 1 to {MAX_AGENTS} agents, not {len(agents)}")
        for agent in agents:
            agent.allow("name", "start")
        self.agent_names = tuple(agent.text("name", f"Agent {n}") for n, agent in enumerate(agents))
        self.starts = [self._index[_place(agent, "start", self._index)] for agent in agents]

        self.groups: list[str] = []  # Where each group of people waits.
        self.sites = self._read_sites(section)
        self.cells[self.sites[:, CELL], SITE] = np.arange(len(self.sites))
        self.distances = np.stack([steps_from(cell, self.cells[:, :STAY]) for cell in self.sites[:, CELL]], 1)
        for site, steps in zip(self.sites, self.distances[self.starts].T, strict=True):
            if (able := int((steps != UNREACHABLE).sum())) < site[NEEDS]:
                raise section.error(
                    f"the site {self.names[site[CELL]]} needs {site[NEEDS]} agent(s), but only {able} can reach it"
                )

    def _lay_roads(self, section: Section) -> np.ndarray:
        first_steps: dict[tuple[str, str], int] = {}
        road_exits = []
        for road in section.sections("roads", []):
            road.allow("from", "to", "cells", "via")
            start, end = _place(road, "from", self._index), _place(road, "to", self._index)
            if end not in self.places[start].exits:
                raise road.error(f"the road leads nowhere: {end} is not among the exits of {start}")
            if (start, end) in first_steps:
                raise road.error(f"there is already a road between {start} and {end}")
            length = road.count("cells", least=0)
            if len(self.names) + length > MAX_CELLS:
                raise road.error(f"the map passes the limit of {MAX_CELLS} cells")
            path = [self._index[start], *range(len(self.names), len(self.names) + length), self._index[end]]
            first_steps[start, end], first_steps[end, start] = path[1], path[-2]
            road_exits += [[path[n + 1], path[n - 1]] for n in range(1, length + 1)]
            self.names += [f"{start}-{end}-{n}" for n in range(1, length + 1)]
            x, y = np.mean([self.places[start].at, self.places[end].at], axis=0).tolist()
            via = _point(road, "via", [x, y])
            self.roads.append(Road(path, (via[0] - x, via[1] - y)))
        self.roads += [
            Road([cell, self._index[other]])
            for name, cell in self._index.items()
            for other in self.places[name].exits
            if name < other and (name, other) not in first_steps
        ]

        place_exits = [
            [first_steps.get((name, other), self._index[other]) for other in self.places[name].exits]
            for name in self._index
        ]
        landmarks = [self.places[name].is_landmark for name in self._index] + [False] * len(road_exits)
        return np.array(
            [
                [*exits, *[cell] * (MAX_EXITS + 2 - len(exits)), len(exits), landmarks[cell], NONE]
                for cell, exits in enumerate(place_exits + road_exits)
            ]
        )

    def _read_sites(self, section: Section) -> np.ndarray:
        entries = section.sections("sites")
        if not 1 <= len(entries) <= MAX_SITES:
            raise section.error(f"sites must list 1 to {MAX_SITES} sites, not {len(entries)}")
        sites: dict[str, list[int]] = {}
        people: dict[str, int] = {}
        for site in entries:
            site.allow("place", "needs", "people", "saves")
            place = _place(site, "place", self._index)
            if place in sites:
                raise site.error(f"{place} is already a site")
            if re.fullmatch(r"episode|step|(pos|action|intent|advice)_\d+", place):
                raise site.error(f"a site cannot be named {place!r}: episode files use that column")
            group = _place(site, "saves", self.places) if "saves" in site.entries else place
            count = site.count("people", most=10**6)
            if people.setdefault(group, count) != count:
                raise site.error(f"people is {count}, but another site saves {people[group]} at {group}")
            sites[place] = [self._index[place], site.count("needs", 1), count, list(people).index(group), NONE]
        self.groups = list(people)
        table = np.array(list(sites.values()))
        for members in (np.flatnonzero(table[:, GROUP] == index) for index in range(len(people))):
            table[members, NEXT_IN_GROUP] = np.roll(members, 1)
        return table


def _place(section: Section, key: str, places: Collection[str]) -> str:
    if (name := section.text(key)) not in places:
        raise section.error(f"{key}: {unknown('place (or one with no exits)', name, places)}")
    return name


def _point(section: Section, key: str, default: list[float]) -> Point:
    point = section.value(key, list, "[x, y]", default)
    if len(point) != 2:
        raise section.error(f"{key} must be [x, y], not {point!r}")
    x, y = (check_number(f"{section.where}: {key}", value, 0, 1) for value in point)
    return x, y


def _read_places(section: Section) -> dict[str, Place]:
    entries = section.sections("places")
    if len(entries) > MAX_CELLS:
        raise section.error(f"the map passes the limit of {MAX_CELLS} cells")
    places: dict[str, Place] = {}
    for number, entry in enumerate(entries):
        entry.allow("name", "exits", "at", "landmark", "icon")
        name, exits = entry.name("name"), entry.texts("exits")
        if name in places:
            raise entry.error(f"there is already a place named {name}")
        if len(exits) > MAX_EXITS:
            raise entry.error(f"{name} has {len(exits)} exits; a place can have at most {MAX_EXITS}")
        if name in exits or len(set(exits)) < len(exits):
            raise entry.error(f"each exit of {name} must lead to a different place, and not to {name} itself")
        angle = 2 * math.pi * number / len(entries)
        at = _point(entry, "at", [0.5 + 0.45 * math.sin(angle), 0.5 - 0.45 * math.cos(angle)])
        places[name] = Place(exits, at, entry.flag("landmark", True), entry.choice("icon", ICONS, ICONS[0]))

    for entry, (name, place) in zip(entries, places.items(), strict=True):
        for other in place.exits:
            if other not in places:
                raise entry.error(f"an exit of {name} leads nowhere: {unknown('place', other, places)}")
            if name not in places[other].exits:
                raise entry.error(f"{name} has an exit to {other}, but {other} has none back to {name}")
    return places
