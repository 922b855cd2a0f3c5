"""Reading and adding to what an env returns, in that env's own form. Nothing behind these knows the form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.common.jit import kernel, unsigned
from teamenvs.envs.world import World
from teamenvs.task import NONE, Task


class Adapter(ABC):
    """Stands between a `world` and the observations, rewards and infos of the env that plays it."""

    world: World

    @abstractmethod
    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        """Write `intents[N, A]` into infos, and into the observations' block of that name if they have one."""

    @abstractmethod
    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        """Write `values[N]` or `values[N, A]` into infos."""

    def announce(self, key: str, advice: np.ndarray, price: float, obs: Any, infos: Any) -> None:
        """Give the members `advice[N, A]`, as `advice` or `advised_action`, and the price of an intervention."""
        self._tell(key, advice, obs, infos)
        self.report("intervention_cost", np.full(len(advice), price), infos)

    @abstractmethod
    def read(self, key: str, infos: Any) -> np.ndarray | None:
        """Return what wrappers wrote under `key`, with a first axis N, or None."""

    @abstractmethod
    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        """Return rewards by which the team gains `extra[N]`; or, in our envs, each agent its own of `extra[N, A]`."""

    def _tell(self, key: str, advice: np.ndarray, obs: Any, infos: Any) -> None:
        if key == "advice":
            self.show(key, advice, obs, infos)
        else:
            self.report(key, advice, infos)


def adapter_of(env: Any) -> Adapter | None:
    """Find it through any wrappers. Somebody else's env stays its own `unwrapped`, so that one goes by another name."""
    found = getattr(env, "external_adapter", None) or getattr(getattr(env, "unwrapped", None), "adapter", None)
    return found if isinstance(getattr(found, "world", None), World) else None


def stacked(infos: Mapping[Any, Any], key: str, agents: list[Any]) -> np.ndarray | None:
    """Return a per-agent entry of a parallel env's infos as [1, A, ...], or None if they lack it."""
    return np.array([[infos[agent][key] for agent in agents]]) if key in infos[agents[0]] else None


class BatchAdapter(Adapter):
    """Arrays with a first axis of N."""

    def __init__(self, world: World) -> None:
        self.world = world

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        infos[block] = intents.copy()
        write_intents(self.world.task, block, self.world.states, intents, obs)

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        infos[key] = values.copy()

    def announce(self, key: str, advice: np.ndarray, price: float, obs: Any, infos: Any) -> None:
        infos["intervention_cost"] = prices = np.empty(len(advice))
        prices.fill(price)
        if advice is self.world.silence.intents:
            infos[key] = advice.copy()
        else:
            self._tell(key, advice, obs, infos)

    def read(self, key: str, infos: Any) -> np.ndarray | None:
        return infos.get(key)

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        rewards += extra if extra.ndim == 1 else extra.mean(axis=1)
        return rewards


class DictAdapter(Adapter):
    """Dicts by agent, each of whom gets the team's reward."""

    def __init__(self, world: World, agents: list[str]) -> None:
        self.world, self._agents, self._seats = world, agents, list(enumerate(agents))
        self._has_hints = world.task.intent_hint_size > 0

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        task = self.world.task
        for seat, agent in self._seats:
            intent = infos[agent][block] = intents.item(seat)
            if intent != NONE:
                obs[agent][task.blocks[block].start + intent] = 1
        if self._has_hints:
            hints, columns = task.intent_hints(self.world.states, intents)[0], task.blocks[block]
            for seat, agent in self._seats:
                obs[agent][columns.start + len(task.intents) : columns.stop] = hints[seat]

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        is_by_agent = values.ndim == 2
        for seat, agent in self._seats:
            infos[agent][key] = values.item(seat if is_by_agent else 0)

    def announce(self, key: str, advice: np.ndarray, price: float, obs: Any, infos: Any) -> None:
        for agent in self._agents:  # Most steps are silent, and this is all that they need.
            info = infos[agent]
            info[key], info["intervention_cost"] = NONE, price
        if advice is not self.world.silence.intents:
            self._tell(key, advice, obs, infos)

    def read(self, key: str, infos: Any) -> np.ndarray | None:
        return stacked(infos, key, self._agents)

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        rewards, is_by_agent = {**rewards}, extra.ndim == 2
        for seat, agent in self._seats:  # A comprehension would cost a call.
            rewards[agent] = rewards[agent] + extra.item(seat * is_by_agent)
        return rewards


def add_to_each(amount: float, rewards: dict[Any, Any]) -> dict[Any, Any]:
    return {agent: reward + amount for agent, reward in rewards.items()}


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
    """Members with no intent all write to one cell, which spares both a branch and a walk through the memory."""
    for env in range(len(intents)):
        for agent in range(intents.shape[1]):
            is_shown = intents[env, agent] != NONE
            obs[unsigned(env * is_shown), unsigned(agent * is_shown), unsigned(start + max(intents[env, agent], 0))] = 1
    obs[0, 0, start] = intents[0, 0] == 0
