"""The agents that Carroll and others published with their 2019 study, as teams."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.kitchen.files import read_weights
from agents.kitchen.network import Network
from teamenvs import InputError, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.files import PathLike
from teamenvs.common.rng import Purpose
from teamenvs.families.kitchen.rules import STAY
from teamenvs.families.kitchen.task import KitchenTask
from teamenvs.teams import ArrayTeam


class OvercookedTeam(ArrayTeam):
    """One network, which samples an action for each of `seats`. Any other seat stays."""

    is_thread_safe = True

    def __init__(self, task: KitchenTask, network: Network, seats: Sequence[int] = (0, 1)) -> None:
        super().__init__()
        self.task, self._network = task, network
        self._seats = checked_indices("seats", seats, ("S",), task.num_agents)
        self._idle = np.setdiff1d(range(task.num_agents), self._seats)

    def policy(self, obs: np.ndarray) -> np.ndarray:
        """Return the probability [N, 2, 6] of each action, given `obs[N, 2, D]`."""
        shape = ("N", self.task.num_agents, self.task.observation_size)
        obs = np.ascontiguousarray(checked_array(f"observations of {self.task.name}", obs, shape), np.float32)
        probs = self._network.probs(obs, self._seats)
        probs[:, self._idle, STAY] = 1
        return probs

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        actions = self.rng.choose(Purpose.ACTION, self.policy(obs))
        if actions.min() < 0:
            raise InputError("the agent's network gave NaN: an observation or a weight is not finite, or far too large")
        return actions

    def in_seats(self, seats: Sequence[int]) -> "OvercookedTeam":
        """Return a team that plays `seats` exactly as this one would, and spends no time on the others."""
        return OvercookedTeam(self.task, self._network, seats)

    def __deepcopy__(self, memo: dict[int, Any]) -> "OvercookedTeam":
        team = self.in_seats(self._seats.tolist())  # The network, with its store of answers, is shared.
        vars(team).update(copy.deepcopy({name: each for name, each in vars(self).items() if name != "_network"}, memo))
        return team


def overcooked_team(folder: PathLike, task: TaskLike) -> OvercookedTeam:
    """Return a published Overcooked agent, in both seats. `teamenvs.mixed_team` seats it beside another.

    It needs neither TensorFlow nor torch. It has no intents and ignores advice. It keeps its answers to about a million
    observations, in at most 32 MB, so use one team for many episodes.

    Args:
        folder: the agent's own, such as `ppo_sp_cramped_room_agent`, with `model.json` and `group1-shard1of1`.
        task: the kitchen that it was trained in: a task, a built-in name or a layout.

    Returns:
        A team. Its `policy(obs[N, 2, D])` gives the probability [N, 2, 6] of each action.

    Raises:
        InputError: for a task that is no kitchen, a damaged folder, or an agent for another layout.
    """
    task = load_task(task)
    if not isinstance(task, KitchenTask):
        raise InputError(f"an Overcooked agent plays in a kitchen, such as cramped_room, not in {task.name!r}")
    return OvercookedTeam(task, Network(read_weights(folder, task), task))
