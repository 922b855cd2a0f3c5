"""The strategies by name, and the default for each task."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from coach.advising.dispatcher import Dispatcher
from coach.advising.published import Rule, Silence, Value
from coach.advising.rehearsal import Candidate, best_rehearsed
from coach.learning.simulation import own_rows
from coach.model import Model
from coach.values.critic import CriticValues
from coach.values.fitted.values import MOST_OFFERS, FittedValues, has_few_offers
from coach.values.interface import LIMITS, ON_COURSE, Decide, Settings, Values, View
from coach.values.plan import ExactValues, HedgedValues
from coach.values.search.subtasks import described
from coach.values.search.values import SearchValues
from coach.values.sensor import Sensor
from teamenvs import Features, InputError, Task, TeamSpec
from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.cache import recent_per_object
from teamenvs.common.errors import check_choice
from teamenvs.common.limits import DEFAULT_GIGABYTES
from teamenvs.common.threads import is_built_in
from teamenvs.tabular import check_size, is_small, table_bytes
from teamenvs.task import NONE, implements, with_rules

Strategy = str | Callable[[Model, Settings], Decide]
_FEW_JOINT_INTENTS = 128
_rehearsed = recent_per_object(64)


def default_strategy(model: Model) -> str:
    """A fixed rule, whatever the machine. With no rules to plan by, only a critic can say what advice is worth."""
    if model.trained_critic or not isinstance(model.task, Task):
        return "critic"
    return untrained_strategy(model.task)


def untrained_strategy(task: Features) -> str:
    """The default for a model with no critic. `hedge` is the one that needs the table."""
    if is_searched(task):
        return "search"
    is_too_big = isinstance(task, Task) and table_bytes(task) > DEFAULT_GIGABYTES * 1e9
    return "fitted" if is_too_big and has_few_offers(task) else "hedge"


def is_searched(task: Features) -> bool:
    """Whether values come from a schedule of the sub-tasks, rather than from the table."""
    is_cheap = is_small(task) and len(task.intents) ** task.num_agents <= _FEW_JOINT_INTENTS
    return implements(task, "describe_subtasks") and not is_cheap


def when_it_pays(kind: type[Values], model: Model, settings: Settings) -> Decide:
    """Give the best advice whenever it beats silence by more than cost + delta."""
    variants = range(kind.count_variants(model.task, settings))
    candidates: list[Candidate] = [partial(_by_values, kind, variant) for variant in variants]
    is_guessing = kind.is_fitted or len(candidates) > 1 or settings.delay or settings.sensor
    if not (is_guessing and isinstance(model.task, Task) and model.advises == "intents"):
        return candidates[0](model, settings)
    if kind in (HedgedValues, SearchValues) and any(getattr(settings, limit) for limit in LIMITS):
        candidates.append(_once_where_needed)
    rehearse = partial(best_rehearsed, model, settings, candidates)
    is_known = is_built_in(settings.sensor or Sensor)  # A user's may differ in ways that its repr does not show.
    return (_rehearsed(model).get((kind, repr(settings)), rehearse) if is_known else rehearse())(model, settings)


def _by_values(kind: type[Values], variant: int, model: Model, settings: Settings) -> Decide:
    return kind(model, settings, variant).best_advice


def _always(model: Model, settings: Settings) -> Decide:
    if untrained_strategy(model.task) == "hedge":
        return Value(model, replace(settings, delta=-np.inf, certainty="mode"))
    settings = replace(settings, budget=None)
    free = replace(settings, cost=0.0, delta=0.0, member_cost=0.0)
    values = SearchValues(model, free) if is_searched(model.task) else FittedValues(model, settings)
    values.margin = -np.inf
    return values.best_advice


def _once(model: Model, settings: Settings) -> Decide:
    return partial(_briefing, _always(model, settings), untrained_strategy(model.task) == "hedge")


def _once_where_needed(model: Model, settings: Settings) -> Decide:
    """Under limits, a plain briefing can beat values that are only guesses."""
    once = _once(model, settings)

    def decide(view: View) -> tuple[np.ndarray, np.ndarray]:
        advice, gain = once(view)
        return np.where(own_rows(view.belief, advice) < ON_COURSE, advice, NONE), gain

    return decide


def _briefing(always: Decide, is_cheap: bool, view: View) -> tuple[np.ndarray, np.ndarray]:
    """Unless it `is_cheap`, no advice is valued once all have been briefed. The gain is then 0."""
    is_due = (view.interventions == 0) | is_cheap
    advice, gain = always(view) if is_due.any() else (np.full(view.belief.shape[:2], NONE), 0.0)
    return np.where(view.interventions[:, None] == 0, advice, NONE), is_due * gain


STRATEGIES: dict[str, Callable[[Model, Settings], Decide]] = {
    "hedge": partial(when_it_pays, HedgedValues),
    "plan": partial(when_it_pays, ExactValues),
    "critic": partial(when_it_pays, CriticValues),
    "search": partial(when_it_pays, SearchValues),
    "fitted": partial(when_it_pays, FittedValues),
    "value": Value,
    "rule": Rule,
    "once": _once,
    "always": _always,
    "dispatcher": Dispatcher,
    "none": Silence,
}


def strategy(name: str) -> Callable[[Model, Settings], Decide]:
    """Return a built-in strategy as `(model, settings) -> decide`, to wrap or extend. It acts as its `name` does.

    Raises:
        InputError: for an unknown name.
    """
    return partial(as_function, check_choice("strategy", name, STRATEGIES))


def as_function(strategy: Strategy, model: Model, settings: Settings) -> Decide:
    """Given its `strategy`, this is a `(model, settings) -> decide`."""
    if isinstance(settings.delta, _NotGiven):
        settings = replace(settings, delta=default_delta(model.task, strategy))
    return make_decider(model, strategy, settings)


class _NotGiven(float):
    """The delta of a user's strategy, for which no task has a default. A built-in one inside it finds its own."""


def default_delta(task: TeamSpec, strategy: Strategy) -> float:
    deltas = {"hedge": task.default_deltas.get("plan", 0.0), **task.default_deltas}
    return deltas.get(strategy, 0.0) if isinstance(strategy, str) else _NotGiven(0)


def make_decider(model: Model, strategy: Strategy, settings: Settings) -> Decide:
    if isinstance(strategy, str):
        if model.advises == "actions" and strategy not in ("critic", "none"):
            raise InputError(f"the {strategy} strategy advises intents; for a model of actions use 'critic' or 'none'")
        _check_task(model.task, strategy)
        return STRATEGIES[strategy](model, settings)
    return _Guarded(strategy(model, settings), model, settings)


def _check_task(task: Features, strategy: str) -> None:
    """Strategies do their work on first use, but refuse now a task that they cannot serve."""
    if strategy in ("search", "dispatcher"):
        described(task, with_rules(task, f"the {strategy} strategy").starts()[0])
    elif strategy == "fitted" and not has_few_offers(with_rules(task, "the fitted strategy")):
        raise InputError(f"the fitted strategy needs (intents + 1) ^ members to be at most {MOST_OFFERS:,}")
    elif (untrained_strategy(task) if strategy in ("once", "always") else strategy) in ("hedge", "plan", "value"):
        check_size(with_rules(task, f"the {strategy} strategy"))


class _Guarded:
    """Keeps a user's strategy from changing the coach's arrays, and its mistakes from reaching the kernels."""

    def __init__(self, decide: Decide, model: Model, settings: Settings) -> None:
        if not callable(decide):
            raise InputError(f"a strategy is (model, settings) -> decide, and this one returned {decide!r}")
        self._decide, self._advisable = decide, settings.advisable
        self._count = len(getattr(model.task, model.advises))

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        answer = self._decide(view.copy())
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InputError("decide(view) must return a pair: advice[N, A] and gain[N]")
        advice = checked_indices("decide(view)'s advice", answer[0], view.belief.shape[:2], self._count, NONE)
        gain = checked_array("decide(view)'s gain", answer[1], advice.shape[:1])
        return np.where(self._advisable, advice, NONE), gain.astype(np.float64)
