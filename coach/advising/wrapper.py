"""The coach, as a wrapper around an environment."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coach.advising.contract import Strategy, View
from coach.advising.strategies import make_decider, make_settings
from coach.advising.tracker import Tracker
from coach.learning.filtering import check_same_world
from coach.learning.model import Model
from teamenvs.envs.wrapper import Wrapper
from teamenvs.tabular import check_size
from teamenvs.task import NONE


class Decision(NamedTuple):
    """Why the coach did what it did. A single env's has no N axis."""

    belief: np.ndarray  # [N, A, X]: what it believed, before its advice
    advice: np.ndarray  # [N, A]: -1 for none
    gain: np.ndarray  # [N]: the task reward that its best advice was expected to add, given or not


class CoachWrapper(Wrapper):
    """Watches a parallel env or a batch, and decides on reset and after each step but the last whether to advise.

    Advice appears in the `advice` block of the observation, and in infos as an intent's index or -1. Its `cost`
    comes off the next step's reward; `task_reward` in infos is untouched. Members may ignore it: `p_accept` is
    only what the coach assumes.

    Args:
        strategy: `plan`, `value`, `rule`, `once`, `always`, `none`, or `(model, settings) -> decide`.
        cost, delta: an intervention's cost, and the further gain that it must promise. None is the task's default.
        theta, certainty: how `value` and `rule` treat doubt: `mode`, `confidence` (above theta) or `expectation`.
        first_step: the first step at which advice may be given.
        advisable: the members who can be advised, by index or name. None is all.
    """

    def __init__(
        self,
        env: Any,
        model: Model,
        strategy: Strategy = "plan",
        *,
        cost: float | None = None,
        p_accept: float | Sequence[float] = 1.0,
        delta: float | None = None,
        theta: float = 0.5,
        certainty: str = "mode",
        first_step: int = 0,
        advisable: Iterable[int | str] | None = None,
    ) -> None:
        super().__init__(env)
        self.claim("advice", "intent")
        check_same_world(model, self.task)
        check_size(self.task)
        self.model = model
        self.settings = make_settings(
            self.task, strategy, cost, p_accept, delta, theta, certainty, first_step, advisable
        )
        self.cost = self.settings.cost
        self._decide = make_decider(model, strategy, self.settings)
        self._tracker = tracker = Tracker(model, self.world.size, p_accept)
        self._view = View(self.world.states, tracker.belief, tracker.steps_left, tracker.interventions, tracker.rows)
        self._silence = np.full(self.world.actions.shape, NONE), np.zeros(self.world.size)
        self._latest, self._advised = self._silence, 0  # The advice and gain, and how many episodes it reached.

    @property
    def belief(self) -> np.ndarray:
        """The filter, advice included: [A, X], or [N, A, X] for a batch."""
        return self._copy(self._tracker.belief)

    @property
    def decision(self) -> Decision:
        """The latest decision."""
        return Decision(*map(self._copy, (self._tracker.belief_before_advice, *self._latest)))

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self.world.advice_cost = self.cost
        self._consider(obs, infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        charge = -self.cost * self._tracker.is_advised if self._advised else None
        if self.batched or self.env.agents:
            self._consider(obs, infos)
        else:
            self._tracker.observe(self.world)
            self._latest = advice, _ = self._silence
            self.show("advice", advice, obs, infos)
        return charge

    def _consider(self, obs: Any, infos: Any) -> None:
        world, tracker, first_step = self.world, self._tracker, self.settings.first_step
        tracker.observe(world)
        self._latest = advice, _ = self._decide(self._view)
        if first_step:
            advice[world.steps < first_step] = NONE
        self._advised = tracker.advise(advice)
        self.show("advice", advice, obs, infos)

    def _copy(self, values: np.ndarray) -> np.ndarray:
        return (values if self.batched else values[0]).copy()
