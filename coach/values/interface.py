"""What a strategy, and every kind of values, is given and asked."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coach.learning.acceptance import PAccept
from coach.learning.behaviour import Behaviour
from coach.values.sensor import Sensor
from teamenvs import Features, InputError, tabulate
from teamenvs.common.cache import Recomputes
from teamenvs.task import with_rules

CERTAINTIES = ("mode", "confidence", "expectation")
LIMITS = ("member_cost", "budget", "delay", "sensor")
ON_COURSE = 0.9  # A member who holds an intent with this probability is not told to.


@dataclass(frozen=True, eq=False)
class Settings:
    """The wrapper's arguments as a strategy gets them: checked, with the defaults filled in.

    Attributes:
        cost: of an intervention.
        delta: the further gain that advice must promise.
        theta: the threshold of the `confidence` certainty.
        certainty: `mode`, `confidence` or `expectation`.
        first_step: the coach drops any advice before this step.
        p_accept: how often each member [A] is expected to take advice as an episode begins: as the wrapper was
            told, or as is likeliest under the model. `View.acceptance` has what the episode has shown since.
        advisable: which members [A] can be advised. The coach drops advice to the others.
        member_cost: of each message, on top of `cost`.
        budget: the most interventions in an episode, or None. The coach drops any more.
        delay: the steps that advice takes to arrive. The `View` is then a forecast for the step in which it would.
        sensor: what the coach sees through, or None. The `View` has only what that shows.
        told_p_accept: `p_accept` as it was given, with None for what the filter infers.
    """

    cost: float
    delta: float
    theta: float
    certainty: str
    first_step: int
    p_accept: np.ndarray
    advisable: np.ndarray
    member_cost: float = 0.0
    budget: int | None = None
    delay: int = 0
    sensor: Sensor | None = None
    told_p_accept: PAccept = None


class View:
    """All that the coach knows of N episodes.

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
        is_spare: which episodes [N] `record` or `evaluate` plays past the last that it needs. They deserve no effort.
        is_live: whether this same view serves for every step, its arrays changing in place.
    """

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
        is_live: bool = False,
    ) -> None:
        self.state, self.belief, self.steps_left, self.interventions = state, belief, steps_left, interventions
        self.first = np.ones(len(belief), bool) if first is None else first
        self.is_spare = np.zeros(len(belief), bool)
        self.acceptance, self.belief_if_ignored = acceptance, belief if belief_if_ignored is None else belief_if_ignored
        self._row, self._task, self.has_rows, self.is_live = row, task, row is not None, is_live

    @property
    def row(self) -> np.ndarray:
        """The index [N] of each state in the task's table."""
        if self._row is not None:
            return self._row
        if self._task is None:
            raise InputError("a View needs its row, or the task to work that out from")
        return table_rows(self._task, self.state)

    def copy(self) -> "View":
        """Return a view with arrays of its own."""
        view = copy.copy(self)
        vars(view).update({name: each.copy() for name, each in vars(self).items() if isinstance(each, np.ndarray)})
        view.is_live = False
        return view


# Returns `advice[N, A]`, with -1 for none, and the `gain[N]` in task reward that the best advice is expected to bring,
# whether or not it is given. For a live view, the next call may overwrite them.
Decide = Callable[[View], tuple[np.ndarray, np.ndarray]]


class Values(Recomputes, ABC):
    """Knows what a team's intents are worth, and so what the best advice would gain over silence.

    Attributes:
        model: how the team behaves, in the task that is being played.
        price: what an intervention must gain, now or later.
        margin: what it must gain now. That is the price, but for a baseline that always speaks.
        p_accept: how often each member [A] is expected to take later advice. For advice now, see `acceptance`.
        variant: which of its `count_variants` ways it takes to guess at what it cannot work out.
    """

    is_fitted = False  # To simulated play. A fit can fail, so it is always rehearsed beside silence.

    def __init__(self, model: Behaviour, settings: Settings, variant: int = 0) -> None:
        self.unshare_keys()
        self.model, self.settings, self.advisable, self.variant = model, settings, settings.advisable, variant
        self.price = self.margin = settings.cost + settings.delta
        self.p_accept = settings.p_accept * settings.advisable

    @classmethod
    def count_variants(cls, task: Features, settings: Settings) -> int:
        """Return how many variants are worth a rehearsal on the learned team, in this task and with these settings."""
        return 1

    def acceptance(self, view: View) -> np.ndarray:
        """Return the probability [N, A] that each member takes advice now. One who cannot be advised does not."""
        if view.acceptance is None:
            return np.tile(self.p_accept, (len(view.belief), 1))
        return view.acceptance * self.advisable

    def budget_left(self, view: View) -> np.ndarray:
        """Return how many interventions [N] each episode may still have. With no budget, that is one in each step."""
        budget = self.settings.budget
        return view.steps_left if budget is None else np.maximum(budget - view.interventions, 0)

    @abstractmethod
    def best_advice(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `advice[N, A]`, or -1 unless it beats the `margin`, and its expected `gain[N]`.

        The gain is net of `member_cost`, and of what the budget would be worth if it were kept. This is called once
        for every step of the same N episodes.
        """


def table_rows(task: Features, states: np.ndarray) -> np.ndarray:
    """Return the indices [N] of `states[N, F]` in the task's table."""
    rows = tabulate(with_rules(task, "the table of states")).index(task.checked_states(states))
    if (rows < 0).any():
        raise InputError(f"state {np.argmax(rows < 0)} cannot occur in {task.name}")
    return rows.astype(np.int64)
