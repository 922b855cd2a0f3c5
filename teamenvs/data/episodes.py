"""Recorded episodes in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from teamenvs._core.errors import InputError, check_number
from teamenvs.task import NONE, Features


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """E episodes, end to end in R rows. A row holds a state and what was done in it.

    An episode's last row has only its final state. -1 stands for no action, intent or advice.
    Index with a number, a slice or an array to select episodes.

    Attributes:
        task: the task that was played. Episodes need none of its rules.
        ids: the name of each episode [E].
        offsets: [E + 1]. Episode e has the rows from `offsets[e]` up to `offsets[e + 1]`.
        states: [R, F].
        actions: [R, A].
        intents: the members' true intents [R, A], after any advice. These are the labels.
        advice: what each member was advised [R, A], just before its action.
        rewards: the task's reward [R] for the row's action.
    """

    task: Features
    ids: tuple[str, ...]
    offsets: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    intents: np.ndarray
    advice: np.ndarray
    rewards: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{len(self):,} episodes of {self.task.name}, {self.lengths.sum():,} steps>"

    def __getitem__(self, which: Any) -> "Episodes":
        chosen = np.atleast_1d(np.arange(len(self))[which])
        sizes = np.diff(self.offsets)[chosen]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        columns = (self.states, self.actions, self.intents, self.advice, self.rewards)
        ids = tuple(self.ids[episode] for episode in chosen)
        return Episodes(self.task, ids, offsets, *(column[rows] for column in columns))

    @property
    def lengths(self) -> np.ndarray:
        """Steps in each episode [E]."""
        return np.diff(self.offsets) - 1

    @property
    def action_rows(self) -> np.ndarray:
        """The indices of all rows but each episode's last."""
        return np.delete(np.arange(len(self.states)), self.offsets[1:] - 1)

    @property
    def row_episodes(self) -> np.ndarray:
        """The episode that each row belongs to [R]."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @property
    def row_steps(self) -> np.ndarray:
        """The step of each row in its episode [R]."""
        return np.arange(len(self.states)) - self.offsets[self.row_episodes]

    @property
    def returns(self) -> np.ndarray:
        """Task reward of each episode [E]."""
        return self.totals(self.rewards)

    @property
    def interventions(self) -> np.ndarray:
        """Moments of advice in each episode [E]."""
        return self.totals((self.advice != NONE).any(axis=1)).astype(np.int64)

    @property
    def labelled(self) -> np.ndarray:
        """Which episodes [E] have any intent."""
        return self.totals((self.intents != NONE).any(axis=1)) > 0

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum `values[R]` over each episode."""
        return np.bincount(self.row_episodes, values, len(self))

    def keep_labels(self, share: float) -> "Episodes":
        """Return the episodes with intents in only the first `share` of them."""
        kept = round(check_number("labelled", share, 0, 1) * len(self))
        intents = self.intents.copy()
        intents[self.offsets[kept] :] = NONE
        return replace(self, intents=intents)

    def locate(self, row: int) -> str:
        """Name a row for a message."""
        episode = int(np.searchsorted(self.offsets, row, side="right")) - 1
        return f"episode {self.ids[episode]}, step {row - self.offsets[episode]}"


def check_episodes(call: str, episodes: object, needs_steps: bool = True) -> None:
    if not isinstance(episodes, Episodes):
        raise InputError(f"{call} takes the result of teamenvs.record or read_episodes, not {type(episodes).__name__}")
    if not (episodes.lengths.any() if needs_steps else len(episodes)):
        raise InputError(f"there is nothing for {call} to work on: the episodes have no steps")
