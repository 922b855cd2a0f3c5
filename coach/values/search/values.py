"""The `search` strategy's values."""

from functools import cached_property

import numpy as np

from coach.learning.behaviour import Behaviour, checked_policy
from coach.values.interface import Values, View
from coach.values.search.annealing import anneal, first_plans
from coach.values.search.habits import Habits, habits_of
from coach.values.search.schedule import NEVER, Problem, Terms, empty_schedule
from coach.values.search.subtasks import Described, described
from coach.values.search.timing import Members, empty_forecast, weigh
from teamenvs._core.cache import Recent
from teamenvs.task import NONE

_ROUNDING = 1e-6


class SearchValues(Values):
    """Keeps a schedule of the sub-tasks for each episode, improves it at every step, and advises its first stage."""

    def __init__(self, model: Behaviour, price: float, p_accept: np.ndarray, advisable: np.ndarray) -> None:
        super().__init__(model, price, p_accept, advisable)
        self._plans = first_plans(0, len(model.task.intents))

    def best_advice(self, margin: float, view: View) -> tuple[np.ndarray, np.ndarray]:
        task, (size, members, intents) = self.model.task, view.belief.shape
        subtasks, acceptance = described(task, view.state), self.acceptance(view)
        problem, terms = self._pose(subtasks, view.belief, acceptance)
        steps_left, first = view.steps_left, view.first
        if len(self._plans) != size:
            self._plans, first = first_plans(size, intents), np.ones(size, bool)
        for env in np.flatnonzero(first).tolist():
            self._plans[env] = self._opening(view, problem, terms, env)
        schedule = empty_schedule(members, intents)
        anneal(problem, terms, steps_left, 20.0, 0.03, self._plans, first_plans(2, intents), schedule)

        advice, gain = np.empty((size, members), np.int64), np.empty(size)
        carry_intents = subtasks.intents_for(subtasks.holds)
        known = Members(view.belief, acceptance, checked_policy(self.model, view.state), carry_intents)
        weigh(problem, terms, steps_left, self._plans, known, schedule, empty_forecast(members), advice, gain)
        return np.where(self.advisable & (gain[:, None] > margin + _ROUNDING), advice, NONE), gain

    @cached_property
    def habits(self) -> Habits:
        return habits_of(self.model)

    @cached_property
    def _openings(self) -> Recent[np.ndarray]:
        return Recent(64)

    def _opening(self, view: View, batch: Problem, terms: Terms, env: int) -> np.ndarray:
        """Return an episode's first plan. It takes a long search, which episodes that begin alike share."""
        problem, steps_left = Problem(*(array[env : env + 1] for array in batch)), view.steps_left[env : env + 1]
        members, intents = view.belief.shape[1:]

        def search() -> np.ndarray:
            plans, schedule = first_plans(1, intents), empty_schedule(members, intents)
            anneal(problem, terms, steps_left, 100.0 * intents, 0.25, plans, first_plans(2, intents), schedule)
            return plans[0]

        return self._openings.get(b"".join(array.tobytes() for array in (*problem, steps_left)), search)

    def _pose(self, subtasks: Described, belief: np.ndarray, acceptance: np.ndarray) -> tuple[Problem, Terms]:
        """Put the sub-tasks in the team's own time."""
        habits, (size, members, intents) = self.habits, belief.shape
        slowing = 1 + habits.drift
        pace = habits.pace * slowing
        holding = subtasks.holds[:, None] == np.arange(intents)[:, None]  # [N, X, A]
        is_held, is_loaded = holding.any(axis=2), subtasks.holds[:, None] != NONE

        approach, onward = (np.where(steps < 0, NEVER, pace * steps) for steps in (subtasks.approach, subtasks.onward))
        if (acceptance < 1).any():
            # A member who may refuse takes longer to turn to a new sub-task: at worst, as long as to do another.
            detour = 2 * pace * subtasks.approach.max(axis=(1, 2))[:, None]
            turning = np.minimum(2 * (1 - acceptance) / np.maximum(acceptance, 1e-9), detour)
            approach += turning[..., None] * (1 - belief)
        travel = np.empty((size, intents, members + onward.shape[1] * intents), np.float32)
        travel[..., :members] = np.where(is_loaded | is_held[..., None], NEVER * ~holding, approach.swapaxes(1, 2))
        travel[..., members:] = onward.reshape(len(onward), -1, intents).swapaxes(1, 2)

        needs = np.where(is_held, holding.sum(axis=2), subtasks.needs * (subtasks.needs <= members))
        durations = subtasks.work + habits.carrying_pace * subtasks.carry
        agreement = np.where(is_loaded.swapaxes(1, 2), 1.0, belief)
        variance = (habits.variance + 2 * habits.drift) + 0.01
        return (
            Problem(needs, subtasks.pays, durations, subtasks.same_as, is_held, travel, agreement),
            Terms(subtasks.step_reward, max(self.price, 0.0), variance, habits.drift, intents * (onward.shape[1] > 1)),
        )
