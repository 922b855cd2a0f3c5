"""The maps of a yard layout: one that is drawn in it, or a set of seeds for the generator."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_count
from teamenvs.common.settings import Section
from teamenvs.families.graphs import UNREACHABLE, cell_name
from teamenvs.families.yard import generator, paths
from teamenvs.families.yard.generator import START, SYMBOLS, TRUCK
from teamenvs.families.yard.state import (
    MAX_AGENTS,
    MAX_ITEMS,
    MAX_SIDE,
    MAX_WEIGHT,
    Sizes,
    item_names,
    name_fields,
    split,
    wall_flags,
)
from teamenvs.task.rules import RuleBreach

AGENTS, SIZE, ITEMS, VIEW, MAPS = 4, 11, 6, 5, range(1000)
MIN_SIDE, MAX_VIEW, MAX_SEED, MAX_LISTED = 5, 31, 2**63 - 1, 100_000
GENERATOR_KEYS = ("agents", "size", "items", "maps")


class DrawnMap:
    """The one map of a layout that has a `map`."""

    def __init__(self, section: Section) -> None:
        if given := [key for key in GENERATOR_KEYS if key in section.entries]:
            raise section.error(f"{given[0]} is for generated maps, so it cannot stand beside a map")
        grid = np.array([[*map(SYMBOLS.index, row)] for row in section.grid("map", SYMBOLS, MAX_SIDE)], np.int8)
        found = np.bincount(grid.ravel(), minlength=len(SYMBOLS)).tolist()
        check_count(f"{section.where}: the number of trucks (T) on the map", found[TRUCK], 1, 1)
        agents = check_count(f"{section.where}: the number of starts (@) on the map", found[START], 2, MAX_AGENTS)
        items = sum(found[1 : MAX_WEIGHT + 1])
        check_count(f"{section.where}: the number of items (1, 2 or 3) on the map", items, 1, MAX_ITEMS)
        self.sizes: Sizes = agents, items, grid.shape[0], grid.shape[1]
        self.seeds = None
        self._start = np.empty((1, len(name_fields(self.sizes))), np.int16)
        generator.write_start(self.sizes, grid, self._start[0])
        if fault := start_fault(self.sizes, self._start):
            raise section.error(str(fault))

    def write_starts(self, key: int, episodes: np.ndarray, states: np.ndarray) -> None:
        states[:] = self._start


class SeededMaps:
    """The generator's maps for `seeds`. A range of any length takes no memory."""

    def __init__(self, section: Section) -> None:
        agents = section.count("agents", AGENTS, least=2, most=MAX_AGENTS)
        size = section.count("size", SIZE, least=MIN_SIDE, most=MAX_SIDE)
        items = section.count("items", ITEMS, most=MAX_ITEMS)
        if 1 + items + agents > generator.room(size):
            raise section.error(
                f"a map of size {size} has no room for {agents} agents, {items} items and the truck: "
                f"they need a cell each, and {generator.room(size)} are open"
            )
        self.sizes: Sizes = agents, items, size, size
        self.seeds = seeds = _read_seeds(section)
        self._last = seeds.index(seeds[-1]) if isinstance(seeds, range) else len(seeds) - 1  # len() overflows sooner.

    def write_starts(self, key: int, episodes: np.ndarray, states: np.ndarray) -> None:
        indices = np.empty(len(episodes), np.int64)
        generator.draw_maps(key, episodes, self._last, indices)
        drawn = np.array([self.seeds[index] for index in indices.tolist()], np.int64)
        generator.write_starts(self.sizes, drawn, np.empty(self.sizes[2:], np.int8), states)


def checked_seeds(maps: Any, name: str = "maps") -> range | tuple[int, ...]:
    """Return a range of seeds in rising order, or else a tuple of them."""
    if isinstance(maps, str | bytes) or not isinstance(maps, Iterable):
        raise InputError(f"{name} must be a range or a list of seeds, such as range(1000) or [7], not {maps!r}")
    listed = [*maps[:1], *maps[-1:]] if isinstance(maps, range) else [*islice(maps, MAX_LISTED + 1)]
    if not listed:
        raise InputError(f"{name} is empty; it needs at least one seed")
    if len(listed) > MAX_LISTED:
        raise InputError(f"{name} lists more than {MAX_LISTED:,} seeds; use a range, which may have any length")
    seeds = [check_count(f"each seed in {name}", seed, 0, MAX_SEED) for seed in listed]
    if isinstance(maps, range):
        return range(min(seeds), max(seeds) + 1, min(abs(maps.step), MAX_SEED))
    return tuple(sorted(seeds) if isinstance(maps, set | frozenset) else seeds)


def _read_seeds(section: Section) -> range | tuple[int, ...]:
    maps = section.entries.get("maps", MAPS)
    if isinstance(maps, dict):
        table = Section(maps, f"{section.where}, maps")
        table.allow("start", "stop", "step")
        maps = range(table.count("start", 0, least=0), table.count("stop", least=0), table.count("step", 1))
    elif not isinstance(maps, list | range):
        raise section.error(f"maps must be a list of seeds, or a table such as {{ stop = 1000 }}, not {maps!r}")
    return checked_seeds(maps, f"{section.where}: maps")


def start_fault(sizes: Sizes, states: np.ndarray) -> RuleBreach | None:
    """Find why one of `states[M, F]` is not the beginning of a solvable map, if one is not."""
    first, agents = split(states, sizes), sizes[0]
    fields, names = split(np.array([*name_fields(sizes)]), sizes), [*item_names(sizes[1]), "the truck"]
    rows, columns = np.hstack([first.rows, first.target_rows]), np.hstack([first.columns, first.target_columns])
    cells = rows * sizes[3] + columns
    in_wall = wall_flags(states, sizes)[np.arange(len(states))[:, None], rows, columns]
    from_agents, from_truck = paths.walks(sizes, states)
    cut_off = np.hstack([from_agents[:, :, -1, -1], from_truck]) == UNREACHABLE
    place_fields = np.hstack([fields.rows, fields.target_rows])
    checks = [  # What is wrong [M, any], the first of the places that it covers, its fields, and the problem.
        (first.loads != 0, 0, fields.loads, "must begin with no load"),
        (first.statuses != 0, agents, fields.statuses, "must begin as waiting"),
        (first.weights == 0, agents, fields.weights, "weighs nothing"),
        (first.weights > agents, agents, fields.weights, f"needs more carriers than the {agents} agents"),
        (in_wall, 0, place_fields, "is in a wall"),
        ((cells[:, :, None] == cells[:, None]).sum(axis=2) > 1, 0, place_fields, "does not have its cell to itself"),
        (cut_off, 0, place_fields, "is cut off from the truck by walls"),
    ]
    for is_wrong, skipped, at_fault, problem in checks:
        for index, column in np.argwhere(is_wrong)[:1].tolist():
            place = skipped + column
            what = "the agent" if place < agents else names[place - agents]
            where = cell_name(int(rows[index, place]), int(columns[index, place]))
            return RuleBreach(index, str(at_fault[column]), f"{what} on {where} {problem}")
    return None
