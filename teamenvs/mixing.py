"""A team whose seats are played by different teams."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from teamenvs.common.arrays import as_array
from teamenvs.common.errors import InputError
from teamenvs.policies import PolicyTeam
from teamenvs.seating import Seats, is_ours, numbered_agents
from teamenvs.task import NONE
from teamenvs.teams import Team, check_infos, check_is_team, intents_by_agent, intents_of, seat_actions, seat_team


class MixedTeam:
    """What `mixed_team` returns.

    Attributes:
        intents: those [N, A] behind the latest actions, each as its seat's team gave it, or -1.
    """

    is_thread_safe = True

    def __init__(self, teams: Sequence[Team] | Mapping[Any, Team]) -> None:
        if isinstance(teams, Mapping) and set(teams) == set(agents := numbered_agents(len(teams))):
            teams = {agent: teams[agent] for agent in agents}
        listed = list(teams.values() if isinstance(teams, Mapping) else teams)
        distinct = {id(team): check_is_team(team) for team in listed}
        owners = [list(distinct).index(id(team)) for team in listed]
        self._names = tuple(teams) if isinstance(teams, Mapping) else ()
        self._seats = Seats(dict(zip(self._names, owners, strict=True)) if self._names else owners, "seats")
        self.inner_teams = list(distinct.values())
        if self._names in ((), numbered_agents(len(listed))):  # Otherwise only the env can number the seats.
            for index, team in enumerate(self.inner_teams):
                if hasattr(team, "in_seats"):
                    self.inner_teams[index] = team.in_seats([n for n, owner in enumerate(owners) if owner == index])
        self.intents = np.empty((0, len(listed)), np.int64)
        self._is_fresh = True

    def take_seats(self, possible_agents: Iterable[Any]) -> None:
        self._seats.tell(possible_agents)

    def reset(self, seed: int | None = None) -> None:
        self._is_fresh = True
        for team in self.inner_teams:
            team.reset(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        check_infos(infos)
        if isinstance(obs, Mapping):
            return self._act_by_agent(obs, infos)
        if as_array("obs", obs).ndim < 2:
            raise InputError(f"act() takes a dict of observations, or a batch's obs[N, A, D], not {obs!r}")
        owners = self._seats.of_batch(np.shape(obs)[1])
        actions = _seated([seat_actions(team.act(obs, infos), obs) for team in self.inner_teams], owners)
        unknown = infos["intent"] if "intent" in infos else np.full(actions.shape, NONE)
        self.intents = _seated([intents_of(team, unknown) for team in self.inner_teams], owners)
        return actions

    def _act_by_agent(self, obs: Mapping[Any, Any], infos: Mapping[Any, Any]) -> dict[Any, Any]:
        if self._is_fresh:
            self._begin(obs)
        owners, order = self._seats.in_play(obs), self._seats.order or self._names
        actions: dict[Any, Any] = {}
        intents = dict.fromkeys(order, NONE)
        for index, team in enumerate(self.inner_teams):
            own = [agent for agent, owner in owners.items() if owner == index]
            # Another seat's observation may be of a form that its policies cannot read.
            chosen = team.act({agent: obs[agent] for agent in own} if isinstance(team, PolicyTeam) else obs, infos)
            if not isinstance(chosen, Mapping):
                raise InputError(f"a team must answer with an action for each of {own}, not {chosen!r}")
            actions |= {agent: chosen[agent] for agent in own if agent in chosen}  # One may have just left.
            if (held := intents_by_agent(team, order)) is None:
                held = {agent: infos[agent].get("intent") for agent in own if is_ours(infos.get(agent))}
            intents |= {agent: held[agent] for agent in own if held.get(agent) is not None}
        has_names = any(isinstance(intent, str) for intent in intents.values())
        self.intents = np.array([list(intents.values())], object if has_names else None)
        return {agent: actions[agent] for agent in owners if agent in actions}

    def _begin(self, obs: Mapping[Any, Any]) -> None:
        self._seats.begin(obs)
        if self._seats.order:
            for team in self.inner_teams:
                seat_team(team, self._seats.order)
        self._is_fresh = False


def _seated(choices: list[np.ndarray], owners: list[int]) -> np.ndarray:
    return np.stack([choices[owner][:, seat] for seat, owner in enumerate(owners)], axis=1)


def mixed_team(teams: Sequence[Team] | Mapping[Any, Team]) -> Team:
    """Make a team in which each agent is played by a team of its own, for any parallel env or a batch.

    Each team is asked once a step, and only the actions of its own seats are played. So a team may be stateful or
    neural, and may be listed more than once. All get the same seed, and each its intents recorded. If a team has
    `in_seats(seats)`, the team which that returns plays for it, and can skip the other seats.

    Args:
        teams: a list in the order of `possible_agents`, or a dict by the agents' names. In a loop of your own, a list
            goes by the order of an episode's first observations, which must then hold every agent.

    Raises:
        InputError: if one is no team. In play, if an agent has none.
    """
    if not isinstance(teams, Sequence | Mapping) or not teams:
        raise InputError(f"mixed_team takes a list or a dict with a team for each agent, not {teams!r}")
    return MixedTeam(teams)
