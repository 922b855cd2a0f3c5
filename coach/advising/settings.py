"""Checking the arguments that a coach is made from, and filling in their defaults."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from coach.advising.coach import Coach
from coach.advising.strategies import STRATEGIES, Strategy, as_function, default_delta, default_strategy
from coach.learning.acceptance import PAccept, acceptance_prior, told_rates
from coach.model import Model, model_for
from coach.values.interface import CERTAINTIES, Settings
from coach.values.sensor import Sensor
from teamenvs import ExternalTask, InputError, TeamSpec, World
from teamenvs.common.errors import check_choice, check_count, check_number


def make_coach(world: World, model: Model, strategy: Strategy | None, **options: Any) -> Coach:
    """Return a coach for a world, from the arguments of `CoachWrapper`."""
    model = model_for(model, world.task, world.max_cycles)
    strategy = default_strategy(model) if strategy is None else strategy
    return Coach(world, model, partial(as_function, strategy), settings_for(model, strategy, **options))


def settings_for(model: Model, strategy: Strategy, p_accept: PAccept = None, **options: Any) -> Settings:
    """Check a coach's settings. What is None comes from the model, where it has learned that, or else from the task."""
    given = {name: value for name, value in options.items() if value is not None}
    trained_at = model.trained_critic.trained_at if model.trained_critic else {}
    if "advisable" in (training := model.settings.get("training", {})):
        trained_at = trained_at | {"advisable": training["advisable"]}
    settings = make_settings(model.task, strategy, p_accept=p_accept, **trained_at | given)
    if model.advises == "intents":
        return replace(settings, p_accept=acceptance_prior(model, p_accept).likeliest)
    told = told_rates(p_accept, model.task.num_agents)
    return replace(settings, p_accept=np.where(np.isnan(told), model.settings.get("p_accept", 1.0), told))


def make_settings(
    task: TeamSpec,
    strategy: Strategy,
    cost: float | None = None,
    p_accept: PAccept = 1.0,
    delta: float | None = None,
    theta: float = 0.5,
    certainty: str = "mode",
    first_step: int = 0,
    advisable: Iterable[int | str] | None = None,
    member_cost: float = 0.0,
    budget: int | None = None,
    delay: int = 0,
    sensor: Sensor | None = None,
) -> Settings:
    if not callable(strategy):
        check_choice("strategy", strategy, STRATEGIES)
    if not isinstance(sensor, Sensor | None):
        raise InputError(f"sensor must be a coach.Sensor, or of a subclass of it, not {sensor!r}")
    return Settings(
        cost=check_number("cost", task.advice_cost if cost is None else cost, least=0),
        delta=default_delta(task, strategy) if delta is None else check_number("delta", delta),
        theta=check_number("theta", theta, 0, 1),
        certainty=check_choice("certainty", certainty, CERTAINTIES),
        first_step=check_count("first_step", first_step, least=0),
        p_accept=np.nan_to_num(told_rates(p_accept, task.num_agents), nan=1.0),
        advisable=_advisable_flags(task, advisable),
        member_cost=check_number("member_cost", member_cost, least=0),
        budget=None if budget is None else check_count("budget", budget, least=0),
        delay=check_count("delay", delay, 0, task.horizon - 1),
        sensor=sensor,
        told_p_accept=np.array(p_accept, object).tolist(),
    )


def _advisable_flags(task: TeamSpec, advisable: Iterable[int | str] | None) -> np.ndarray:
    agents = task.agent_names if isinstance(task, ExternalTask) else [f"agent_{a}" for a in range(task.num_agents)]
    by_index = dict(enumerate(agents))
    if advisable is None:
        return np.ones(len(agents), bool)
    members: Any = [advisable] if isinstance(advisable, str) or not np.iterable(advisable) else advisable
    names = [member if isinstance(member, str) else by_index.get(member, f"agent_{member}") for member in members]
    if not names:
        raise InputError("advisable lists no member; for a coach that never advises, use the strategy 'none'")
    return np.isin(agents, [check_choice("advisable member", name, agents) for name in names])
