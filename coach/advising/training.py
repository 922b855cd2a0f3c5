"""Learning what advice is worth, by trying it."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from coach.advising.arena import Play, arena, episodes_at_once, new_seed, rounds
from coach.advising.practice_actions import practise_actions, usual_episodes
from coach.advising.practice_intents import practise_intents
from coach.advising.settings import make_settings
from coach.advising.strategies import strategy
from coach.learning.acceptance import PAccept
from coach.learning.networks import torch_on_one_thread
from coach.model import Model
from coach.progress import progress_bar
from coach.values.actions.critic import limit_error
from coach.values.rationing import GainSampler
from coach.values.sensor import Sensor
from teamenvs import ExternalTask, Features, InputError, Task, Team, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_choice, check_count
from teamenvs.common.statistics import half_width

TRIAL_SHARE = {"intents": 0.05, "actions": 0.1}  # Of the budget, for each side of the final comparison with silence.
LEAST_EPISODES, USUAL_EPISODES = 8, 3000


def train(
    model: Model | TaskLike | ExternalTask,
    team: Team,
    episodes: int | None = None,
    seed: int = 0,
    *,
    advice: str | None = None,
    cost: float | None = None,
    member_cost: float = 0.0,
    delay: int = 0,
    sensor: Sensor | None = None,
    p_accept: PAccept = None,
    advisable: Iterable[int | str] | None = None,
    progress: bool = True,
) -> Model:
    """Learn what advice is worth, from episodes in which the coach tries it on a team. It needs the `neural` extra.

    The last episodes of the budget compare the result with silence, on the same seeds. Unless it is better at 95%
    confidence, the model that is returned never advises, and a `UserWarning` says so. The figures are in its
    `settings["training"]`.

    Args:
        model: for advice about intents, a fitted model; any earlier training of it is not used. For advice about
            actions, just the task: one with rules, a built-in name, a layout or an `ExternalTask`.
        team: who plays. It must follow advice, as any team does inside `agents.heeding`.
        episodes: the budget: how many are played in all. The time spent on learning grows with it. None is
            3,000 for intents. For actions it is 200,000 over the horizon, but from 100 to 3,000.
        seed: decides the episodes and the learning.
        advice: `intents` or `actions`. None is what the model advises, and `actions` for a task.
        cost: of an intervention. None is the task's default.
        member_cost: of each member that is addressed, on top of `cost`. A coach of actions addresses one at a time.
        delay: as for `CoachWrapper`, with advice about intents. The comparison with silence is made under it. In
            somebody else's env, the wrapper takes only the delay that was tried here. It takes any `budget`.
        sensor: likewise.
        p_accept: how often members are assumed to take advice: one number, or one for each member. None is
            estimated from the episodes, and kept with the model.
        advisable: the members who can be advised, by index or name. None is all.
        progress: whether to show a progress bar on stderr.

    Returns:
        A new model that carries a critic. `CoachWrapper` uses it by default, at these costs, and `save` keeps it.

    Raises:
        InputError: for a team that never follows advice; a data set, which has no env to try advice in; or a setting
            that is out of range.
        ImportError: without torch.
    """
    given = model.task if isinstance(model, Model) else model
    task: Any = given if isinstance(given, Features) else load_task(given)
    if not isinstance(task, ExternalTask | Task):
        raise InputError("train needs an env to try advice in, and a data set has none; see teamenvs.ExternalTask")
    known = model.advises if isinstance(model, Model) else "actions"
    advice = known if advice is None else check_choice("advice", advice, TRIAL_SHARE)
    if advice == "intents" and known != advice:
        raise InputError("advice about intents needs a model of the team: coach.train(coach.fit(episodes), team)")
    if advice == "actions" and isinstance(task, ExternalTask):
        task = task.without_intents()
    usual = usual_episodes(task) if advice == "actions" else USUAL_EPISODES
    budget = check_count("episodes", usual if episodes is None else episodes, LEAST_EPISODES)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    settings = make_settings(
        task, "none", cost, advisable=advisable, member_cost=member_cost, delay=delay, sensor=sensor
    )
    limits = {name: limit for name, limit in (("delay", settings.delay), ("sensor", sensor)) if limit}
    if limits and advice == "actions":
        raise limit_error(min(limits))
    prices = {"cost": settings.cost, "member_cost": settings.member_cost}
    trials = max(round(TRIAL_SHARE[advice] * budget), 2)
    with (
        torch_on_one_thread(),
        progress_bar(f"Trying advice in {budget:,} episodes", budget) if progress else nullcontext() as advance,
        arena(task, team, advance, p_accept=p_accept, advisable=np.flatnonzero(settings.advisable), **prices) as play,
    ):
        if advice == "intents" and isinstance(model, Model):
            trained = practise_intents(model, settings, p_accept, play, budget - 2 * trials, rng)
        else:
            trained = practise_actions(task, settings, p_accept, play, budget - 2 * trials, rng)
        report: dict[str, Any] = {"episodes": budget, "seed": int(seed), **prices}
        report |= {name: repr(each) for name, each in limits.items()}
        report |= {} if settings.advisable.all() else {"advisable": np.flatnonzero(settings.advisable).tolist()}
        trained.settings["training"] = report
        gain, margin = _trial(trained, partial(play, **limits), rounds(trials, episodes_at_once(task)), rng)
    report |= {"gain": gain, "gain_ci95": margin, "is_silent": not gain > margin}
    if report["is_silent"]:
        assert trained.trained_critic
        trained.trained_critic.is_silent = True
        warnings.warn(
            f"the trained coach is no better than silence, so it will stay silent: it changed J by {gain:+.3g} ± "
            f"{margin:.3g} in {trials} pairs of episodes. Try more episodes, a lower cost or better features",
            stacklevel=2,
        )
    return trained


def _trial(model: Model, play: Play, sizes: list[int], rng: np.random.Generator) -> tuple[float, float]:
    """Return the gain in J over silence on fresh episodes, and the half-width of its interval.

    The model keeps a sample of the gains that its critic promised, by which to ration any budget.
    """
    gains, sampler = [], GainSampler(strategy("critic"))
    for size in sizes:
        seed = new_seed(rng)
        gains.extend(play(model, sampler, size, seed).objective - play(model, "none", size, seed).objective)
    model.settings["critic_gains"] = sampler.sample()
    return float(np.mean(gains)), half_width(gains)
