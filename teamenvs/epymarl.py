"""A whole team as one Gymnasium env, in the form that EPyMARL's `gymma` wrapper takes."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from teamenvs.catalog import TaskLike
from teamenvs.common.errors import InputError
from teamenvs.envs.parallel import TeamEnv
from teamenvs.envs.renderer import Renderer
from teamenvs.rungs import ladder

__all__ = ["TupleEnv"]


class TupleEnv(gymnasium.Env):
    """Observations and actions are tuples, with an entry for each agent. The team's reward is one number.

    Infos hold only numbers, which EPyMARL adds up: as an episode ends, its `task_return`.

    Args:
        task: a task, a built-in name or a layout; or a `parallel_env()`, bare or wrapped. Where a wrapper pays agents
            apart, the reward is their mean.
        render_mode: `rgb_array`, `ansi`, `human` or None. An env keeps its own.

    Attributes:
        n_agents: A.
    """

    metadata = Renderer.metadata()

    def __init__(self, task: TaskLike | Any, render_mode: str | None = None) -> None:
        given: Any = task
        self._env = given if isinstance(getattr(given, "unwrapped", None), TeamEnv) else TeamEnv(given, render_mode)
        self._agents, self._return, self.render_mode = self._env.possible_agents, 0.0, self._env.render_mode
        self.n_agents = len(self._agents)
        self.observation_space = spaces.Tuple(map(self._env.observation_space, self._agents))
        self.action_space = spaces.Tuple(map(self._env.action_space, self._agents))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[tuple[np.ndarray, ...], dict[str, Any]]:
        """Begin an episode, by `seed` or else the next. Return each agent's `obs[D]`, and infos. No `options` apply."""
        super().reset(seed=seed)
        self._return = 0.0
        return tuple(self._env.reset(seed=seed)[0].values()), {}

    def step(self, actions: Sequence[int]) -> tuple[tuple[np.ndarray, ...], float, bool, bool, dict[str, Any]]:
        """Play `actions[A]`. Return each agent's `obs[D]`, the reward, `terminated`, `truncated` and infos."""
        if np.shape(actions) != (self.n_agents,):
            raise InputError(f"step() takes an action for each of {self.n_agents} agents, not {actions!r}")
        obs, rewards, *endings, by_agent = self._env.step(dict(zip(self._agents, actions, strict=True)))
        (terminated, truncated), info = (all(each.values()) for each in endings), by_agent[self._agents[0]]
        self._return += info["task_reward"]
        infos = {"task_return": self._return} if terminated or truncated else {}
        return tuple(obs.values()), sum(rewards.values()) / self.n_agents, terminated, truncated, infos

    def render(self) -> Any:
        """Draw the state in `render_mode`."""
        return self._env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()


def register_teams() -> None:
    gymnasium.register("teamenvs/Team-v0", f"{__name__}:TupleEnv")
    for name in ladder():
        gymnasium.register(f"teamenvs/{name}-v0", f"{__name__}:TupleEnv", kwargs={"task": name})
