"""Fitting a critic to episodes in which advice was tried, by temporal differences."""

from collections import deque
from typing import NamedTuple

import numpy as np

from coach.learning.networks import Optimizer, flattened, initial_weights, library, scaling_of
from coach.values.critic import Critic, Listeners, encode, shapes, standardised, value, worth_telling
from coach.values.critic_inputs import CriticInputs, critic_inputs
from coach.values.interface import Settings
from teamenvs import Episodes

RATE, DECAY, AVERAGING = 3e-3, 0.1, 0.02
BATCH_STEPS = 256
REPLAYS = 8  # How often a step is learned from, on average.
LEAST_BATCHES = 16  # In a spell of learning, however short the episodes are.
TRACE = 0.7  # The lambda of lambda-returns.
MEMORY_BYTES = 500e6  # Past this, the oldest episodes are forgotten.


class _Steps(NamedTuple):
    """T steps of whole episodes."""

    pairs: np.ndarray
    shared: np.ndarray
    available: np.ndarray
    prior: np.ndarray
    acceptance: np.ndarray
    belief_if_ignored: np.ndarray
    belief: np.ndarray  # [T, A, X], after the advice that was given.
    rewards: np.ndarray  # [T], in the critic's unit, and less the trend.
    is_last: np.ndarray  # [T]

    def seen(self, rows: np.ndarray | slice) -> CriticInputs:
        return CriticInputs(self.pairs[rows], self.shared[rows], self.available[rows])


class CriticFitter:
    """Learns the value of a state just after the coach has decided, if it goes on to advise whenever that pays.

    Args:
        first: the first episodes, which settle the scales of features and rewards.
        settings: the coach's, with the prices of advice.
        rng: of the weights and the batches.
    """

    def __init__(self, first: Episodes, settings: Settings, rng: np.random.Generator) -> None:
        self._task, self._rng, cost = first.task, rng, settings.cost
        self._trained_at = {"cost": cost, "member_cost": settings.member_cost}
        raw, steps_left = self._inputs(first)
        self._scalings = {
            "pair_scaling": scaling_of(raw.pairs[raw.available]),
            "shared_scaling": scaling_of(raw.shared),
        }
        # Most of a return is often told by the time left. The network learns only the rest.
        earned = np.cumsum(first.rewards)
        to_go = (earned[first.offsets[1:] - 1][first.row_episodes] - earned + first.rewards)[first.action_rows]
        self._slope = float(to_go @ steps_left / (steps_left @ steps_left))
        self._unit = max(float(np.sqrt(np.mean((to_go - self._slope * steps_left) ** 2))), cost) or 1.0
        self._price, self._features = cost / self._unit, [raw.pairs.shape[-1], raw.shared.shape[-1]]
        weights = initial_weights(shapes(*raw.available.shape[1:], *self._features), rng)
        weights["value_weight"] *= 0.1
        self._optimizer = Optimizer(weights, RATE, DECAY, AVERAGING)
        self._memory: deque[_Steps] = deque()
        self._bytes = 0

    @property
    def critic(self) -> Critic:
        settings = {"features": self._features, "unit": self._unit, "horizon": self._task.horizon}
        settings["trained_at"] = self._trained_at
        return Critic(self._task, settings, flattened(self._optimizer.arrays() | self._scalings))

    def learn(self, episodes: Episodes, listeners: Listeners, beliefs: np.ndarray, progress: float) -> None:
        """Learn from new episodes, and from a sample of the earlier.

        Args:
            episodes: of R rows.
            listeners: the members in each row, before its advice.
            beliefs: [R, A, X], after it.
            progress: runs from 0 to 1 over the training.
        """
        self._remember(episodes, *listeners, beliefs)
        trace = max(TRACE, 1 - 4 * progress * (1 - TRACE))  # At first, its own estimates are worth nothing.
        self._optimizer.set_rate(RATE * min(1, 2.2 * (1 - progress) + 0.1))
        count = max((REPLAYS - 1) * len(episodes), int(LEAST_BATCHES * BATCH_STEPS / episodes.lengths.mean()))
        older = self._rng.integers(len(self._memory), size=count)
        chosen = np.concatenate([np.arange(-min(len(episodes), len(self._memory)), 0), older])
        steps = _Steps(*map(np.concatenate, zip(*(self._memory[index] for index in chosen), strict=True)))
        targets, weights = self._targets(steps, trace), self._optimizer.weights
        tensor = library(weights["members"]).from_numpy
        for rows in np.array_split(self._rng.permutation(len(targets)), max(len(targets) // BATCH_STEPS, 1)):
            encoding = encode(weights, CriticInputs(*map(tensor, steps.seen(rows))))
            errors = value(weights, encoding, tensor(steps.belief[rows])) - tensor(targets[rows])
            self._optimizer.step((errors**2).mean())

    def _inputs(self, episodes: Episodes) -> tuple[CriticInputs, np.ndarray]:
        rows = episodes.action_rows
        steps_left = self._task.horizon - episodes.row_steps[rows]
        return critic_inputs(self._task, episodes.states[rows], steps_left), steps_left

    def _remember(self, episodes: Episodes, *beliefs: np.ndarray) -> None:
        rows, ends = episodes.action_rows, np.cumsum(episodes.lengths)
        raw, steps_left = self._inputs(episodes)
        is_last = np.isin(np.arange(len(rows)), ends - 1)
        rewards = (episodes.rewards[rows] - self._slope * np.where(is_last, steps_left, 1)) / self._unit
        pairs, shared, available = standardised(raw, self._scalings)  # Only now is float32 enough.
        known = (each[rows].astype(np.float32) for each in beliefs)
        columns = pairs.astype(np.float32), shared.astype(np.float32), available, *known, rewards, is_last
        for pieces in zip(*(np.split(column, ends[:-1]) for column in columns), strict=True):
            self._memory.append(_Steps(*pieces))
            self._bytes += sum(piece.nbytes for piece in pieces)
        while self._bytes > MEMORY_BYTES and len(self._memory) > len(episodes):
            self._bytes -= sum(piece.nbytes for piece in self._memory.popleft())

    def _targets(self, steps: _Steps, trace: float) -> np.ndarray:
        """Return off-policy lambda-returns [T] (Harutyunyan's Q*(lambda)), so that old and random advice does no harm.

        A step is worth its reward, the best that the coach could do next, and a share of the surprise after that.
        """
        weights, message_price = self._optimizer.arrays(), self._trained_at["member_cost"] / self._unit
        taken, best = np.empty((2, len(steps.rewards)))
        for start in range(0, len(taken), 64):  # Small enough for the processor's cache.
            rows = slice(start, start + 64)
            seen, prior = steps.seen(rows), steps.prior[rows]
            encoding = encode(weights, seen)
            listeners = Listeners(prior, steps.acceptance[rows], steps.belief_if_ignored[rows])
            advised = worth_telling(weights, encoding, seen.available, listeners, message_price)[1]
            taken[rows] = value(weights, encoding, steps.belief[rows])
            best[rows] = np.maximum(value(weights, encoding, prior), advised - self._price)
        targets, onward = np.empty(len(taken), np.float32), 0.0
        for row in reversed(range(len(taken))):
            targets[row] = target = steps.rewards[row] + (0.0 if steps.is_last[row] else onward)
            onward = best[row] + trace * (target - taken[row])
        return targets
