"""What the single and the batched environment share."""

import numpy as np
from gymnasium import spaces

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.errors import InputError, check_count
from teamenvs.envs.adapters import Adapter, BatchAdapter, DictAdapter
from teamenvs.envs.task_world import TaskWorld
from teamenvs.task import Task


class BaseEnv:
    """Holds the `task`, the `world` in play with its `adapter`, and the spaces."""

    def __init__(self, task: TaskLike, size: int, max_cycles: int | None, restarts: bool) -> None:
        self.world = TaskWorld(load_task(task), size, max_cycles, restarts)
        self.possible_agents = [f"agent_{index}" for index in range(self.task.num_agents)]
        self.adapter: Adapter = BatchAdapter(self.world) if restarts else DictAdapter(self.world, self.possible_agents)
        self.observation_spaces = {
            agent: spaces.Box(0, 1, (self.task.observation_size,), np.float32) for agent in self.possible_agents
        }
        self.action_spaces: dict[str, spaces.Discrete] = {
            agent: spaces.Discrete(len(self.task.actions)) for agent in self.possible_agents
        }
        self.state_space = spaces.Box(0, 1, (self.world.state_size,), np.float32)

    @property
    def task(self) -> Task:
        """The task that is played. It is fixed: for another, make another env."""
        return self.world.task

    @property
    def max_cycles(self) -> int:
        """The step at which an episode is truncated: by default the task's horizon. It can be set at any time."""
        return self.world.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.world.max_cycles = check_count("max_cycles", steps)

    def observation_space(self, agent: str) -> spaces.Box:
        """Return an `agent`'s space: D numbers from 0 to 1, laid out as in `task.blocks`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        """Return an `agent`'s space: the index of one of the K `task.actions`."""
        return self.action_spaces[agent]

    def require_reset(self, call: str) -> None:
        """Raise `InputError`, naming the `call`, if the env has never been reset."""
        if not self.world.is_reset:
            raise InputError(f"call reset() before {call}()")

    def _encoded_states(self) -> np.ndarray:
        self.require_reset("state")
        return self.world.encode(self.world.states, self.world.steps)

    def _action_error(self, whose: str, action: object) -> InputError:
        names = self.task.actions
        return InputError(
            f"the action of {whose} must be an integer from 0 to {len(names) - 1} ({', '.join(names)}), not {action!r}"
        )
