"""How far a cook is from facing each station."""

from typing import NamedTuple

import numpy as np

from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.rules import (
    CELL,
    CONTENTS,
    COUNTER,
    FACING,
    FIELD,
    ITEMS,
    NEXT,
    POT,
    SERVING,
    SOUP,
    STATION,
    STAY,
)
from teamenvs.task import NONE

FAR = 999  # The steps to what cannot be reached.


class Routes(NamedTuple):
    """A goal is an intent or, from X on, one counter. Of several like stations, any will do."""

    ahead: np.ndarray  # As in `Floor`.
    goals: np.ndarray  # [C, 4]: the goal that each cell faces in each direction, or -1.
    steps: np.ndarray  # [C, goals]: from a cell, for a cook who does not face the goal yet and meets nobody.
    can_use: np.ndarray  # [C, items]: whether a cook there can reach where an item is wanted.
    pots: int


def routes_of(floor: Floor) -> Routes:
    pots, intents, stations = len(floor.pots), len(floor.intents), floor.ahead[..., STATION]
    goals = np.where(stations == COUNTER, floor.ahead[..., FIELD] - CONTENTS - pots + intents, stations)
    steps = np.empty((intents + len(floor.counters), len(goals)), np.int64)
    _flood_all(floor.ahead, goals, np.empty(len(goals), np.int64), steps)
    can_use = np.tile(steps[POT:intents].min(axis=0)[:, None] < FAR, len(ITEMS))
    can_use[:, SOUP] = steps[SERVING] < FAR
    return Routes(floor.ahead, goals, steps.T.copy(), can_use, pots)


@subkernel
def flood(ahead: np.ndarray, goals: np.ndarray, goal: int, barred: int, queue: np.ndarray, steps: np.ndarray) -> None:
    """Fill `steps[C]` to `goal`, never through the cell `barred`."""
    steps[:], count = FAR, 0
    for cell in range(len(steps)):
        for way in range(STAY):
            if goals[cell, way] == goal and cell != barred:
                # One turn from the cell itself, or one step from the cell behind it. Opposite ways differ in a bit.
                for start in (cell, ahead[cell, way ^ 1, NEXT]):
                    if steps[start] == FAR and start != barred:
                        steps[start], queue[count], count = 1, start, count + 1
    done = 0
    while done < count:
        cell, done = queue[done], done + 1
        for way in range(STAY):
            there = ahead[cell, way, NEXT]
            if steps[there] == FAR and there != barred:
                steps[there], queue[count], count = steps[cell] + 1, there, count + 1


@kernel
def _flood_all(ahead: np.ndarray, goals: np.ndarray, queue: np.ndarray, steps: np.ndarray) -> None:
    for goal in range(len(steps)):
        flood(ahead, goals, goal, NONE, queue, steps[goal])


@subkernel
def distance(routes: Routes, cell: int, facing: int, goal: int) -> int:
    return 0 if routes.goals[cell, facing] == goal else routes.steps[cell, goal]


@kernel
def write_distances(routes: Routes, states: np.ndarray, counters: np.ndarray, distances: np.ndarray) -> None:
    """Fill `distances[N, 2, K, X]` after each action. `counters[N, 2]` are the goals that `counter` stands for."""
    for env in range(len(states)):
        for cook in range(2):
            cell, facing = int(states[env, CELL + cook]), int(states[env, FACING + cook])
            for action in range(distances.shape[2]):
                there, way = (routes.ahead[cell, action, NEXT], action) if action < STAY else (cell, facing)
                for intent in range(distances.shape[3]):
                    goal = counters[env, cook] if intent == COUNTER else intent
                    distances[env, cook, action, intent] = distance(routes, there, way, goal)
