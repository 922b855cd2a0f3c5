"""The scripted cook. It sees the whole kitchen, but not what the other cook is about to do."""

import numpy as np

from agents.scripted.mind import SET, Mind, unreadable
from teamenvs.common.cache import per_task
from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.graphs import UNREACHABLE, steps_from
from teamenvs.families.kitchen.needs import NEEDED, POINTLESS
from teamenvs.families.kitchen.routes import FAR, Routes, flood
from teamenvs.families.kitchen.rules import (
    CELL,
    CONTENTS,
    COUNTER,
    DISH,
    DISHES,
    FACING,
    FIELD,
    INTERACT,
    LOAD,
    NEXT,
    NO_EVENT,
    NOTHING,
    ONIONS,
    POT,
    READY,
    STATION,
    STAY,
    event_of,
)
from teamenvs.families.kitchen.task import KitchenTask
from teamenvs.task import NONE

START_CHANCE = 0.25  # In each step in which an idle cook sees an errand that is needed.
STEP_COST = 1.5  # What a wasted step takes off an action's value.
PATIENCE = 3  # The most steps that a cook with the right of way would add to walk around the other.


class KitchenMind(Mind):
    """Takes up any errand that is needed, and keeps it while it makes sense. So both may set off for the same dish."""

    task: KitchenTask

    def __init__(self, task: KitchenTask, size: int) -> None:
        super().__init__(task, size)
        self._retreats = _retreats(task)
        self._left = np.full((size, 2), NONE)  # The job that each cook leaves to the other.

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        self._states = self.task.planes.read(obs, SET)  # [N x 2, F]: each cook's view, in which it has seat 0.
        if self._states.min() < 0:
            raise unreadable(self.task, "it does not show where both cooks stand and face")
        urgencies, counters = self.task.needs(self._states)
        self._urgencies, self._counters = urgencies[:, 0].reshape(len(obs), 2, -1), counters[:, 0].reshape(-1, 2)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        chances = np.zeros(self._urgencies.shape)
        _write_chances(self._states, self._urgencies, self._left, intents, first, chances)
        return chances

    def sensible_intents(self) -> np.ndarray:
        return self._urgencies != POINTLESS

    def targets(self) -> np.ndarray:
        return np.array([ONIONS, DISHES, *range(POT, len(self.task.intents))])

    def follow(self, ranks: np.ndarray) -> np.ndarray:
        """Of onions and dishes, a convention's first is seat 0's job, and its second is seat 1's."""
        left = np.where((ranks[..., ONIONS] < ranks[..., DISHES]) == (True, False), DISHES, ONIONS)
        self._left = np.where(self.task.routes.steps[self.task.floor.starts[::-1], left] < FAR, left, NONE)
        return self._left[..., None] == np.arange(ranks.shape[2])

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        values, scratch = np.empty((*intents.shape, INTERACT + 1)), np.empty((2, len(self._retreats)), np.int64)
        known = self._states, self._urgencies, self._counters
        _write_values(self.task.routes, self._retreats, *known, intents, *scratch, values)
        return values


@per_task(8)
def _retreats(task: KitchenTask) -> np.ndarray:
    """The steps [C, C] from a cell to a fork, away from a cook on the next one. 0 where there is a way round."""
    moves = task.floor.ahead[..., NEXT]
    exits, retreats = [set(ends) - {cell} for cell, ends in enumerate(moves.tolist())], np.zeros((len(moves),) * 2, int)
    for start, neighbours in enumerate(exits):
        for other in neighbours:
            if (steps_from(start, moves, barred=(other,))[list(exits[other] - {start})] == UNREACHABLE).all():
                behind, cell, steps = other, start, 1
                while len(onward := exits[cell] - {behind}) == 1:
                    behind, cell, steps = cell, onward.pop(), steps + 1
                retreats[start, other] = steps if onward else FAR
    return retreats


@kernel
def _write_chances(
    states: np.ndarray, urgencies: np.ndarray, left: np.ndarray, intents: np.ndarray, first: np.ndarray,
    chances: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(intents)):
        for cook in range(2):
            state, own, weights = states[2 * env + cook], urgencies[env, cook], chances[env, cook]
            intent, total = intents[env, cook], 0.0
            if not first[env] and own[intent] != POINTLESS:
                weights[intent] = 1
                continue
            for other in range(len(own)):
                weights[other] = own[other] == NEEDED and other != left[env, cook]
                if other >= POT and state[LOAD] == DISH:  # A soup that is ready draws a dish more than one that cooks.
                    weights[other] *= 1 + 3 * (state[CONTENTS + other - POT] == READY)
                total += weights[other]
            starting = (START_CHANCE if state[LOAD] == NOTHING else 1.0) * (total > 0)
            for other in range(len(own)):
                weights[other] *= starting / max(total, 1)
            weights[COUNTER] += 1 - starting  # An idle cook waits there.


@subkernel
def _has_right_of_way(retreats: np.ndarray, state: np.ndarray, seat: int) -> bool:
    """It goes to the cook who would have further to back off, then to the more valuable load, and then to seat 0."""
    own, other = retreats[state[CELL], state[CELL + 1]], retreats[state[CELL + 1], state[CELL]]
    if own != other:
        return own > other
    return state[LOAD] > state[LOAD + 1] if state[LOAD] != state[LOAD + 1] else seat == 0


@subkernel
def _write_costs(
    routes: Routes, state: np.ndarray, goal: int, has_way: bool, around: np.ndarray, costs: np.ndarray
) -> None:
    """Fill `costs[:INTERACT]` with the steps to the goal after each action. `around[C]` avoids the other cook."""
    cell, other = int(state[CELL]), int(state[CELL + 1])
    others_next = routes.ahead[other, state[FACING + 1], NEXT]
    patience = PATIENCE if has_way or around[cell] == FAR else FAR
    if others_next != other and routes.steps[others_next, goal] < routes.steps[other, goal]:
        patience = 0  # The other is going the same way.
    for action in range(INTERACT):
        there, way = (routes.ahead[cell, action, NEXT], action) if action < STAY else (cell, int(state[FACING]))
        is_there = routes.goals[there, way] == goal
        costs[action] = min(around[there], routes.steps[there, goal] + patience)
        if is_there:
            costs[action] = 0 if there != other else patience
        if there == cell and action < STAY and way == state[FACING]:
            costs[action] += 2  # It does what `stay` does.

    is_rival = state[LOAD] == state[LOAD + 1] != NOTHING  # It could do no more with the place.
    is_waiting = routes.goals[cell, state[FACING]] == goal and not is_rival
    for action in range(STAY):
        there = routes.ahead[cell, action, NEXT]
        is_best = costs[action] < costs[STAY]
        if others_next == cell and (is_waiting or (there == other and is_best and not has_way)):
            for step in range(STAY):  # Make room, by any step that leads away.
                is_free = routes.ahead[cell, step, NEXT] != cell and routes.ahead[cell, step, NEXT] != other
                costs[step] = 0 if is_free else FAR
            costs[STAY] = 2
            return
        if there == others_next != other and action == state[FACING] and there != cell and is_best and not has_way:
            costs[STAY] = costs[action] - 0.3  # Both face the same free cell, and neither would get it.


@kernel
def _write_values(
    routes: Routes, retreats: np.ndarray, states: np.ndarray, urgencies: np.ndarray, counters: np.ndarray,
    intents: np.ndarray, queue: np.ndarray, around: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(intents)):
        for cook in range(2):
            state, intent, own = states[2 * env + cook], intents[env, cook], values[env, cook]
            goal = counters[env, cook] if intent == COUNTER else intent
            faced = routes.ahead[state[CELL], state[FACING]]
            is_due = event_of(faced[STATION], state[LOAD], state[faced[FIELD]]) != NO_EVENT
            is_due &= intent != COUNTER or urgencies[env, cook, COUNTER] != POINTLESS
            if is_due and routes.goals[state[CELL], state[FACING]] == goal:
                own[:STAY], own[STAY], own[INTERACT] = -2 * STEP_COST, -STEP_COST, 0
                continue
            flood(routes.ahead, routes.goals, goal, state[CELL + 1], queue, around)
            _write_costs(routes, state, goal, _has_right_of_way(retreats, state, cook), around, own)
            for action in range(INTERACT):
                own[action] *= -STEP_COST
            own[INTERACT] = -np.inf
