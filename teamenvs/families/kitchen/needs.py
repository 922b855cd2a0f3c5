"""What the kitchen needs of each cook: which stations are worth a visit, as far as the state shows."""

import numpy as np

from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.kitchen.routes import FAR, Routes, distance
from teamenvs.families.kitchen.rules import (
    CELL,
    CONTENTS,
    COUNTER,
    DISH,
    DISHES,
    FACING,
    LOAD,
    NOTHING,
    ONION,
    ONIONS,
    POT,
    READY,
    RECIPE,
    SERVING,
    SOUP,
)

# An intent's urgency. One that is early gets a single item ahead of the need, or waits at a pot for the other cook.
POINTLESS, EARLY, NEEDED = range(URGENCIES := 3)


@subkernel
def _urgency(lack: int, has_room: bool) -> int:
    return NEEDED if lack > 0 else EARLY if lack == 0 and has_room else POINTLESS


@subkernel
def _is_usable(routes: Routes, cell: int, goal: int, item: int) -> bool:
    """Whether the cook on `cell` can bring an item from `goal` to where it is wanted."""
    return routes.can_use[cell, item] and routes.steps[cell, goal] < FAR


@subkernel
def _lacks(routes: Routes, state: np.ndarray, item: int) -> tuple[int, int]:
    """How many more onions or dishes the pots can take: than are on their way, and than there are anywhere."""
    first, second, lack = state[CELL], state[CELL + 1], 0
    for pot in range(routes.pots):
        if min(routes.steps[first, POT + pot], routes.steps[second, POT + pot]) < FAR:
            onions = min(state[CONTENTS + pot], RECIPE)
            lack += RECIPE - onions if item == ONION else int(onions == RECIPE)
    spare = 0
    for cook in range(2):
        if state[LOAD + cook] == item:
            lack -= routes.can_use[state[CELL + cook], item]
            spare += not routes.can_use[state[CELL + cook], item]
    for holder in range(routes.pots, len(state) - CONTENTS):
        if state[CONTENTS + holder] == item:
            spare += _is_usable(routes, first, POT + holder, item) or _is_usable(routes, second, POT + holder, item)
    return lack, lack - spare


@subkernel
def _best_counter(routes: Routes, state: np.ndarray, cook: int, onions: int, dishes: int) -> tuple[int, bool, int]:
    """The counter that suits the cook best, whether it is of use, and how many free ones both cooks can reach.

    `onions` and `dishes` are how many more the pots can take. With none of use, the best is one that both can reach.
    """
    cell, load, best, least, shared = state[CELL + cook], state[LOAD + cook], COUNTER, 3 * FAR, 0
    for holder in range(routes.pots, len(state) - CONTENTS):
        goal, item = POT + holder, state[CONTENTS + holder]
        steps = distance(routes, cell, state[FACING + cook], goal)
        is_shared = routes.steps[state[CELL + 1 - cook], goal] < FAR
        if load == NOTHING:
            lack = onions if item == ONION else dishes if item == DISH else int(item == SOUP)
            is_of_use = lack > 0 and routes.can_use[cell, item]
        else:
            is_of_use = item == NOTHING and (is_shared or routes.can_use[cell, load])
        cost = steps + FAR * (0 if is_of_use else 1 if is_shared else 2)
        if steps < FAR:
            shared += is_shared and item == NOTHING
            if cost < least:
                best, least = goal, cost
    return best, least < FAR, shared


@subkernel
def _write_for_pots(routes: Routes, state: np.ndarray, cook: int, urgencies: np.ndarray) -> None:
    load, other = state[LOAD + cook], state[LOAD + 1 - cook]
    for pot in range(routes.pots):
        value, has_help = state[CONTENTS + pot], routes.steps[state[CELL + 1 - cook], POT + pot] < FAR
        if (value < RECIPE) == (load == ONION):
            urgencies[POT + pot] = NEEDED
        elif has_help and load == ONION:
            urgencies[POT + pot] = NEEDED if other == DISH else EARLY if value < READY else POINTLESS
        elif has_help and other == ONION:
            urgencies[POT + pot] = NEEDED if value == RECIPE - 1 else EARLY
    # A pot that can take the load now comes before any at which the cook would wait for the other.
    for pot in range(routes.pots):
        if (state[CONTENTS + pot] < RECIPE) == (load == ONION) and routes.steps[state[CELL + cook], POT + pot] < FAR:
            for rival in range(routes.pots):
                if (state[CONTENTS + rival] < RECIPE) != (load == ONION):
                    urgencies[POT + rival] = min(urgencies[POT + rival], EARLY)


@kernel
def write_needs(routes: Routes, states: np.ndarray, urgencies: np.ndarray, counters: np.ndarray) -> None:
    """Fill zeroed `urgencies[N, 2, X]`, and `counters[N, 2]` with the goal that `counter` stands for."""
    for env in range(len(states)):
        state = states[env]
        (onions, new_onions), (dishes, new_dishes) = _lacks(routes, state, ONION), _lacks(routes, state, DISH)
        for cook in range(2):
            cell, load, own = state[CELL + cook], state[LOAD + cook], urgencies[env, cook]
            counters[env, cook], is_of_use, shared = _best_counter(routes, state, cook, onions, dishes)
            if load == NOTHING:
                has_room = routes.can_use[cell, ONION] or shared > 1  # A spare item must not block the last counter.
                own[ONIONS], own[DISHES] = _urgency(new_onions, has_room), _urgency(new_dishes, has_room)
            elif load == SOUP:
                own[SERVING] = NEEDED
            else:
                _write_for_pots(routes, state, cook, own)
            most = POINTLESS
            for intent in range(len(own)):
                own[intent] *= routes.steps[cell, intent] < FAR
                most = max(most, own[intent])
            own[COUNTER] = NEEDED if is_of_use and (load == NOTHING or most != NEEDED) else POINTLESS
