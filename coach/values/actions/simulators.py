"""Where joint actions lead: by the task's rules or, in somebody else's env, by a network that has watched it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coach.learning.networks import Array, Optimizer, Weights, initial_weights, layer, linear
from coach.values.actions.critic import WIDTH, perceptron, shapes, silu
from coach.values.actions.inputs import Inputs
from coach.values.actions.regression import AVERAGING, BATCH, DECAY, RATE
from teamenvs import Task
from teamenvs.common.errors import import_extra

_ALWAYS = 0.98  # What changes in this share of the steps is taken to change in all.


class Steps(NamedTuple):
    """T steps that were really played."""

    states: np.ndarray  # [T, F]
    steps_left: np.ndarray
    actions: np.ndarray  # [T, A]
    advice: np.ndarray  # [T, A]
    legal: np.ndarray  # [T, A, K]
    rewards: np.ndarray
    next_states: np.ndarray
    is_last: np.ndarray

    def rows(self, which: np.ndarray) -> "Steps":
        return Steps(*(column[which] for column in self))

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw rows, the later the likelier: those show where the present coach leads the team."""
        return (len(self.states) * np.sqrt(rng.random(size))).astype(np.int64).clip(0, len(self.states) - 1)


class Branches(NamedTuple):
    """What follows M joint actions in each of N states."""

    states: np.ndarray  # [N, M, F]
    rewards: np.ndarray  # [N, M]
    ends: np.ndarray  # [N, M]: the probability that the episode is over.


def batches(steps: Steps, size: int, count: int, rng: np.random.Generator) -> Iterator[tuple[float, Steps]]:
    """Yield random batches, each with the share of the learning rate that is its due."""
    for index in range(count):
        yield min(1, 2 * (1 - index / count)), steps.rows(steps.sample(size, rng))


class Rules:
    """The task's own. The branches of a state meet the same luck."""

    margin = 0.0

    def __init__(self, task: Task) -> None:
        self._task = task

    def learn(self, steps: Steps, updates: int, rng: np.random.Generator) -> None:
        """There is nothing to learn."""

    def branch(self, states: np.ndarray, inputs: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> Branches:
        size, count, members = actions.shape
        outcomes = self._task.empty_outcomes(size * count)
        self._task.write_checked_outcomes(states.repeat(count, axis=0), actions.reshape(-1, members), outcomes)
        chances = outcomes.chances.cumsum(axis=1)
        drawn = (chances <= np.repeat(rng.random(size), count)[:, None] * chances[:, -1:]).sum(axis=1)
        which = np.arange(size * count).reshape(size, count), drawn.reshape(size, count)
        return Branches(outcomes.successors[which], outcomes.rewards[which], outcomes.finished[which])


class LearnedRules:
    """Predicts whether each number of the state changes and by how much; the reward likewise; and the ending.

    Apart, the two keep a rare jump from blurring into a steady drift. Actions enter late, so branches share the work.
    """

    margin = 0.3  # Of the usual difference between actions: what may be error, in a gain.

    def __init__(self, inputs: Inputs, first: Steps, rng: np.random.Generator) -> None:
        self._torch, self._inputs, columns = import_extra("torch", "neural"), inputs, inputs.columns
        members, actions = first.legal.shape[1:]
        self._one_hots = np.eye(actions + 1, actions, dtype=np.float32)  # The last row is that of action -1.
        is_moving = (first.next_states != first.states)[~first.is_last].any(axis=0)
        self._moving = np.intersect1d(columns.distinct, np.flatnonzero(is_moving))
        self._copies = np.flatnonzero(columns.original != np.arange(len(columns.original)))
        changes, is_known = self._changes(first)
        counts = ((changes != 0) & is_known).sum(axis=0)
        self._mean = np.append(np.zeros(len(self._moving)), first.rewards.sum() / max(counts[-1], 1)).astype(np.float32)
        squares = np.square((changes - self._mean) * (changes != 0) * is_known).sum(axis=0) / np.maximum(counts, 1)
        self._spread = np.where(squares > 0, np.sqrt(squares), 1).astype(np.float32)
        self._gated = np.flatnonzero(counts < _ALWAYS * is_known.sum(axis=0))
        self._whole = np.flatnonzero(columns.is_whole[self._moving])

        outputs = len(counts) + len(self._gated) + 1
        layers = shapes(inputs.size, WIDTH) | layer("action", members * actions, WIDTH) | layer("out", WIDTH, outputs)
        layers |= layer("state_out", inputs.size, outputs) | layer("action_out", members * actions, outputs)
        weights = initial_weights(layers, rng)
        weights["action_weight"] *= (members * actions) ** 0.5 / 2
        for name in "out", "state_out", "action_out":
            weights[f"{name}_weight"] *= 0.03
        self._optimizer = Optimizer(weights, RATE, DECAY, AVERAGING)

    def learn(self, steps: Steps, updates: int, rng: np.random.Generator) -> None:
        tensor, losses = self._torch.from_numpy, self._torch.nn.functional
        for share, batch in batches(steps, BATCH, updates, rng):
            inputs = tensor(self._inputs(batch.states, batch.steps_left))
            outputs = self._outputs(self._optimizer.weights, inputs, batch.actions[:, None])[:, 0]
            changes, is_known = self._changes(batch)
            sizes, count = outputs[:, : changes.shape[1]], changes.shape[1]
            is_sized, is_gated = is_known.copy(), is_known.copy()
            is_sized[:, self._gated] &= changes[:, self._gated] != 0
            # A whole number that would have changed by 0 does not show whether it was due to.
            is_void = abs(sizes.detach().numpy()[:, self._whole] * self._spread[self._whole]) < 0.5
            is_gated[:, self._whole] &= (changes[:, self._whole] != 0) | ~is_void
            # The state's numbers weigh 2 in all, and the reward 1. Its errors are squared, since its mean is wanted.
            weights = np.append(np.full(count - 1, 2 / max(count - 1, 1)), 1).astype(np.float32)
            errors = sizes - tensor((changes - self._mean) / self._spread)
            errors = self._torch.cat([(errors[:, :-1].square() + 0.01).sqrt(), errors[:, -1:].square()], 1)
            loss = (errors * tensor(is_sized * weights / np.sqrt(is_sized.mean(0, np.float32) + 0.01))).sum()
            # At the horizon an episode ends whatever is done.
            flags = np.column_stack([changes[:, self._gated] != 0, batch.is_last]).astype(np.float32)
            counts = np.column_stack([(is_gated * weights * 4)[:, self._gated], batch.steps_left > 1])
            loss += losses.binary_cross_entropy_with_logits(
                outputs[:, count:], tensor(flags), tensor(counts), reduction="sum"
            )
            self._optimizer.set_rate(RATE * share)
            self._optimizer.step(loss / BATCH)

    def branch(self, states: np.ndarray, inputs: np.ndarray, actions: np.ndarray, rng: np.random.Generator) -> Branches:
        """One draw decides all the changes of a state, so that those of one event come together."""
        outputs = self._outputs(self._optimizer.averaged, self._torch.from_numpy(inputs), actions)
        sizes, logits = outputs.tensor_split([len(self._spread)], -1)
        changes, probs = sizes.numpy() * self._spread + self._mean, logits.sigmoid().numpy()
        changes[..., self._gated] *= probs[..., :-1] > rng.random((len(states), 1, 1))
        columns, whole = self._inputs.columns, self._moving[self._whole]
        after = states[:, None].repeat(actions.shape[1], axis=1)
        after[..., self._moving] += changes[..., :-1]
        after[..., whole] = after[..., whole].round().clip(columns.least[whole], columns.most[whole])
        after[..., self._copies] = after[..., columns.original[self._copies].astype(np.int64)]
        return Branches(after, changes[..., -1], probs[..., -1])

    def _changes(self, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
        """Return the changes and then the reward [T, C], and which are known: a final state is not recorded."""
        changes = np.column_stack([(steps.next_states - steps.states)[:, self._moving], steps.rewards])
        return changes.astype(np.float32), ~steps.is_last[:, None] | (np.arange(changes.shape[1]) == len(self._moving))

    def _outputs(self, weights: Weights, inputs: Array, actions: np.ndarray) -> Array:
        played = self._torch.from_numpy(self._one_hots[actions].reshape(*actions.shape[:2], -1))
        hidden = silu(perceptron(weights, inputs)[:, None] + linear(weights, "action", played))
        direct = linear(weights, "state_out", inputs)[:, None] + linear(weights, "action_out", played)
        return linear(weights, "out", hidden) + direct
