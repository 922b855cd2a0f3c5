"""Hauling members' action values from distances. A carrier's way depends on which items it believes to be in it."""

import numpy as np

from agents.scripted.walking import walking_value
from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.graphs import UNREACHABLE
from teamenvs.families.hauling.rules import HANDLE, HOME, ITEMS, STAY, destination, load_of
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.task import NONE


class CarrierRoutes:
    """Each member's steps to the truck around the items that it believes to be at home, kept until those change."""

    def __init__(self, task: HaulingTask, size: int) -> None:
        self._task = task
        self._steps = np.empty((size, 2, len(task.floor.cells)), np.int16)
        self._obstacles = np.full((size, 2), NONE)  # The items that each route avoids, as bits.

    def write_values(self, state_estimates: np.ndarray, intents: np.ndarray, values: np.ndarray) -> None:
        """Fill `values[N, A, K]` for `state_estimates[N, A, F]` and `intents[N, A]`."""
        floor, joint = self._task.floor, self._task.joint
        queue = np.empty(len(floor.cells), np.int64)
        _plan_routes(floor.cells, floor.truck, joint, state_estimates, self._obstacles, self._steps, queue)
        _walk(floor.cells, floor.truck, joint, floor.distances, self._steps, state_estimates, intents, values)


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
def _plan_routes(
    cells: np.ndarray, truck: int, joint: bool, state_estimates: np.ndarray,
    obstacles: np.ndarray, steps: np.ndarray, queue: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(state_estimates)):
        for agent in range(2):
            estimate, at_home = state_estimates[env, agent], 0
            for item in range(len(estimate) - ITEMS):
                at_home |= (estimate[ITEMS + item] == HOME) << item
            if at_home != obstacles[env, agent] and load_of(estimate, agent, joint) != NONE:
                obstacles[env, agent] = at_home
                _search(cells, truck, estimate, steps[env, agent], queue)


@kernel
def _walk(
    cells: np.ndarray, truck: int, joint: bool, distances: np.ndarray, routes: np.ndarray,
    state_estimates: np.ndarray, intents: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(intents)):
        for agent in range(2):
            estimate, intent, route = state_estimates[env, agent], intents[env, agent], routes[env, agent]
            cell, load = estimate[agent], load_of(estimate, agent, joint)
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
