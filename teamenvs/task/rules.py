"""The third part of a task: a simulator that can be stepped and branched."""

import io
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from teamenvs.common.arrays import checked_rows
from teamenvs.common.errors import InputError, UnsupportedError
from teamenvs.drawing.scene import Point, Scene
from teamenvs.task.features import Features
from teamenvs.task.team import TeamSpec


class Outcomes(NamedTuple):
    """What may follow N states and joint actions. Unused outcomes have probability 0 and no other content.

    Attributes:
        successors: the next states [N, O, F], as int16.
        chances: their probabilities [N, O].
        rewards: the team's reward [N, O].
        finished: whether the task is then over [N, O]. It must depend on the successor alone.
    """

    successors: np.ndarray
    chances: np.ndarray
    rewards: np.ndarray
    finished: np.ndarray


class RuleBreach(Exception):
    """The `row` of some episodes that the rules forbid, and the state field at fault if there is one."""

    def __init__(self, row: int, field: str | None, problem: str) -> None:
        super().__init__(problem)
        self.row = row
        self.field = field


class Task(Features):
    """A team, its features and its rules: all that environments and exact planning need.

    Subclass this, set the attributes (these, and those of `TeamSpec` and `Features`) and write the three abstract
    methods. The rest is optional. Methods work on batches, in NumPy or in Numba.

    Attributes:
        sight: each of the task's own observation blocks, and its size.
        max_outcomes: O, the most successors that a state and a joint action can have.
        has_deadline: if False, the horizon is only where an env stops, and recorded episodes may be longer.
        is_trusted: skips the checks of attributes and outcomes. Kernels then read whatever the task writes.
        clears_obs: `write_observations` zeroes each env's `obs` itself, which is quicker where they are large.
        agent_block_size: widens the `agent` block to this, so that teams of all sizes share a shape.
        intent_hint_size: P, the numbers that `intent_hints` adds to the `advice` and `intent` blocks.
    """

    sight: Mapping[str, int]
    max_outcomes: int = 1
    has_deadline: bool = True
    is_trusted: bool = False
    clears_obs: bool = False
    agent_block_size: int = 0
    intent_hint_size: int = 0

    @abstractmethod
    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the possible first states [M, F] and their probabilities [M]."""

    @abstractmethod
    def write_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        """Fill `outcomes` for `states[N, F]` and `actions[N, A]`. The arrays hold leftovers: set every chance."""

    @abstractmethod
    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        """Write what each agent sees.

        Args:
            states: [N, F].
            obs: zeros [N, A, D]. Write the `sight` blocks from column 0, as values from 0 to 1.
            masks: ones [N, A, K]. Clear the actions that do not exist in a state.
        """

    def intent_hints(self, states: np.ndarray, intents: np.ndarray) -> np.ndarray:
        """Return what follows an intent's one-hot in an observation, such as the offset to its target. Optional.

        Args:
            states: [N, F].
            intents: what each agent is advised or intends [N, A], or -1.

        Returns:
            [N, A, P], from 0 to 1, and zeros for -1.
        """
        return np.zeros((*intents.shape, self.intent_hint_size), np.float32)

    # Optional: drawing.

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        """Draw `state[F]`, or only what the agent with the index `viewer` sees of it."""
        raise self._lacks("drawing")

    def target(self, intent: int) -> Point | None:
        """Return where an intent points in the scene, if it points anywhere."""
        return None

    def target_in(self, state: np.ndarray, intent: int) -> Point | None:
        """Return where an intent points in the scene of `state[F]`. It is `target`, unless the map can change."""
        return self.target(intent)

    def position(self, state: np.ndarray, agent: int) -> Point | None:
        """Return where an agent is in the scene of `state[F]`, if it is anywhere."""
        return None

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        """Return `state[F]` as text, or only what the agent with the index `viewer` sees of it."""
        if viewer is not None:
            raise self._lacks("text view for one agent")
        return ", ".join(f"{name}: {names[n]}" for (name, names), n in zip(self.fields.items(), state, strict=True))

    # Derived.

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each named block lies in an observation: the task's own, then those that the suite adds."""
        agents, intents = max(self.num_agents, self.agent_block_size), len(self.intents) + self.intent_hint_size
        sizes = {**self.sight, "agent": agents, "time_left": 1, "advice": intents, "intent": intents}
        ends = accumulate(sizes.values())
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def observation_size(self) -> int:
        """D, the length of one agent's observation."""
        return self.blocks["intent"].stop

    def empty_outcomes(self, size: int) -> Outcomes:
        """Return zeroed arrays for the outcomes of `size` states."""
        shape = (size, self.max_outcomes)
        successors = np.zeros((*shape, len(self.fields)), np.int16)
        return Outcomes(successors, np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))

    def outcomes(self, states: np.ndarray, actions: np.ndarray) -> Outcomes:
        """Return what may follow `states[N, F]` and `actions[N, A]`.

        Raises:
            InputError: for a state or an action that is out of range, or outcomes that are not valid.
        """
        states = self.checked_states(states)
        whose = (f"the action of agent_{agent}" for agent in range(self.num_agents))
        actions = checked_rows("actions", actions, whose, np.full(self.num_agents, len(self.actions))).astype(np.int64)
        if len(actions) != len(states):
            raise InputError(f"there are {len(states)} states, but {len(actions)} joint actions")
        outcomes = self.empty_outcomes(len(states))
        self.write_checked_outcomes(states, actions, outcomes)
        return outcomes

    def write_checked_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        """Call `write_outcomes` and, unless the task `is_trusted`, raise `InputError` if they are not valid."""
        self.write_outcomes(states, actions, outcomes)
        if not self.is_trusted:
            if not ((outcomes.chances >= 0).all() and np.allclose(outcomes.chances.sum(axis=1), 1)):
                raise InputError(f"the rules of {self.name!r} gave chances that do not sum to 1")
            if not np.isfinite(outcomes.rewards[outcomes.chances > 0]).all():
                raise InputError(f"the rules of {self.name!r} gave a reward that is not a finite number")
            self.checked_states(outcomes.successors[outcomes.chances > 0], f"the rules of {self.name!r}")

    def write_outcomes_call(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> Callable[[], None]:
        """Return `write_checked_outcomes` as a call on these arrays, which an env makes at every step."""
        return partial(self.write_checked_outcomes, states, actions, outcomes)

    def write_observations_call(self, states: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        """Likewise `write_observations`, as a call that still takes `obs[N, A, D]` and `masks[N, A, K]`."""
        return partial(self.write_observations, states)

    def observations(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `obs[N, A, D]`, with only the `sight` blocks filled, and `masks[N, A, K]` for `states[N, F]`."""
        states = self.checked_states(states)
        obs = np.zeros((len(states), self.num_agents, self.observation_size), np.float32)
        masks = np.ones((len(states), self.num_agents, len(self.actions)), np.int8)
        self.write_observations(states, obs, masks)
        return obs, masks

    def _repr_png_(self) -> bytes | None:
        """A notebook shows the start, if the task can be drawn."""
        from teamenvs.drawing.raster import paint

        try:
            paint(self.scene(self.checked_states(self.starts()[0])[0])).save(png := io.BytesIO(), "PNG")
        except UnsupportedError:
            return None
        return png.getvalue()


class GeneratedTask(Task):
    """A task whose episodes each draw a map, from more than could be listed.

    The state holds the map, so that episodes, models and coaches need nothing else to know it.

    Attributes:
        bit_fields: how many of the last fields are sets of flags. A critic reads their bits, not a one-hot value.
    """

    bit_fields: int = 0

    @abstractmethod
    def draw_starts(self, key: int, episodes: np.ndarray) -> np.ndarray:
        """Return the first states [M, F] of `episodes[M]`, as a function of their numbers and the seed's `key`."""

    @abstractmethod
    def start_fault(self, states: np.ndarray) -> RuleBreach | None:
        """Find one of `states[M, F]` that cannot begin an episode on any map, or return None."""

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return one first state [1, F] as an example, with probability 1. Episodes begin in `draw_starts`."""
        return self.draw_starts(0, np.zeros(1, np.int64)), np.ones(1)


def with_rules(task: TeamSpec, job: str) -> Task:
    """Return a task that has rules, or refuse the `job` that needs them."""
    if not isinstance(task, Task):
        raise UnsupportedError(f"{job} needs rules that can be simulated, and {task.name!r} has none")
    return task
