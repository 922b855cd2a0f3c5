"""Bayesian Team Imitation Learning (Seo and Unhelkar): the published learner, which treats each state alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from coach.learning.behaviour import Learned, check_distributions, posterior_mean
from coach.learning.forward_backward import Evidence, NoLabelsError, Parameters, add_expected_counts, expected_counts
from coach.learning.keys import factorize, key_finder, row_keys
from teamenvs import Episodes, Features, InputError
from teamenvs.common.arrays import as_array
from teamenvs.common.errors import check_count, check_number
from teamenvs.common.jit import kernel, subkernel
from teamenvs.common.limits import check_memory
from teamenvs.common.threads import in_threads
from teamenvs.task import NONE

PRIOR = 0.01
_FLAT = 1e-6


class BtilFit(NamedTuple):
    """BTIL's posterior means in the contexts that occurred. Elsewhere the policy is uniform and the intent is kept.

    Attributes:
        states: the P states that were visited [P, F].
        policy: [P, A, X, K].
        moves: [D, A + F]: a joint action, then the state that followed.
        dynamics: [D, A, X, X], for each of `moves`.
        updates: how many variational updates were run.
    """

    states: np.ndarray
    policy: np.ndarray
    moves: np.ndarray
    dynamics: np.ndarray
    updates: int


class Btil(Learned):
    learner = "btil"
    array_names = ("states", "policy", "moves", "dynamics")

    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        members, intents, actions = task.num_agents, len(task.intents), len(task.actions)
        check_distributions("policy", arrays["policy"], (len(arrays["states"]), members, intents, actions))
        check_distributions("dynamics", arrays["dynamics"], (len(arrays["moves"]), members, intents, intents))
        if not ((arrays["moves"] >= 0) & (arrays["moves"] < (*[actions] * members, *task.field_sizes))).all():
            raise InputError(f"a model's moves must be those of {task.name}")
        self._find_state, self._find_move = (key_finder(row_keys(arrays[name])) for name in ("states", "moves"))

    def policy(self, states: np.ndarray) -> np.ndarray:
        return _rows_or(1 / len(self.task.actions), self.arrays["policy"], self._find_state(row_keys(states)))

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        found = self._find_move(row_keys(np.hstack([actions, after])))
        return _rows_or(np.eye(len(self.task.intents)), self.arrays["dynamics"], found)

    def summary(self, states: np.ndarray) -> np.ndarray:
        return states[:, :0]

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        return self.arrays["moves"][:, : self.task.num_agents], self.arrays["moves"][:, self.task.num_agents :]

    @classmethod
    def learn(cls, episodes: Episodes, p_accept: np.ndarray, max_updates: int = 100, tolerance: float = 0.01) -> Self:
        task = episodes.task
        fit = _fit(
            episodes.offsets, episodes.states, episodes.actions, episodes.intents, episodes.advice,
            len(task.actions), len(task.intents), p_accept, max_updates, tolerance,
        )  # fmt: skip
        first = np.full((task.num_agents, len(task.intents)), 1 / len(task.intents))
        settings = {"prior": PRIOR, "max_updates": int(max_updates), "tolerance": float(tolerance)}
        arrays = {name: getattr(fit, name) for name in cls.array_names}
        return cls(task, first, settings | {"updates": fit.updates}, **arrays)


def btil(
    states: Sequence[Any],
    actions: Sequence[Any],
    intents: Sequence[Any],
    num_actions: int,
    num_intents: int,
    max_updates: int = 100,
    tolerance: float = 0.01,
) -> BtilFit:
    """Run BTIL on plain integer arrays: mean-field variational Bayes, with Dirichlet priors of 0.01.

    Args:
        states: for each episode of T steps, [T + 1] ids or [T + 1, F] vectors.
        actions: for each episode, [T, A].
        intents: for each episode, [T, A], with -1 where unknown.
        num_actions: K.
        num_intents: X.
        max_updates: the most updates to run.
        tolerance: stop once no expected count moves by this much.

    Raises:
        InputError: for arrays that do not agree or are out of range, or a member with no labels.
    """
    num_actions = check_count("num_actions", num_actions, most=2**15)
    num_intents = check_count("num_intents", num_intents, most=2**15)
    if not len(states) == len(actions) == len(intents) > 0:
        raise InputError("states, actions and intents must list the same episodes, and at least one")
    rows: list[list[np.ndarray]] = []
    for episode, arrays in enumerate(zip(states, actions, intents, strict=True)):
        visited, taken, labels = (np.atleast_2d(as_array(f"episode {episode}", array).T).T for array in arrays)
        if any(array.dtype.kind not in "iu" for array in (visited, taken, labels)):
            raise InputError(f"episode {episode}: states, actions and intents must be integers")
        widths_differ = rows and (visited.shape[1], taken.shape[1]) != (rows[0][0].shape[1], rows[0][1].shape[1])
        if len(visited) != len(taken) + 1 or labels.shape != taken.shape or widths_differ:
            raise InputError(
                f"episode {episode}: expected T + 1 states, and [T, A] actions and intents, as wide as in the other "
                f"episodes; found {visited.shape}, {taken.shape} and {labels.shape}"
            )
        for name, values, least, size in ("action", taken, 0, num_actions), ("intent", labels, NONE, num_intents):
            if len(bad := np.argwhere((values < least) | (values >= size))):
                raise InputError(f"episode {episode}, step {bad[0, 0]}: an {name} must be from {least} to {size - 1}")
        ended = [np.pad(array.astype(np.int16), ((0, 1), (0, 0)), constant_values=NONE) for array in (taken, labels)]
        rows.append([visited.astype(np.int64), *ended])
    offsets = np.cumsum([0, *(len(episode[0]) for episode in rows)])
    visited, taken, labels = (np.concatenate(column) for column in zip(*rows, strict=True))
    advice, accept = np.full_like(taken, NONE), np.ones(taken.shape[1])
    return _fit(offsets, visited, taken, labels, advice, num_actions, num_intents, accept, max_updates, tolerance)


def _fit(
    offsets: np.ndarray, states: np.ndarray, actions: np.ndarray, labels: np.ndarray, advice: np.ndarray,
    num_actions: int, num_intents: int, p_accept: np.ndarray, max_updates: int, tolerance: float,
) -> BtilFit:  # fmt: skip
    members = actions.shape[1]
    check_count("max_updates", max_updates)
    check_number("tolerance", tolerance, least=0)
    if len(unlabelled := np.flatnonzero((labels == NONE).all(axis=0))):
        raise NoLabelsError(
            f"btil needs some intents for every member, and agent_{unlabelled[0]} has none; "
            "the pooled learner can do without"
        )
    rows = np.delete(np.arange(len(states)), offsets[1:] - 1)
    linked = rows[:-1][np.diff(rows) == 1]  # An episode's last step has no next intent.
    moves = np.hstack([actions[linked], states[linked + 1]])
    contexts = np.zeros((2, len(states)), np.int64)
    contexts[0, rows], state_examples = factorize(row_keys(states[rows]))
    contexts[1, linked], move_examples = factorize(row_keys(moves))
    evidence = Evidence(offsets, contexts[0], contexts[1], actions.T.copy(), labels.T.copy(), advice.T.copy(), p_accept)

    entries = members * num_intents * (len(state_examples) * num_actions + len(move_examples) * num_intents)
    # Weights, counts, the previous counts, and two copies of the result.
    check_memory(f"btil's table ({len(move_examples):,} distinct steps, {num_intents} intents)", 5 * 8 * entries)

    # Under equal weights, the posterior is one-hot where labelled and uniform elsewhere.
    weights = Parameters.filled(1, members, (len(state_examples), len(move_examples)), num_intents, num_actions)
    counts = expected_counts(evidence, weights)
    previous = Parameters(*(np.full_like(table, np.inf) for table in counts))

    def reweigh(member: int) -> float:
        alike = zip(counts[1:], previous[1:], weights[1:], strict=True)  # The policy's tables, then the dynamics'.
        return max(_reweigh(*(table[member].reshape(-1, table.shape[-1]) for table in tables)) for tables in alike)

    def update(member: int) -> float:
        add_expected_counts(evidence, weights, counts, member)
        return reweigh(member)

    in_threads(reweigh, range(members))
    updates, change = 1, np.inf
    while updates < max_updates and change >= tolerance:
        updates, change = updates + 1, max(in_threads(update, range(members)))

    policy, dynamics = (posterior_mean(table, PRIOR).swapaxes(0, 1) for table in (counts.policy, counts.dynamics))
    dynamics = np.where(np.ptp(dynamics, axis=3, keepdims=True) <= _FLAT, np.eye(num_intents), dynamics)
    is_logged = (moves[move_examples, :members] != NONE).all(axis=1)
    return BtilFit(states[rows[state_examples]], policy, moves[move_examples[is_logged]], dynamics[is_logged], updates)


def _rows_or(default: Any, table: np.ndarray, found: np.ndarray) -> np.ndarray:
    rows = np.full((len(found), *table.shape[1:]), default)
    rows[found != NONE] = table[found[found != NONE]]
    return rows


@subkernel
def _exp_digamma(x: float) -> float:
    """To within 1e-9: six steps of digamma's recurrence, summed as one fraction, then an asymptotic series."""
    pairs = x * (x + 5)
    shift = (2 * x + 5) * (3 * pairs * pairs + 20 * pairs + 24) / (pairs * (pairs + 4) * (pairs + 6))
    y = x + 5.5
    r = 1 / (y * y)
    series = 1 + r * (1 / 24 + r * (-37 / 5760 + r * (10313 / 2903040 - r * 5509121 / 1393459200)))
    return y * series * np.exp(-shift)


@kernel
def _reweigh(counts: np.ndarray, previous: np.ndarray, weights: np.ndarray) -> float:
    """Set each row of `weights` to its variational value, and `previous` to `counts`. Return their largest gap."""
    of_nothing, largest = _exp_digamma(PRIOR), 0.0
    for row in range(len(counts)):
        total = gap = 0.0
        for column in range(counts.shape[1]):
            total += counts[row, column] + PRIOR
            gap = max(gap, abs(counts[row, column] - previous[row, column]))
        if gap > 1e-13:  # Most rows settle early.
            scale = 1 / _exp_digamma(total)
            for column in range(counts.shape[1]):
                count = previous[row, column] = counts[row, column]
                weights[row, column] = scale * (_exp_digamma(count + PRIOR) if count > 1e-18 else of_nothing)
        largest = max(largest, gap)
    return largest
