"""Estimating from coached episodes how often members take advice."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from coach.learning.acceptance import RATES, WEIGHTS, AcceptancePrior, PAccept, told_rates
from coach.learning.behaviour import Behaviour, Learned
from coach.learning.following import final_types
from coach.learning.forward_backward import NoLabelsError
from teamenvs import Episodes
from teamenvs.task import NONE

_GRID = np.arange(11) / 10  # The rates that are tried, from never to always.
_ROUNDS = 200
_MOST_FITS, _SETTLED = 3, 0.05


def learn_with_acceptance(learn: Callable[[np.ndarray], Learned], episodes: Episodes, told: np.ndarray) -> Learned:
    """Run `learn(p_accept[A])`. Where `told[A]` is NaN, alternate that with estimating the acceptance."""
    is_open = np.isnan(told) & (episodes.advice != NONE).any(axis=0)
    assumed = np.nan_to_num(told, nan=1.0)
    p_accept = np.where(is_open, 0.5, assumed)
    try:
        model = learn(p_accept)
    except NoLabelsError:
        if not is_open.any():
            raise
        # Advice is all that there is to name the intents by, so it has to be trusted.
        model = learn(assumed)
        model.settings["p_accept"] = assumed.tolist()
        return model
    for fits in range(1, _MOST_FITS + 1):
        found = learned_acceptance(model, episodes, [None if np.isnan(rate) else rate for rate in told])
        p_accept, before = np.array(found.get("p_accept", assumed)), p_accept
        if fits == _MOST_FITS or abs(p_accept - before).max() < _SETTLED:
            break
        model = learn(p_accept)
    model.settings |= {"p_accept": p_accept.tolist()} | found
    return model


def learned_acceptance(
    model: Behaviour, episodes: Episodes, p_accept: PAccept = None, earlier: Mapping[str, Any] = {}, kept: float = 1.0
) -> dict[str, Any]:
    """Return the entries of a model's settings that say who listens. There are none if nothing is known.

    Args:
        model: how the team behaves.
        episodes: from which to estimate each member's mix of types, and the rate of the middle one.
        p_accept: the rates in those episodes, as far as they are known.
        earlier: the settings of an earlier model. Its estimate is the prior, and is worth the episodes behind it.
        kept: the share of those that still counts.
    """
    members, advised = model.task.num_agents, episodes[episodes.interventions > 0]
    told = told_rates(p_accept, members)
    is_known = kept > 0 and "acceptance_prior" in earlier
    if np.isnan(told).all() and not (is_known or len(advised)):
        return {}
    rates, weights = np.array(earlier["acceptance_prior"] if is_known else ([RATES] * members, [WEIGHTS] * members))
    worth = is_known * kept * np.broadcast_to(earlier.get("acceptance_episodes", earlier.get("episodes", 0)), members)
    likelihoods = _likelihoods(model, advised) if np.isnan(told).any() and len(advised) else np.ones((0, members, 1))
    counts = worth.astype(float)
    for member, rate in enumerate(told):
        own = likelihoods[:, member]
        own = own[np.ptp(own, axis=1) > 1e-9]  # The others would only slow EM down.
        if not np.isnan(rate):
            kind, counts[member] = 0 if rate == 0 else 2 if rate == 1 else 1, len(episodes)
            rates[member] = RATES
            rates[member, kind] = rate
            weights[member] = (len(episodes) * np.eye(len(RATES))[kind] + WEIGHTS) / (len(episodes) + 1)
        elif len(own):
            rates[member], weights[member] = _best_mixture(own, rates[member, 1], (worth[member] + 1) * weights[member])
            counts[member] += len(own)
    means = np.where(np.isnan(told), np.where(counts > 0, (rates * weights).sum(axis=1), 1), told)
    found = {"p_accept": means, "acceptance_prior": np.array([rates, weights]), "acceptance_episodes": counts}
    return {name: array.tolist() for name, array in found.items()}


def _likelihoods(model: Behaviour, episodes: Episodes) -> np.ndarray:
    """Return each episode's likelihood [E, A, G] under each rate of the grid, up to a factor."""
    shape = model.task.num_agents, len(_GRID)
    flat = AcceptancePrior(np.tile(_GRID, (shape[0], 1)), np.full(shape, 1 / len(_GRID)))
    return final_types(model, episodes, flat, with_labels=True) / flat.own_weights


def _best_mixture(likelihoods: np.ndarray, middle: float, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable rates [3] and weights [3], by search and by EM.

    `likelihoods[E, G]` are one member's. `prior[3]` counts earlier episodes by type, whose `middle` rate is given.
    """
    middles = np.arange(1, len(_GRID) - 1)
    columns = np.stack([0 * middles, middles, 0 * middles - 1], axis=1)
    each, weights = likelihoods[:, columns], np.full(columns.shape, 1 / 3)
    for _ in range(_ROUNDS):
        shares = each * weights
        counts = (shares / shares.sum(axis=2, keepdims=True).clip(1e-300)).sum(axis=0) + prior
        weights = counts / counts.sum(axis=1, keepdims=True)
    fit = np.log((each * weights).sum(axis=2).clip(1e-300)).sum(axis=0) + np.log(weights.clip(1e-300)) @ prior
    # Each earlier episode of the middle type stands for one piece of advice, and what became of it.
    best = (fit + prior[1] * (middle * np.log(_GRID[middles]) + (1 - middle) * np.log(1 - _GRID[middles]))).argmax()
    return _GRID[columns[best]], weights[best]
