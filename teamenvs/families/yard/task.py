"""The yard family as a `Task`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.drawing.tiles import centre
from teamenvs.families.layout_task import LayoutTask
from teamenvs.families.yard import generator, maps, observation, paths, rules
from teamenvs.families.yard.render import Picture
from teamenvs.families.yard.rules import HANDLE, STAY
from teamenvs.families.yard.state import (
    DELIVERED,
    EMPTY_HANDED,
    MAX_AGENTS,
    WAITING,
    Parts,
    item_names,
    name_fields,
    split,
)
from teamenvs.task import NONE, Context, Subtasks
from teamenvs.task.fingerprint import Fingerprint, digest
from teamenvs.task.rules import GeneratedTask, RuleBreach


class YardTask(LayoutTask, GeneratedTask):
    """Agents bring items, which need one, two or three carriers, to a truck. See `teamenvs.yard_v0`.

    Yards with equal sizes and views are the same world whatever their maps, so they share models and teams.

    Attributes:
        maps: the seeds that episodes draw their maps from, or None if the layout has a map of its own.
        view: the side of an agent's window.
        grid_shape: the shape (channels, view, view) of the `grid` block.
        sizes: the numbers of agents, items, rows and columns.
    """

    keys = ("map", "view", *maps.GENERATOR_KEYS)
    actions = rules.ACTIONS
    event_names = ("lifted", "delivered")
    milestones: Mapping[str, float] = {"lifted": 0.5, "delivered": 0.1}
    member_fields = ("row", "column", "load")
    max_outcomes = 2
    advice_cost = 0.2
    agent_block_size = MAX_AGENTS
    intent_hint_size = observation.ENTRY

    def __init__(self, text: str, section: Section) -> None:
        self.horizon = 1  # Its default follows from the map.
        super().__init__(text, section)
        self._maps = maps.DrawnMap(section) if "map" in section.entries else maps.SeededMaps(section)
        self.maps, self.sizes = self._maps.seeds, self._maps.sizes
        agents, items, height, width = self.sizes
        self.view = section.count("view", maps.VIEW, least=3, most=maps.MAX_VIEW)
        if self.view % 2 == 0:
            raise section.error(f"view must be odd, so that the agent is at its centre, not {self.view}")
        if "horizon" not in section.entries:
            self.horizon = items * max(height, width)

        self.agent_names = tuple(f"Hauler {agent}" for agent in range(agents))
        self.intents = (*item_names(items), "truck")
        self.fields = name_fields(self.sizes)
        self.bit_fields = len(split(np.empty(len(self.fields)), self.sizes).walls)
        self.sight = observation.sight(items, self.view)
        self.grid_shape = len(observation.CHANNELS), self.view, self.view

    def rule_parameters(self) -> dict[str, Any]:
        return dict(zip(("num_agents", "items", "height", "width", "view"), (*self.sizes, self.view), strict=True))

    def fingerprint(self, with_horizon: bool = False) -> Fingerprint:
        """The maps are like the horizon: others make no other world, but they do make other episodes."""
        found = super().fingerprint(with_horizon)
        if not with_horizon:
            return found
        source = self.starts()[0] if self.maps is None else repr(self.maps)
        return found._replace(parameters=(*found.parameters, ("maps", digest(source))))

    def draw_starts(self, key: int, episodes: np.ndarray) -> np.ndarray:
        states = np.empty((len(episodes), len(self.fields)), np.int16)
        self._maps.write_starts(key, episodes, states)
        generator.shuffle_seats(self.sizes, key, episodes, states)
        return states

    def start_fault(self, states: np.ndarray) -> RuleBreach | None:
        return maps.start_fault(self.sizes, self.checked_states(states))

    def _rules_kernel(self) -> tuple[Any, ...]:
        return rules.write_outcomes, self.sizes

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        observation.write_observations(self.sizes, self.view, states, obs)

    def intent_hints(self, states: np.ndarray, intents: np.ndarray) -> np.ndarray:
        intents = np.broadcast_to(intents, (len(states), self.num_agents)).astype(np.int64, "C")
        hints = np.zeros((*intents.shape, observation.ENTRY), np.float32)
        observation.write_hints(self.sizes, states, intents, hints)
        return hints

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        after_moves, now = paths.walks(self.sizes, states)[0], self.parts(states)
        closer = (after_moves[:, :, :STAY] < after_moves[:, :, STAY, None]).swapaxes(2, 3) @ 2 ** np.arange(STAY)
        return [Context(2, [closer, self._is_loaded(now)]), Context(30, [self._is_open(now)])]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        earlier, now = self.parts(before), self.parts(after)
        return [
            Context(1, [self._is_loaded(earlier), self._is_loaded(now), self._is_open(now)]),
            Context(10, [self.distances(after) == 0]),
            Context(10, [*(now.statuses == WAITING).T[..., None, None]]),
        ]

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Handling a waiting item, or pulling a load onto the truck."""
        now = self.parts(states)
        down = now.target_rows[:, None] - now.rows[..., None]
        right = now.target_columns[:, None] - now.columns[..., None]
        is_on = (down == 0) & (right == 0) & self._is_open(now)
        lifts = np.where((actions == HANDLE) & is_on.any(axis=2), is_on.argmax(axis=2), NONE)
        down_to, right_to = np.array([[-1, 1, 0, 0, 0, 0], [0, 0, -1, 1, 0, 0]])[:, actions]
        arrives = (down[..., -1] == down_to) & (right[..., -1] == right_to)
        return np.where(now.loads == EMPTY_HANDED, lifts, np.where(arrives, len(self.intents) - 1, NONE))

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        completed, truck = self.completions(before, actions, after), len(self.intents) - 1
        return np.stack([(completed != NONE) & (completed != truck), completed == truck], axis=2)

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        held, holds = self.parts(before).loads, self.parts(after).loads.astype(np.int64)
        return np.where(held == EMPTY_HANDED, holds - 1, np.where(holds == EMPTY_HANDED, len(self.intents) - 1, NONE))

    def distances(self, states: np.ndarray) -> np.ndarray:
        return paths.walks(self.sizes, states)[0][:, :, STAY].clip(0).astype(np.int64)

    def distances_after(self, states: np.ndarray) -> np.ndarray:
        return paths.walks(self.sizes, states)[0].clip(0)

    def describe_subtasks(self, states: np.ndarray) -> Subtasks:
        """An item's sub-task ends on the truck, where its carriers then stand."""
        now, (after_moves, from_truck) = self.parts(states), paths.walks(self.sizes, states)
        approach, holds = after_moves[:, :, STAY], now.loads - 1
        weights = np.pad(now.weights * (now.statuses != DELIVERED), ((0, 0), (0, 1)))  # The truck is no sub-task.
        carry, (env, carrier) = from_truck.copy(), np.nonzero(holds != NONE)
        carry[env, holds[env, carrier]] = approach[env, carrier, -1]
        return Subtasks(
            needs=weights,
            pays=weights,
            approach=approach,
            onward=from_truck[:, None, None],
            work=self._is_open(now)[:, 0].astype(np.int64),
            carry=carry,
            holds=holds,
            carry_intent=len(self.intents) - 1,
            step_reward=rules.STEP_REWARD,
        )

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return Picture(self.sizes, self.view, state, viewer).scene()

    def position(self, state: np.ndarray, agent: int) -> Point:
        return Picture(self.sizes, self.view, state).place(agent)[:2]

    def target_in(self, state: np.ndarray, intent: int) -> Point:
        now = self.parts(state)
        return centre((int(now.target_rows[intent]), int(now.target_columns[intent])))

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return Picture(self.sizes, self.view, state, viewer).text(self.agent_names)

    def parts(self, states: np.ndarray) -> Parts:
        """Return named views of `states[..., F]`: `rows`, `columns` and `loads` [..., A], `statuses`, and so on."""
        return split(np.asarray(states), self.sizes)

    def _is_loaded(self, now: Parts) -> np.ndarray:
        """[N, A, 1]"""
        return now.loads[..., None] != EMPTY_HANDED

    def _is_open(self, now: Parts) -> np.ndarray:
        """[N, 1, X]: whether an intent is an item that still waits."""
        return np.pad(now.statuses == WAITING, ((0, 0), (0, 1)))[:, None]
