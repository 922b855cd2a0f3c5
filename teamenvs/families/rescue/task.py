"""The rescue family as a `Task`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.families.layout_task import PLANNINGS, LayoutTask
from teamenvs.families.rescue import render, rules
from teamenvs.families.rescue.geometry import geometry
from teamenvs.families.rescue.rules import CELL, DONE, EXITS, GROUP, MAX_EXITS, NEEDS, OPEN, PEOPLE, RESCUE, SITE
from teamenvs.families.rescue.town import Town
from teamenvs.task import NONE, Context, Subtasks


class RescueTask(LayoutTask):
    """Any number of agents save people at sites, some of which need several agents at once. A person pays 1.

    Observation blocks, all one-hot or flags:

    - `cell`: where the agent is;
    - `teammates`: the cell of each other agent in order, if it is this agent's cell or a landmark;
    - `sites`: the sites that are done.
    """

    keys = ("agents", "places", "roads", "sites", "join_chance", "planning")
    actions = ("exit_0", "exit_1", "exit_2", "exit_3", "stay", "rescue")
    event_names = ("rescued",)
    milestones: Mapping[str, float] = {"rescued": 0.5}
    member_fields = ("pos",)
    horizon = 30
    advice_cost = 0.0
    default_deltas: Mapping[str, float] = {"value": 0.1, "plan": 0.1}
    not_rules = LayoutTask.not_rules | {"join_chance", "planning"}  # Habits of scripted members.

    def __init__(self, text: str, section: Section) -> None:
        super().__init__(text, section)
        self.town = town = Town(section)
        self.join_chance = section.number("join_chance", 0.1, 0, 1)
        self.planning = section.choice("planning", PLANNINGS, "auto")
        self.agent_names = town.agent_names
        self.intents = tuple(town.names[cell] for cell in town.sites[:, CELL])
        positions = {f"pos_{agent}": tuple(town.names) for agent in range(self.num_agents)}
        self.fields = positions | dict.fromkeys(self.intents, ("open", "done"))
        self.sight = {
            "cell": len(town.names),
            "teammates": (self.num_agents - 1) * len(town.names),
            "sites": len(self.intents),
        }

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([[*self.town.starts, *[OPEN] * len(self.intents)]], np.int16), np.ones(1)

    def _rules_kernel(self) -> tuple[Any, ...]:
        return rules.write_outcomes, self.town.cells, self.town.sites

    def _sight_kernel(self) -> tuple[Any, ...]:
        return rules.write_observations, self.town.cells

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        agents = self.num_agents
        return [
            Context(2, [states[:, :agents, None]]),
            Context(20, [np.arange(agents)[:, None]]),
            Context(40, [*states[:, agents:].T[..., None, None]]),
            Context(40, [*states[:, :agents].T[..., None, None]]),
        ]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        agents = self.num_agents
        progressed = (before[:, agents:] != after[:, agents:]).any(axis=1)[:, None, None]
        return [
            Context(1, [progressed & self.saved(after)[:, None]]),
            Context(2, [*self._awaited(before).transpose(2, 0, 1)[..., None]]),
            Context(4, [progressed, *after[:, agents:].T[..., None, None]]),
            Context(30, [np.arange(agents)[:, None], after[:, :agents, None]]),
            Context(30, [*after[:, :agents].T[..., None, None]]),
        ]

    def summary(self, states: np.ndarray) -> np.ndarray:
        return np.hstack([states[:, self.num_agents :], *self._awaited(states).swapaxes(0, 1)])

    def saved(self, states: np.ndarray) -> np.ndarray:
        """[..., X]: whether each site's people are saved."""
        return (states[..., self.num_agents :] == DONE) @ self._same_group

    @cached_property
    def _same_group(self) -> np.ndarray:
        return self.town.sites[:, GROUP, None] == self.town.sites[:, GROUP]

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return np.where(actions == RESCUE, self.town.cells[:, SITE].take(states[:, : self.num_agents]), NONE)

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.completions(before, actions, after)[..., None] != NONE

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        sites = self.attempts(before, actions)
        fields = np.arange(len(before))[:, None], self.num_agents + sites
        return np.where((before != after)[fields], sites, NONE)

    def distances_after(self, states: np.ndarray) -> np.ndarray:
        return self._distances_after.take(states[:, : self.num_agents], axis=0)

    def distances(self, states: np.ndarray) -> np.ndarray:
        return np.maximum(self.town.distances.take(states[:, : self.num_agents], axis=0), 0)

    def describe_subtasks(self, states: np.ndarray) -> Subtasks:
        sites, distances = self.town.sites, self.town.distances
        return Subtasks(
            needs=sites[:, NEEDS] * ~self.saved(states),
            pays=sites[:, PEOPLE],
            approach=distances.take(states[:, : self.num_agents], axis=0),
            onward=distances.take(sites[:, CELL], axis=0),
            same_as=self._same_group.argmax(axis=1),
        )

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.town, state, viewer)

    def target(self, intent: int) -> Point:
        return geometry(self.town).cells[self.town.sites[intent, CELL]]

    def position(self, state: np.ndarray, agent: int) -> Point:
        return geometry(self.town).cells[state[agent]]

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.town, state, viewer)

    def rule_parameters(self) -> dict[str, Any]:
        return super().rule_parameters() | {"town": (self.town.cells, self.town.sites, self.town.starts)}

    @cached_property
    def _distances_after(self) -> np.ndarray:
        """[C, K, X]"""
        cells = self.town.cells
        after = self.town.distances.clip(0).astype(np.int16)[cells[:, : len(self.actions)]]
        after[:, :MAX_EXITS][np.arange(MAX_EXITS) >= cells[:, EXITS, None]] = NONE
        return after

    def _awaited(self, states: np.ndarray) -> np.ndarray:
        """[N, A, X]: whether teammates stand at an open site, but too few to finish it."""
        at_site = states[:, : self.num_agents, None] == self.town.sites[:, CELL]
        teammates = at_site.sum(axis=1, keepdims=True) - at_site
        is_open = states[:, None, self.num_agents :] == OPEN
        return is_open & (teammates > 0) & (teammates < self.town.sites[:, NEEDS])
