"""The scripted member of the yard, who has never seen the map before."""

import numpy as np

from agents.scripted.mind import SET, Mind
from agents.scripted.walking import walking_value
from teamenvs.common.jit import kernel
from teamenvs.families.graphs import UNREACHABLE
from teamenvs.families.yard import paths
from teamenvs.families.yard.observation import CHANNELS, ENTRY, LOADS, OFFSET, TEAMMATES, WALLS, counts
from teamenvs.families.yard.rules import HANDLE, STAY, direction
from teamenvs.families.yard.state import MAX_WEIGHT
from teamenvs.families.yard.task import YardTask

NEARNESS = 4.0  # An item's weight falls by a factor of e for every so many rows and columns that lie before it.
GIVE_UP_CHANCE = 0.1  # In each step that a member waits at an item for help.
JOIN_CHANCE = 0.2  # In each step that it sees teammates wait at another item.


class YardMind(Mind):
    """Prefers near items, and walks by the shortest way around the walls that it has seen so far."""

    task: YardTask

    def __init__(self, task: YardTask, size: int) -> None:
        super().__init__(task, size)
        self._blank = paths.empty_board(*task.sizes[2:])
        self._boards = np.tile(self._blank, (size, task.num_agents, 1))
        self._spots = np.zeros((size, task.num_agents, 2), np.int64)
        self._is_loaded: np.ndarray = np.zeros((size, task.num_agents), bool)

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        task, blocks, shape = self.task, self.task.blocks, obs.shape[:2]
        last_cell = np.array(task.sizes[2:]) - 1
        spots = np.minimum(counts(obs[..., blocks["edges"]][..., ::2]), last_cell)
        is_loaded = obs[..., blocks["load"]].max(axis=2) > SET
        self._is_held_back = is_loaded & self._is_loaded & (actions < STAY) & (spots == self._spots).all(axis=2)
        self._spots, self._is_loaded = spots, is_loaded

        items = obs[..., blocks["items"]].reshape(*shape, -1, ENTRY)
        sides = counts(np.concatenate([items[..., :OFFSET], obs[:, :, None, blocks["truck"]]], axis=2))
        self._offsets = sides[..., 1::2] - sides[..., ::2]  # [N, A, X, 2]: down and right.
        self._targets = (spots[:, :, None] + self._offsets).clip(0, last_cell)
        self._weights = (items[..., OFFSET:] > SET) @ np.arange(1, MAX_WEIGHT + 1)  # 0 once lifted.

        grid = obs[..., blocks["grid"]].reshape(*shape, len(CHANNELS), -1)
        self._idlers = self._idle_teammates(grid)
        self._boards[first] = self._blank
        _remember_walls(*task.sizes[2:], task.view, spots, np.ascontiguousarray(grid[:, :, WALLS]), self._boards)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        is_waiting, away = self._weights > 0, abs(self._offsets[:, :, :-1]).sum(axis=3)
        is_own = intents[..., None] == np.arange(is_waiting.shape[2])
        keeps = (is_own & is_waiting).any(axis=2, keepdims=True) & ~first[:, None, None]
        choice = _shares(np.exp(-away / NEARNESS) * (is_waiting & ~(is_own & keeps)))
        is_short = is_waiting & (self._idlers + is_own < self._weights)
        gives_up = GIVE_UP_CHANCE * (is_own & is_short & (away == 0)).any(axis=2, keepdims=True)
        changes = gives_up * choice + JOIN_CHANCE * _shares(is_short & (self._idlers > 0) & ~is_own)
        items = np.where(keeps, changes + is_own * (1 - changes.sum(axis=2, keepdims=True)), choice)
        wants_truck = (self._is_loaded | ~is_waiting.any(axis=2))[..., None]
        return np.concatenate([items * ~wants_truck, wants_truck], axis=2)

    def sensible_intents(self) -> np.ndarray:
        is_loaded = self._is_loaded[..., None]
        return np.concatenate([(self._weights > 0) & ~is_loaded, is_loaded], axis=2)

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        truck = len(self.task.intents) - 1
        aims = np.where(self._is_loaded, truck, intents)  # A load cannot be put down, whatever the advice.
        targets = np.take_along_axis(self._targets, aims[..., None, None], axis=2)[:, :, 0].copy()
        values, scratch = np.empty((*intents.shape, len(self.task.actions))), np.empty((2, len(self._blank)), np.int16)
        _walk(self.task.sizes[3], self._boards, self._spots, targets, aims != truck, *scratch, values)
        # Carriers who know different walls may pull against each other for ever, unless one gives way.
        values[..., STAY] = np.where(self._is_held_back, values.max(axis=2), values[..., STAY])
        return values

    def _idle_teammates(self, grid: np.ndarray) -> np.ndarray:
        """[N, A, items]: the empty-handed teammates who can be seen on each item, in `grid[N, A, channels, cells]`."""
        view, offsets = self.task.view, self._offsets[:, :, :-1]
        in_view = (abs(offsets) <= view // 2).all(axis=3)
        cells = in_view * ((offsets + view // 2) @ (view, 1))
        teammates, loads = (counts(np.take_along_axis(grid[:, :, each], cells, axis=2)) for each in (TEAMMATES, LOADS))
        return in_view * (teammates - loads)


def _shares(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(axis=2, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


@kernel
def _remember_walls(
    height: int, width: int, view: int, spots: np.ndarray, windows: np.ndarray, boards: np.ndarray
) -> None:
    for env in range(len(spots)):
        for agent in range(spots.shape[1]):
            top, left = spots[env, agent, 0] - view // 2, spots[env, agent, 1] - view // 2
            for row in range(max(top, 0), min(top + view, height)):
                for column in range(max(left, 0), min(left + view, width)):
                    is_wall = windows[env, agent, (row - top) * view + column - left] > SET
                    boards[env, agent, paths.board_cell(width, row, column)] = paths.BLOCKED if is_wall else UNREACHABLE


@kernel
def _walk(
    width: int, boards: np.ndarray, spots: np.ndarray, targets: np.ndarray, would_lift: np.ndarray,
    queue: np.ndarray, steps: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(spots)):
        for agent in range(spots.shape[1]):
            cell = paths.board_cell(width, spots[env, agent, 0], spots[env, agent, 1])
            target = paths.board_cell(width, targets[env, agent, 0], targets[env, agent, 1])
            paths.flood(boards[env, agent], width, target, cell, queue, steps)
            now = max(int(steps[cell]), 0)
            for action in range(HANDLE):
                down, right = direction(action)
                there = int(steps[cell + down * (width + 2) + right])
                # The search stopped at the member, so an open cell that it did not reach is a step further.
                after = now if there == paths.BLOCKED else now + 1 if there == UNREACHABLE else there
                values[env, agent, action] = walking_value(now, after, False)
            lifts = would_lift[env, agent] and cell == target
            values[env, agent, HANDLE] = walking_value(0, 0, True) if lifts else -np.inf
