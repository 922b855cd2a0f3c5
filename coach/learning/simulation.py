"""The learned team as a team that can play."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coach.learning.filtering import check_same_world
from coach.learning.model import Model
from coach.learning.values import playable
from teamenvs._core.errors import check_per_member
from teamenvs._core.rng import Purpose
from teamenvs.task import NONE
from teamenvs.teams import AllSeeingTeam


class LearnedTeam(AllSeeingTeam):
    """Samples intents and actions from a model. It reads the state of `env`, and plays only there."""

    def __init__(self, model: Model, env: Any, p_accept: float | Sequence[float] = 1.0) -> None:
        super().__init__(env)
        self._model = model
        check_same_world(model, self.world.task)
        self._p_accept = check_per_member("p_accept", p_accept, model.task.num_agents)
        self._before = self.world.states.copy()
        self.intents = np.zeros(self.world.actions.shape, np.int64)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        model, states, rng = self._model, self.world.states, self.rng
        onward = own_rows(model.dynamics(self._before, self.world.actions.clip(0), states), self.intents)
        self.intents = rng.choose(Purpose.INTENT, np.where(first[:, None, None], model.first_intents, onward))
        if (advice := infos.get("advice")) is not None:
            accepts = rng.uniforms(Purpose.ACCEPTANCE, len(self._p_accept)) < self._p_accept
            self.intents = np.where(accepts & (advice != NONE), advice, self.intents)
        self._before = states.copy()
        return rng.choose(Purpose.ACTION, action_probs(model, states, self.intents, infos["action_mask"]))


def own_rows(tables: np.ndarray, intents: np.ndarray) -> np.ndarray:
    """Pick from `tables[N, A, X, W]` the rows [N, A, W] of `intents[N, A]`."""
    return tables[np.arange(len(tables))[:, None], np.arange(tables.shape[1]), intents]


def action_probs(model: Model, states: np.ndarray, intents: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return each member's policy [N, A, K] over the actions that exist."""
    return playable(own_rows(model.policy(states), intents)[:, :, None], masks)[:, :, 0]
