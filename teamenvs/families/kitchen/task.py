"""The kitchen family as a `Task`."""

from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.families.graphs import cell_name
from teamenvs.families.kitchen import render, rules
from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.observation import Planes
from teamenvs.families.kitchen.rules import CELL, FACING, LOAD, STATION, STAY
from teamenvs.families.layout_task import LayoutTask
from teamenvs.task import NONE, Outcomes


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
    horizon = 400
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

    def write_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        rules.write_outcomes(self.floor.ahead, len(self.floor.pots), states, actions, *outcomes)

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        self.planes.write(states, obs)

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return which of `event_names` [N, A, E] each cook caused between `before[N, F]` and `after[N, F]`."""
        events = np.zeros((len(before), 2, len(self.event_names)), bool)
        rules.write_events(self.floor.ahead, before, after, events)
        return events

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The station at which a cook's load changed."""
        faced = self.floor.ahead[before[:, CELL:FACING], before[:, FACING:LOAD], STATION]
        return np.where(before[:, LOAD : LOAD + 2] != after[:, LOAD : LOAD + 2], faced, NONE)

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.floor, self.agent_names, state)

    def position(self, state: np.ndarray, agent: int) -> Point:
        return render.centre(self.floor.spots[state[CELL + agent]])

    def target(self, intent: int) -> Point | None:
        spots = np.argwhere(self.floor.stations == intent)
        return render.centre(spots[0]) if len(spots) == 1 else None

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.floor, self.agent_names, state)

    def _impossible_states(self, states: np.ndarray) -> np.ndarray:
        return states[:, CELL] == states[:, CELL + 1]
