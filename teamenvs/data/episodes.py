"""Recorded episodes in memory."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from teamenvs.common.arrays import checked_array, checked_indices, checked_numbers
from teamenvs.common.errors import InputError, check_number
from teamenvs.data.arrays import columns_of
from teamenvs.data.spreadsheets import named
from teamenvs.task import NONE, Features
from teamenvs.task.floats import FloatFeatures, has_continuous_actions

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("states", "actions", "intents", "advice", "rewards", "advised_actions")


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """E episodes, end to end in R rows. A row holds a state and what was done in it.

    An episode's last row has only its final state. -1 stands for no action, intent or advice.
    Index with a number, a slice or an array to select episodes.

    Attributes:
        task: the task that was played. Episodes need none of its rules.
        ids: the name of each episode [E].
        offsets: [E + 1]. Episode e has the rows from `offsets[e]` up to `offsets[e + 1]`.
        states: [R, F]. For an `ExternalTask` or a data set they are floats, which `task.unpack` takes apart.
        actions: [R, A], or [R, A, K] if they are continuous.
        intents: the members' true intents [R, A], after any advice. These are the labels.
        advice: the intent that each member was advised [R, A], just before its action.
        rewards: the task's reward [R] for the row's action.
        advised_actions: the action that each member was told to play [R, A]. By default none was.

    Raises:
        InputError: for an array of another shape or dtype, a value out of range, or offsets that do not fit the rows.
    """

    task: Features
    ids: tuple[str, ...]
    offsets: np.ndarray
    states: np.ndarray
    actions: np.ndarray
    intents: np.ndarray
    advice: np.ndarray
    rewards: np.ndarray
    advised_actions: np.ndarray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        vars(self).update(_checked_columns(self))

    @classmethod
    def from_arrays(
        cls,
        observations: Sequence[ArrayLike],
        actions: Sequence[ArrayLike],
        intents: Sequence[ArrayLike | None] | None = None,
        num_intents: int | None = None,
        rewards: Sequence[ArrayLike | None] | None = None,
        *,
        num_actions: int | None = None,
        present: Sequence[ArrayLike | None] | None = None,
    ) -> Self:
        """Make episodes of somebody else's data. Each list has an array for each episode, of any length T.

        As always, an episode gets T + 1 rows. Its last is blank, and `action_rows` selects the others.

        A value that is masked, None or `pandas.NA` was not logged, and nor was an action or a label that is NaN. Such
        an action says nothing of the intent, such a feature counts as its mean, and such a reward as 0.

        Args:
            observations: what each member saw before each action [T, A, D], or how each intent looked to it
                [T, A, X, P].
            actions: integers [T, A] or [T, A, 1] from 0, or continuous floats [T, A, K].
            intents: the labels [T, A], with -1 where unknown, or None for an episode or for all.
            num_intents: X. By default, as many as the observations describe, or else as the labels reach.
            rewards: the team's [T].
            num_actions: how many discrete actions there are. By default, as many as `actions` reach.
            present: which members were there [T, A]. By default all were. Whatever the other arrays hold for an
                absent member is ignored, and it chooses its intent afresh when it comes back.

        Raises:
            InputError: for arrays that are ragged or do not match, a value that is not finite, a label or an action
                that is out of range, or neither labels nor `num_intents`.
        """
        return cls.unchecked(*columns_of(observations, actions, intents, num_intents, rewards, num_actions, present))

    @classmethod
    def unchecked(cls, *values: Any) -> Self:
        """Skip the check, for arrays that the suite has made itself."""
        episodes = cls.__new__(cls)
        vars(episodes).update(zip((field.name for field in fields(Episodes)), values, strict=True))
        return episodes

    @classmethod
    def concatenate(cls, parts: Iterable["Episodes"]) -> "Episodes":
        """Join sets of episodes of one task, in order.

        Args:
            parts: one or more. If any id occurs twice, every id gains its part's number: "0/17", "1/17".

        Raises:
            InputError: if there are no parts, or they are of different tasks.
        """
        parts = list(parts) if isinstance(parts, Iterable) else []
        if not parts or not all(isinstance(part, Episodes) for part in parts):
            raise InputError("concatenate takes a list of one or more Episodes")
        for part in parts:
            if not parts[0].task.is_same_world(part.task):
                difference = parts[0].task.fingerprint().difference(part.task.fingerprint())
                raise InputError(f"episodes of {parts[0].task.name!r} and {part.task.name!r} do not mix: {difference}")
        ids = [name for part in parts for name in part.ids]
        if len(set(ids)) < len(ids):
            ids = [f"{number}/{name}" for number, part in enumerate(parts) for name in part.ids]
        offsets = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]).cumsum()
        columns = (np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS)
        # The task that allows the most: a data set knows only the steps and actions that occur in it.
        task = max((part.task for part in parts), key=lambda task: (len(task.actions), task.horizon))
        return cls(task, tuple(ids), offsets, *columns)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{len(self):,} episodes of {self.task.name}, {self.lengths.sum():,} steps>"

    def __getitem__(self, which: Any) -> "Episodes":
        chosen = np.atleast_1d(np.arange(len(self))[which])
        sizes = np.diff(self.offsets)[chosen]
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        ids = tuple(self.ids[episode] for episode in chosen)
        return self.unchecked(self.task, ids, offsets, *(getattr(self, name)[rows] for name in COLUMNS))

    @property
    def lengths(self) -> np.ndarray:
        """Steps in each episode [E]."""
        return np.diff(self.offsets) - 1

    @property
    def action_rows(self) -> np.ndarray:
        """The indices of all rows but each episode's last."""
        return np.delete(np.arange(len(self.states)), self.offsets[1:] - 1)

    @property
    def acted(self) -> np.ndarray:
        """Which members [R, A] acted in each row. In somebody else's env or logs, an action may be missing."""
        if self.actions.ndim == 2:
            return self.actions != NONE
        return np.isin(np.arange(len(self.states)), self.action_rows)[:, None] & ~np.isnan(self.actions).any(axis=2)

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
        """Moments of advice, of either kind, in each episode [E]."""
        return self.totals(_has_any(self.advice) | _has_any(self.advised_actions)).astype(np.int64)

    @property
    def labelled(self) -> np.ndarray:
        """Which episodes [E] have any intent."""
        return self.totals(_has_any(self.intents)) > 0

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum `values[R]` over each episode."""
        return np.bincount(self.row_episodes, checked_array("values", values, (len(self.states),)), len(self))

    def keep_labels(self, share: float) -> "Episodes":
        """Return the episodes with intents in only the first `share` of them."""
        kept = round(check_number("labelled", share, 0, 1) * len(self))
        intents = self.intents.copy()
        intents[self.offsets[kept] :] = NONE
        columns = (self.states, self.actions, intents, self.advice, self.rewards, self.advised_actions)
        return self.unchecked(self.task, self.ids, self.offsets, *columns)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each of the R rows, with the columns of an episode file and `reward`.

        States, actions, intents and advice are categories, by name, and missing where they are -1. Float features
        are left out, and dimension k of member m's continuous action is `action_m_k`.
        """
        import pandas as pd

        index = {"episode": np.take(self.ids, self.row_episodes), "step": self.row_steps}
        parts = index, self.named_columns(with_advice=True), {"reward": self.rewards}
        return pd.concat([pd.DataFrame(part) for part in parts], axis=1)

    def named_columns(self, with_advice: bool) -> dict[str, Any]:
        """Return an episode file's columns of states, actions, intents and, if `with_advice`, advice."""
        task, members = self.task, range(self.task.num_agents)
        columns = {field: named(self.states[:, n], values) for n, (field, values) in enumerate(task.fields.items())}
        for m in members:
            if self.actions.ndim == 2:
                columns[f"action_{m}"] = named(self.actions[:, m], task.actions)
            else:
                columns |= {f"action_{m}_{k}": values for k, values in enumerate(self.actions[:, m].T)}
        columns |= {f"intent_{m}": named(self.intents[:, m], task.intents) for m in members}
        columns |= {f"advice_{m}": named(self.advice[:, m], task.intents) for m in members if with_advice}
        if (self.advised_actions != NONE).any():
            columns |= {f"advised_action_{m}": named(self.advised_actions[:, m], task.actions) for m in members}
        return columns

    def locate(self, row: int) -> str:
        """Name a row for a message."""
        episode = int(np.searchsorted(self.offsets, row, side="right")) - 1
        return f"episode {self.ids[episode]}, step {row - self.offsets[episode]}"


def _checked_columns(episodes: Episodes) -> dict[str, Any]:
    """Return the attributes as kernels take them. An array that already is so is not copied."""
    task = episodes.task
    if not isinstance(task, Features):
        raise InputError(f"episodes need a task, as from teamenvs.load_task, not {task!r}")
    if not np.iterable(episodes.ids):
        raise InputError(f"ids must hold a name for each episode, not {episodes.ids!r}")
    states = task.checked_states(episodes.states)
    offsets = _checked_offsets(episodes.offsets, len(episodes.ids), len(states))
    shape, last_rows = (len(states), task.num_agents), offsets[1:] - 1

    def choices(name: str, count: int) -> np.ndarray:
        if (given := getattr(episodes, name)) is None and name == "advised_actions":
            return np.full(shape, NONE, np.int16)
        column = checked_indices(name, given, shape, count, NONE, np.int16)
        if (column[last_rows] != NONE).any():  # Nothing is done in a final state, whatever its row was padded with.
            column = column.copy()
            column[last_rows] = NONE
        return column

    if has_continuous_actions(task):
        actions = task.checked_actions(checked_array("actions", episodes.actions, (*shape, len(task.actions))))
    else:
        actions = choices("actions", len(task.actions))
        if not isinstance(task, FloatFeatures):
            _check_everybody_acts(actions, last_rows)
        elif not task.has_gaps:  # In somebody else's env, a member may be out of play.
            _check_everybody_acts(actions.max(axis=1), last_rows)
    return {
        "ids": tuple(map(str, episodes.ids)),
        "offsets": offsets,
        "states": states,
        "actions": actions,
        "intents": choices("intents", len(task.intents)),
        "advice": choices("advice", len(task.intents)),
        "rewards": checked_numbers("rewards", episodes.rewards, shape[:1]),
        "advised_actions": choices("advised_actions", len(task.actions)),
    }


def _checked_offsets(values: Any, episodes: int, rows: int) -> np.ndarray:
    offsets = np.ascontiguousarray(checked_array("offsets", values, (episodes + 1,), "iu"), np.int64)
    if offsets[0] != 0 or offsets[-1] != rows:
        raise InputError(f"offsets must run from 0 to the number of rows, {rows}, not {offsets[0]} to {offsets[-1]}")
    if (np.diff(offsets) < 1).any():
        raise InputError("offsets must rise: an episode has at least the row of its final state")
    return offsets


def _check_everybody_acts(actions: np.ndarray, last_rows: np.ndarray) -> None:
    is_missing = actions == NONE
    is_missing[last_rows] = False
    if is_missing.any():
        where = np.argwhere(is_missing)[0].tolist()
        raise InputError(f"actions{where} is -1, but only an episode's last row has no action. Are the offsets right?")


def check_episodes(call: str, episodes: object, needs_steps: bool = True) -> None:
    """The door of every job on episodes. Their arrays are writable, and may have been edited since they were made."""
    if not isinstance(episodes, Episodes):
        raise InputError(f"{call} takes the result of teamenvs.record or read_episodes, not {type(episodes).__name__}")
    vars(episodes).update(_checked_columns(episodes))
    if not (episodes.lengths.any() if needs_steps else len(episodes)):
        raise InputError(f"there is nothing for {call} to work on: the episodes have no steps")


def check_one_episode(call: str, episodes: Episodes) -> None:
    check_episodes(call, episodes, needs_steps=False)
    if len(episodes) != 1:
        raise InputError(f"{call} draws one episode, not {len(episodes):,}: pass episodes[i]")


def _has_any(intents: np.ndarray) -> np.ndarray:
    """Which rows of `intents[R, A]` hold one. NumPy reduces a short last axis far more slowly."""
    return functools.reduce(np.maximum, intents.T) != NONE
