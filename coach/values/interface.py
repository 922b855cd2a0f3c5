"""What every kind of values is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from coach.learning.behaviour import Behaviour
from teamenvs import Features, InputError, tabulate
from teamenvs.common.cache import Recomputes
from teamenvs.task import with_rules


class View(Sequence[np.ndarray]):
    """All that the coach knows of N episodes. It unpacks like a named tuple of its first five attributes.

    Attributes:
        state: [N, F].
        belief: the filter's distribution [N, A, X] of each member's intent.
        steps_left: [N].
        interventions: how often each episode [N] has been advised so far.
        row: the state's index [N] in `teamenvs.tabulate(task)`. Unless given, it is worked out from `task` when it is
            asked for, and so raises `TooBigError` where there is no table.
        first: which episodes [N] have just begun, for a strategy that remembers anything. By default all.
        acceptance: the probability [N, A] that each member would take advice now, as told or as inferred so far.
            It is None in a view that you make without it, and the strategy's `p_accept` then holds.
        belief_if_ignored: the belief [N, A, X] about a member who would not take it. By default `belief`.
    """

    _fields = ("state", "belief", "steps_left", "interventions", "row")

    def __init__(
        self,
        state: np.ndarray,
        belief: np.ndarray,
        steps_left: np.ndarray,
        interventions: np.ndarray,
        row: np.ndarray | None = None,
        *,
        first: np.ndarray | None = None,
        task: Features | None = None,
        acceptance: np.ndarray | None = None,
        belief_if_ignored: np.ndarray | None = None,
    ) -> None:
        self.state, self.belief, self.steps_left, self.interventions = state, belief, steps_left, interventions
        self.first = np.ones(len(belief), bool) if first is None else first
        self.acceptance = acceptance
        self.belief_if_ignored = belief if belief_if_ignored is None else belief_if_ignored
        self._row, self._task = row, task

    @property
    def row(self) -> np.ndarray:
        """The index [N] of each state in the task's table."""
        if self._row is not None:
            return self._row
        if self._task is None:
            raise InputError("a View needs its row, or the task to work that out from")
        return table_rows(self._task, self.state)

    def copy(self) -> "View":
        """Return a view with arrays of its own. The coach's change in place at every step."""
        return self._replace(**{name: array.copy() for name, array in self._given().items()})

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: Any) -> Any:
        names = self._fields[index]
        return getattr(self, names) if isinstance(names, str) else tuple(getattr(self, name) for name in names)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (getattr(self, name) for name in self._fields)

    def _asdict(self) -> dict[str, np.ndarray]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: np.ndarray) -> "View":
        return View(**(self._given() | changes), task=self._task)

    def _given(self) -> dict[str, np.ndarray]:
        given = {name: getattr(self, name) for name in (*self._fields[:-1], "first", "acceptance")} | {"row": self._row}
        if self.belief_if_ignored is not self.belief:
            given["belief_if_ignored"] = self.belief_if_ignored
        return {name: array for name, array in given.items() if array is not None}


class LiveView(View):
    """Has all of its arrays, the rows too, and they change in place. So one view serves for every step."""


class Values(Recomputes, ABC):
    """Knows what a team's intents are worth, and so what the best advice would gain over silence.

    Args:
        model: how the team behaves, in the task that is being played.
        price: what any later advice will cost.
        p_accept: how often each member [A] is expected to take later advice. For advice now, see `acceptance`.
        advisable: which members [A] can be advised.
    """

    def __init__(self, model: Behaviour, price: float, p_accept: np.ndarray, advisable: np.ndarray) -> None:
        self.model, self.price, self.advisable = model, price, advisable
        self.p_accept, self._reaches_all = p_accept * advisable, advisable.all()

    def acceptance(self, view: View) -> np.ndarray:
        """Return the probability [N, A] that each member takes advice now. One who cannot be advised does not."""
        if view.acceptance is None:
            return np.tile(self.p_accept, (len(view.belief), 1))
        return view.acceptance if self._reaches_all else view.acceptance * self.advisable

    @abstractmethod
    def best_advice(self, margin: float, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Return new arrays: the best `advice[N, A]`, or -1 unless it beats `margin`, and its expected `gain[N]`.

        It is called once for every step of the same N episodes.
        """


def table_rows(task: Features, states: np.ndarray) -> np.ndarray:
    """Return the indices [N] of `states[N, F]` in the task's table."""
    rows = tabulate(with_rules(task, "the table of states")).index(task.checked_states(states))
    if (rows < 0).any():
        raise InputError(f"state {np.argmax(rows < 0)} cannot occur in {task.name}")
    return rows.astype(np.int64)
