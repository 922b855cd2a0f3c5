"""The hauling kernels.

A state is [agent 0's cell, agent 1's cell, each item's status]. `cells[C, 9]` has a row for each cell that
is no wall: where each of the six actions leads, then the item whose home it is, its row and its column.
"""

import numpy as np

from teamenvs.common.jit import copy_state, kernel, subkernel, unsigned
from teamenvs.task import NONE

UP, DOWN, LEFT, RIGHT, STAY, HANDLE = range(6)
HOME_OF, ROW, COLUMN = 6, 7, 8
HOME, DELIVERED, HELD = 0, 1, 2  # Where one agent can carry an item, agent 1 holds it as HELD + 1.
ITEMS = 2  # The first item's state field.


@subkernel
def held_status(agent: int, joint: bool) -> int:
    return HELD if joint else HELD + agent


@subkernel
def load_of(state: np.ndarray, agent: int, joint: bool) -> int:
    """The item in an agent's hands, or -1."""
    for item in range(len(state) - ITEMS):
        if state[unsigned(ITEMS + item)] == held_status(agent, joint):
            return item
    return NONE


@subkernel
def in_view(cells: np.ndarray, cell: int, other: int) -> bool:
    return (abs(cells[cell, ROW] - cells[other, ROW]) <= 1) & (abs(cells[cell, COLUMN] - cells[other, COLUMN]) <= 1)


@subkernel
def _lying_at(cells: np.ndarray, state: np.ndarray, cell: int) -> int:
    item = cells[unsigned(cell), HOME_OF]
    return item if item != NONE and state[ITEMS + item] == HOME else NONE


@subkernel
def destination(cells: np.ndarray, truck: int, state: np.ndarray, cell: int, action: int, loaded: bool) -> int:
    target = cells[unsigned(cell), unsigned(action)]
    is_barred = _lying_at(cells, state, target) != NONE if loaded else target == truck
    return cell if is_barred else target


@subkernel
def _haul_together(
    cells: np.ndarray,
    truck: int,
    starts: tuple[int, int],
    state: np.ndarray,
    actions: np.ndarray,
    successors: np.ndarray,
) -> bool:
    """Items need both agents. Change `successors[2, F]`, two copies of the state; return whether they differ."""
    cell, load = state[0], load_of(state, 0, True)
    both_handle = actions[0] == HANDLE and actions[1] == HANDLE
    if load == NONE:
        for agent in range(2):
            successors[0, agent] = destination(cells, truck, state, state[agent], actions[agent], False)
        if both_handle and state[1] == cell and _lying_at(cells, state, cell) != NONE:
            successors[0, ITEMS + cells[cell, HOME_OF]] = HELD
    elif both_handle:
        if cell == truck:
            successors[0, 0], successors[0, 1], successors[0, ITEMS + load] = starts[0], starts[1], DELIVERED
        elif cells[cell, HOME_OF] == load:
            successors[0, ITEMS + load] = HOME
    elif not (actions[0] < STAY and actions[0] ^ 1 == actions[1]):  # Opposite directions differ in the last bit.
        for leader in range(2):
            successors[leader, 0] = successors[leader, 1] = destination(
                cells, truck, state, cell, actions[leader], True
            )
        return successors[0, 0] != successors[1, 0]
    return False


@subkernel
def _haul_alone(
    cells: np.ndarray,
    truck: int,
    starts: tuple[int, int],
    state: np.ndarray,
    actions: np.ndarray,
    successors: np.ndarray,
) -> bool:
    """Items need one agent. Agent i wins a contest in row i of `successors[2, F]`; return if there is one."""
    loads = load_of(state, 0, False), load_of(state, 1, False)
    pickers = carriers = 0
    for agent in range(2):
        cell, load = state[agent], loads[agent]
        target = destination(cells, truck, state, cell, actions[agent], load != NONE)
        carriers += load != NONE
        if actions[agent] == HANDLE:
            item, status = load, NONE
            if load == NONE and _lying_at(cells, state, cell) != NONE:
                item, status = cells[cell, HOME_OF], HELD + agent
                pickers += 1
            elif load != NONE and cell == truck:
                target, status = starts[agent], DELIVERED
                carriers -= 1
            elif load != NONE and cells[cell, HOME_OF] == load and loads[1 - agent] == NONE:
                status = HOME
            if status != NONE:
                successors[0, ITEMS + item] = successors[1, ITEMS + item] = status
        successors[0, agent] = successors[1, agent] = target

    if pickers == 2 and state[0] == state[1]:
        successors[0, ITEMS + cells[state[0], HOME_OF]] = HELD
        return True
    if carriers == 2:
        collide = successors[0, 0] == successors[0, 1]
        if collide and successors[0, 0] != state[0] and successors[0, 1] != state[1]:
            successors[0, 1], successors[1, 0] = state[1], state[0]
            return True
        if collide or (successors[0, 0] == state[1] and successors[0, 1] == state[0]):
            successors[0, 0], successors[0, 1] = state[0], state[1]
    return False


@kernel
def write_outcomes(
    cells: np.ndarray, truck: int, start_0: int, start_1: int, joint: bool, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(states)):
        state, after = states[env], successors[env]
        copy_state(state, after[0])
        copy_state(state, after[1])
        if joint:
            is_random = _haul_together(cells, truck, (start_0, start_1), state, actions[env], after)
        else:
            is_random = _haul_alone(cells, truck, (start_0, start_1), state, actions[env], after)
        chances[env, 1] = 0.5 * is_random
        chances[env, 0] = 1 - chances[env, 1]
        rewards[env, 0] = rewards[env, 1] = -1
        field = ITEMS
        while field < len(state) and after[0, unsigned(field)] == DELIVERED:
            field += 1
        finished[env, 0] = finished[env, 1] = field == len(state)


@kernel
def write_loads(joint: bool, states: np.ndarray, loads: np.ndarray) -> None:
    for env in range(len(states)):
        for agent in range(2):
            loads[env, agent] = load_of(states[env], agent, joint)


@subkernel
def observation_columns(height: int, width: int, items: int) -> tuple[int, int, int, int, int]:
    """Where the blocks after `row` start: column, load, teammate, teammate_load, items."""
    load = height + width
    return height, load, load + items, load + items + 9, load + 2 * items + 9


@kernel
def write_observations(
    cells: np.ndarray, home_in_view: np.ndarray, height: int, width: int, joint: bool,
    states: np.ndarray, obs: np.ndarray, masks: np.ndarray,
) -> None:  # fmt: skip
    column_at, load_at, teammate_at, teammate_load_at, items_at = observation_columns(
        height, width, home_in_view.shape[1]
    )
    for agent in range(2):
        own, teammates = held_status(agent, joint), held_status(1 - agent, joint)
        for env in range(len(states)):
            seen = obs[env, agent]
            cell, other = unsigned(states[env, agent]), unsigned(states[env, unsigned(1 - agent)])
            row, column = cells[cell, ROW], cells[cell, COLUMN]
            seen[unsigned(row)] = seen[unsigned(column_at + column)] = 1
            down, right = unsigned(cells[other, ROW] - row + 1), unsigned(cells[other, COLUMN] - column + 1)
            sees_teammate = (down < 3) & (right < 3)  # Unsigned, so a negative offset is large.
            seen[unsigned(teammate_at + sees_teammate * (3 * down + right))] = sees_teammate
            for item in range(home_in_view.shape[1]):
                status = states[env, unsigned(ITEMS + item)]
                if status == HOME:
                    seen[unsigned(items_at + item)] = home_in_view[cell, item]
                elif status != DELIVERED:
                    seen[unsigned(load_at + item)] = status == own
                    seen[unsigned(teammate_load_at + item)] = sees_teammate & (status == teammates)
