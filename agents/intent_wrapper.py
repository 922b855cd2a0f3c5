"""Giving any policy an intent to follow, which a coach can change."""

from typing import Any

import numpy as np

from agents.intents import IntentKeeper
from agents.scripted import PerMember
from teamenvs.errors import check_number
from teamenvs.task import NONE
from teamenvs.wrapper import Wrapper, stacked


class IntentWrapper(Wrapper):
    """Runs the scripted member's mind for each agent, and shows its intent in the `intent` block and in infos.

    Put it outside a `CoachWrapper`: advice then replaces the intent, with probability `p_accept`.

    With a `progress_reward`, an agent earns that much for each step closer to its intent's target and for each
    attempt at the sub-task there, even while it waits for help. It loses as much for each step away and for
    completing another sub-task. Infos hold each agent's earnings as `intent_reward`; the team's reward gains
    their mean. `distraction` is the chance in each step of turning to another sensible intent.
    """

    def __init__(
        self,
        env: Any,
        p_accept: PerMember = 1.0,
        *,
        progress_reward: float = 0.0,
        distraction: PerMember = 0.0,
    ) -> None:
        super().__init__(env)
        self.progress_reward = check_number("progress_reward", progress_reward, least=0)
        if self.progress_reward:  # Refuse now a task that cannot measure progress.
            start, idle = self.task.starts()[0][:1], np.zeros((1, self.task.num_agents), np.int64)
            self._progress(start, idle, start, idle)
        self._keeper = IntentKeeper(self.task, p_accept, distraction)
        self._states = self.world.states.copy()

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self._update(obs, infos)
        self.report("intent_reward", np.zeros(self.world.actions.shape), infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        world, intents = self.world, self._keeper.intents
        earned = np.zeros(intents.shape)
        if self.progress_reward:
            earned += self.progress_reward * self._progress(self._states, world.actions, world.arrivals, intents)
        self.report("intent_reward", earned, infos)
        if self.batched and world.first.any():
            last_intents = np.where(world.first[:, None], intents, NONE)
            self.show("intent", last_intents, infos["final_obs"], {})
        if self.batched or self.agents:
            self._update(obs, infos)
        else:
            self.show("intent", intents, obs, infos)
        return earned.mean(axis=1) if self.progress_reward else None

    def _update(self, obs: Any, infos: Any) -> None:
        world, agents = self.world, self.possible_agents
        arrays = obs if self.batched else np.array([[obs[agent] for agent in agents]])
        self._keeper.update(world.luck, arrays, world.actions, world.first, stacked(infos, "advice", agents))
        self._states[:] = world.states
        self.show("intent", self._keeper.intents, obs, infos)

    def _progress(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray, intents: np.ndarray) -> np.ndarray:
        """Return what each agent [N, A] earned, in units of the progress reward."""
        closer = np.take_along_axis(self.task.distances(before) - self.task.distances(after), intents[..., None], 2)
        completed = self.task.completions(before, actions, after)
        # A completion can move an agent, as a delivery does; that is no step of its own.
        earned = np.where(completed == NONE, closer[..., 0], np.where(completed == intents, 1, -1))
        return np.where(self.task.attempts(before, actions) == intents, 1, earned)
