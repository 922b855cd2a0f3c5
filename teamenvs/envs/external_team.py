"""A team that was written for one of somebody else's envs, as the rollout loop wants it."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_choice, check_count
from teamenvs.envs.external import TEAM, ExternalWorld
from teamenvs.task import NONE


class ExternalTeam:
    """Seeds the team for each episode, and checks its intents. In a batch, each env has a deep copy of it.

    Attributes:
        intents: those [N, A] behind the latest actions, or -1.
    """

    def __init__(self, team: Any, world: ExternalWorld) -> None:
        self._world, self.intents = world, np.full(world.actions.shape, NONE)
        try:
            self._teams = [team, *(copy.deepcopy(team) for _ in range(1, world.size))]
        except (TypeError, RuntimeError, copy.Error) as error:
            raise InputError(
                f"the team is copied to play several envs at once, and that failed: {error}. "
                "Give it a __deepcopy__ that shares what cannot be copied"
            ) from error

    def reset(self, seed: int | None = None) -> None:
        """The world's seed decides the team's."""

    def act(self, obs: Any, infos: Any) -> Any:
        world = self._world
        if not world.restarts:
            return self._act(0, obs, infos)
        return [self._act(slot, obs[slot], infos[slot]) if world.agents[slot] else {} for slot in range(world.size)]

    def _act(self, slot: int, obs: Any, infos: Any) -> Any:
        world, team = self._world, self._teams[slot]
        if world.first[slot]:
            team.reset(world.seed_for(TEAM, slot))
        actions = team.act(obs, infos)
        if (held := getattr(team, "intents", None)) is not None:
            agents = world.task.agents
            held = [held.get(agent) for agent in agents] if isinstance(held, Mapping) else np.ravel(held).tolist()
            if len(held) != len(agents):
                raise InputError(f"team.intents must be a dict, or hold an intent for each of {len(agents)} agents")
            self.intents[slot] = [
                self._index(agent, intent) if agent in world.agents[slot] else NONE
                for agent, intent in zip(agents, held, strict=True)
            ]
        else:
            self.intents[slot] = NONE
        if isinstance(actions, Mapping):  # Agents that have just left still had observations.
            actions = {agent: action for agent, action in actions.items() if agent in world.agents[slot]}
        return actions

    def _index(self, agent: Any, intent: Any) -> int:
        names = self._world.task.intents
        if isinstance(intent, str):
            return names.index(check_choice("intent", intent, names))
        return NONE if intent is None else check_count(f"the intent of {agent}", intent, NONE, len(names) - 1)
