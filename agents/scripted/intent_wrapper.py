"""Giving any policy an intent to follow, which a coach can change."""

from typing import Any

import numpy as np

from agents.scripted.intents import IntentKeeper
from agents.scripted.team import PerMember
from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.errors import check_number
from teamenvs.envs.adapters import write_intents
from teamenvs.envs.wrapper import Wrapper
from teamenvs.task import NONE


class IntentWrapper(Wrapper):
    """Runs the scripted member's mind for each agent, and shows its intent in the `intent` block and in infos.

    Put it outside a `CoachWrapper`, so that advice can replace the intent.

    Args:
        env: a `parallel_env()` or a `make_vec()` batch, bare or wrapped.
        p_accept: how often advice is taken: one number, or one for each member.
        progress_reward: what an agent earns for each step closer to its intent's target, and for each attempt at the
            sub-task there, even while it waits for help. It loses as much for each step away, and for completing
            another sub-task. Infos hold each agent's earnings as `intent_reward`; the team's reward gains their mean.
        distraction: the probability in each step of turning to another sensible intent.

    Raises:
        UnsupportedError: if the task has no scripted members, or no measure of the progress that is to be rewarded.
    """

    fixed_settings = ("p_accept", "distraction")

    def __init__(
        self,
        env: Any,
        p_accept: PerMember = 1.0,
        *,
        progress_reward: float = 0.0,
        distraction: PerMember = 0.0,
    ) -> None:
        super().__init__(env)
        self.claim("intent")
        self.progress_reward = check_number("progress_reward", progress_reward, least=0)
        if self.progress_reward:  # Refuse now a task that cannot measure progress.
            start, idle = self.task.starts()[0][:1], np.zeros((1, self.task.num_agents), np.int64)
            self._progress(start, idle, start, idle)
        self._keeper = IntentKeeper(self.task, p_accept, distraction)

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self._update(obs, infos)
        self.report("intent_reward", np.zeros(self.world.actions.shape), infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        world, intents = self.world, self._keeper.intents
        earned = np.zeros(intents.shape)
        if self.progress_reward:
            earned = self._progress(world.last.states, world.actions, world.next_states, intents)
        self.report("intent_reward", earned, infos)
        if world.begun:
            final_intents = np.where(world.first[:, None], intents, NONE)
            write_intents(self.task, "intent", world.next_states, final_intents, infos["final_obs"])
        if world.is_over:
            self.show("intent", intents, obs, infos)
        else:
            self._update(obs, infos)
        return earned.mean(axis=1) if self.progress_reward else None

    def _update(self, obs: Any, infos: Any) -> None:
        world, agents = self.world, self.possible_agents
        arrays = obs if self.batched else np.array([[obs[agent] for agent in agents]])
        self._keeper.update(world.rng, arrays, world.actions, world.first, self.read("advice", infos))
        self.show("intent", self._keeper.intents, obs, infos)

    def _progress(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, intents: np.ndarray) -> np.ndarray:
        """Return what each agent [N, A] earned."""
        task, shape = self.task, (*intents.shape, len(self.task.intents))
        earlier, later = (checked_array("distances", task.distances(states), shape) for states in (before, after))
        attempted = checked_indices("attempts", task.attempts(before, actions), shape[:2], shape[2], NONE)
        completed = checked_indices("completions", task.completions(before, actions, after), shape[:2], shape[2], NONE)
        steps = np.take_along_axis(np.subtract(earlier, later, dtype=float), intents[..., None], 2)[..., 0]
        steps[completed != NONE] = -1  # It may have moved the agent, as a delivery does: that is no step.
        return self.progress_reward * np.where((attempted == intents) | (completed == intents), 1, steps)
