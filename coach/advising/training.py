"""Learning what advice is worth, by trying it."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from coach.advising.evaluation import Evaluation, evaluate
from coach.advising.strategies import Strategy, make_settings
from coach.advising.wrapper import CoachWrapper
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.acceptance_fitting import learned_acceptance
from coach.learning.behaviour import task_of
from coach.learning.following import whole_trace
from coach.learning.networks import torch_on_one_thread
from coach.model import Model
from coach.progress import progress_bar
from coach.values.critic import Critic, Listeners
from coach.values.critic_fitting import CriticFitter
from coach.values.critic_inputs import critic_inputs
from coach.values.interface import Settings, View
from teamenvs import Episodes, ExternalTask, InputError, Task, Team, make_vec
from teamenvs.common.errors import check_count
from teamenvs.common.statistics import half_width
from teamenvs.task import NONE, with_rules

ROUND = 32  # Episodes that are played between two spells of learning.
TRIAL_SHARE = 0.05  # Of the budget, for each side of the final comparison with silence.
FIRST_EXPLORATION, LAST_EXPLORATION = 0.3, 0.03
STRAY_SHARE = 0.5  # Of the exploration rate: the chance that a member is sent anywhere.
LEAST_EPISODES = 8


def train(
    model: Model,
    team: Team,
    episodes: int = 3000,
    seed: int = 0,
    *,
    cost: float | None = None,
    p_accept: PAccept = None,
    advisable: Iterable[int | str] | None = None,
    progress: bool = True,
) -> Model:
    """Learn what advice is worth, from episodes in which the coach tries it on a team. It needs the `neural` extra.

    The last tenth of the budget compares the result with silence, on the same seeds. If it is not better at 95%
    confidence, a `UserWarning` says so. The figures are in the new model's `settings["training"]`.

    Args:
        model: of an `ExternalTask`, or of a task with rules. Any earlier training of it is not used.
        team: who plays. It must take advice.
        episodes: the budget: how many are played in all.
        seed: decides the episodes and the learning.
        cost: of an intervention. None is the task's default.
        p_accept: how often members are assumed to take advice: one number, or one for each member. None is
            estimated from the first episodes, and kept with the model.
        advisable: the members who can be advised, by index or name. None is all.
        progress: whether to show a progress bar on stderr.

    Returns:
        A copy of the model that carries a critic. `CoachWrapper` then uses it by default, and `save` keeps it.

    Raises:
        InputError: for a model of a data set, which has no env to try advice in, or a setting that is out of range.
        ImportError: without torch.
    """
    if not isinstance(task := task_of(model), ExternalTask | Task):
        raise InputError("train needs an env to try advice in, and a data set has none; see teamenvs.ExternalTask")
    budget = check_count("episodes", episodes, LEAST_EPISODES)
    rng = np.random.default_rng(check_count("seed", seed, least=0))
    settings = make_settings(task, "none", cost, advisable=advisable)
    trials = max(round(TRIAL_SHARE * budget), 2)
    trained = copy.copy(model)
    trained.settings = model.settings.copy()
    members = np.flatnonzero(settings.advisable)
    with (
        torch_on_one_thread(),
        progress_bar(f"Trying advice in {budget:,} episodes", budget) if progress else nullcontext() as advance,
        _arena(trained, team, advance, cost=settings.cost, p_accept=p_accept, advisable=members) as play,
    ):
        trained.trained_critic = _practise(trained, settings, p_accept, play, budget - 2 * trials, rng)
        gains = []
        for size in _rounds(trials):
            shared_seed = int(rng.integers(2**31))
            coached, silent = (play(strategy, size, shared_seed) for strategy in ("critic", "none"))
            gains.extend(coached.objective - silent.objective)
    gain, margin = float(np.mean(gains)), half_width(gains)
    report = {"episodes": budget, "seed": int(seed), "cost": settings.cost, "gain": gain, "gain_ci95": margin}
    trained.settings["training"] = report
    if gain <= margin:
        warnings.warn(
            f"the trained coach is no better than silence: it changed J by {gain:+.3g} ± {margin:.3g} in {trials} "
            "pairs of episodes. Check that the team takes advice, or try more episodes or better features",
            stacklevel=2,
        )
    return trained


Play = Callable[[Strategy, int, int], Evaluation]  # For a number of episodes, and a seed.


@contextmanager
def _arena(model: Model, team: Team, advance: Callable[[int], object] | None, **options: Any) -> Iterator[Play]:
    """The `options` are the wrapper's. Somebody else's env is made once, and closed at the end."""
    task = model.task
    with closing(task.make_env()) if isinstance(task, ExternalTask) else nullcontext() as external:

        def play(strategy: Strategy, size: int, seed: int) -> Evaluation:
            env = make_vec(with_rules(task, "train"), size) if external is None else external
            return evaluate(CoachWrapper(env, model, strategy, **options), team, size, seed, advance)

        yield play


def _practise(
    model: Model, settings: Settings, p_accept: PAccept, play: Play, budget: int, rng: np.random.Generator
) -> Critic:
    fitter: CriticFitter | None = None
    sizes = _rounds(budget)
    for index, size in enumerate(sizes):
        done = index / len(sizes)
        rate = FIRST_EXPLORATION * (LAST_EXPLORATION / FIRST_EXPLORATION) ** done
        explorer = partial(_explore, model, settings, fitter.critic if fitter else None, rate, rng)
        played = play(lambda *_, decide=explorer: decide, size, int(rng.integers(2**31))).episodes
        if fitter is None:
            fitter = CriticFitter(played, settings.cost, rng)
            model.settings |= learned_acceptance(model, played)  # Random advice shows well who listens.
        fitter.learn(played, *_beliefs(model, played, p_accept, settings.advisable), done)
    assert fitter is not None
    return fitter.critic


def _explore(
    model: Model, settings: Settings, critic: Critic | None, rate: float, rng: np.random.Generator, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """Follow the critic, but at some `rate` speak or keep quiet against it, and send a member anywhere."""
    available = critic_inputs(model.task, view.state, view.steps_left).available
    anywhere = np.where(available.any(axis=2), (rng.random(available.shape) + available).argmax(axis=2), NONE)
    advice, gain = anywhere, np.zeros(len(anywhere))
    if critic:
        advice, gain = critic.best_advice(model.task, view, view.acceptance * settings.advisable)
    speaks = (gain > settings.cost) ^ (rng.random(len(gain)) < rate)
    advice = np.where(rng.random(advice.shape) < rate * STRAY_SHARE, anywhere, advice)
    return np.where(speaks[:, None], advice, NONE), gain


def _beliefs(model: Model, played: Episodes, p_accept: PAccept, advisable: np.ndarray) -> tuple[Listeners, np.ndarray]:
    """Return what the coach knew of the members at each row, before its advice and after."""
    trace = whole_trace(model, played, acceptance_prior(model, p_accept))
    return Listeners(trace.belief_before_advice, trace.acceptance * advisable, trace.belief_if_ignored), trace.belief


def _rounds(episodes: int) -> list[int]:
    return [len(part) for part in np.array_split(np.arange(episodes), -(-episodes // ROUND))]
