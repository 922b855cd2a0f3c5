"""Expectation-maximization for the relative learner, a few episodes of one member at a time."""

from typing import NamedTuple

import numpy as np

from coach.learning.beliefs import ENTER
from coach.learning.forward_backward import Contradiction, Evidence, Parameters, add_expected_counts
from coach.learning.relative import probs
from coach.learning.relative.features import changes_and_crowds, described
from coach.learning.relative.tables import SHARED, Tables, empty_tallies, estimate
from teamenvs import Episodes
from teamenvs.common.limits import check_memory
from teamenvs.common.threads import in_threads

_CHUNK_ENTRIES = 1 << 15  # Rows times intents: few enough for the processor's cache.


class _Chunk(NamedTuple):
    """R rows of whole episodes, from `first_row` on."""

    first_row: int
    evidence: Evidence
    is_followed: np.ndarray  # [R]: whether the next row has an action of the same episode
    actions: np.ndarray  # [A, R]
    effects: np.ndarray  # [A, R, K, X]
    statuses: np.ndarray  # [A, R, X]
    changes: np.ndarray  # [A, R - 1, X]
    crowds: np.ndarray  # [A, R - 1, X]


def fit_tallies(episodes: Episodes, p_accept: np.ndarray, rounds: int) -> Tables:
    task = episodes.task
    intents = len(task.intents)
    check_memory(f"fitting {len(episodes):,} episodes", episodes.actions.size * intents * (len(task.actions) + 5))
    starts = np.unique(episodes.offsets[:-1] * intents // _CHUNK_ENTRIES, return_index=True)[1]
    chunks = [
        _read(episodes[start:stop], int(episodes.offsets[start]), p_accept)
        for start, stop in zip(starts, [*starts[1:], len(episodes)], strict=True)
    ]
    tallies = empty_tallies(task)
    for round_ in range(rounds):
        # Factors wait for the shared tables to settle, or both would correct the same errors.
        tallies = _expected_tallies(chunks, estimate(tallies, with_factors=round_ > rounds // 2), empty_tallies(task))
    return tallies


def _read(episodes: Episodes, first_row: int, p_accept: np.ndarray) -> _Chunk:
    (seen, effects), has_action = described(episodes.task, episodes.states), np.roll(episodes.row_steps > 0, -1)
    before, after = seen.rows(slice(-1)), seen.rows(slice(1, None))
    after.remember(before, first=~has_action[:-1])
    by_member = (
        np.ascontiguousarray(array.swapaxes(0, 1))
        for array in (episodes.actions.astype(np.int64), effects, seen.statuses, *changes_and_crowds(before, after))
    )
    evidence = Evidence.by_row(episodes.offsets, episodes.intents, episodes.advice, p_accept)
    return _Chunk(first_row, evidence, has_action & np.roll(has_action, -1), *by_member)


def _expected_tallies(chunks: list[_Chunk], weights: Tables, tallies: Tables) -> Tables:
    def tally_member(member: int) -> Tables:
        own = Tables(*map(np.zeros_like, tallies[:SHARED]), *(each[:, member].copy() for each in tallies[SHARED:]))
        for chunk in chunks:
            _tally_chunk(chunk, member, weights, own)
        return own

    members = in_threads(tally_member, range(len(weights.first_factors)))
    by_table = list(zip(*members, strict=True))
    return Tables(*(np.sum(each, axis=0) for each in by_table[:SHARED]), *(np.stack(e, 1) for e in by_table[SHARED:]))


def _tally_chunk(chunk: _Chunk, member: int, weights: Tables, tallies: Tables) -> None:
    actions, effects, statuses, changes, crowds = (array[member] for array in chunk[3:])
    own = Tables(*weights[:SHARED], *(factors[member] for factors in weights[SHARED:]))
    opening, counts = statuses[chunk.evidence.offsets[:-1]], _expected_counts(chunk, member, weights)
    posteriors, moves = counts.policy[0, ..., 0], counts.dynamics[0]
    probs.tally_actions(
        effects, statuses, actions, posteriors, own.policy, own.policy_factors, tallies.policy, tallies.policy_factors
    )
    probs.tally_choices(opening, counts.first[0], own.first, own.first_factors, tallies.first, tallies.first_factors)
    picked = moves[:, ENTER, probs.GIVING_UP].copy()
    probs.tally_choices(statuses[1:], picked, own.enter, own.enter_factors, tallies.enter, tallies.enter_factors)
    probs.tally_changes(changes, crowds, chunk.is_followed, posteriors, moves, own.join, tallies.leave, tallies.join)


def _expected_counts(chunk: _Chunk, member: int, weights: Tables) -> Parameters:
    """Run forward-backward for a team of this one member."""
    actions, effects, statuses, changes, crowds = (array[member][:, None] for array in chunk[3:])
    own = Tables(*weights[:SHARED], *(factors[member][None] for factors in weights[SHARED:]))
    first = probs.first_intents(own, statuses[chunk.evidence.offsets[:-1]])
    policy = probs.action_likelihoods(own, statuses, effects, actions)[..., None]
    dynamics = probs.intent_transitions(own, statuses[1:], changes, crowds)
    parameters = Parameters(*(each.swapaxes(0, 1) for each in (first, policy, dynamics)))
    alone = {name: getattr(chunk.evidence, name)[member, None] for name in ("actions", "labels", "advice", "p_accept")}
    counts = Parameters(*(np.empty(each.shape) for each in parameters))
    try:
        add_expected_counts(chunk.evidence._replace(**alone), parameters, counts, 0)
    except Contradiction as error:
        raise Contradiction(member, chunk.first_row + error.row) from None
    return counts
