"""Adding to the observations, infos and rewards that an env returns, in the form that each kind of env has them."""

from typing import Any

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.common.jit import kernel, unsigned
from teamenvs.envs.external import ExternalWorld
from teamenvs.envs.world import World
from teamenvs.task import NONE, Task


class BatchOutputs:
    """Arrays with a first axis of N."""

    def __init__(self, world: World) -> None:
        self._world = world

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        infos[block] = intents.copy()
        write_intents(self._world.task, block, self._world.states, intents, obs)

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        infos[key] = values.copy()

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        rewards += extra
        return rewards


class SingleOutputs:
    """Dicts by agent. Each agent gets the team's reward."""

    def __init__(self, world: World, agents: list[str]) -> None:
        self._world, self._seats = world, list(enumerate(agents))
        self._has_hints = world.task.intent_hint_size > 0

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        task = self._world.task
        for seat, agent in self._seats:
            intent = infos[agent][block] = intents.item(seat)
            if intent != NONE:
                obs[agent][task.blocks[block].start + intent] = 1
        if self._has_hints:
            hints, columns = task.intent_hints(self._world.states, intents)[0], task.blocks[block]
            for seat, agent in self._seats:
                obs[agent][columns.start + len(task.intents) : columns.stop] = hints[seat]

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        is_by_agent = values.ndim == 2
        for seat, agent in self._seats:
            infos[agent][key] = values.item(seat if is_by_agent else 0)

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        return _add_to_each(extra.item(), rewards)


class ExternalOutputs:
    """Somebody else's env has no blocks in its observations. Its agents have rewards of their own, which are summed."""

    def __init__(self, world: ExternalWorld) -> None:
        self._world = world

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        self._world.post(block, intents, infos)

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        self._world.post(key, values, infos)

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        if self._world.restarts:
            rewards += extra
            return rewards
        return _add_to_each(extra.item() / max(len(rewards), 1), rewards)


def _add_to_each(amount: float, rewards: dict[str, Any]) -> dict[str, Any]:
    for agent in rewards:
        rewards[agent] = rewards[agent] + amount  # Not in place: agents may share one array.
    return rewards


def write_intents(task: Task, block: str, states: np.ndarray, intents: np.ndarray, obs: np.ndarray) -> None:
    """Write `intents[N, A]`, as they are shown in `states[N, F]`, into a block of `obs[N, A, D]`."""
    columns = task.blocks[block]
    if obs.ndim != 3 or obs.shape[:2] != intents.shape or obs.shape[2] < columns.stop:
        raise InputError(f"observations of shape {obs.shape} have no {block} block: change them in an outer wrapper")
    _mark(intents, columns.start, np.asarray(obs))
    if task.intent_hint_size:
        obs[..., columns.stop - task.intent_hint_size : columns.stop] = task.intent_hints(states, intents)


@kernel
def _mark(intents: np.ndarray, start: int, obs: np.ndarray) -> None:
    for env in range(len(intents)):
        for agent in range(intents.shape[1]):
            if intents[env, agent] != NONE:
                obs[env, agent, unsigned(start + intents[env, agent])] = 1
