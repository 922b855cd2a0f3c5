"""Estimating from coached episodes how often members take advice."""

from collections.abc import Callable

import numpy as np

from coach.learning.acceptance import RATES, WEIGHTS, AcceptancePrior
from coach.learning.behaviour import Behaviour, Learned
from coach.learning.following import final_types
from coach.learning.forward_backward import NoLabelsError
from teamenvs import Episodes
from teamenvs.task import NONE

_GRID = np.arange(11) / 10  # The rates that are tried, from never to always.
_PSEUDO_EPISODES = 1  # What the default prior is worth.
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
        return learn_with_acceptance(learn, episodes, assumed)
    if is_open.any():
        for fits in range(1, _MOST_FITS + 1):
            prior = estimate_acceptance(model, episodes)
            p_accept, before = np.where(is_open, prior.mean, assumed), p_accept
            if fits == _MOST_FITS or abs(p_accept - before).max() < _SETTLED:
                break
            model = learn(p_accept)
        model.settings["acceptance_prior"] = np.array(prior).tolist()
    model.settings["p_accept"] = p_accept.tolist()
    return model


def estimate_acceptance(model: Behaviour, episodes: Episodes) -> AcceptancePrior:
    """Find each member's mix of types by EM, and the rate of the type that listens sometimes by search."""
    shape = model.task.num_agents, len(_GRID)
    flat = AcceptancePrior(np.tile(_GRID, (shape[0], 1)), np.full(shape, 1 / len(_GRID)))
    likelihoods = final_types(model, episodes[episodes.interventions > 0], flat, with_labels=True)
    rates, weights = zip(*map(_best_mixture, likelihoods.swapaxes(0, 1)), strict=True)
    return AcceptancePrior(np.array(rates), np.array(weights))


def _best_mixture(likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable rates [3] and weights [3], given one member's `likelihoods[E, G]`."""
    likelihoods = likelihoods[np.ptp(likelihoods, axis=1) > 1e-9]  # The others would only slow EM down.
    middles = np.arange(1, len(_GRID) - 1)
    middles = middles[np.argsort(abs(_GRID[middles] - RATES[1]))]  # A tie goes to the default.
    columns = np.stack([0 * middles, middles, 0 * middles - 1], axis=1)
    each, prior = likelihoods[:, columns], _PSEUDO_EPISODES * np.array(WEIGHTS)
    weights = np.full(columns.shape, 1 / 3)
    for _ in range(_ROUNDS):
        shares = each * weights
        counts = (shares / shares.sum(axis=2, keepdims=True).clip(1e-300)).sum(axis=0) + prior
        weights = counts / counts.sum(axis=1, keepdims=True)
    best = (np.log((each * weights).sum(axis=2).clip(1e-300)).sum(axis=0) + np.log(weights) @ prior).argmax()
    return _GRID[columns[best]], weights[best]
