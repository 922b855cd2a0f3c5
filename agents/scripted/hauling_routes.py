"""Hauling members' action values from distances. A carrier's way depends on which items it believes to be in it."""

import numpy as np

from agents.scripted.walking import walking_value
from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.graphs import UNREACHABLE
from teamenvs.families.hauling.rules import HANDLE, HOME, ITEMS, STAY, destination, load_of
from teamenvs.task import NONE


@subkernel
def _search(cells: np.ndarray, truck: int, estimate: np.ndarray, steps: np.ndarray, queue: np.ndarray) -> None:
    """Breadth first from the truck, as a carrier may move."""
    for cell in range(len(steps)):
        steps[cell] = UNREACHABLE
    steps[truck], queue[0], done, found = 0, truck, 0, 1
    while done < found:
        for move in range(STAY):
            neighbour = destination(cells, truck, estimate, queue[done], move, True)
            if steps[neighbour] == UNREACHABLE:
                steps[neighbour], queue[found] = steps[queue[done]] + 1, neighbour
                found += 1
        done += 1


@kernel
def write_values(
    cells: np.ndarray, truck: int, joint: bool, distances: np.ndarray, state_estimates: np.ndarray, intents: np.ndarray,
    routes: np.ndarray, obstacles: np.ndarray, queue: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Fill `values[N, A, K]`. A carrier's route is kept until the items that it believes to be at home change."""
    for env in range(len(intents)):
        for agent in range(2):
            estimate, intent, route = state_estimates[env, agent], intents[env, agent], routes[env, agent]
            cell, load = estimate[agent], load_of(estimate, agent, joint)
            if load != NONE:
                at_home = 0
                for item in range(len(estimate) - ITEMS):
                    at_home |= (estimate[ITEMS + item] == HOME) << item
                if at_home != obstacles[env, agent]:
                    obstacles[env, agent] = at_home
                    _search(cells, truck, estimate, route, queue)
            wants_truck = intent == len(estimate) - ITEMS
            delivers = wants_truck and load != NONE
            fetches = not wants_truck and load == NONE and estimate[ITEMS + intent] == HOME
            target = load if delivers else intent  # A carrier that other items shut in puts its load back.
            for action in range(values.shape[2]):
                after = destination(cells, truck, estimate, cell, action, load != NONE)
                if delivers and route[cell] != UNREACHABLE:
                    now, then = route[cell], route[after]
                elif delivers or fetches:
                    now, then = distances[cell, target], distances[after, target]
                else:
                    now = then = UNREACHABLE  # With nothing to do, it wanders.
                is_never = action == HANDLE and now != 0
                values[env, agent, action] = -np.inf if is_never else walking_value(now, then, action == HANDLE)
