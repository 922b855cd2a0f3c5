"""The scripted member of hauling tasks."""

from functools import cached_property

import numpy as np

from agents.scripted.estimating import EstimatingMind
from agents.scripted.hauling_routes import write_values
from agents.scripted.mind import SET, unreadable
from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.families.hauling import rules
from teamenvs.families.hauling.rules import DELIVERED, HANDLE, HOME, ITEMS, held_status, in_view, load_of
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.task import NONE

GIVE_UP_PROB = 0.1  # Each step, of a member who waits alone at an item that needs both.


class HaulingMind(EstimatingMind):
    """Fetches an item that it believes to be at home, takes it to the truck, and picks another."""

    task: HaulingTask

    def look(self, obs: np.ndarray) -> None:
        floor = self.task.floor
        if not _look(floor.cells, floor.homes, floor.cell_at, self.task.joint, obs, self.state_estimates):
            raise unreadable(self.task, "it puts an agent on no cell of the floor")

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        floor, probs = self.task.floor, np.zeros((*intents.shape, len(self.task.intents)))
        _reconsider(floor.cells, floor.homes, self.task.joint, self.before, self.state_estimates, intents, first, probs)
        return probs

    def sensible_intents(self) -> np.ndarray:
        """The truck while carrying, and otherwise the items at home."""
        sensible = np.empty((self.size, 2, len(self.task.intents)), bool)
        _mark_sensible(self.task.joint, self.state_estimates, sensible)
        return sensible

    def payoffs(self, states: np.ndarray, agent: int) -> np.ndarray:
        floor, loaded = self.task.floor, self.task.loaded(states)[:, agent]
        on_target = states[:, agent, None] == [*floor.homes, floor.truck]
        may_handle = on_target & np.hstack([states[:, ITEMS:] == HOME, loaded])
        is_content = np.hstack([loaded.repeat(len(floor.homes), axis=1), ~loaded])
        payoffs = np.where(is_content, np.float32(0), np.float32(-1))[:, None].repeat(len(self.task.actions), axis=1)
        payoffs[:, HANDLE] = np.where(may_handle, 0, -np.inf)
        return payoffs.transpose(2, 0, 1)

    def target_distances(self) -> np.ndarray:
        return self.task.floor.distances

    def write_walking_values(self, intents: np.ndarray, values: np.ndarray) -> None:
        floor, joint, estimates = self.task.floor, self.task.joint, self.state_estimates
        write_values(floor.cells, floor.truck, joint, floor.distances, estimates, intents, *self._routes, values)

    @cached_property
    def _routes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each member's steps [N, A, C] to the truck, the items [N, A] that they avoid as bits, and a spare queue."""
        cells = len(self.task.floor.cells)
        return np.empty((self.size, 2, cells), np.int16), np.full((self.size, 2), NONE), np.empty(cells, np.int64)


@subkernel
def _flagged(seen: np.ndarray, start: int, size: int) -> int:
    """The set entry of a one-hot block, or -1."""
    found = NONE
    for index in range(size):  # With no early exit to mispredict.
        found = index if seen[unsigned(start + index)] > SET else found
    return found


@subkernel
def _cell(cell_at: np.ndarray, row: int, column: int) -> int:
    return cell_at[row, column] if 0 <= row < cell_at.shape[0] and 0 <= column < cell_at.shape[1] else NONE


@subkernel
def _just_out_of_view(cells: np.ndarray, own_cell: int, remembered: int) -> int:
    if in_view(cells, own_cell, remembered):
        for move in (rules.LEFT, rules.RIGHT, rules.UP, rules.DOWN):
            if not in_view(cells, own_cell, cells[remembered, move]):
                return cells[remembered, move]
    return remembered


@kernel
def _look(
    cells: np.ndarray, homes: np.ndarray, cell_at: np.ndarray, joint: bool, obs: np.ndarray, state_estimates: np.ndarray
) -> bool:
    """Return whether the observations could be read."""
    height, width = cell_at.shape
    column_at, load_at, teammate_at, teammate_load_at, items_at = rules.observation_columns(height, width, len(homes))
    for env in range(len(obs)):
        for agent in range(2):
            seen, estimate = obs[env, agent], state_estimates[env, agent]
            row, column = _flagged(seen, 0, height), _flagged(seen, column_at, width)
            cell = _cell(cell_at, row, column)
            if cell == NONE:
                return False
            estimate[agent] = cell
            near = _flagged(seen, teammate_at, 9)
            if near == NONE:
                estimate[1 - agent] = _just_out_of_view(cells, cell, estimate[1 - agent])
            else:
                beside = _cell(cell_at, row + near // 3 - 1, column + near % 3 - 1)
                if beside == NONE:
                    return False
                estimate[1 - agent] = beside
            own, teammates = held_status(agent, joint), held_status(1 - agent, joint)
            for item in range(len(homes)):
                status = estimate[ITEMS + item]
                if seen[load_at + item] > SET:
                    status = own
                elif seen[teammate_load_at + item] > SET:
                    status = teammates
                elif seen[items_at + item] > SET:
                    status = HOME
                elif in_view(cells, cell, homes[item]) or status == own or (status == teammates and near != NONE):
                    status = DELIVERED
                estimate[ITEMS + item] = status
    return True


@kernel
def _mark_sensible(joint: bool, state_estimates: np.ndarray, sensible: np.ndarray) -> None:
    for env in range(len(state_estimates)):
        for agent in range(2):
            is_loaded = sensible[env, agent, -1] = load_of(state_estimates[env, agent], agent, joint) != NONE
            for item in range(sensible.shape[2] - 1):
                sensible[env, agent, item] = state_estimates[env, agent, ITEMS + item] == HOME and not is_loaded


@subkernel
def _spread_over_homes(estimate: np.ndarray, skipped: int, share: float, probs: np.ndarray) -> float:
    """Divide `share` among the items at home but `skipped`. Return how much was given."""
    count = 0
    for item in range(len(estimate) - ITEMS):
        count += estimate[ITEMS + item] == HOME and item != skipped
    for item in range(len(estimate) - ITEMS):
        if estimate[ITEMS + item] == HOME and item != skipped:
            probs[item] = share / count
    return share if count else 0.0


@kernel
def _reconsider(
    cells: np.ndarray, homes: np.ndarray, joint: bool, before: np.ndarray, state_estimates: np.ndarray,
    intents: np.ndarray, first: np.ndarray, probs: np.ndarray,
) -> None:  # fmt: skip
    truck = len(homes)
    for env in range(len(state_estimates)):
        for agent in range(2):
            estimate, intent, own = state_estimates[env, agent], intents[env, agent], probs[env, agent]
            was_loaded = load_of(before[env, agent], agent, joint) != NONE
            is_loaded = load_of(estimate, agent, joint) != NONE
            wants_item = intent != truck
            changed = 0.0
            if is_loaded and not was_loaded:
                own[truck] = changed = 1.0
            elif (
                first[env]
                or (was_loaded and not is_loaded)
                or (not joint and wants_item and estimate[ITEMS + intent] != HOME)
            ):
                changed = _spread_over_homes(estimate, NONE, 1.0, own)
            elif (
                joint
                and wants_item
                and not is_loaded
                and estimate[agent] == homes[intent]
                and not in_view(cells, estimate[agent], estimate[1 - agent])
            ):
                changed = _spread_over_homes(estimate, intent, GIVE_UP_PROB, own)
            own[intent] += 1 - changed
