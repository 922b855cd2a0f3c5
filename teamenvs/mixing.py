"""A team whose seats are played by different teams."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from teamenvs.common.arrays import as_array
from teamenvs.common.errors import InputError
from teamenvs.envs.adapters import stacked
from teamenvs.task import NONE
from teamenvs.teams import Team, check_is_team, in_seat_order, intents_of, seat_actions


class MixedTeam:
    is_thread_safe = True

    def __init__(self, teams: Sequence[Team]) -> None:
        self.inner_teams = tuple({id(team): check_is_team(team) for team in teams}.values())
        self._owners = [[id(each) for each in self.inner_teams].index(id(team)) for team in teams]
        self.intents = np.empty((0, len(teams)), np.int64)

    def reset(self, seed: int | None = None) -> None:
        for team in self.inner_teams:
            team.reset(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        agents = in_seat_order(obs) if isinstance(obs, Mapping) else None
        if not agents and as_array("obs", obs).ndim < 2:
            raise InputError(f"act() takes a dict of observations, or a batch's obs[N, A, D], not {obs!r}")
        if (seats := len(agents) if agents else np.shape(obs)[1]) != len(self._owners):
            raise InputError(f"the mixed team has {len(self._owners)} seats, but the task has {seats} agents")
        actions = self._seated([seat_actions(team.act(obs, infos), obs) for team in self.inner_teams])
        shown = stacked(infos, "intent", agents) if agents else infos.get("intent")
        unknown = np.full(actions.shape, NONE) if shown is None else shown
        self.intents = self._seated([intents_of(team, unknown) for team in self.inner_teams])
        return dict(zip(agents, actions[0].tolist(), strict=True)) if agents else actions

    def _seated(self, choices: list[np.ndarray]) -> np.ndarray:
        return np.stack([choices[owner][:, seat] for seat, owner in enumerate(self._owners)], axis=1)


def mixed_team(teams: Sequence[Team]) -> Team:
    """Make a team in which seat i is played by the i-th of `teams`.

    Each team is asked once a step for all of its actions, and only those of its own seats are played. So a team may be
    stateful or neural, and may be listed more than once. All get the same seed, and each its intents recorded.

    Args:
        teams: one for each agent.

    Raises:
        InputError: if one is no team. In play, if there is not one for each agent.
    """
    if not isinstance(teams, Sequence) or not teams:
        raise InputError(f"mixed_team takes a list with a team for each agent, not {teams!r}")
    return MixedTeam(teams)
