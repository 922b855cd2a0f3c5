"""N episodes in play, ours or somebody else's, and the record of their last step."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from teamenvs.common.cache import Recomputes
from teamenvs.common.rng import STEP, CounterRNG
from teamenvs.task import NONE, Features


class Advice(NamedTuple):
    """What a coach says in one step of N episodes, and what it pays. Its arrays never change.

    Attributes:
        intents: the intent [N, A] that each member hears before it acts, or -1.
        actions: likewise, the action [N, A] that it is advised to play.
        messages: how many members [N] the coach addresses. With a delay, they hear it in a later step.
        cost: what that takes [N] from the step's reward.
    """

    intents: np.ndarray
    actions: np.ndarray
    messages: np.ndarray
    cost: np.ndarray

    @classmethod
    def silence(cls, size: int, members: int) -> Self:
        """Return no advice, for `size` episodes."""
        nothing = np.full((size, members), NONE)
        return cls(nothing, nothing, np.zeros(size, np.int64), np.zeros(size))


@dataclass(eq=False)
class Step:
    """What happened in the last step of N episodes. The next step overwrites it, so copy what you keep.

    Attributes:
        task: the task that is played.
        clock: the number of each episode, and of the step in it, from 0 [N, 2].
        states: those [N, F] in which the members acted.
        advice: what was said and paid before they did.
        actions: [N, A], with -1 for a member who is out of play.
        rewards: the task's own [N].
        next_states: where the step led [N, F], before any restart.
        terminated: which episodes [N] it finished.
        truncated: which [N] ran out of time.
    """

    task: Features
    clock: np.ndarray
    states: np.ndarray
    advice: Advice
    actions: np.ndarray
    rewards: np.ndarray
    next_states: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray

    @property
    def events(self) -> np.ndarray:
        """Which of `task.event_names` each member brought about [N, A, E]. They are worked out when asked for."""
        return self.task.events(self.states, self.actions, self.next_states)


class World(Recomputes):
    """N episodes in play. An env steps it and hands out copies; wrappers, coaches and `record` read it.

    Attributes:
        task: the task that is played.
        size: N.
        max_cycles: the step at which an episode is truncated.
        restarts: whether the step that ends an episode begins the next, as in a batch.
        states: the states [N, F] now.
        steps_left: [N].
        first: which episodes [N] have just begun.
        begun: how many have.
        is_over: whether there is nothing to play until a reset. A world that restarts always has something.
        last: the last `Step`. Its `actions`, `rewards`, `next_states`, `terminated` and `truncated` are here too.
        advice: for the next step, set by a coach; or None.
        listener: if set, is called with every step, even one that a wrapper goes on to skip.
        wanted: how many episodes a recording wants, or None. Any later ones only keep the batch going.
    """

    def __init__(self, task: Any, states: np.ndarray, max_cycles: int, restarts: bool) -> None:
        self.unshare_keys()
        self.task, self.states, self.max_cycles, self.restarts = task, states, max_cycles, restarts
        self.size = size = len(states)
        self.rng = CounterRNG()
        self.steps_left, self.first, self.begun, self.is_over = np.zeros(size, np.int64), np.ones(size, bool), 0, True
        self.silence = Advice.silence(size, task.num_agents)
        self.last = Step(
            task, np.zeros((size, 2), np.int64), states.copy(), self.silence, self.silence.actions.copy(),
            np.zeros(size), states.copy(), np.zeros(size, bool), np.zeros(size, bool),
        )  # fmt: skip
        self.advice: Advice | None = None
        self.listener: Callable[[Step], None] | None = None
        self.wanted: int | None = None

    actions = property(attrgetter("last.actions"))
    rewards = property(attrgetter("last.rewards"))
    next_states = property(attrgetter("last.next_states"))
    terminated = property(attrgetter("last.terminated"))
    truncated = property(attrgetter("last.truncated"))

    @property
    def is_reset(self) -> bool:
        """Whether any episode has begun."""
        return len(self.rng.clock) > 0

    @property
    def steps(self) -> np.ndarray:
        """Steps taken so far in each episode [N]."""
        return self.rng.clock[:, STEP]

    def team_seed(self, seed: int | None) -> int | None:
        """Return the seed for the team of a recording, once the world has been reset with `seed`."""
        return seed

    def _after_reset(self) -> None:
        self.last.advice, self.advice, self.begun, self.is_over = self.silence, None, self.size, False

    def _after_step(self, ended: int) -> None:
        self.last.advice, self.advice = self.advice or self.silence, None
        self.begun, self.is_over = (ended, False) if self.restarts else (0, ended > 0)
        if self.listener:
            self.listener(self.last)
