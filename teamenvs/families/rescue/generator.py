"""Random towns: a jittered grid of places, joined by a spanning tree and most of the other neighbouring pairs."""

import math
from itertools import product
from random import Random

from teamenvs.common.errors import check_count
from teamenvs.common.settings import to_toml, toml_value
from teamenvs.families.layout_task import MAX_HORIZON
from teamenvs.families.rescue.town import MAX_AGENTS, MAX_SITES

_EXTRA_ROADS = 0.6  # The share of neighbouring pairs, beyond the tree, that get a road.
_JITTER = 0.25  # Of the grid's spacing.
_STEPS_APART = 4  # Between neighbours, before the jitter.
_NEEDS = {1: 0.3, 2: 0.45, 3: 0.25}

_SITES_BY_ICON = {
    "hospital": "clinic dentist hospice hospital infirmary pharmacy",
    "hall": "abbey archive bank college court gallery library museum opera school temple theatre town_hall",
    "tent": "beach campsite circus fair garden marina meadow stadium",
    "shop": "bakery barber bookshop butcher cafe dairy diner florist grocer laundry market tailor tavern",
    "building": "barn brewery castle depot docks factory farm forge foundry granary hostel inn kennels manor mine "
    "office pottery prison sawmill stables studio tannery tower villa",
}
_ICONS = {name: icon for icon, names in _SITES_BY_ICON.items() for name in names.split()}
_STATIONS = "ash bay birch cedar elm fir hazel holly larch lime maple oak pine plum rowan yew"
_AGENTS = (
    "Ada Ben Cleo Dev Eva Finn Gia Hugo Ivy Jon Kai Lena Max Nia Omar Pia Quinn Rosa Sam Tara Uma Vic Wen Xia Yuri Zoe "
    "Arlo Bo Cy Dina Eli Fay"
)


def generate(seed: int, agents: int = 8, sites: int | None = None, horizon: int = 30) -> str:
    agents = check_count("agents", agents, most=MAX_AGENTS)
    sites = check_count("sites", 2 * agents if sites is None else sites, most=MAX_SITES)
    horizon = check_count("horizon", horizon, most=MAX_HORIZON)
    rng = Random(seed)
    stations = [f"{tree}_station" for tree in _STATIONS.split()[: math.ceil(agents / 2)]]
    targets = rng.sample(list(_ICONS), sites)
    least = len(stations) + sites + sites // 4
    rows = math.isqrt(least * 3 // 4)
    columns = math.ceil(least / rows)
    names = [*stations, *targets]
    names += [f"junction_{n + 1}" for n in range(rows * columns - len(names))]
    rng.shuffle(names)

    grid = dict(zip(product(range(rows), range(columns)), names, strict=True))
    points = {name: [n + 0.5 + rng.uniform(-_JITTER, _JITTER) for n in spot] for spot, name in grid.items()}
    roads = _roads(grid, rng)
    places: list[dict[str, object]] = [
        {"name": name, "exits": [a if b == name else b for a, b in roads if name in (a, b)]}
        | {"at": [round(x / columns, 3), round(y / rows, 3)]}
        | ({"icon": _ICONS.get(name, "station")} if name in targets or name in stations else {"landmark": False})
        for name, (y, x) in points.items()
    ]
    tables: dict[str, list[dict[str, object]]] = {
        "agents": [{"name": name, "start": stations[n // 2]} for n, name in enumerate(_AGENTS.split()[:agents])],
        "places": places,
        "roads": [
            {"from": a, "to": b, "cells": round(_STEPS_APART * math.dist(points[a], points[b])) - 1} for a, b in roads
        ],
        "sites": [_site(name, agents, rng) for name in sorted(targets)],
    }
    text = to_toml({"family": "rescue", "name": f"town_{seed}", "horizon": horizon, "advice_cost": 1})
    for key, entries in tables.items():
        text += f"\n{key} = [\n" + "".join(f"    {toml_value(key, entry)},\n" for entry in entries) + "]\n"
    return text


def _roads(grid: dict[tuple[int, int], str], rng: Random) -> list[tuple[str, str]]:
    """Kruskal's algorithm in a random order, which also keeps some of the pairs that close a loop."""
    pairs = [
        (name, grid[other])
        for (row, column), name in grid.items()
        for other in ((row, column + 1), (row + 1, column))
        if other in grid
    ]
    districts, kept = {name: {name} for name in grid.values()}, set()
    for one, other in rng.sample(pairs, len(pairs)):
        if other not in districts[one] or rng.random() < _EXTRA_ROADS:
            kept.add((one, other))
            joined = districts[one] | districts[other]
            districts |= dict.fromkeys(joined, joined)
    return [pair for pair in pairs if pair in kept]


def _site(name: str, agents: int, rng: Random) -> dict[str, object]:
    needs = min(rng.choices(list(_NEEDS), list(_NEEDS.values()))[0], agents)
    return {"place": name, "needs": needs, "people": rng.randint(needs, 2 * needs + 1)}
