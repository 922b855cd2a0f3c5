"""Beliefs in hindsight: each member's intent, given its whole episode."""

import numpy as np

from coach.learning.acceptance import AcceptancePrior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import ModelReader
from coach.learning.following import final_types, rows_at_once, runs
from coach.learning.forward_backward import Evidence, Parameters, expected_counts
from teamenvs import Episodes
from teamenvs.common.limits import check_memory
from teamenvs.task import NONE


def smooth(
    model: Behaviour, episodes: Episodes, prior: AcceptancePrior, beliefs: np.ndarray, action_probs: np.ndarray
) -> np.ndarray:
    """Run forward-backward for each type of listener, and weigh the results by how likely the type turned out to be.

    `beliefs[R, A, X]` are the filter's, and `action_probs[R, A]` those that it gave the actions of each row before.
    """
    rates, weights = prior.likeliest[:, None], np.ones((len(episodes), beliefs.shape[1], 1))
    if prior.rates.shape[1] > 1 and episodes.interventions.any():
        rates = prior.rates.clip(1e-12, 1 - 1e-12)  # A type that is ruled out has no weight, and must raise no error.
        weights = prior.posterior(final_types(model, episodes, prior))
    size = 24 * int(episodes.lengths.max()) * beliefs[0].size * beliefs.shape[2]
    check_memory("smoothing the longest episode", size)
    smoothed = beliefs.copy()  # Nothing follows an episode's last row, so there the filter has seen it all.
    played = np.flatnonzero(episodes.lengths)
    chunks = np.cumsum(episodes.lengths[played]) // rows_at_once(model)
    for chosen in filter(len, np.split(played, np.flatnonzero(np.diff(chunks)) + 1)):
        part = episodes[chosen]
        parameters, acting = _parameters(model, part), part.action_rows
        owners = chosen[part.row_episodes[acting]]
        rows = episodes.offsets[owners] + part.row_steps[acting]
        # Like the filter, learn nothing from an action that the model rules out.
        is_possible = action_probs[rows + 1].T[..., None, None] > 0
        parameters.policy[:, acting] = np.where(is_possible, parameters.policy[:, acting], 1)
        smoothed[rows] = 0
        for kind, p_accept in enumerate(rates.T.copy()):
            evidence = Evidence.by_row(part.offsets, np.full_like(part.intents, NONE), part.advice, p_accept)
            posteriors = expected_counts(evidence, parameters).policy[..., 0].swapaxes(0, 1)[acting]
            smoothed[rows] += weights[owners, :, kind, None] * posteriors
    return smoothed


def _parameters(model: Behaviour, episodes: Episodes) -> Parameters:
    """Read what the filter reads, as a model may remember earlier steps."""
    reader, firsts, policies, dynamics = model.filter_reader() or ModelReader(model), [], [], []
    for _, (states, actions, first) in runs(model, episodes):
        initial, likelihoods, likelihood_of, transitions, transition_of = reader.read_rows(states, actions, first)
        firsts.append(initial[first])
        if not first.all():
            policies.append(likelihoods[likelihood_of[~first], :, None])
            dynamics.append(transitions[transition_of[~first]])
    place = np.zeros(len(episodes.states), np.int64)
    place[episodes.action_rows] = np.arange(episodes.lengths.sum())
    tables = np.concatenate(firsts), np.concatenate(policies)[place], np.concatenate(dynamics)[place]
    return Parameters(*(table.swapaxes(0, 1).astype(np.float64, "C") for table in tables))
