"""The critic of advised actions.

One network predicts what each member will do. Another gives the worth of each action of each member, if the others do
as predicted and the coach goes on advising. Advice gains the difference between one action's worth and the expected.
"""

import json
import sys
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from coach.learning.keys import multiplier
from coach.learning.networks import Array, Shapes, Weights, layer, linear, log_softmax, unflattened
from coach.values.actions.inputs import Inputs, legal_actions
from coach.values.interface import View
from teamenvs import ExternalTask, InputError, Task
from teamenvs.common.cache import Recomputes
from teamenvs.task import NONE

WIDTH = 128
_MEMO_BITS = 19
_memo_lock = threading.Lock()
NEVER = -1e9  # The logit of an action that cannot be played.


def shapes(inputs: int, outputs: int) -> Shapes:
    return layer("first", inputs, WIDTH) | layer("second", WIDTH, WIDTH) | layer("last", WIDTH, outputs)


def silu(inputs: Array) -> Array:
    if isinstance(inputs, np.ndarray):
        return inputs / (1 + np.exp(np.minimum(-inputs, 80)))
    return sys.modules["torch"].nn.functional.silu(inputs)


def perceptron(weights: Weights, inputs: Array) -> Array:
    return linear(weights, "last", silu(linear(weights, "second", silu(linear(weights, "first", inputs)))))


def action_probs(logits: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """Return [N, A, K], which is 0 throughout for a member who is out of play."""
    return np.exp(log_softmax(np.where(legal, logits.reshape(legal.shape), NEVER))) * legal


def gains_of(worths: np.ndarray, probs: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """Return what each action [N, A, K] gains over the member's own choice, if it is played."""
    worths = worths.reshape(legal.shape)
    return (worths - np.einsum("nak,nak->na", worths, probs)[..., None]) * legal


def as_advice(messages: np.ndarray, members: int, actions: int) -> np.ndarray:
    """Return `advice[N, A]` for `messages[N]`, each of which is member * K + action, or -1."""
    return np.where(messages[:, None] // actions == np.arange(members), messages[:, None] % actions, NONE)


def limit_error(limit: str) -> InputError:
    return InputError(f"the critic of actions cannot value a {limit}: an action is right only in its own state")


class ActionCritic(Recomputes):
    """What `coach.train` found for advice about actions. It addresses one member at a time.

    Args:
        task: the task that it was trained in.
        settings: plain data: the `horizon`; the `CoachWrapper` settings that it was `trained_at`; the `margin` that
            it takes off a gain, for its own errors; and whether it `is_silent`.
        arrays: the `columns` of its inputs, and the weights of `members` and `worths`, each end to end.
    """

    def __init__(self, task: Task | ExternalTask, settings: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self._task, self._settings, self._arrays = task, settings, arrays
        self.trained_at: dict[str, Any] = settings["trained_at"]
        self.is_silent: bool = settings.get("is_silent", False)
        self._inputs = Inputs(task, int(settings["horizon"]), arrays["columns"])
        layers = shapes(self._inputs.size, task.num_agents * len(task.actions))
        self._members, self._worths = (unflattened(arrays[name], layers) for name in ("members", "worths"))

    def entries(self) -> dict[str, Any]:
        """Return what a model file holds of it."""
        return {**self._arrays, "critic_settings": json.dumps(self._settings | {"is_silent": self.is_silent})}

    @classmethod
    def from_entries(cls, task: Task | ExternalTask, entries: Mapping[str, np.ndarray]) -> Self:
        arrays = {name: entries[name] for name in ("columns", "members", "worths")}
        return cls(task, json.loads(str(entries["critic_settings"])), arrays)

    def gains(self, states: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
        """Return what each action [N, A, K] would gain in `states[N, F]`, if the member played it."""
        inputs, legal = self._inputs(states, steps_left).astype(np.float64), legal_actions(self._task, states)
        probs = action_probs(perceptron(self._members, inputs), legal)
        return gains_of(perceptron(self._worths, inputs), probs, legal)

    def best_messages(
        self, states: np.ndarray, steps_left: np.ndarray, acceptance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `messages[N]`, or -1 if none gains anything, and their gains [N]."""
        recall = self._recalled if isinstance(self._task, Task) else self._best_actions
        actions, gains = recall(states, np.minimum(steps_left, self._inputs.furthest))
        gains = gains * acceptance
        rows, members = np.arange(len(states)), gains.argmax(axis=1)
        best = gains[rows, members]
        messages = np.where(best > 0, members * len(self._task.actions) + actions[rows, members], NONE)
        return messages, (best - self._settings["margin"]).clip(0)

    def best_advice(self, task: Any, view: View, acceptance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `advice[N, A]`, whether or not it pays, and its `gain[N]` over silence."""
        messages, gain = self.best_messages(view.state, view.steps_left, acceptance)
        return as_advice(messages, task.num_agents, len(task.actions)), gain

    def _best_actions(self, states: np.ndarray, steps_left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best action [N, A] of each member, and its gain."""
        gains = self.gains(states, steps_left)
        return gains.argmax(axis=2), gains.max(axis=2)

    def _recalled(self, states: np.ndarray, steps_left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`_best_actions`, from a hash table where it can be: a team keeps coming back to the same states."""
        multipliers, memo = self._memo
        keys = states @ multipliers[1:] + (steps_left + 1) * multipliers[0]
        slots = keys.view(np.uint64) >> np.uint64(64 - _MEMO_BITS)
        with _memo_lock:
            found = memo.take(slots)
        if len(missing := np.flatnonzero(found["key"] != keys)):
            _, first, copies = np.unique(keys[missing], return_index=True, return_inverse=True)
            rows, new = missing[first], np.empty(len(first), memo.dtype)
            new["key"], (new["actions"], new["gains"]) = keys[rows], self._best_actions(states[rows], steps_left[rows])
            with _memo_lock:
                memo[slots[rows]], found[missing] = new, new[copies]
        return found["actions"], found["gains"]

    @cached_property
    def _memo(self) -> tuple[np.ndarray, np.ndarray]:
        members = (self._task.num_agents,)
        entry = np.dtype([("key", "i8"), ("gains", "f8", members), ("actions", "i2", members)], align=True)
        return np.array([*map(multiplier, range(len(self._task.fields) + 1))]), np.zeros(2**_MEMO_BITS, entry)
