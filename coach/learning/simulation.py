"""The learned team as a team that can play."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coach.learning.behaviour import Behaviour, check_same_world, playable
from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import check_per_member
from teamenvs.common.rng import Purpose
from teamenvs.task import NONE
from teamenvs.teams import AllSeeingTeam, checked_advice


class LearnedTeam(AllSeeingTeam):
    """A team that samples its intents and actions from a model. It reads the state of `env`, and plays only there.

    Args:
        model: a `coach.Model` of the env's task.
        env: the parallel env or batch that it will play in.
        p_accept: how often members take advice: one number, or one for each member.

    Attributes:
        intents: those [N, A] behind the latest actions.
    """

    _fixed = ("model", "env", "p_accept")

    def __init__(self, model: Behaviour, env: Any, p_accept: float | Sequence[float] = 1.0) -> None:
        super().__init__(env)
        self._model = model
        check_same_world(model, self.world.task)
        self._p_accept = check_per_member("p_accept", p_accept, model.task.num_agents)
        self._before = self.world.states.copy()
        self.intents = np.zeros(self.world.actions.shape, np.int64)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        model, states, rng = self._model, self.world.states, self.rng
        self._before[first] = states[first]
        onward = own_rows(model.dynamics(self._before, self.world.actions.clip(0), states), self.intents)
        self.intents = rng.choose(Purpose.INTENT, np.where(first[:, None, None], model.initial_beliefs(states), onward))
        if (advice := infos.get("advice")) is not None:
            advice = checked_advice(advice, model.task, len(states))
            accepts = rng.uniforms(Purpose.ACCEPTANCE, len(self._p_accept)) < self._p_accept
            self.intents = np.where(accepts & (advice != NONE), advice, self.intents)
        self._before = states.copy()
        shape = (*self.intents.shape, len(model.task.actions))
        masks = checked_array("action_mask", infos.get("action_mask"), shape) > 0
        return rng.choose(Purpose.ACTION, action_probs(model, states, self.intents, masks))


def own_rows(tables: np.ndarray, intents: np.ndarray) -> np.ndarray:
    """Pick from `tables[N, A, X, W]` the rows [N, A, W] of `intents[N, A]`."""
    return tables[np.arange(len(tables))[:, None], np.arange(tables.shape[1]), intents]


def action_probs(model: Behaviour, states: np.ndarray, intents: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return each member's policy [N, A, K] over the actions that exist."""
    return playable(own_rows(model.policy(states), intents)[:, :, None], masks)[:, :, 0]
