"""The hauling family as a `Task`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.families.hauling import render, rules
from teamenvs.families.hauling.floor import Floor
from teamenvs.families.hauling.rules import COLUMN, DELIVERED, HANDLE, HELD, HOME, HOME_OF, ITEMS, ROW
from teamenvs.families.layout_task import PLANNINGS, LayoutTask
from teamenvs.task import NONE, Context, Subtasks
from teamenvs.task.arguments import checks_arguments


class HaulingTask(LayoutTask):
    """Two agents bring every item to the truck, at -1 a step. If `joint`, an item needs both to carry it.

    An agent sees the 3 x 3 cells around it. Its observation blocks, all one-hot or flags:

    - `row`, `column`: where it is;
    - `load`: the item that it holds;
    - `teammate`: the teammate's cell among the nine, row by row;
    - `teammate_load`: the item that a teammate in view holds;
    - `items`: the items in view that lie on their homes.
    """

    keys = ("map", "agents", "item", "carriers", "planning")
    actions = ("up", "down", "left", "right", "stay", "handle")
    event_names = ("lifted", "dropped", "delivered")
    milestones: Mapping[str, float] = {"delivered": 10.0}
    member_fields = ("pos",)
    max_outcomes = 2
    horizon = 150
    advice_cost = 1.0
    # A habit of scripted members, and what follows from the floor.
    not_rules = LayoutTask.not_rules | {"planning", "_home_in_view", "_observation_data"}

    def __init__(self, text: str, section: Section) -> None:
        super().__init__(text, section)
        self.agent_names = tuple(section.texts("agents", ["Alice", "Rob"]))
        if len(self.agent_names) != 2:
            raise section.error(f"agents must name the two agents, not {len(self.agent_names)}")
        self.joint = section.count("carriers", most=2) == 2
        self.item = section.choice("item", ("box", "bag"), "box" if self.joint else "bag")
        self.planning = section.choice("planning", PLANNINGS, "auto")
        self.floor = floor = Floor(section)
        floor.check_reachable(section, self.joint)

        items = [f"{self.item}_{letter.lower()}" for letter in floor.letters]
        statuses = ("home", "delivered", *(["carried"] if self.joint else ["agent_0", "agent_1"]))
        self.intents = (*items, "truck")
        self.fields = {"pos_0": floor.names, "pos_1": floor.names, **dict.fromkeys(items, statuses)}
        self.sight = {
            "row": floor.height,
            "column": floor.width,
            "load": len(items),
            "teammate": 9,
            "teammate_load": len(items),
            "items": len(items),
        }
        self._home_in_view = self._in_view(np.arange(len(floor.cells))[:, None], floor.homes)  # [C, items]
        in_view = self._home_in_view.astype(np.float32)
        self._observation_data = floor.cells, in_view, floor.height, floor.width, self.joint

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([[*self.floor.starts, *[HOME] * len(self.floor.homes)]], np.int16), np.ones(1)

    def _rules_kernel(self) -> tuple[Any, ...]:
        return rules.write_outcomes, self.floor.cells, self.floor.truck, *self.floor.starts, self.joint

    def _sight_kernel(self) -> tuple[Any, ...]:
        return rules.write_observations, *self._observation_data

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        own_cell, member = states[:, :ITEMS, None], np.arange(2)[:, None]
        return [
            Context(2, [own_cell, self.loaded(states)]),
            Context(30, [self._target_gone(states), self._teammate_in_view(states)]),
            Context(100, [member]),
            Context(100, [*states[:, ITEMS:].T[..., None, None]]),
            Context(100, [own_cell[:, ::-1]]),
        ]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        own_cell, member = after[:, :ITEMS, None], np.arange(2)[:, None]
        return [
            Context(1, [self.loaded(before), self.loaded(after), self._target_gone(after)]),
            Context(2, [*(after[:, ITEMS:] == HOME).T[..., None, None]]),
            Context(10, [own_cell, self._teammate_in_view(after)]),
            Context(20, [member]),
            Context(30, [*before[:, ITEMS:].T[..., None, None], *after.T[..., None, None]]),
        ]

    def summary(self, states: np.ndarray) -> np.ndarray:
        return states[:, ITEMS:]

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        cells = states[:, :ITEMS]
        targets = np.where(cells == self.floor.truck, len(self.intents) - 1, self.floor.cells[cells, HOME_OF])
        return np.where(actions == HANDLE, targets, NONE)

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        held = self.loads(before)
        status = after[np.arange(len(after))[:, None], ITEMS + held]  # Of the item that was held, if any.
        lifted = (held == NONE) & (self.loads(after) != NONE)
        return np.stack([lifted, (held != NONE) & (status == HOME), (held != NONE) & (status == DELIVERED)], axis=2)

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        lifted, _, delivered = self.events(before, actions, after).transpose(2, 0, 1)
        return np.where(lifted | delivered, self.attempts(before, actions), NONE)

    def distances_after(self, states: np.ndarray) -> np.ndarray:
        floor, cells, loaded = self.floor, states[:, :ITEMS, None], self.loaded(states)
        after = floor.cells[cells[..., 0], : len(self.actions)]
        items = floor.cells[after, HOME_OF]
        has_item = (items != NONE) & (states[np.arange(len(states))[:, None, None], ITEMS + items] == HOME)
        is_barred = np.where(loaded, has_item, after == floor.truck)
        return floor.distances.take(np.where(is_barred, cells, after), axis=0).clip(0)

    def distances(self, states: np.ndarray) -> np.ndarray:
        return self.floor.distances.clip(0).take(states[:, :ITEMS], axis=0)

    def describe_subtasks(self, states: np.ndarray) -> Subtasks:
        """An item's sub-task ends on the truck, which sends its carriers back to their starts."""
        floor, loads, truck = self.floor, self.loads(states), len(self.intents) - 1
        statuses = np.pad(states[:, ITEMS:], ((0, 0), (0, 1)), constant_values=DELIVERED)  # The truck is no sub-task.
        cells = np.tile([*floor.homes, floor.truck], (len(states), 1))
        env, carrier = np.nonzero(loads != NONE)
        cells[env, loads[env, carrier]] = states[env, carrier]
        return Subtasks(
            needs=(1 + self.joint) * (statuses != DELIVERED),
            pays=0,
            approach=floor.distances.take(states[:, :ITEMS], axis=0),
            onward=floor.distances[list(floor.starts), None],
            work=1 + (statuses == HOME),
            carry=floor.distances[cells, truck].clip(0),
            holds=loads,
            carry_intent=truck,
            is_blocked=(statuses == HOME) & ((statuses == HOME)[:, :-1] @ floor.in_the_way),
            step_reward=-1,
        )

    def compatible(self, states: np.ndarray) -> np.ndarray:
        """Both want the same item at home, or both want the truck while they carry."""
        if not self.joint:
            return super().compatible(states)
        carrying = self.loaded(states)[:, 0]
        sensible = np.concatenate([(states[:, ITEMS:] == HOME) & ~carrying, carrying], axis=1)
        return sensible[:, :, None] & np.eye(len(self.intents), dtype=bool)

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.floor, self.item, self.agent_names, self.joint, state, viewer)

    def target(self, intent: int) -> Point:
        return self.floor.centre([*self.floor.homes, self.floor.truck][intent])

    def position(self, state: np.ndarray, agent: int) -> Point:
        return self.floor.centre(state[agent])

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.floor, self.intents, self.agent_names, self.joint, state, viewer)

    def rule_parameters(self) -> dict[str, Any]:
        return super().rule_parameters() | {"floor": self.floor.rows}

    @checks_arguments
    def loads(self, states: np.ndarray) -> np.ndarray:
        """[N, A]: the item that each agent holds, or -1."""
        loads = np.empty((len(states), 2), np.int64)
        rules.write_loads(self.joint, states, loads)
        return loads

    def loaded(self, states: np.ndarray) -> np.ndarray:
        """[N, A, 1]: whether each agent holds anything."""
        return self.loads(states)[..., None] != NONE

    def impossible_states(self, states: np.ndarray) -> np.ndarray:
        cells, statuses = states[:, :ITEMS], states[:, None, ITEMS:]
        held = (statuses == np.array([[HELD], [HELD if self.joint else HELD + 1]])).sum(axis=2)  # [N, A]
        is_torn = (held[:, 0] > 0) & (cells[:, 0] != cells[:, 1]) & self.joint
        return is_torn | ((held > 1) | ((cells == self.floor.truck) & (held == 0))).any(axis=1)

    def _in_view(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        rows, columns = self.floor.cells[:, ROW], self.floor.cells[:, COLUMN]
        return (abs(rows[cells] - rows[others]) <= 1) & (abs(columns[cells] - columns[others]) <= 1)

    def _teammate_in_view(self, states: np.ndarray) -> np.ndarray:
        """[N, 1, 1]"""
        return self._in_view(states[:, 0], states[:, 1])[:, None, None]

    def _target_gone(self, states: np.ndarray) -> np.ndarray:
        """[N, A, X]: whether a member can see that an intent's item is not at home."""
        home_in_view = self._home_in_view[states[:, :ITEMS]]
        teammate_holds = self.loads(states)[:, ::-1, None] == np.arange(len(self.floor.homes))
        gone = (home_in_view & (states[:, None, ITEMS:] != HOME)) | (teammate_holds & self._teammate_in_view(states))
        return np.pad(gone, ((0, 0), (0, 0), (0, 1)))
