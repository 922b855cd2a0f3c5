"""The pooled learner: each context leans on a coarser one, and attempts stand in for missing labels."""

from typing import Any

import numpy as np

from coach.learning.hierarchy import Estimates, Hierarchy
from coach.learning.inference import Evidence, Tables, expected_counts
from coach.learning.keys import number, row_keys
from coach.learning.model import Model
from teamenvs import Episodes, InputError, Task, UnsupportedError
from teamenvs.errors import check_count, check_per_member
from teamenvs.task import NONE

KEEP = 0.9  # With no data, the intent is kept with this probability, and otherwise drawn anew.
FIRST_PRIOR = 0.1


class PooledModel(Model):
    learner = "pooled"
    array_names = ("policy_keys", "policy", "dynamics_keys", "dynamics")

    def __init__(self, task: Task, first_intents: np.ndarray, settings: dict[str, Any], **arrays: np.ndarray) -> None:
        super().__init__(task, first_intents, settings)
        self.arrays = arrays
        self._policy = Estimates("policy", arrays["policy_keys"], arrays["policy"], _base_policy(task))
        self._dynamics = Estimates("dynamics", arrays["dynamics_keys"], arrays["dynamics"], _base_dynamics(task))

    def policy(self, states: np.ndarray) -> np.ndarray:
        return self._policy.look_up(self.task.policy_contexts(states), _shape(self.task, states))

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self._dynamics.look_up(self.task.dynamics_contexts(before, after), _shape(self.task, after))

    def summary(self, states: np.ndarray) -> np.ndarray:
        return self.task.summary(states)


def learn(episodes: Episodes, p_accept: Any = 1.0, rounds: int = 15) -> PooledModel:
    task, states = episodes.task, episodes.states
    accept = check_per_member("p_accept", p_accept, task.num_agents)
    check_count("rounds", rounds, least=0)
    rows = episodes.action_rows
    state_of, examples = number(row_keys(states))
    situations = states[examples]
    summary_of = number(row_keys(task.summary(situations)))[0]
    move_of = np.zeros(len(states), np.int64)
    move_of[rows], examples = number(summary_of[state_of[rows]] * len(situations) + state_of[rows + 1])
    before, after = states[rows[examples]], states[rows[examples] + 1]
    policy = Hierarchy(task.policy_contexts(situations), _shape(task, situations), _base_policy(task))
    dynamics = Hierarchy(task.dynamics_contexts(before, after), _shape(task, after), _base_dynamics(task))

    labels, guesses = _labels_and_guesses(episodes, accept)
    evidence = Evidence(
        episodes.offsets,
        state_of,
        move_of,
        episodes.actions.T.copy(),
        labels.T.copy(),
        episodes.advice.T.copy(),
        accept,
    )
    counts = Tables.filled(0, task.num_agents, (len(situations), len(after)), len(task.intents), len(task.actions))
    _count_guesses(evidence, guesses.T, counts)
    for _ in range(rounds):
        estimates = Tables(_first(counts), policy.estimate(counts.policy), dynamics.estimate(counts.dynamics))
        counts = expected_counts(evidence, estimates)

    tables = (*policy.table(counts.policy), *dynamics.table(counts.dynamics))
    return PooledModel(
        task, _first(counts), {"rounds": rounds}, **dict(zip(PooledModel.array_names, tables, strict=True))
    )


def _labels_and_guesses(episodes: Episodes, p_accept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intents [R, A] that stay fixed in every round, and those that the first counts come from."""
    is_advised = episodes.advice != NONE
    labels = np.where((episodes.intents == NONE) & (p_accept == 1), episodes.advice, episodes.intents)
    unlabelled = (episodes.intents == NONE).all(axis=0)
    try:
        attempts = episodes.task.attempts(episodes.states, episodes.actions)
    except UnsupportedError as error:
        if (labels == NONE).all(axis=0).any():
            raise InputError(f"agent_{(labels == NONE).all(axis=0).argmax()} has no labels, and {error}") from None
        return labels, labels
    labels = np.where((labels == NONE) & unlabelled, attempts, labels).astype(np.int16)

    # Each step is guessed to have the intent of the member's next attempt, unless advice or the end comes first.
    is_last = episodes.actions == NONE
    is_stop = (labels != NONE) | is_last | np.roll(is_advised, -1, axis=0)
    own_rows = np.where(is_stop, np.arange(len(labels))[:, None], len(labels))
    next_stops = np.minimum.accumulate(own_rows[::-1])[::-1]
    return labels, np.where(unlabelled & ~is_last, np.take_along_axis(labels, next_stops, axis=0), labels)


def _count_guesses(evidence: Evidence, guesses: np.ndarray, counts: Tables) -> None:
    for member, intents in enumerate(guesses):
        rows = np.flatnonzero(intents != NONE)
        np.add.at(
            counts.policy[member], (evidence.policy_contexts[rows], intents[rows], evidence.actions[member, rows]), 1
        )
        is_own = (intents != NONE) & (evidence.advice[member] == NONE)
        starts = evidence.offsets[:-1]
        np.add.at(counts.first[member], intents[starts[is_own[starts]]], 1)
        rows = rows[is_own[rows + 1]]
        np.add.at(counts.dynamics[member], (evidence.dynamics_contexts[rows], intents[rows], intents[rows + 1]), 1)


def _first(counts: Tables) -> np.ndarray:
    return (counts.first + FIRST_PRIOR) / (counts.first + FIRST_PRIOR).sum(axis=1, keepdims=True)


def _shape(task: Task, states: np.ndarray) -> tuple[int, int, int]:
    return len(states), task.num_agents, len(task.intents)


def _base_policy(task: Task) -> np.ndarray:
    return np.full((len(task.intents), len(task.actions)), 1 / len(task.actions))


def _base_dynamics(task: Task) -> np.ndarray:
    return KEEP * np.eye(len(task.intents)) + (1 - KEEP) / len(task.intents)
