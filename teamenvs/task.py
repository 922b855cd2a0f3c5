"""The `Task` protocol: all that environments, planners and the coach know about a world.

Shapes here and throughout the suite: N batch, A agents, F state fields, K actions, X intents,
O outcomes, D observation size. A state is an int16 vector [F]; actions and intents are int64 indices.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from teamenvs._core.errors import InputError, UnsupportedError
from teamenvs.drawing.scene import Point, Scene

NONE = -1  # No action, intent or advice.


class Outcomes(NamedTuple):
    """What may follow N states and joint actions. Unused outcomes have chance 0 and no other content."""

    successors: np.ndarray  # [N, O, F] int16
    chances: np.ndarray  # [N, O] float64
    rewards: np.ndarray  # [N, O] float64
    finished: np.ndarray  # [N, O] bool, which must depend on the successor alone


class Context(NamedTuple):
    """One level of detail for the pooled learner. It refines the levels before it, and the intent."""

    strength: float  # How many observations the coarser estimate is worth, until the learner tunes it.
    features: Sequence[np.ndarray]  # Integers, each broadcastable to [N, A, X].


class Task(ABC):
    """Subclass this, set the attributes and write the three abstract methods. The rest is optional.

    A task never changes once made. Its methods work on batches, in NumPy or in Numba.
    """

    name: str
    agent_names: tuple[str, ...]  # For display; environments call them agent_0, agent_1, ...
    actions: tuple[str, ...]
    intents: tuple[str, ...]
    fields: Mapping[str, tuple[str, ...]]  # Each state field, and the names of its values.
    sight: Mapping[str, int]  # Each of the task's own observation blocks, and its size.
    horizon: int
    advice_cost: float
    max_outcomes: int = 1
    layout: str = ""  # TOML that rebuilds the task, if it has any.
    is_trusted: bool = False  # Skips the checks of its attributes and outcomes; kernels read whatever it writes.
    default_deltas: Mapping[str, float] = {}  # By strategy name; 0 for the others.

    @abstractmethod
    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the possible first states [M, F] and their probabilities [M]."""

    @abstractmethod
    def write_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        """Fill `outcomes` for `states[N, F]` and `actions[N, A]`. The arrays hold leftovers: set every chance."""

    @abstractmethod
    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        """Write the `sight` blocks into zeroed `obs[N, A, D]`, as values from 0 to 1 that start at column 0.

        `masks[N, A, K]` holds ones: clear the actions that do not exist in a state.
        """

    # Optional: learning.

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        """What a member's action may depend on, from coarse to fine."""
        raise self._lacks("contexts for the pooled learner; use the btil learner, or add them")

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        """What a change of intent may depend on. `before` may matter only through its `summary`."""
        raise self._lacks("contexts for the pooled learner; use the btil learner, or add them")

    def summary(self, states: np.ndarray) -> np.ndarray:
        """Return integers [N, any] that hold all that `dynamics_contexts` reads of the earlier state."""
        return states

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return the intent [N, A] that each action gives away, or -1."""
        raise self._lacks("attempts, which learning without labels needs")

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the intent [N, A] whose sub-task each member completed in this step, or -1."""
        raise self._lacks("sub-task completions")

    def distances(self, states: np.ndarray) -> np.ndarray:
        """Return the steps [N, A, X] that separate each member from each intent's target."""
        raise self._lacks("measure of progress toward an intent")

    def compatible(self, states: np.ndarray) -> np.ndarray:
        """Return which joint intents [N, X, ..., X] fit together."""
        raise self._lacks("compatible intents, which the rule strategy needs; pass yours to coach.rule")

    # Optional: drawing. With a `viewer`, show only what that agent sees.

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        raise self._lacks("drawing")

    def target(self, intent: int) -> Point | None:
        """Where an intent points in the scene, if it points anywhere."""
        return None

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        """The state as text."""
        if viewer is not None:
            raise self._lacks("text view for one agent")
        return ", ".join(f"{name}: {names[n]}" for (name, names), n in zip(self.fields.items(), state, strict=True))

    # Derived.

    @property
    def num_agents(self) -> int:
        return len(self.agent_names)

    @cached_property
    def field_sizes(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.fields.values())

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each named block lies in an observation."""
        intents = len(self.intents)
        sizes = {**self.sight, "agent": self.num_agents, "time_left": 1, "advice": intents, "intent": intents}
        ends = accumulate(sizes.values())
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def observation_size(self) -> int:
        return self.blocks["intent"].stop

    def empty_outcomes(self, size: int) -> Outcomes:
        shape = (size, self.max_outcomes)
        successors = np.zeros((*shape, len(self.fields)), np.int16)
        return Outcomes(successors, np.zeros(shape), np.zeros(shape), np.zeros(shape, bool))

    def outcomes(self, states: np.ndarray, actions: np.ndarray) -> Outcomes:
        """Return what may follow `states[N, F]` and `actions[N, A]`."""
        states = self.checked_states(states)
        sizes = dict.fromkeys((f"the action of agent_{agent}" for agent in range(self.num_agents)), len(self.actions))
        actions = _checked_rows("actions", actions, sizes).astype(np.int64, "C")
        if len(actions) != len(states):
            raise InputError(f"there are {len(states)} states, but {len(actions)} joint actions")
        outcomes = self.empty_outcomes(len(states))
        self.write_checked_outcomes(states, actions, outcomes)
        return outcomes

    def write_checked_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        self.write_outcomes(states, actions, outcomes)
        if not self.is_trusted:
            if not ((outcomes.chances >= 0).all() and np.allclose(outcomes.chances.sum(axis=1), 1)):
                raise InputError(f"the rules of {self.name!r} gave chances that do not sum to 1")
            self.checked_states(outcomes.successors[outcomes.chances > 0], f"the rules of {self.name!r}")

    def checked_states(self, states: Any, source: str = "states") -> np.ndarray:
        """Return `states[N, F]` as kernels take them. Kernels check no bounds."""
        sizes = dict(zip(self.fields, self.field_sizes, strict=True))
        return np.ascontiguousarray(_checked_rows(source, states, sizes), np.int16)

    def observations(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `obs[N, A, D]`, with only the `sight` blocks filled, and `masks[N, A, K]`."""
        states = self.checked_states(states)
        obs = np.zeros((len(states), self.num_agents, self.observation_size), np.float32)
        masks = np.ones((len(states), self.num_agents, len(self.actions)), np.int8)
        self.write_observations(states, obs, masks)
        return obs, masks

    def is_same_world(self, other: "Task") -> bool:
        """Whether episodes and models of one task hold for the other."""
        return self is other or self._identity() == other._identity()

    def _identity(self) -> tuple[Any, ...]:
        """All that sets the rules apart. A family of layouts extends it with its own data."""
        return type(self), list(self.fields.items()), self.actions, self.intents, self.num_agents

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _lacks(self, part: str) -> UnsupportedError:
        return UnsupportedError(f"the task {self.name!r} has no {part}")


def _checked_rows(source: str, rows: Any, sizes: Mapping[str, int]) -> np.ndarray:
    """`sizes` names each column, and says how many values it has."""
    rows = np.asarray(rows)
    if rows.dtype.kind not in "iu" or rows.shape[1:] != (len(sizes),):
        raise InputError(f"{source}: expected integers of shape [N, {len(sizes)}], not {rows.dtype} of {rows.shape}")
    for column, (name, size) in zip(rows.T, sizes.items(), strict=True):
        for value in (column.min(initial=0), column.max(initial=0)):
            if not 0 <= value < size:
                raise InputError(f"{source}: {name} is {value}, but must be from 0 to {size - 1}")
    return rows
