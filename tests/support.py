"""What several test files share. The expensive parts are made once per process."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs.catalog import parse_layout

ROOT = Path(__file__).parents[1]
TEAM_TASKS = ("movers", "cleanup", "flood", "blackout")
KITCHENS = ("cramped_room", "asymmetric_advantages", "coordination_ring", "forced_coordination", "counter_circuit")


def needs(is_there, what):
    """Skip a test that lacks something optional; in CI, fail instead."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def reference(name):
    """The path of a file of the TIC authors' data, which lives beside the repository."""
    path = ROOT.parent / "shared" / "reference" / name
    needs(path.exists(), f"the reference data in ../shared/reference ({name})")
    return path


@cache
def scripted_episodes(task, count=500, seed=0):
    return teamenvs.record(task, agents.scripted_team(task), count, seed)


@cache
def fitted(task, learner="pooled"):
    """A model of the scripted team. Its values are computed on first use, and then kept."""
    if task in ("yard", "kitchen"):
        return coach.fit(scripted_episodes(task, 100 if task == "yard" else 20))
    return coach.fit(scripted_episodes(task).keep_labels(0.3), learner)


def quick_strategy(task):
    """The default coach, but where it takes ten seconds to solve. Movers and Flood try it on the same families."""
    return "search" if task in ("cleanup", "blackout") else None


def hauling_layout(rows, carriers=1, horizon=30):
    return f'family = "hauling"\ncarriers = {carriers}\nhorizon = {horizon}\nmap = """\n{chr(10).join(rows)}\n"""\n'


def kitchen_layout(*rows):
    return f'family = "kitchen"\nmap = """\n{chr(10).join(rows)}\n"""\n'


def rescue_layout(places, sites, starts, road_cells=0, horizon=12):
    """A ring of `places` named p0, p1, ... `sites` maps a place's number to the agents that it needs."""
    ring = [(f"p{n}", f"p{(n + 1) % places}", f"p{(n - 1) % places}") for n in range(places)]
    lines = ['family = "rescue"', f"horizon = {horizon}"]
    lines += [f'[[places]]\nname = "{own}"\nexits = ["{after}", "{before}"]' for own, after, before in ring]
    lines += [f'[[roads]]\nfrom = "{own}"\nto = "{after}"\ncells = {road_cells}' for own, after, _ in ring]
    lines += [f'[[sites]]\nplace = "p{place}"\nneeds = {needs}\npeople = {needs}' for place, needs in sites.items()]
    lines += [f'[[agents]]\nstart = "p{start}"' for start in starts]
    return "\n".join(lines) + "\n"


# Small enough to enumerate, and to tabulate in an instant.
SHED = parse_layout(hauling_layout(["A..B", "0.T1", "...."], carriers=2))
BARN = parse_layout(hauling_layout(["A..B", "0.T1", "..C."], carriers=1))
VILLAGE = parse_layout(rescue_layout(4, {1: 2, 2: 1, 3: 2}, [0, 2], road_cells=1))
HAMLET = parse_layout(rescue_layout(5, {1: 3, 3: 2}, [0, 0, 2], horizon=6))


def state_of(task, *names):
    return np.array([values.index(name) for values, name in zip(task.fields.values(), names, strict=True)], np.int16)


def same_episodes(one, other):
    names = ("ids", "offsets", "states", "actions", "intents", "advice", "rewards", "advised_actions")
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in names)


def grouped(names):
    """Parameters whose tests run in one process for each task, which then solves that task only once."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
