"""One episode at a time, behind PettingZoo's parallel API."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from teamenvs.catalog import TaskLike
from teamenvs.common.errors import InputError, check_choice, unknown
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.renderer import RENDER_MODES, Renderer

Observations = dict[str, np.ndarray]
Infos = dict[str, dict[str, Any]]


class _KeepsRewards(dict[str, Any]):
    """An info in which wrappers cannot replace a reward."""

    def __setitem__(self, key: str, value: Any) -> None:
        if not (_is_reward(key) and key in self):
            super().__setitem__(key, value)


def _is_reward(key: Any) -> bool:
    return str(key).endswith("_reward")


class TeamEnv(BaseEnv, ParallelEnv):
    """Any task as a PettingZoo parallel env.

    Args:
        task: a task, a built-in name or a layout file.
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the step at which an episode is truncated. None is the task's horizon.
        viewer: an agent, such as "agent_0", to render only what it sees.

    Raises:
        InputError: for an unknown task, render mode or viewer.
    """

    def __init__(
        self,
        task: TaskLike,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        viewer: str | None = None,
    ) -> None:
        super().__init__(task, 1, max_cycles, restarts=False)
        self.metadata = Renderer.metadata(name=f"{self.task.name}_v0", is_parallelizable=True)
        self.render_mode = None if render_mode is None else check_choice("render_mode", render_mode, RENDER_MODES)
        self.viewer = None if viewer is None else check_choice("viewer", viewer, self.possible_agents)
        self.agents: list[str] = []
        self._renderer = Renderer(self.task)
        self._num_actions = len(self.task.actions)
        # Made once, since a step lasts only microseconds: each agent's index in the world's arrays, and the flags.
        self._seats = [(agent, (0, index)) for index, agent in enumerate(self.possible_agents)]
        self._flags = [dict.fromkeys(self.possible_agents, flag) for flag in (False, True)]
        self._np_random: Any = None  # Until it is needed, only its seed.
        self._last_infos: Infos = {}  # Of an episode's last step, until the next reset.

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, seeded by `reset`. The env itself never draws from it."""
        self._np_random = np.random.default_rng(self._np_random)
        return self._np_random

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin an episode.

        Args:
            seed: decides this episode and those that follow. None moves on to the next one.
            options: ignored.

        Returns:
            Each agent's `obs[D]`, and its infos: `action_mask[K]`, `first` and `task_reward`.
        """
        obs, masks = self.world.reset(seed)
        if seed is not None:
            self._np_random = seed
        self.agents = self.possible_agents.copy()
        if self.render_mode == "human":
            self.render()
        observations, infos = self._by_agent(obs, masks, 0.0, True)
        # SuperSuit's vector env marks the last step's infos, resets, and writes the new ones over them.
        for agent, last in self._last_infos.items():
            if "terminal_observation" in last:
                infos[agent] = _KeepsRewards(infos[agent] | {key: last[key] for key in filter(_is_reward, last)})
        self._last_infos = {}
        return observations, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play one joint action.

        Args:
            actions: each agent's action, an integer from 0 to K - 1.

        Returns:
            By agent: `obs[D]`, the team's reward, terminations, truncations and infos.

        Raises:
            InputError: for a missing or invalid action, or if no episode is in play. Nothing has then changed.
        """
        world, flags = self.world, self._flags
        self._take(actions)
        obs, masks, ended = world.step()
        reward = world.last.rewards.item()
        observations, infos = self._by_agent(obs, masks, reward, False)
        terminated = truncated = False
        if ended:
            terminated, truncated = world.terminated.item(), world.truncated.item()
            self.agents, self._last_infos = [], infos
        if self.render_mode == "human":
            self.render()
        return observations, dict.fromkeys(infos, reward), flags[terminated].copy(), flags[truncated].copy(), infos

    def state(self) -> np.ndarray:
        """Each state field one-hot, then the share of time left."""
        return self._encoded_states()[0]

    def render(self, mode: str | None = None) -> np.ndarray | str | None:
        """Draw the state in `render_mode`, or in `mode` where a library such as RLlib passes one."""
        mode = self.render_mode or mode
        if mode is None:
            raise InputError(f"make the env with a render_mode to render it: {', '.join(RENDER_MODES)}")
        self.require_reset("render")
        viewer = None if self.viewer is None else self.possible_agents.index(self.viewer)
        return self._renderer.render(check_choice("render_mode", mode, RENDER_MODES), self.world.states[0], viewer)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def check_action(self, agent: str, action: Any) -> int:
        """Return an `agent`'s `action` as an index, or raise `InputError`."""
        try:
            index = operator.index(action)
        except TypeError:
            raise self._action_error(agent, action) from None
        if not 0 <= index < self._num_actions or type(action) is bool:
            raise self._action_error(agent, action)
        return index

    def _take(self, actions: Mapping[str, Any]) -> None:
        """Check the joint action and hand it to the world."""
        if not self.agents:
            self.require_reset("step")
            raise InputError("the episode is over: call reset() before step()")
        taken = self.world.last.actions
        try:
            for agent, seat in self._seats:
                action = actions[agent]
                is_plain = type(action) is int and 0 <= action < self._num_actions
                taken[seat] = action if is_plain else self.check_action(agent, action)
        except KeyError:
            raise InputError(f"the action of {agent} is missing") from None
        except (TypeError, IndexError):
            raise InputError(f"step() takes a dict from each agent to its action, not {actions!r}") from None
        if len(actions) > len(self.agents):
            raise InputError(unknown("agent", next(key for key in actions if key not in self.agents), self.agents))

    def _by_agent(self, obs: np.ndarray, masks: np.ndarray, reward: float, first: bool) -> tuple[Observations, Infos]:
        observations, infos = {}, {}
        for agent, seat in self._seats:
            observations[agent] = obs[seat]
            infos[agent] = {"action_mask": masks[seat], "first": first, "task_reward": reward}
        return observations, infos
