"""Who plays which agent, in an env whose agents may have any names, and may come and go."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from teamenvs.common.errors import InputError
from teamenvs.envs.external import stranger_error

Player = TypeVar("Player")


def numbered_agents(count: int) -> tuple[str, ...]:
    """Return the `possible_agents` of the suite's own envs."""
    return tuple(f"agent_{index}" for index in range(count))


def is_ours(info: Any) -> bool:
    """Whether an agent's info is from one of the suite's envs. In another's, `first` or `intent` may mean anything."""
    return isinstance(info, Mapping) and "first" in info and "action_mask" in info


class Seats(Generic[Player]):
    """Players in the order of an env's `possible_agents`, or by its agents' names.

    `record` says what the possible agents are. In a user's own loop only the observations that begin an episode do.

    Args:
        players: a list or a dict.
        noun: what messages call them.

    Attributes:
        order: the env's possible agents, or None while they are not known.
    """

    def __init__(self, players: Sequence[Player] | Mapping[Any, Player], noun: str) -> None:
        self._is_named, self._noun = isinstance(players, Mapping), noun
        self._listed = [] if isinstance(players, Mapping) else list(players)
        self._by_agent = dict(players) if isinstance(players, Mapping) else {}
        self._count, self._is_told = len(players), False
        self.order: tuple[Any, ...] | None = None

    def tell(self, possible_agents: Iterable[Any]) -> None:
        """Seat the players for an env with these `possible_agents`."""
        self._seat(tuple(possible_agents))
        self._is_told = True

    def begin(self, obs: Mapping[Any, Any]) -> None:
        """Take note of the first observations of an episode."""
        agents = tuple(agents_in(obs, self._by_agent))
        if set(agents) == set(numbered := numbered_agents(len(agents))):
            agents = numbered
        if self.order is not None and set(agents) <= set(self.order):
            if not (self._is_told or self._is_named) and len(agents) == self._count and agents != self.order:
                raise InputError(f"the agents came in the order {list(self.order)}, and now {list(agents)}. {_BY_NAME}")
        elif not self._is_named or set(agents) == set(self._by_agent):
            self._seat(agents, f" in play. {_BY_NAME}")
            self._is_told = False

    def in_play(self, obs: Mapping[Any, Any]) -> dict[Any, Player]:
        """Return the player of each agent that has an observation."""
        return {agent: self._player(agent) for agent in agents_in(obs, self._by_agent)}

    def of_batch(self, members: int) -> list[Player]:
        """Return the player of each of the A agents in one of the suite's batches."""
        if self.order != (agents := numbered_agents(members)):
            self.tell(agents)
        return list(map(self._player, agents))

    def _seat(self, agents: tuple[Any, ...], hint: str = "") -> None:
        if self._is_named:
            if strangers := [agent for agent in self._by_agent if agent not in agents]:
                raise InputError(f"the team's keys must be among the possible_agents, {list(agents)}, not {strangers}")
        elif len(agents) == self._count:
            self._by_agent = dict(zip(agents, self._listed, strict=True))
        else:
            raise InputError(f"the team has {self._count} {self._noun}, but the task has {len(agents)} agents{hint}")
        self.order = agents

    def _player(self, agent: Any) -> Player:
        if agent in self._by_agent:
            return self._by_agent[agent]
        if self._is_named:
            raise InputError(f"the team has {self._noun} for {list(self._by_agent)}, and none for the agent {agent!r}")
        raise stranger_error(agent, self._by_agent)


_BY_NAME = "Where agents join or change order, give the team a dict, as in dict(zip(env.possible_agents, ...))"


def agents_in(obs: Mapping[Any, Any], known: Mapping[Any, Any] | None = None) -> list[Any]:
    """PettingZoo lets an env add what all agents see, under "common"."""
    return [agent for agent in obs if agent != "common" or agent in (known or ())]
