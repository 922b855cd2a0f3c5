"""The kitchen family as a `Task`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.drawing.tiles import centre
from teamenvs.families.graphs import cell_name
from teamenvs.families.kitchen import contexts, render, rules
from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.needs import write_needs
from teamenvs.families.kitchen.observation import Planes
from teamenvs.families.kitchen.routes import Routes, routes_of, write_distances
from teamenvs.families.kitchen.rules import CELL, CONTENTS, FACING, INTERACT, LOAD, STATION, STAY
from teamenvs.families.layout_task import LayoutTask
from teamenvs.task import NONE, Context


class KitchenTask(LayoutTask):
    """Two cooks make and serve onion soup. See `teamenvs.kitchen_v0`.

    Attributes:
        floor: the map.
        grid_shape: the shape (20, height, width) of the `grid` block.
    """

    keys = ("map",)
    agent_names = ("Cook 1", "Cook 2")
    actions = rules.ACTIONS
    event_names = rules.EVENTS
    milestones: Mapping[str, float] = {"onion_potted": 3.0, "soup_taken": 5.0}
    clears_obs = True
    member_fields = ("pos", "facing", "load")
    horizon = 400
    has_deadline = False  # People played for three times as long.
    advice_cost = 0.5

    def __init__(self, text: str, section: Section) -> None:
        super().__init__(text, section)
        self.floor = floor = Floor(section)
        self.planes = Planes(floor)
        self.grid_shape, self.sight = self.planes.shape, {"grid": self.planes.fixed.size}
        self.intents = floor.intents
        of_cooks = {"pos": floor.names, "facing": self.actions[:STAY], "load": rules.ITEMS}
        self.fields = {
            **{f"{part}_{cook}": values for part, values in of_cooks.items() for cook in range(2)},
            **dict.fromkeys(self.intents[rules.POT :], rules.POT_VALUES),
            **{f"counter_{cell_name(*spot)}": rules.ITEMS for spot in floor.counters.tolist()},
        }

    def rule_parameters(self) -> dict[str, Any]:
        return {"map": self.floor.rows, "starts": self.floor.starts}

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        states = np.zeros((1, len(self.fields)), np.int16)
        states[0, CELL:FACING] = self.floor.starts
        return states, np.ones(1)

    def _rules_kernel(self) -> tuple[Any, ...]:
        return rules.write_outcomes, self.floor.ahead, len(self.floor.pots)

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        self.planes.write(states, obs)

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return which of `event_names` [N, A, E] each cook caused between `before[N, F]` and `after[N, F]`."""
        events = np.zeros((len(before), 2, len(self.event_names)), bool)
        rules.write_events(self.floor.ahead, before, after, events)
        return events

    def potentials(self, states: np.ndarray) -> np.ndarray:
        """A dish in hand counts as 3, so long as the cooks hold no more of them than there are pots with onions."""
        has_dish, pots = states[:, LOAD:CONTENTS] == rules.DISH, states[:, CONTENTS : CONTENTS + len(self.floor.pots)]
        return 3 * has_dish * np.minimum((pots > 0).sum(axis=1) / has_dish.sum(axis=1).clip(1), 1)[:, None]

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        urgencies, counters = self.needs(states)
        return contexts.of_policy(self.floor, states, urgencies, counters, self._distances_after(states, counters))

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        return contexts.of_dynamics(self.summary(before), after, self.needs(after)[0])

    def summary(self, states: np.ndarray) -> np.ndarray:
        return states[:, LOAD:CONTENTS]

    def member_features(self, states: np.ndarray) -> np.ndarray:
        """The cook's load, the other's, each pot's onions or that it is ready, and each intent's urgency, one-hot."""
        loads, pots = states[:, LOAD:CONTENTS, None], states[:, None, CONTENTS : CONTENTS + len(self.floor.pots)]
        stages = (pots.clip(max=rules.RECIPE) + (pots == rules.READY)).repeat(2, axis=1)
        values = np.concatenate([loads, loads[:, ::-1], stages, self.needs(states)[0]], axis=2)
        levels = rules.RECIPE + 2
        return np.eye(levels, dtype=np.float32)[values].reshape(len(states), 2, values.shape[2] * levels)

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The station that a cook faces as it interacts."""
        return np.where(actions == INTERACT, self._faced(states), NONE)

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The station at which a cook's load changed."""
        return np.where(before[:, LOAD:CONTENTS] != after[:, LOAD:CONTENTS], self._faced(before), NONE)

    def distances(self, states: np.ndarray) -> np.ndarray:
        """The steps until a cook faces each station, were the other not there; 999 where there is no way.

        `counter` is the nearest that suits the cook: a free one for its load, or one with something that is needed.
        """
        return self._distances_after(states, self.needs(states)[1])[:, :, STAY].astype(np.int64)

    def distances_after(self, states: np.ndarray) -> np.ndarray:
        return self._distances_after(states, self.needs(states)[1])

    @cached_property
    def routes(self) -> Routes:
        """The tables of the ways to each station."""
        return routes_of(self.floor)

    def needs(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each intent's urgency [N, A, X] in `states[N, F]`, and the goal [N, A] that `counter` stands for."""
        states = self.checked_states(states)
        urgencies, counters = np.zeros((len(states), 2, len(self.intents)), np.int8), np.empty((len(states), 2), int)
        write_needs(self.routes, states, urgencies, counters)
        return urgencies, counters

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.floor, self.agent_names, state)

    def position(self, state: np.ndarray, agent: int) -> Point:
        return centre(self.floor.spots[state[CELL + agent]])

    def target(self, intent: int) -> Point | None:
        spots = np.argwhere(self.floor.stations == intent)
        return centre(spots[0]) if len(spots) == 1 else None

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.floor, self.agent_names, state)

    def _faced(self, states: np.ndarray) -> np.ndarray:
        return self.floor.ahead[states[:, CELL:FACING], states[:, FACING:LOAD], STATION]

    def _distances_after(self, states: np.ndarray, counters: np.ndarray) -> np.ndarray:
        distances = np.empty((len(states), 2, len(self.actions), len(self.intents)), np.int16)
        write_distances(self.routes, states, counters, distances)
        return distances

    def impossible_states(self, states: np.ndarray) -> np.ndarray:
        return states[:, CELL] == states[:, CELL + 1]
