"""Any env with one agent, bare or wrapped, behind Gymnasium's single and vector APIs."""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from teamenvs.common.arrays import as_array
from teamenvs.common.errors import InputError, check_choice, check_count
from teamenvs.common.rng import STEP
from teamenvs.envs.renderer import Renderer
from teamenvs.task import NONE

_BATCH_RENDER_MODES = ("rgb_array", "ansi")
_RESTART_KEYS = ("first", "final_obs", "final_state")  # Gymnasium has its own ways to say these.


class SingleAgentEnv(gymnasium.Env):
    """A parallel env with one agent as a Gymnasium env. The parallel env stays at hand as `team_env`.

    Args:
        env: a `parallel_env()` with one agent, bare or wrapped.

    Raises:
        InputError: for any other env.
    """

    metadata = Renderer.metadata()

    def __init__(self, env: Any) -> None:
        self._agent = _only_agent(env, batched=False)
        self.team_env = env
        self.task = env.unwrapped.task
        self.observation_space = env.observation_space(self._agent)
        self.action_space = env.action_space(self._agent)
        self.render_mode = env.unwrapped.render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        obs, infos = self.team_env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        return obs[self._agent], infos[self._agent]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        agent = self._agent
        obs, rewards, terminated, truncated, infos = self.team_env.step({agent: action})
        return obs[agent], rewards[agent], terminated[agent], truncated[agent], infos[agent]

    def render(self) -> Any:
        return self.team_env.render()

    def close(self) -> None:
        self.team_env.close()


class SingleAgentVectorEnv(VectorEnv):
    """A batch with one agent as a Gymnasium vector env with next-step autoreset. It stays at hand as `batch`.

    The step that ends an episode returns its last observation. The next ignores that env's action, pays 0 and
    returns the first observation of a new episode.

    Args:
        batch: a `make_vec()` batch with one agent, bare or wrapped.
        render_mode: `rgb_array`, `ansi` or None.
        max_episode_steps: truncates episodes as Gymnasium's `TimeLimit` does. Unlike `max_cycles`, it leaves the
            time that agents see as it was.

    Raises:
        InputError: for any other env.
    """

    metadata = Renderer.metadata(_BATCH_RENDER_MODES, autoreset_mode=AutoresetMode.NEXT_STEP)

    def __init__(self, batch: Any, render_mode: str | None = None, max_episode_steps: int | None = None) -> None:
        agent = _only_agent(batch, batched=True)
        self.batch = batch
        self.task = batch.unwrapped.task
        self._world = batch.unwrapped.world
        self.num_envs = self._world.size
        self.single_observation_space = batch.observation_space(agent)
        self.single_action_space = batch.action_space(agent)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if render_mode is not None:
            self.render_mode = check_choice("render_mode", render_mode, _BATCH_RENDER_MODES)
        if max_episode_steps not in (None, -1):  # Gymnasium reads -1 as no limit.
            self._world.step_limit = check_count("max_episode_steps", max_episode_steps)
        members = batch.unwrapped.possible_agents
        self._seat = members.index(agent) if agent in members else None  # A coach has no seat in the task.
        # The envs whose episode ended in the last step, and those of them that the batch has restarted.
        self._ended = self._restarted = np.empty(0, np.int64)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode in every env, and return `obs[N, D]` and infos.

        Raises:
            InputError: for a list of seeds, or a `reset_mask` that leaves out an env: they are one batch.
        """
        if isinstance(seed, list | tuple) or not np.all((options or {}).get("reset_mask", True)):
            raise InputError(
                "the envs are one batch, which takes one seed and is reset whole; for a list of seeds or a "
                'reset_mask, use vectorization_mode="sync"'
            )
        obs, infos = self.batch.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._ended = self._restarted = self._ended[:0]
        return obs[:, 0], self._infos(infos)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play `actions[N]`. Return `obs[N, D]`, `rewards[N]`, `terminated[N]`, `truncated[N]` and infos."""
        actions, waiting = as_array("actions", actions).copy(), self._ended
        if actions.shape != (shape := self.action_space.shape):
            raise InputError(f"actions must have shape {shape}, one for each env, not {actions.shape}")
        actions[waiting] = 0
        world, limit = self._world, self._world.step_limit
        world.held = self._restarted  # That was a step sooner than Gymnasium does.
        # A cut episode ends a void step late, so that its last observation, a learner's to bootstrap from, is whole.
        world.step_limit = min(limit + 1, sys.maxsize)
        try:
            obs, rewards, terminated, truncated, infos = self.batch.step(actions[:, None])
        finally:
            world.step_limit = limit
        if len(waiting):
            paid = (values for key, values in infos.items() if key.endswith("_reward") or key == "advice_cost")
            for values in rewards, terminated, truncated, *paid:
                values[waiting] = 0

        self._ended = self._restarted = ended = np.flatnonzero(terminated | truncated)
        obs[ended] = infos["final_obs"][ended]
        # The batch's masks and advice belong to the next episode, and come again with it.
        if len(ended) and self._seat is not None:
            infos["action_mask"][ended, 0] = self.task.observations(self._world.next_states[ended])[1][:, self._seat]
        for key in infos.keys() & {"advice", "advised_action"}:
            infos[key][ended] = NONE
        if limit < sys.maxsize:
            is_cut = world.last.clock[:, STEP] + 1 >= limit  # Even if it is done.
            is_cut[waiting] = False
            truncated |= is_cut
            self._ended = np.flatnonzero(terminated | truncated)
        return obs[:, 0], rewards, terminated, truncated, self._infos(infos)

    def render(self) -> tuple[Any, ...]:
        """One frame for each env."""
        if self.render_mode is None:
            raise InputError(f"make the env with a render_mode to render it: {', '.join(_BATCH_RENDER_MODES)}")
        self.batch.unwrapped.require_reset("render")
        states, renderer = self._world.states.copy(), Renderer(self.task)
        states[self._ended] = self._world.next_states[self._ended]
        return tuple(renderer.render(self.render_mode, state, None) for state in states)

    def close_extras(self, **kwargs: Any) -> None:
        self.batch.close()

    def _infos(self, infos: dict[str, np.ndarray]) -> dict[str, Any]:
        """Drop the agent axis, and add the `_key` masks by which Gymnasium says which envs have a key."""
        flat = {}
        for key, values in infos.items():
            if key not in _RESTART_KEYS:
                flat[key] = values[:, 0] if values.shape[1:2] == (1,) else values
                flat[f"_{key}"] = np.ones(self.num_envs, bool)
        return flat


def _only_agent(env: Any, batched: bool) -> str:
    world = getattr(getattr(env, "unwrapped", None), "world", None)
    if world is None or world.restarts != batched or hasattr(env, "agent_iter"):
        expected = "a make_vec() batch" if batched else "a parallel_env()"
        raise InputError(f"expected {expected} of teamenvs, not {type(env).__name__}")
    if len(env.possible_agents) != 1:
        raise InputError(f"Gymnasium's API is for one agent, but {world.task.name} has {len(env.possible_agents)}")
    return env.possible_agents[0]
