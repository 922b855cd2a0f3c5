"""Beliefs in hindsight: each member's intent, given its whole episode."""

import numpy as np

from coach.learning.acceptance import AcceptancePrior
from coach.learning.behaviour import Behaviour
from coach.learning.filtering import ModelReader
from coach.learning.following import final_types
from coach.learning.forward_backward import Evidence, Parameters, expected_counts
from teamenvs import Episodes
from teamenvs.task import NONE

_CHUNK_ENTRIES = 1 << 22  # Of the dynamics.


def smooth(
    model: Behaviour, episodes: Episodes, prior: AcceptancePrior, beliefs: np.ndarray, action_probs: np.ndarray
) -> np.ndarray:
    """Smooth for each type of listener, and weigh the results by how likely the type turned out to be."""
    if prior.rates.shape[1] == 1 or not episodes.interventions.any():
        return _smooth_given(model, episodes, prior.likeliest, beliefs, action_probs)
    weights = final_types(model, episodes, prior)[episodes.row_episodes]
    rates = prior.rates.clip(1e-12, 1 - 1e-12)  # So that a type that is ruled out has no weight, and raises no error.
    each = (_smooth_given(model, episodes, own.copy(), beliefs, action_probs) for own in rates.T)
    return np.sum([weights[..., [kind]] * smoothed for kind, smoothed in enumerate(each)], axis=0)


def _smooth_given(
    model: Behaviour, episodes: Episodes, p_accept: np.ndarray, beliefs: np.ndarray, action_probs: np.ndarray
) -> np.ndarray:
    """Run forward-backward, given the filter's `beliefs[R, A, X]` and the `action_probs[R, A]` of each row before."""
    smoothed = beliefs.copy()  # Nothing follows an episode's last row, so there the filter has seen it all.
    members, intents = beliefs.shape[1:]
    order = np.argsort(-episodes.lengths, kind="stable")[: np.count_nonzero(episodes.lengths)]
    chunks = np.cumsum(episodes.lengths[order]) * (members * intents**2) // _CHUNK_ENTRIES
    for chosen in filter(len, np.split(order, np.flatnonzero(np.diff(chunks)) + 1)):
        part = episodes[chosen]
        rows = episodes.offsets[chosen][part.row_episodes] + part.row_steps
        parameters, acting = _parameters(model, part), part.action_rows
        # Like the filter, learn nothing from an action that the model rules out.
        parameters.policy[:, acting] = np.where(
            action_probs[rows[acting] + 1].T[..., None, None] > 0, parameters.policy[:, acting], 1
        )
        evidence = Evidence.by_row(part.offsets, np.full_like(part.intents, NONE), part.advice, p_accept)
        smoothed[rows[acting]] = expected_counts(evidence, parameters).policy[..., 0].swapaxes(0, 1)[acting]
    return smoothed


def _parameters(model: Behaviour, episodes: Episodes) -> Parameters:
    """Read what the filter reads, in its order, as a model may remember earlier steps. The longest episode is first."""
    reader, starts, lengths = model.filter_reader() or ModelReader(model), episodes.offsets[:-1], episodes.lengths
    first = reader.read(episodes.states[starts], episodes.actions[starts - 1], np.ones(len(starts), bool))[0].copy()
    steps = [starts[lengths > step] + step for step in range(lengths[0])]
    likelihoods, dynamics = [], []
    for rows in steps:
        _, own, likelihood_of, transitions, transition_of = reader.read(
            episodes.states[rows + 1], episodes.actions[rows], np.zeros(len(rows), bool)
        )
        likelihoods.append(own[likelihood_of, :, None])
        dynamics.append(transitions[transition_of])
    place = np.zeros(len(episodes.states), np.int64)
    place[np.concatenate(steps)] = np.arange(lengths.sum())
    tables = first, np.concatenate(likelihoods)[place], np.concatenate(dynamics)[place]
    return Parameters(*(table.swapaxes(0, 1).astype(np.float64, "C") for table in tables))
