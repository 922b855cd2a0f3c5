"""The cloning learner: behaviour cloning with a memory, and with intents that last.

A network predicts a member's intent, and its action under each intent, from the episode so far. The intent dynamics
are not learned. They are the least change that carries the belief after one action to the next prediction: a maximal
coupling. So without advice the filter believes just what the network predicts, and a sampled member acts just as the
network does, while an intent that was sampled or advised is kept for as long as that allows.
"""

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from coach.learning.behaviour import FilterInputs, Situated, indexed
from coach.learning.cloning.inputs import History, View, completed, of_actions, view_of
from coach.learning.cloning.network import WIDTH, Network
from coach.learning.forward_backward import NoLabelsError
from coach.learning.networks import Optimizer, flattened, initial_weights, scaling_of, torch_on_one_thread, unflattened
from teamenvs import Episodes, Features, UnsupportedError
from teamenvs.common.errors import check_count
from teamenvs.common.limits import check_memory
from teamenvs.data.hindsight import hindsight_labels
from teamenvs.task import NONE
from teamenvs.task.floats import has_continuous_actions

EPOCHS, LEAST_UPDATES = 20, 200
RATE, DECAY, AVERAGING, DROPOUT = 5e-3, 0.25, 0.003, 0.35
BATCH_ACTIONS = 256
AMNESIA = 0.25  # The share of a batch that has no history, so that the network also serves for a lone state.
BLINDNESS = 0.5  # The share that has only hints of the state, if there are any. Observations invite learning by heart.
_SCALING_ROWS = 4000


class Prediction(NamedTuple):
    """What the network makes of N states, and of the histories [N, A, any] that led to them."""

    states: np.ndarray
    histories: np.ndarray
    progress: np.ndarray  # As in `View`.
    intents: np.ndarray  # [N, A, X]
    policy: np.ndarray  # [N, A, X, K]

    def likelihoods(self, actions: np.ndarray) -> np.ndarray:
        return of_actions(self.policy.swapaxes(2, 3), actions, 1)


class Cloning(Situated):
    """Methods that take lone states know no history. The filter and `LearnedTeam` keep one, in a `CloneReader`."""

    learner = "cloning"
    array_names = ("weights", "scaling")

    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        self.network = Network(task, arrays["scaling"])
        self._weights = unflattened(arrays["weights"], self.network.shapes())

    def predict(self, states: np.ndarray, histories: np.ndarray | None = None) -> Prediction:
        if histories is None:
            histories = np.zeros((len(states), self.task.num_agents, self.network.history.size), np.float32)
        view = self.network.view(states)
        intents, policy = self.network.log_probs(self._weights, view, histories)
        return Prediction(states.copy(), histories, view.progress, np.exp(intents), np.exp(policy))

    def policy(self, states: np.ndarray) -> np.ndarray:
        return self.predict(states).policy

    def initial_beliefs(self, states: np.ndarray) -> np.ndarray:
        return self.predict(states).intents

    def intent_transitions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        earlier, is_done = self.predict(before), completed(self.task, before, actions, after) != NONE
        return _coupling(earlier.intents * earlier.likelihoods(actions), self.predict(after).intents, is_done)

    def filter_reader(self) -> "CloneReader":
        return CloneReader(self)

    @classmethod
    def learn(cls, episodes: Episodes, p_accept: np.ndarray, max_updates: int = 3000, seed: int = 0) -> Self:
        task, rows = episodes.task, episodes.action_rows
        settings = {"max_updates": check_count("max_updates", max_updates), "seed": check_count("seed", seed, least=0)}
        if has_continuous_actions(task):
            raise UnsupportedError("the cloning learner needs discrete actions; continuous ones need the neural one")
        check_memory(f"the histories of {len(episodes):,} episodes", 5 * episodes.actions.size * History(task).size)
        rng = np.random.default_rng(seed)
        features = view_of(task, episodes.states[rng.permutation(rows)[:_SCALING_ROWS]]).features
        scaling = scaling_of(features.reshape(-1, features.shape[2]))
        batches = EPOCHS * len(rows) * task.num_agents // BATCH_ACTIONS
        settings["updates"] = min(max(batches, LEAST_UPDATES), max_updates)
        weights = _trained(Network(task, scaling), episodes, _labels(episodes), settings["updates"], rng)
        starts = episodes.states[episodes.offsets[:-1][:1000]]
        return cls.starting_in(starts, task, settings, weights=flattened(weights), scaling=scaling)


class CloneReader:
    """Follows N episodes, and keeps each member's history.

    Attributes:
        latest: the prediction for the states that were last read.
    """

    latest: Prediction

    def __init__(self, model: Cloning) -> None:
        self._model = model

    def read(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        model, going = self._model, np.flatnonzero(~first)
        history, (members, intents) = model.network.history, model.first_intents.shape
        histories = np.zeros((len(states), members, history.size), np.float32)
        likelihoods, posteriors = np.ones((2, len(states), members, intents))
        completions = np.full((len(states), members), NONE)
        if len(going):
            before, taken = Prediction(*(each[going] for each in self.latest)), actions[going]
            completions[going] = completed(model.task, before.states, taken, states[going])
            gains = of_actions(before.progress, taken, 0)
            histories[going] = history.advanced(before.histories, taken, gains, completions[going])
            likelihoods[going] = before.likelihoods(taken)
            posteriors[going] = before.intents * likelihoods[going]
        self.latest = model.predict(states, histories)
        transitions = _coupling(posteriors, self.latest.intents, completions != NONE)
        return self.latest.intents, *indexed(likelihoods), transitions, np.arange(len(states))

    def read_rows(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        model = self._model
        last, opening = (states[:1], 0) if first[0] else (self.latest.states[-1:], self.latest.histories[-1])
        chain = np.concatenate([last, states])
        histories, completions = model.network.history.along(model.task, chain, actions, first, opening)
        self.latest = model.predict(chain, histories)
        before, intents = Prediction(*(each[:-1] for each in self.latest)), self.latest.intents[1:]
        likelihoods = before.likelihoods(actions).astype(np.float64)
        transitions = _coupling(before.intents * likelihoods, intents, completions != NONE)
        return intents, *indexed(likelihoods), transitions, np.arange(len(states))


def _coupling(posteriors: np.ndarray, predictions: np.ndarray, is_done: np.ndarray) -> np.ndarray:
    """Return factored transitions [N, A, 2, 1, X] that turn `posteriors[N, A, X]`, once normalised, into `predictions`.

    A member that `is_done[N, A]` with a sub-task chooses afresh.
    """
    tiny = np.finfo(float).tiny
    posteriors = (posteriors + tiny) / (posteriors + tiny).sum(axis=2, keepdims=True)
    kept = np.minimum(posteriors, predictions) * ~is_done[..., None]
    entering = predictions - kept + tiny
    return np.stack([1 - kept / posteriors, entering / entering.sum(axis=2, keepdims=True)], axis=2)[:, :, :, None]


def _labels(episodes: Episodes) -> np.ndarray:
    """The episodes' own or, if there are none, those of hindsight."""
    labels = episodes.intents
    if not episodes.labelled.any():
        with suppress(UnsupportedError):
            labels = hindsight_labels(episodes)
    if (labels == NONE).all():
        raise NoLabelsError(
            f"the cloning learner needs labels, or sub-tasks of {episodes.task.name!r} that get completed"
        )
    return labels


def _trained(
    network: Network, episodes: Episodes, labels: np.ndarray, updates: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return weights that make the actions and `labels[R, A]` likely. An intent with no label is summed over."""
    task, rows, histories = network.task, episodes.action_rows, network.history.of(episodes)
    size = -(-BATCH_ACTIONS // task.num_agents)
    with torch_on_one_thread() as torch:

        def tensor(array: np.ndarray) -> Any:
            return torch.from_numpy(array).float()

        optimizer = Optimizer(initial_weights(network.shapes(), rng), RATE, DECAY, AVERAGING)
        for _ in range(updates):
            batch = rng.choice(rows, size)
            view, past = network.view(episodes.states[batch]), histories[batch]
            view.features[rng.random(size) < BLINDNESS * (network.num_hints > 0)] = 0
            past[rng.random(size) < AMNESIA] = 0
            kept = (rng.random((*past.shape[:2], WIDTH), np.float32) >= DROPOUT) / np.float32(1 - DROPOUT)
            intents, policy = network.log_probs(optimizer.weights, View(*map(tensor, view)), tensor(past), tensor(kept))
            taken = episodes.actions[batch, :, None, None] == np.arange(len(task.actions))
            is_wrong = (labels[batch, :, None] != NONE) & (labels[batch, :, None] != np.arange(len(task.intents)))
            joint = intents + (policy * tensor(taken)).sum(-1)
            optimizer.step(-joint.masked_fill(torch.from_numpy(is_wrong), -np.inf).logsumexp(-1).mean())
    return optimizer.arrays()
