"""The `search` strategy's values."""

import numpy as np

from coach.learning.behaviour import Behaviour
from coach.values.interface import ON_COURSE, Settings, Values, View
from coach.values.search.annealing import anneal, first_plans
from coach.values.search.motion import motion_of
from coach.values.search.problem import objective_of, pose
from coach.values.search.schedule import Objective, Problem, empty_schedule
from coach.values.search.subtasks import described, distances_after
from coach.values.search.timing import Members, empty_forecast, weigh
from teamenvs import Features
from teamenvs.common.cache import recent_per_object
from teamenvs.task import NONE
from teamenvs.task.rules import GeneratedTask

# A search makes `effort` moves for each sub-task left, and more where there are more intents.
_FIRST_EFFORT_PER_INTENT, _FIRST_HEAT = 60, 0.1
_SHARED_CARE = 4  # So many times that, where episodes share a few starts.
_LEAST_EFFORT, _MOST_EFFORT, _HEAT = 12, 24, 0.05
_CARE_UNDER_LIMITS = 2  # So many times the effort.
_SURELY_ON_COURSE = 0.98  # Where a member who was wrongly left alone cannot soon be told.
_CAUTIONS = (1.0, 0.5, 0.7, 1.4, 0.35, 0.6, 0.85, 0.42, 2.0, 0.25, 1.2)  # Each variant's factor on what waiting costs.
_MANY_SUBTASKS = 24
_ROUNDING = 1e-6
_openings = recent_per_object(64)


def _is_limited(settings: Settings) -> bool:
    return bool(settings.budget is not None or settings.member_cost or settings.delay)


class SearchValues(Values):
    """Keeps a schedule of the sub-tasks for each episode, improves it at every step, and advises its first stage."""

    def __init__(self, model: Behaviour, settings: Settings, variant: int = 0) -> None:
        super().__init__(model, settings, variant)
        self._plans = first_plans(0, len(model.task.intents))
        self._scratch = first_plans(2, len(model.task.intents)), empty_schedule(*model.first_intents.shape)
        self._forecast = empty_forecast(model.task.num_agents)
        self._care = _CARE_UNDER_LIMITS if _is_limited(settings) else 1
        self._on_course = _SURELY_ON_COURSE if settings.budget is not None or settings.delay else ON_COURSE

    @classmethod
    def count_variants(cls, task: Features, settings: Settings) -> int:
        """A score cannot tell the sturdiest first plan, which matters under limits or with much to do on one map."""
        if _is_limited(settings):
            return len(_CAUTIONS)
        return 4 if len(task.intents) >= _MANY_SUBTASKS and not isinstance(task, GeneratedTask) else 1

    def best_advice(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        task, (size, members, intents), is_first = self.model.task, view.belief.shape, view.first
        budgets = np.full(size, NONE) if self.settings.budget is None else self.budget_left(view)
        if not (is_open := ~view.is_spare & (budgets != 0)).any():
            return np.full((size, members), NONE), np.zeros(size)
        subtasks, motion, acceptance = described(task, view.state), motion_of(self.model), self.acceptance(view)
        objective = objective_of(subtasks, motion, self.settings, task.horizon)
        # A search is chaotic, so the first plan must be posed just as it was in the rehearsal that chose this variant.
        expected = np.where(is_first[:, None], self.p_accept, acceptance)
        problems = pose(subtasks, motion, objective, view.belief, expected, budgets)
        problems.waiting_cost[:] *= _CAUTIONS[self.variant]

        if len(self._plans) != size:
            self._plans, is_first = first_plans(size, intents), np.ones(size, bool)
        for env in np.flatnonzero(is_first & is_open):
            alone = slice(env, env + 1)
            self._plans[env] = self._opening(
                Problem(*(each[alone] for each in problems)), objective, view.steps_left[alone]
            )
        effort = min(max(3 * intents // 4, _LEAST_EFFORT), _MOST_EFFORT) * self._care
        anneal(problems, objective, view.steps_left, effort * is_open, _HEAT, self._plans, *self._scratch)

        advice, gain = np.empty((size, members), np.int64), np.empty(size)
        known = Members(view.belief, acceptance, distances_after(task, view.state), subtasks.carry_intent)
        on_course = self._on_course if self.margin > -np.inf else np.inf  # The baselines address everybody.
        weigh(
            problems, objective, view.steps_left, budgets, on_course, self._plans, known, self._scratch[1],
            self._forecast, advice, gain,
        )  # fmt: skip
        gain *= is_open
        return np.where(self.advisable & (gain[:, None] > self.margin + _ROUNDING), advice, NONE), gain

    def _opening(self, problem: Problem, objective: Objective, steps_left: np.ndarray) -> np.ndarray:
        """Return an episode's first plan. It takes a long search, which episodes that begin alike share."""

        def search() -> np.ndarray:
            intents = problem.needs.shape[1]
            plans = first_plans(1, intents)
            care = self._care if isinstance(self.model.task, GeneratedTask) else _SHARED_CARE
            effort = _FIRST_EFFORT_PER_INTENT * intents * care
            anneal(problem, objective, steps_left, np.array([effort]), _FIRST_HEAT, plans, *self._scratch)
            return plans[0]

        key = objective, self._care, *(each.tobytes() for each in (*problem, steps_left))
        return _openings(self.model).get(key, search)
