"""The pooled learner: EM, in which each context's Dirichlet prior is centred on the estimate of a coarser one.

Pseudo-labels from the members' attempts stand in for missing labels.
"""

import warnings
from typing import Self

import numpy as np

from coach.learning.backoff import BackoffEstimator, BackoffTable, Base, level_keys
from coach.learning.behaviour import Learned, posterior_mean
from coach.learning.forward_backward import Evidence, Parameters, expected_counts
from coach.learning.keys import factorize, row_keys
from coach.learning.pseudo_labels import pseudo_labels
from teamenvs import Episodes, Features, InputError, Task
from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import check_count
from teamenvs.common.limits import check_memory
from teamenvs.task import NONE

KEEP = 0.9  # With no data, the intent is kept with this probability, and otherwise drawn anew.
FIRST_PRIOR = 0.1
ANCHORED_ROUNDS = 10  # Attempts count as labels this long. After that, a slip of the hand can be seen as one.
PROBES = 256
TUNING_ROUND = 3  # By then the intents have roughly settled, and the counts can judge the strengths.


class Pooled(Learned):
    learner = "pooled"
    array_names = ("policy_keys", "policy", "dynamics_keys", "dynamics")
    # A few transitions [2, P, F] and their keys, which show whether the task's contexts have since been rewritten.
    optional_names = ("probes", "probe_keys")

    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        self._policy = BackoffTable("policy", arrays["policy_keys"], arrays["policy"], len(task.actions))
        self._dynamics = BackoffTable("dynamics", arrays["dynamics_keys"], arrays["dynamics"], len(task.intents))
        problem = (
            f"the contexts of {task.name!r} are no longer those that the model was learned with: restore its "
            "policy_contexts and dynamics_contexts, or fit the model again"
        )
        if "probes" in arrays:
            if not np.array_equal(_probe_keys(task, arrays["probes"]), arrays["probe_keys"]):
                raise InputError(problem)
        elif isinstance(task, Task) and not task.is_trusted:  # All that an older file shows: episodes begin at starts.
            starts = task.checked_states(task.starts()[0])
            if not self._policy.has_seen_any(task.policy_contexts(starts), _shape(task, starts)):
                warnings.warn(f"it seems that {problem}", stacklevel=2)

    def policy(self, states: np.ndarray) -> np.ndarray:
        task = self.task
        return self._policy.look_up(task.policy_contexts(states), _shape(task, states), self._base_policy(task, states))

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        task = self.task
        return self._dynamics.look_up(task.dynamics_contexts(before, after), _shape(task, after), _base_dynamics(task))

    def summary(self, states: np.ndarray) -> np.ndarray:
        return self.task.summary(states)

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.empty((0, self.task.num_agents), np.int64), np.empty((0, len(self.task.fields)), np.int16)

    @staticmethod
    def prior_policy(task: Features, states: np.ndarray) -> np.ndarray:
        """Return the policy [N, A, X, K] that is expected with no data."""
        return np.broadcast_to(1 / len(task.actions), (*_shape(task, states), len(task.actions)))

    @classmethod
    def _base_policy(cls, task: Features, states: np.ndarray) -> Base:
        return lambda chosen: cls.prior_policy(task, states[chosen])

    @classmethod
    def learn(cls, episodes: Episodes, p_accept: np.ndarray, rounds: int = 15) -> Self:
        task, states = episodes.task, episodes.states
        rounds = check_count("rounds", rounds, least=0)
        rows = episodes.action_rows
        state_of, examples = factorize(row_keys(states))
        situations = states[examples]
        summaries = checked_array("summary", task.summary(situations), (len(situations), "any"), "biu")
        summary_of = factorize(row_keys(summaries))[0]
        move_of = np.zeros(len(states), np.int64)
        move_of[rows], examples = factorize(summary_of[state_of[rows]] * len(situations) + state_of[rows + 1])
        before, after = states[rows[examples]], states[rows[examples] + 1]
        _check_size(task, len(situations), len(after), tables=0)
        base = cls._base_policy(task, situations)
        policy = BackoffEstimator(task.policy_contexts(situations), _shape(task, situations), base)
        dynamics = BackoffEstimator(task.dynamics_contexts(before, after), _shape(task, after), _base_dynamics(task))
        _check_size(task, len(situations), len(after), policy.table_bytes + dynamics.table_bytes)

        labels = pseudo_labels(episodes, p_accept)
        actions, advice = episodes.actions.T.copy(), episodes.advice.T.copy()
        evidence = Evidence(episodes.offsets, state_of, move_of, actions, labels.attempted.T.copy(), advice, p_accept)
        contexts = len(situations), len(after)
        counts = Parameters.filled(0, task.num_agents, contexts, len(task.intents), len(task.actions))
        _count_guesses(evidence, labels.guessed.T, counts)
        middle = len(episodes) // 2
        halves = episodes.offsets[: middle + 1], episodes.offsets[middle:]
        for round_ in range(rounds):
            first = posterior_mean(counts.first, FIRST_PRIOR)
            estimates = Parameters(first, policy.estimate(counts.policy), dynamics.estimate(counts.dynamics))
            if round_ == min(TUNING_ROUND, rounds - 1) and middle:
                one, other = (expected_counts(evidence._replace(offsets=half), estimates) for half in halves)
                policy.tune([one.policy, other.policy])
                dynamics.tune([one.dynamics, other.dynamics])
            if round_ == ANCHORED_ROUNDS:
                evidence = evidence._replace(labels=labels.certain.T.copy())
            counts = expected_counts(evidence, estimates)

        settings = {"rounds": rounds, "policy_strengths": policy.strengths, "dynamics_strengths": dynamics.strengths}
        tables = (*policy.table(counts.policy), *dynamics.table(counts.dynamics))
        probes = np.stack([before, after])[:, :: len(after) // PROBES + 1]
        arrays = dict(zip(cls.array_names, tables, strict=True), probes=probes, probe_keys=_probe_keys(task, probes))
        return cls(task, posterior_mean(counts.first, FIRST_PRIOR), settings, **arrays)


def _probe_keys(task: Features, probes: np.ndarray) -> np.ndarray:
    """One key for each level of the policy and of the dynamics, which changes with any of the probes' keys there."""
    before, after = map(task.checked_states, probes)
    levels = task.policy_contexts(before), task.dynamics_contexts(before, after)
    keys = np.array([keys for contexts in levels for keys in level_keys(contexts, _shape(task, after))])
    return keys @ (2 * np.arange(keys.shape[1]) + 1)


def _check_size(task: Features, situations: int, moves: int, tables: int) -> None:
    """A round holds up to five sets of counts or estimates, and tuning four tables of all the levels."""
    intents = len(task.intents)
    counts = 8 * task.num_agents * intents * (situations * len(task.actions) + moves * intents)
    check_memory(
        f"the pooled learner's table for {task.name} ({moves:,} distinct steps, {intents} intents)",
        5 * counts + 4 * tables,
        "Fit fewer episodes, or leave the choice of learner to coach.fit",
    )


def _count_guesses(evidence: Evidence, guesses: np.ndarray, counts: Parameters) -> None:
    for member, intents in enumerate(guesses):
        rows = np.flatnonzero(intents != NONE)
        actions = evidence.actions[member, rows]
        np.add.at(counts.policy[member], (evidence.policy_contexts[rows], intents[rows], actions), actions != NONE)
        is_own = (intents != NONE) & (evidence.advice[member] == NONE)
        starts = evidence.offsets[:-1]
        np.add.at(counts.first[member], intents[starts[is_own[starts]]], 1)
        rows = rows[is_own[rows + 1]]
        np.add.at(counts.dynamics[member], (evidence.dynamics_contexts[rows], intents[rows], intents[rows + 1]), 1)


def _shape(task: Features, states: np.ndarray) -> tuple[int, int, int]:
    return len(states), task.num_agents, len(task.intents)


def _base_dynamics(task: Features) -> Base:
    matrix = KEEP * np.eye(len(task.intents)) + (1 - KEEP) / len(task.intents)
    return lambda chosen: np.broadcast_to(matrix, (*_shape(task, chosen), len(matrix)))
