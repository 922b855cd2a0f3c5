"""The `Team` protocol, and what the suite's teams share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.errors import FixedSettings, InputError
from teamenvs.common.rng import CounterRNG
from teamenvs.envs.adapters import stacked
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.world import World
from teamenvs.seating import numbered_agents
from teamenvs.task import NONE, Task, TeamSpec
from teamenvs.task.external import ExternalTask


class Team(Protocol):
    """Whoever chooses the actions. A team may also expose `intents[N, A]`, which `record` keeps as labels."""

    def reset(self, seed: int | None = None) -> None:
        """Forget any episodes in play. With a `seed`, play that seed's from the first."""

    def act(self, obs: Any, infos: Any) -> Any:
        """Choose actions.

        Args:
            obs: a parallel env's dict of observations, or a batch's `obs[N, A, D]`.
            infos: those that came with `obs`.

        Returns:
            A dict of actions for a parallel env, or `actions[N, A]` for a batch.
        """


class SeededTeam(FixedSettings):
    """A team whose draws from `rng` depend only on the seed, the episode and the step."""

    def __init__(self) -> None:
        self.rng, self._is_fresh = CounterRNG(), True
        self.rng.reset(None)

    def reset(self, seed: int | None = None) -> None:
        """Forget any episodes in play. With a `seed`, play that seed's from the first."""
        self.rng.reset(seed)
        self._is_fresh = True

    def tick(self, infos: Mapping[str, Any], size: int) -> np.ndarray:
        """Move on by a step, and return which of the `size` episodes [N] have just begun, by their `infos`."""
        first = np.ones(size, bool) if self._is_fresh else infos.get("first")
        first = checked_array('infos["first"]', first, (size,), "biu").astype(bool, copy=False)
        self._is_fresh = False
        self.rng.tick(first)
        return first


class ArrayTeam(SeededTeam, ABC):
    """A team written once, for arrays. A single env reaches it as a batch of one."""

    def act(self, obs: Any, infos: Any) -> Any:
        """Return actions for `obs` and `infos`: a dict for a parallel env's dicts, or [N, A] for a batch's arrays."""
        check_infos(infos)
        if not isinstance(obs, Mapping):
            return self._act(_checked_observations(obs), infos)
        agents = in_seat_order(obs)
        try:
            arrays = {key: stacked(infos, key, agents) for key in infos[agents[0]]}
            arrays["first"] = np.array([infos[agents[0]].get("first", False)], bool)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"infos must hold the same entries for each of the agents {agents} ({error!r})") from None
        actions = self._act(_checked_observations([[obs[agent] for agent in agents]]), arrays)
        return dict(zip(agents, actions[0].tolist(), strict=True))

    def _act(self, obs: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if not self._is_fresh and len(obs) != len(self.rng.clock):
            raise InputError(f"the team is playing {len(self.rng.clock)} envs, not {len(obs)}: reset it first")
        return self.choose(obs, self.tick(infos, len(obs)), infos)

    @abstractmethod
    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        """Return `actions[N, A]` for `obs[N, A, D]` and `infos` as arrays. `first[N]` marks new episodes."""


def _checked_observations(obs: Any) -> np.ndarray:
    """An observation may have any shape, as a wrapper may have changed it."""
    try:
        array = np.ascontiguousarray(obs, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"observations must be numbers, of one shape for all agents ({error})") from None
    if array.ndim < 2 or not array.size:
        raise InputError(f"act() takes a dict of observations, or a batch's obs[N, A, D], not shape {array.shape}")
    return array


def check_infos(infos: Any) -> None:
    if not isinstance(infos, Mapping):
        raise InputError(f"act() takes the infos that came with the observations, not {infos!r}")


def checked_advice(advice: Any, task: TeamSpec, size: int) -> np.ndarray:
    """Return the advice [N, A] that came in infos, in which -1 is none."""
    return checked_indices("advice", advice, (size, task.num_agents), len(task.intents), NONE)


class AllSeeingTeam(ArrayTeam):
    """A team that reads the state of `env` rather than its observations, and so plays only there."""

    def __init__(self, env: Any) -> None:
        super().__init__()
        if not isinstance(getattr(env, "unwrapped", None), BaseEnv):
            raise InputError(f"{type(self).__name__} takes the env that it will play in, not {type(env).__name__}")
        self.bare_env = env.unwrapped
        self.world: World = env.unwrapped.world

    def _act(self, obs: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if not self.world.is_reset or len(obs) != self.world.size:
            raise self.wrong_env()
        return super()._act(obs, infos)

    def wrong_env(self) -> InputError:
        """Return the error for being asked to play in another env."""
        return InputError(f"this {type(self).__name__} was made for another env, and can play only there")


def in_seat_order(agents: Iterable[str]) -> list[str]:
    """Sort the agents of one of the suite's envs. Those of any other have no order but its `possible_agents`."""
    return sorted(agents, key=lambda agent: (len(str(agent)), str(agent)))


def seat_actions(actions: Any, obs: Any) -> np.ndarray:
    """Return as [N, A] what a team answered to `obs`, which is a parallel env's or a batch's."""
    if not isinstance(obs, Mapping):
        return checked_array("a team's actions", actions, np.shape(obs)[:2], "iu")
    if not isinstance(actions, Mapping) or set(obs) - set(actions):
        raise InputError(f"a team must answer with an action for each of {list(obs)}, not {actions!r}")
    return checked_array("a team's actions", [[actions[agent] for agent in in_seat_order(obs)]], (1, len(obs)), "iu")


def intents_of(team: Team, otherwise: Any) -> Any:
    """Return the intents [N, A] that a team exposes, in whichever form."""
    intents = getattr(team, "intents", None)
    if isinstance(intents, Mapping):
        intents = [intents[agent] for agent in in_seat_order(intents)]
    return otherwise if intents is None else np.atleast_2d(intents)


def intents_by_agent(team: Team, possible_agents: Sequence[Any]) -> Mapping[Any, Any] | None:
    """Return the intents that a team exposes in a single env, as indices or names, or None if it exposes none."""
    intents = getattr(team, "intents", None)
    if intents is None or isinstance(intents, Mapping):
        return intents
    listed = np.array(intents, object).ravel().tolist()
    if len(listed) != len(possible_agents):
        raise InputError(f"team.intents must be a dict, or hold an intent for each of {len(possible_agents)} agents")
    return dict(zip(possible_agents, listed, strict=True))


def check_is_team(team: Any) -> Team:
    if not (hasattr(team, "reset") and hasattr(team, "act")):
        raise InputError(f"a team has reset() and act(), unlike {team!r}; teamenvs.policy_team makes one of callables")
    return team


def all_teams(team: Any) -> list[Any]:
    """Return a team, and all that it is made of, each once."""
    inner = (each for part in getattr(team, "inner_teams", ()) for each in all_teams(part))
    return list({id(each): each for each in (team, *inner)}.values())


def seat_team(team: Any, possible_agents: Sequence[Any]) -> None:
    """Tell a team, and all that it is made of, the env's `possible_agents`."""
    for each in all_teams(team):
        if hasattr(each, "take_seats"):
            each.take_seats(possible_agents)


def check_team(team: Any, world: World) -> None:
    """Seat a team in a world. Refuse what is no team, or a team that was made for another task or env."""
    task = world.task
    for each in map(check_is_team, all_teams(team)):
        if isinstance(each, AllSeeingTeam) and each.world is not world:
            raise each.wrong_env()
        if isinstance(own := getattr(each, "task", None), Task) and not own.is_same_world(task):
            raise InputError(f"the team was made for {own.name!r}, whose layout is not that of this {task.name!r}")
    seat_team(team, task.agents if isinstance(task, ExternalTask) else numbered_agents(task.num_agents))
