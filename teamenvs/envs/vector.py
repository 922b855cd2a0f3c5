"""Many episodes at a time, as arrays."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.arrays import checked_array, is_within
from teamenvs.common.cache import Recomputes
from teamenvs.common.errors import check_choice, check_count
from teamenvs.common.limits import check_memory
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.renderer import Renderer
from teamenvs.task import Task
from teamenvs.task.encoding import StateEncoding

BatchInfos = dict[str, np.ndarray]


class VecEnv(Recomputes, BaseEnv):
    """N envs of A agents. An env whose episode ends starts the next in the same step.

    Infos hold `action_mask[N, A, K]`, `first[N]`, `task_reward[N]`, and `final_obs[N, A, D]` and
    `final_state[N, S]`, which are zero but where an episode ended. In a step where none did, those two
    are one shared, read-only array of zeros.

    Args:
        task: a task, a built-in name or the path of a layout file.
        num_envs: N.
        max_cycles: the step at which an episode is truncated. None is the task's horizon.

    Raises:
        TooBigError: if the batch would pass the memory limit.
    """

    shows_finals = True  # `record` spares a team that does not read them.

    def __init__(self, task: TaskLike, num_envs: int, max_cycles: int | None = None) -> None:
        self.num_envs = check_count("num_envs", num_envs)
        task = load_task(task)
        check_memory(f"a batch of {num_envs:,} envs of {task.name}", self.num_envs * bytes_per_env(task))
        super().__init__(task, self.num_envs, max_cycles, restarts=True)
        self.single_observation_space = self.observation_spaces["agent_0"]
        self.single_action_space = self.action_spaces["agent_0"]

    @property
    def unwrapped(self) -> Self:
        """The batch itself, as for any bare env."""
        return self

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, BatchInfos]:
        """Begin an episode in every env.

        Args:
            seed: env i then plays episodes i, i + N, i + 2N, ... of this seed. None moves on to the next ones.
            options: ignored.

        Returns:
            `obs[N, A, D]` and infos.
        """
        obs, masks = self.world.reset(seed)
        return obs, self._infos(masks, ended=0)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, BatchInfos]:
        """Play `actions[N, A]`. Return `obs[N, A, D]`, `reward[N]`, `terminated[N]`, `truncated[N]` and infos."""
        last = self.world.last
        self._take(actions)
        obs, masks, ended = self.world.step()
        infos = self._infos(masks, ended)
        return obs, last.rewards.copy(), last.terminated.copy(), last.truncated.copy(), infos

    def state(self) -> np.ndarray:
        """[N, S]: each state field one-hot, then the share of time left."""
        return self._encoded_states()

    def render(self, index: int = 0, mode: str = "rgb_array", viewer: str | None = None) -> np.ndarray | str | None:
        """Draw one of the envs as it is now.

        Args:
            index: which env, from 0.
            mode: `rgb_array` for pixels [height, width, 3], or `ansi` for text.
            viewer: an agent, such as "agent_0", to draw only what it sees.

        Raises:
            InputError: before the first `reset`, or for an unknown env, mode or agent.
        """
        self.require_reset("render")
        state = self.world.states[check_count("index", index, 0, self.num_envs - 1)]
        agents = self.possible_agents
        seat = None if viewer is None else agents.index(check_choice("viewer", viewer, agents))
        return Renderer(self.task).render(check_choice("mode", mode, ("rgb_array", "ansi")), state, seat)

    def close(self) -> None:
        """A batch holds nothing that needs closing."""

    def _take(self, actions: Any) -> None:
        self.require_reset("step")
        actions = checked_array("actions", actions, self.world.actions.shape, "iu")
        if not is_within(np.ascontiguousarray(actions, np.int64).ravel(), 0, len(self.task.actions)):
            env, agent = np.argwhere((actions < 0) | (actions >= len(self.task.actions)))[0]
            raise self._action_error(f"agent_{agent} in env {env}", int(actions[env, agent]))
        self.world.actions[...] = actions

    def _infos(self, masks: np.ndarray, ended: int) -> BatchInfos:
        world, finals = self.world, self._no_finals if self.shows_finals else {}
        if ended and finals:
            finals = {key: np.zeros(zeros.shape, np.float32) for key, zeros in finals.items()}
            world.write_finals(finals["final_obs"], finals["final_state"])
        return {"action_mask": masks, "first": world.first.copy(), "task_reward": world.rewards.copy(), **finals}

    @cached_property
    def _no_finals(self) -> BatchInfos:
        """Read-only zeros. A copy of the env makes its own, as copied ones would be writable."""
        obs = np.zeros((*self.world.actions.shape, self.task.observation_size), np.float32)
        states = np.zeros((self.num_envs, self.world.state_size), np.float32)
        obs.flags.writeable = states.flags.writeable = False
        return {"final_obs": obs, "final_state": states}


def bytes_per_env(task: Task) -> int:
    """What a batch in play holds for each env: this step's observations, the last step's, and the final ones."""
    seen = task.num_agents * (4 * task.observation_size + len(task.actions)) + 4 * StateEncoding(task).size
    return 3 * seen + (2 + task.max_outcomes) * (2 * len(task.fields) + 32) + 8 * task.num_agents


def make_vec(task: TaskLike, num_envs: int = 1024, max_cycles: int | None = None) -> VecEnv:
    """Make a batch of envs that step together, on arrays.

    Args:
        task: a task, a built-in name or the path of a layout file.
        num_envs: how many envs.
        max_cycles: the step at which an episode is truncated. None is the task's horizon.

    Raises:
        InputError: for an unknown task or a count below 1.
        TooBigError: if the batch would pass the memory limit.
    """
    return VecEnv(task, num_envs, max_cycles)
