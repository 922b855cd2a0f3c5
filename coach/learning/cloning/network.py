"""The network of the cloning learner, and its supervised training."""

from typing import Any

import numpy as np

from coach.learning.cloning.inputs import History, View, view_of
from coach.learning.networks import (
    Array,
    Optimizer,
    Shapes,
    Weights,
    initial_weights,
    layer,
    linear,
    log_softmax,
    relu,
    scaled,
    torch_on_one_thread,
)
from teamenvs import Episodes, Features
from teamenvs.common.arrays import checked_numbers
from teamenvs.task import NONE
from teamenvs.task.floats import FloatFeatures

WIDTH = 128
RATE, DECAY, AVERAGING, DROPOUT = 5e-3, 0.25, 0.003, 0.35
BATCH_ACTIONS = 256
AMNESIA = 0.25  # The share of a batch that has no history, so that the network also serves for a lone state.
BLINDNESS = 0.5  # The share that has only hints of the state, if there are any. Observations invite learning by heart.
_CERTAIN = 40.0  # A logit.


class Network:
    """From a member's view and history to its intent, and to its action under each intent. It serves every member.

    Args:
        task: what is played.
        scaling: [2, D], of a view's features. Those with a factor of 0 never varied, and are not read.
    """

    def __init__(self, task: Features, scaling: np.ndarray) -> None:
        self.task, self.history = task, History(task)
        width = task.state_size if isinstance(task, FloatFeatures) else len(task.fields)
        blank = view_of(task, np.zeros((1, width), np.int16))
        scaling = checked_numbers("the model's scaling", scaling, (2, blank.features.shape[2]))
        self._hints = blank.hints.shape[2]
        self._columns = np.flatnonzero(scaling[1])
        self._scaling = scaling[:, self._columns]

    def shapes(self) -> Shapes:
        intents, actions = len(self.task.intents), len(self.task.actions)
        shapes = layer("view", len(self._columns), WIDTH) | layer("history", self.history.size, WIDTH)
        shapes |= layer("hints", self._hints, WIDTH) | {"members": (self.task.num_agents, WIDTH)}
        shapes |= layer("hidden", WIDTH, WIDTH) | layer("intent", WIDTH, intents) | layer("pursuit", WIDTH, 1)
        return shapes | layer("action", WIDTH, actions) | layer("policy", WIDTH, intents * actions)

    def view(self, states: np.ndarray) -> View:
        view = view_of(self.task, states)
        return view._replace(features=scaled(view.features.take(self._columns, axis=2), self._scaling))

    def log_probs(self, weights: Weights, view: View, histories: Array, kept: Any = 1) -> tuple[Array, Array]:
        """Return those of the intents [N, A, X] and of the actions [N, A, X, K]. `kept` is a dropout mask."""
        hidden = linear(weights, "view", view.features) + linear(weights, "hints", view.hints)
        hidden = relu(hidden + linear(weights, "history", histories) + weights["members"]) * kept
        hidden = hidden + relu(linear(weights, "hidden", hidden))
        # Heading for the target is learned once for all intents, so it holds for one that is advised out of turn too.
        pursuit = linear(weights, "pursuit", hidden)[..., None] * view.progress.swapaxes(2, 3)
        shared = linear(weights, "action", hidden)[:, :, None]
        policy = shared + linear(weights, "policy", hidden).reshape(pursuit.shape)
        intents = linear(weights, "intent", hidden) + _CERTAIN * (view.available - 1)
        return log_softmax(intents), log_softmax(policy + pursuit)

    def trained(
        self, episodes: Episodes, labels: np.ndarray, updates: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Return weights that make the actions and `labels[R, A]` likely. An intent with no label is summed over."""
        task, rows, histories = self.task, episodes.action_rows, self.history.of(episodes)
        size = -(-BATCH_ACTIONS // task.num_agents)
        with torch_on_one_thread() as torch:

            def tensor(array: np.ndarray) -> Array:
                return torch.from_numpy(array).float()

            optimizer = Optimizer(initial_weights(self.shapes(), rng), RATE, DECAY, AVERAGING)
            for _ in range(updates):
                batch = rng.choice(rows, size)
                view, past = self.view(episodes.states[batch]), histories[batch]
                view.features[rng.random(size) < BLINDNESS * (self._hints > 0)] = 0
                past[rng.random(size) < AMNESIA] = 0
                kept = (rng.random((*past.shape[:2], WIDTH), np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
                tensors = View(*map(tensor, view)), tensor(past), tensor(kept)
                intents, policy = self.log_probs(optimizer.weights, *tensors)
                taken = episodes.actions[batch, :, None, None] == np.arange(len(task.actions))
                is_wrong = (labels[batch, :, None] != NONE) & (labels[batch, :, None] != np.arange(len(task.intents)))
                joint = intents + (policy * tensor(taken)).sum(-1)
                optimizer.step(-joint.masked_fill(torch.from_numpy(is_wrong), -np.inf).logsumexp(-1).mean())
        return optimizer.arrays()
