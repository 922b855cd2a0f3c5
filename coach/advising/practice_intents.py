"""Trying advice about intents on a team, and fitting a critic to what came of it."""

import copy
from functools import partial

import numpy as np

from coach.advising.arena import Play, deaf_team_error, new_seed, rounds
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.acceptance_fitting import learned_acceptance
from coach.learning.filtering import Trace
from coach.learning.following import traces
from coach.model import Model
from coach.values.critic import Critic, Listeners
from coach.values.critic_fitting import CriticFitter
from coach.values.critic_inputs import critic_inputs
from coach.values.interface import Settings, View
from teamenvs import Episodes
from teamenvs.task import NONE

ROUND = 32  # Episodes that are played between two spells of learning.
FIRST_EXPLORATION, LAST_EXPLORATION = 0.3, 0.03
STRAY_SHARE = 0.5  # Of the exploration rate: the chance that a member is sent anywhere.
_TELLING_MESSAGES = 30  # So many random ones would have changed some action of a team that listens.


def practise_intents(
    fitted: Model, settings: Settings, p_accept: PAccept, play: Play, budget: int, rng: np.random.Generator
) -> Model:
    """Return a copy of the model, with a critic that was learned in `budget` episodes."""
    model = copy.copy(fitted)
    model.settings, model.trained_critic = fitted.settings.copy(), None
    fitter: CriticFitter | None = None
    probes = min(budget // 4, ROUND // 2)
    sizes = rounds(budget - probes, ROUND)
    for index, size in enumerate(sizes):
        done, seed = index / len(sizes), new_seed(rng)
        rate = FIRST_EXPLORATION * (LAST_EXPLORATION / FIRST_EXPLORATION) ** done
        explorer = partial(_explore, model, settings, fitter.critic if fitter else None, rate, rng)
        played = play(model, lambda *_, decide=explorer: decide, size, seed).episodes
        if fitter is None:
            advised, silent = played[:probes], play(model, "none", probes, seed).episodes  # On the same seeds.
            if (advised.advice != NONE).sum() >= _TELLING_MESSAGES and np.array_equal(advised.actions, silent.actions):
                raise deaf_team_error("intents", "advice")
            fitter = CriticFitter(played, settings, rng)
            model.settings |= learned_acceptance(model, played)  # Random advice shows well who listens.
        fitter.learn(played, *_beliefs(model, played, p_accept, settings.advisable), done)
    assert fitter is not None
    model.trained_critic = fitter.critic
    return model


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
    parts = (part for _, part in traces(model, played, acceptance_prior(model, p_accept)))
    trace = Trace(*map(np.concatenate, zip(*parts, strict=True)))
    return Listeners(trace.belief_before_advice, trace.acceptance * advisable, trace.belief_if_ignored), trace.belief
