"""The neural learner: an input-output hidden Markov model that a network computes from float features."""

from functools import cached_property
from typing import Self

import numpy as np

from coach.learning.behaviour import Situated
from coach.learning.forward_backward import NoLabelsError
from coach.learning.networks import Shapes, flattened, initial_weights, scaling_of, torch_on_one_thread, unflattened
from coach.learning.neural.likelihood import LONGEST_SEGMENT, Likelihood
from coach.learning.neural.network import Network, transitions
from coach.learning.neural.training import BATCH_ACTIONS, Trainer
from teamenvs import Episodes, Features, UnsupportedError
from teamenvs.common.cache import Recent
from teamenvs.common.errors import check_count
from teamenvs.common.limits import check_memory
from teamenvs.task.floats import FloatFeatures

_SCALING_ROWS = 20_000


class Neural(Situated):
    learner = "neural"
    array_names = ("weights",)

    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        self._network = network = Network(task)
        scalings: Shapes = {"scaling": (2, network.num_features), "action_scaling": (2, network.num_actions)}
        self._weights = unflattened(arrays["weights"], network.shapes() | scalings)

    def policy(self, states: np.ndarray) -> np.ndarray:
        if self._network.is_continuous:
            raise UnsupportedError("continuous actions have no table of probabilities; use action_likelihoods")
        return np.exp(self._network.log_policy(self._outputs(states)[0]))

    def initial_beliefs(self, states: np.ndarray) -> np.ndarray:
        return np.exp(self._network.log_first(*self._outputs(states)))

    def action_likelihoods(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        encoded = self._network.encoded(actions, self._weights)
        standardised = self._network.log_likelihoods(self._outputs(states)[0], encoded)
        if not self._network.is_continuous:
            return np.exp(standardised)
        to_own_units = np.log(self._weights["action_scaling"][1]).sum() * ~np.isnan(actions[..., :1])
        return np.exp(standardised + to_own_units)

    def intent_transitions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        sides = *self._outputs(before), self._network.encoded(actions, self._weights), *self._outputs(after)
        return transitions(*self._network.log_changes(self._weights, *sides))

    def _outputs(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def run() -> tuple[np.ndarray, np.ndarray]:
            features, available = self._network.inputs(states, self._weights)
            return self._network.outputs(self._weights, features), available

        return self._recent.get(states.tobytes(), run)

    @cached_property
    def _recent(self) -> Recent[tuple[np.ndarray, np.ndarray]]:
        """The filter asks about a state three times: on arriving there, for the action, and on leaving."""
        return Recent(3)

    @classmethod
    def learn(cls, episodes: Episodes, p_accept: np.ndarray, max_updates: int = 3000, seed: int = 0) -> Self:
        task, rows = episodes.task, episodes.action_rows
        settings = {"max_updates": check_count("max_updates", max_updates), "seed": check_count("seed", seed, least=0)}
        network, rng = Network(task), np.random.default_rng(seed)
        if not (isinstance(task, FloatFeatures) or episodes.labelled.any()):
            raise NoLabelsError(f"in {task.name!r} the neural learner needs some labels to know which intent is which")
        largest_batch = BATCH_ACTIONS + LONGEST_SEGMENT * task.num_agents
        check_memory(f"a network for {task.name}", network.training_bytes(largest_batch))
        action_scaling = np.repeat([[0.0], [1.0]], network.num_actions, axis=1)
        if network.is_continuous:
            action_scaling = scaling_of(episodes.actions[rows].reshape(-1, network.num_actions))
            action_scaling[1, action_scaling[1] == 0] = 1
        sample = rng.permutation(rows)[:_SCALING_ROWS]
        scalings = {"scaling": network.scaling(episodes.states[sample]), "action_scaling": action_scaling}
        with torch_on_one_thread():
            trainer = Trainer(Likelihood(network, episodes, p_accept, scalings), task.num_agents, rng)
            weights, settings["updates"] = trainer.run(initial_weights(network.shapes(), rng), max_updates)
        starts = episodes.states[episodes.offsets[:-1][:1000]]
        return cls.starting_in(starts, task, settings, weights=flattened(weights | scalings))
