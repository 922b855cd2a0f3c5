"""What every team model offers."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from coach.learning.chain import Chain, check_distributions
from coach.learning.values import Backup, team_values
from teamenvs import InputError, Task
from teamenvs._core.files import PathLike


class Recomputes:
    """Leaves cached properties out of pickles: they are large, and can be worked out again."""

    def __getstate__(self) -> dict[str, Any]:
        cls = type(self)
        return {
            name: value for name, value in vars(self).items() if not isinstance(getattr(cls, name, 0), cached_property)
        }

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # It never changes.


class Model(Recomputes, ABC):
    """How each member of a team picks its first intent, acts on an intent, and changes it.

    For a learner of your own, subclass this and write `policy` and `dynamics`. A model never changes once made.
    """

    def __init__(self, task: Task, first_intents: np.ndarray, settings: dict[str, Any] | None = None) -> None:
        self.task = task
        self.first_intents = np.ascontiguousarray(first_intents, np.float64)  # [A, X]
        self.settings = settings or {}
        check_distributions("first_intents", self.first_intents, (task.num_agents, len(task.intents)))

    @abstractmethod
    def policy(self, states: np.ndarray) -> np.ndarray:
        """Return P(action | state, intent) as [N, A, X, K] for `states[N, F]`."""

    @abstractmethod
    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return P(next intent | intent) as [N, A, X, X] for N steps.

        Values assume that `before` matters only through `summary`, and `actions` only in the `action_contexts`.
        """

    def summary(self, states: np.ndarray) -> np.ndarray:
        """Return integers [N, any] that hold all that `dynamics` reads of the earlier state."""
        return states

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the joint actions [D, A] and next states [D, F] for which `dynamics` reads the action."""
        return np.empty((0, self.task.num_agents), np.int64), np.empty((0, len(self.task.fields)), np.int16)

    def values(self, states: np.ndarray) -> np.ndarray:
        """Return V as [N, X, ..., X]: the learned team's reward over a whole horizon from each joint intent."""
        rows = self.chain.table.index(self.task.checked_states(states))
        if (rows < 0).any():
            raise InputError(f"state {np.argmax(rows < 0)} cannot occur in {self.task.name}")
        return self.value_table[rows].reshape(len(rows), *[len(self.task.intents)] * self.task.num_agents)

    def save(self, path: PathLike) -> None:
        from coach.learning.model_files import save

        save(self, path)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self)

    @cached_property
    def backup(self) -> Backup:
        return Backup(self.chain)

    @cached_property
    def latest_plan(self) -> dict[str, Any]:
        """Where the `plan` strategy keeps its last solution, for the next wrapper with the same settings."""
        return {}

    @cached_property
    def value_table(self) -> np.ndarray:
        """V as [S, joint intents], in the order of the tabular model."""
        return team_values(self.backup, self.task.horizon)
