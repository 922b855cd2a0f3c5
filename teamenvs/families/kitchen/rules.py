"""The kitchen's rules.

A state is each cook's cell, facing and load, and then what each pot and each counter holds. A pot's value counts its
onions up to two, and from there on the ticks for which three have cooked.
"""

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned

ACTIONS = ("north", "south", "east", "west", "stay", "interact")
NORTH, SOUTH, EAST, WEST, STAY, INTERACT = range(6)
OFFSETS = ((-1, 0), (1, 0), (0, 1), (0, -1))  # Of each direction, as (row, column).
ITEMS = ("nothing", "onion", "dish", "soup")
NOTHING, ONION, DISH, SOUP = range(4)
STATIONS = ("onions", "dishes", "serving", "counter")  # The intents, before the pots.
ONIONS, DISHES, SERVING, COUNTER, POT = range(5)
FLOOR = -1
EVENTS = (
    *("onion_taken", "dish_taken", "soup_delivered", "put_on_counter", "taken_from_counter"),
    *("onion_potted", "soup_taken"),
)
ONION_TAKEN, DISH_TAKEN, SOUP_DELIVERED, PUT_ON_COUNTER, TAKEN_FROM_COUNTER, ONION_POTTED, SOUP_TAKEN = range(7)
NO_EVENT = -1

CELL, FACING, LOAD, CONTENTS = 0, 2, 4, 6  # Where each part of a state begins.
NEXT, STATION, FIELD = range(3)  # Of what lies ahead: the cell that a move ends on, the intent, and the state's field.

RECIPE, COOKING_TICKS, SOUP_REWARD = 3, 20, 20.0
READY = RECIPE - 1 + COOKING_TICKS
POT_VALUES = ("empty", "one_onion", "two_onions", *(f"cooking_{tick}" for tick in range(1, COOKING_TICKS)), "ready")


@subkernel
def event_of(station: int, load: int, content: int) -> int:
    """What comes of bringing `load` to a station that holds `content`."""
    if station == COUNTER:
        if (load == NOTHING) != (content == NOTHING):
            return TAKEN_FROM_COUNTER if load == NOTHING else PUT_ON_COUNTER
    elif station >= POT:
        if load == ONION and content < RECIPE:
            return ONION_POTTED
        if load == DISH and content == READY:
            return SOUP_TAKEN
    elif station == SERVING:
        if load == SOUP:
            return SOUP_DELIVERED
    elif station != FLOOR and load == NOTHING:
        return ONION_TAKEN if station == ONIONS else DISH_TAKEN
    return NO_EVENT


@subkernel
def _interact(ahead: np.ndarray, cook: int, state: np.ndarray) -> int:
    faced = ahead[state[CELL + cook], state[FACING + cook]]
    field, hands = faced[FIELD], LOAD + cook
    event = event_of(faced[STATION], state[hands], state[field])
    if event == ONION_TAKEN:
        state[hands] = ONION
    elif event == DISH_TAKEN:
        state[hands] = DISH
    elif event == SOUP_DELIVERED:
        state[hands] = NOTHING
    elif event == ONION_POTTED:
        state[hands], state[field] = NOTHING, state[field] + 1  # With the third onion, that is the first tick.
    elif event == SOUP_TAKEN:
        state[hands], state[field] = SOUP, 0
    elif event != NO_EVENT:
        state[hands], state[field] = state[field], state[hands]
    return event


@subkernel
def _turn(ahead: np.ndarray, cook: int, action: int, state: np.ndarray) -> int:
    """Return the cell that the cook would step to."""
    is_move, cell = action < STAY, state[CELL + cook]
    state[FACING + cook] = facing = action if is_move else state[FACING + cook]
    there = ahead[unsigned(cell), unsigned(facing), NEXT]
    return there if is_move else cell


@subkernel
def _move(ahead: np.ndarray, actions: np.ndarray, state: np.ndarray) -> None:
    first, second = _turn(ahead, 0, actions[0], state), _turn(ahead, 1, actions[1], state)
    if not ((first == second) | ((first == state[CELL + 1]) & (second == state[CELL]))):
        state[CELL], state[CELL + 1] = first, second


@kernel
def write_outcomes(
    ahead: np.ndarray, pots: int, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, probs: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(states)):
        before, after, reward = states[env], successors[env, 0], 0.0
        for field in range(len(before)):
            after[field] = before[field]
        for cook in range(2):
            if actions[env, cook] == INTERACT and _interact(ahead, cook, after) == SOUP_DELIVERED:
                reward += SOUP_REWARD
        _move(ahead, actions[env], after)
        for pot in range(CONTENTS, CONTENTS + pots):
            after[pot] += RECIPE <= before[pot] < READY
        probs[env, 0], rewards[env, 0], finished[env, 0] = 1, reward, False


@kernel
def write_events(ahead: np.ndarray, before: np.ndarray, after: np.ndarray, events: np.ndarray) -> None:
    """Set flags in zeroed `events[N, 2, E]`. Every event changes the load of the cook who causes it."""
    for env in range(len(before)):
        for cook in range(2):
            held, holds = before[env, LOAD + cook], after[env, LOAD + cook]
            if held != holds:
                station = ahead[before[env, CELL + cook], before[env, FACING + cook], STATION]
                # Seat 0 may have changed the station first, so what it held is read from the outcome.
                event = event_of(station, held, READY if station >= POT and holds == SOUP else holds)
                if event != NO_EVENT:
                    events[env, cook, event] = True
