"""How members come by their intents: from their own minds, by distraction, or from advice."""

from typing import Any

import numpy as np

from agents.scripted.mind import Mind, MindFactory, mind_factory
from teamenvs import InputError, Task
from teamenvs.common.arrays import checked_array
from teamenvs.common.errors import check_per_member
from teamenvs.common.rng import CounterRNG, Purpose
from teamenvs.task import NONE
from teamenvs.teams import checked_advice


class IntentKeeper:
    """Keeps `intents[N, A]`, and the `mind` behind them, for a scripted team or an `IntentWrapper`."""

    mind: Mind

    def __init__(self, task: Task, p_accept: Any, distraction: Any, mind: MindFactory | None = None) -> None:
        self._task = task
        self.make_mind = mind or mind_factory(task)
        self.p_accept = check_per_member("p_accept", p_accept, task.num_agents)
        self.distraction = check_per_member("distraction", distraction, task.num_agents)
        self._may_refuse, self._may_stray = (self.p_accept < 1).any(), self.distraction.any()
        self.intents = np.empty((0, task.num_agents), np.int64)

    def begin(self, size: int) -> Mind:
        """Make, and return, a new mind for a batch of `size`."""
        self.mind = self.make_mind(self._task, size)
        self.intents = np.zeros((size, self._task.num_agents), np.int64)
        return self.mind

    def update(
        self, rng: CounterRNG, obs: np.ndarray, actions: np.ndarray, first: np.ndarray, advice: np.ndarray | None
    ) -> None:
        """Move on to the step that `rng` is at. `actions[N, A]` led to `obs[N, A, D]`."""
        members = self._task.num_agents
        if obs.shape[1:] != (shape := (members, self._task.observation_size)):
            raise InputError(f"members of {self._task.name} take observations of shape {shape}, not {obs.shape[1:]}")
        if advice is not None:
            advice = checked_advice(advice, self._task, len(obs))
        if len(self.intents) != len(obs):
            self.begin(len(obs))
        self.mind.perceive(obs, actions, first)
        weights = self._per_intent("intent_chances", self.mind.intent_chances(self.intents, first))
        self.intents = rng.choose(Purpose.INTENT, weights)

        if self._may_stray:
            self._distract(rng, first)
        if advice is not None:
            is_taken = advice != NONE
            if self._may_refuse:
                is_taken &= rng.uniforms(Purpose.ACCEPTANCE, members) < self.p_accept
            self._impose(advice, is_taken)

    def _per_intent(self, method: str, answer: Any) -> np.ndarray:
        return checked_array(method, answer, (*self.intents.shape, len(self._task.intents)))

    def _distract(self, rng: CounterRNG, first: np.ndarray) -> None:
        others = self._per_intent("sensible_intents", self.mind.sensible_intents()).astype(np.float64)
        np.put_along_axis(others, self.intents[..., None], 0, axis=2)
        chosen = rng.choose(Purpose.DISTRACTED_INTENT, others)
        strays = rng.uniforms(Purpose.DISTRACTION, self._task.num_agents) < self.distraction
        self._impose(chosen, strays & (chosen != NONE) & ~first[:, None])

    def _impose(self, intents: np.ndarray, where: np.ndarray) -> None:
        self.intents = np.where(where, intents, self.intents)
        self.mind.adopt(self.intents, where)
