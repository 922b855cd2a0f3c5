"""The learned team as a team that can play."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coach.learning.acceptance import PAccept, acceptance_prior, told_rates
from coach.learning.behaviour import Behaviour, FilterInputs, check_same_world, playable
from coach.learning.beliefs import unfactored
from coach.learning.cloning.learner import CloneReader
from teamenvs.common.arrays import checked_array
from teamenvs.common.rng import Purpose
from teamenvs.common.threads import is_built_in
from teamenvs.task import NONE
from teamenvs.teams import AllSeeingTeam, checked_advice


class LearnedTeam(AllSeeingTeam):
    """A team that samples its intents and actions from a model. It reads the state of `env`, and plays only there.

    With a model of recorded players it is their clone. `teamenvs.mixed_team` seats it beside another team.

    Args:
        model: a `coach.Model` of the env's task.
        env: the parallel env or batch that it will play in.
        p_accept: how often members take advice: one number, or one for each member. None, for the team or for a
            member, is what the model has learned, drawn anew for each episode. If it has learned nothing, that is 1.

    Attributes:
        intents: those [N, A] behind the latest actions.
        staying: the probability [N, A, X] with which each member would have kept each intent in that step.
    """

    fixed_settings = ("model", "env", "p_accept")

    def __init__(self, model: Behaviour, env: Any, p_accept: PAccept = None) -> None:
        super().__init__(env)
        self._model = model
        check_same_world(model, self.world.task)
        if "acceptance_prior" not in model.settings:
            p_accept = np.nan_to_num(told_rates(p_accept, model.task.num_agents), nan=1.0)
        self._prior, self._rates = acceptance_prior(model, p_accept), np.ones(self.world.actions.shape)
        self._before, self._reader = self.world.states.copy(), model.filter_reader()
        self.intents = np.zeros(self.world.actions.shape, np.int64)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        model, states, rng = self._model, self.world.states, self.rng
        self._rates[first] = self._prior.draw(rng.uniforms(Purpose.LISTENER, model.task.num_agents + 1)[first])
        initial, dynamics, policy = self._ask(states, self.world.actions.clip(0), first)
        probs = np.where(first[:, None, None], initial, own_rows(dynamics, self.intents))
        self.intents, self.staying = rng.choose(Purpose.INTENT, probs), dynamics.diagonal(axis1=2, axis2=3)
        if (advice := infos.get("advice")) is not None:
            advice = checked_advice(advice, model.task, len(states))
            accepts = rng.uniforms(Purpose.ACCEPTANCE, model.task.num_agents) < self._rates
            self.intents = np.where(accepts & (advice != NONE), advice, self.intents)
        shape = (*self.intents.shape, len(model.task.actions))
        masks = checked_array("action_mask", infos.get("action_mask"), shape) > 0
        return rng.choose(Purpose.ACTION, own_policy(policy, self.intents, masks))

    def _ask(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the first intents [N, A, X], the last step's dynamics [N, A, X, X], and the policy [N, A, X, K]."""
        model, reader = self._model, self._reader
        if reader and is_built_in(reader):  # It remembers what `dynamics` can only guess.
            inputs = reader.read(states, actions, first)
            policy = reader.latest.policy if isinstance(reader, CloneReader) else model.policy(states)
            return inputs[0], dynamics_in(inputs), policy
        before, self._before = np.where(first[:, None], states, self._before), states.copy()
        return model.initial_beliefs(states), model.dynamics(before, actions, states), model.policy(states)


def dynamics_in(inputs: FilterInputs) -> np.ndarray:
    """Return the matrices [N, A, X, X] in what a reader gave."""
    transitions = inputs[3][inputs[4]]
    return unfactored(transitions) if transitions.ndim == 5 else transitions


def own_rows(tables: np.ndarray, intents: np.ndarray) -> np.ndarray:
    """Pick from `tables[N, A, X, W]` the rows [N, A, W] of `intents[N, A]`."""
    return tables[np.arange(len(tables))[:, None], np.arange(tables.shape[1]), intents]


def own_policy(policy: np.ndarray, intents: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return each member's distribution [N, A, K] over the actions that exist, under `intents[N, A]`."""
    return playable(own_rows(policy, intents)[:, :, None], masks)[:, :, 0]
