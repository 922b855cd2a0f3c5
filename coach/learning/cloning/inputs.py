"""What the cloning learner's network reads: what a member sees now, and a summary of its episode so far."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from coach.learning.networks import Array
from teamenvs import Episodes, Features, Task, UnsupportedError
from teamenvs.common.arrays import checked_indices, checked_numbers
from teamenvs.task import NONE
from teamenvs.task.encoding import encoded_states
from teamenvs.task.floats import FloatFeatures

LAST_ACTIONS = 8
# The rates of running means.
_ACTION_RATE = 0.02  # Of each action's share, which tells a brisk player from a slow one.
_COMPLETION_RATES = np.array([[1.0], [0.3], [0.05]])  # Of each intent's share of a member's completions.
_PROGRESS_RATE = 0.3  # Of the progress toward each target, since the last completion.
_IDLE_RATES = np.array([0.2, 0.03])  # Of 1, since then: a clock that saturates.
_CHUNK = 4096  # Rows.


class View(NamedTuple):
    features: Array  # [N, A, D]: the member's observation.
    hints: Array  # [N, A, C]: what the task has of `member_features`, and of how near each target is.
    progress: Array  # [N, A, K, X]: whether each action leads to each intent's target, or away: 1, 0 or -1.
    available: Array  # [N, A, X], as 0 or 1.


def view_of(task: Features, states: np.ndarray) -> View:
    shape = len(states), task.num_agents, len(task.intents)
    available, hints = np.ones(shape, np.float32), [np.empty((*shape[:2], 0), np.float32)]
    if isinstance(task, FloatFeatures):
        features, available[:] = task.unpack(states)
        features = features.reshape(*shape[:2], -1)
    elif isinstance(task, Task):
        features = task.observations(states)[0][..., : sum(task.sight.values())]
    else:
        features = encoded_states(task, states)[:, None].repeat(task.num_agents, axis=1)
    with suppress(UnsupportedError):
        hints.append(checked_numbers("member_features", task.member_features(states), (*shape[:2], "C"), np.float32))
    with suppress(UnsupportedError):
        distances = checked_numbers("distances", task.distances(states), shape, np.float32)
        hints.append(np.asarray((distances >= 0) / (1 + abs(distances)), np.float32))
    return View(features, np.concatenate(hints, axis=2), _progress(task, states), available)


def _progress(task: Features, states: np.ndarray) -> np.ndarray:
    shape = len(states), task.num_agents, len(task.actions), len(task.intents)
    try:
        after = checked_numbers("distances_after", task.distances_after(states), shape, np.float32)
        return np.sign(task.distances(states)[:, :, None] - after, dtype=np.float32) * (after >= 0)
    except UnsupportedError:
        return np.zeros(shape, np.float32)


def completed(task: Features, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return `task.completions` [N, A], or -1 throughout in a task that has none."""
    try:
        found = task.completions(before, actions, after)
    except UnsupportedError:
        return np.full(actions.shape, NONE)
    return checked_indices("completions", found, actions.shape, len(task.intents), NONE)


def of_actions(table: np.ndarray, actions: np.ndarray, otherwise: float) -> np.ndarray:
    """Pick from `table[N, A, K, X]` the rows [N, A, X] of `actions[N, A]`, or `otherwise` for -1."""
    rows = table[np.arange(len(table))[:, None], np.arange(table.shape[1]), actions]
    return np.where(actions[..., None] == NONE, otherwise, rows)


class History:
    """Summarises a member's past in `size` numbers, which are all 0 at the start or where the past is not known."""

    def __init__(self, task: Features) -> None:
        self._actions, self._intents = actions, intents = len(task.actions), len(task.intents)
        sizes = LAST_ACTIONS * actions, actions, len(_COMPLETION_RATES) * intents, intents, len(_IDLE_RATES)
        *self._cuts, self.size = np.cumsum(sizes).tolist()

    def advanced(
        self, histories: np.ndarray, actions: np.ndarray, gains: np.ndarray, completions: np.ndarray
    ) -> np.ndarray:
        """Return `histories[N, A, size]` after `actions[N, A]`, their `gains[N, A, X]` and `completions[N, A]`."""
        recent, shares, done, heading, idle = np.split(histories, self._cuts, axis=2)
        taken, is_done = actions[..., None] == np.arange(self._actions), completions[..., None] != NONE
        latest = completions[..., None, None] == np.arange(self._intents)
        change = _COMPLETION_RATES * (latest - done.reshape(*actions.shape, len(_COMPLETION_RATES), self._intents))
        moved = gains.any(axis=2, keepdims=True)  # So that a pause does not wipe out where the member was heading.
        parts = (
            taken,
            recent[..., : -self._actions],
            shares + _ACTION_RATE * (taken - shares),
            done + is_done * change.reshape(done.shape),
            ~is_done * (heading + moved * _PROGRESS_RATE * (gains - heading)),
            ~is_done * (idle + _IDLE_RATES * (1 - idle)),
        )
        return np.concatenate(parts, axis=2, dtype=np.float32)

    def of(self, episodes: Episodes) -> np.ndarray:
        """Return the histories [R, A, size] that led to each row."""
        first = episodes.row_steps[1:] == 0
        return self.along(episodes.task, episodes.states, episodes.actions[:-1], first, 0)[0]

    def along(
        self, task: Features, states: np.ndarray, actions: np.ndarray, first: np.ndarray, opening: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the histories [N + 1, A, size] of consecutive `states[N + 1, F]`, and the completions [N, A].

        The first history is `opening`. `actions[N, A]` led to the later states, but for those that are `first[N]`.
        """
        gains, completions = np.zeros((*actions.shape, self._intents), np.float32), np.full(actions.shape, NONE)
        going = np.flatnonzero(~first)
        for rows in filter(len, np.split(going, range(_CHUNK, len(going), _CHUNK))):
            gains[rows] = of_actions(_progress(task, states[rows]), actions[rows], 0)
            completions[rows] = completed(task, states[rows], actions[rows], states[rows + 1])
        histories = np.zeros((len(states), task.num_agents, self.size), np.float32)
        histories[0], rows, is_end = opening, np.flatnonzero(np.r_[True, first]), np.r_[first, True]
        while len(rows := rows[~is_end[rows]]):  # All the episodes side by side.
            histories[rows + 1] = self.advanced(histories[rows], actions[rows], gains[rows], completions[rows])
            rows += 1
        return histories, completions
