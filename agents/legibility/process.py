"""A one-agent task as a Markov decision process whose finished states are absorbing."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from teamenvs import InputError, Task, UnsupportedError, load_task, tabulate
from teamenvs.common.arrays import checked_array
from teamenvs.common.cache import Recent
from teamenvs.families.legibility.layouts import GridLike, gridworld
from teamenvs.families.legibility.task import LegibilityTask
from teamenvs.tabular import tabulate_everything
from teamenvs.task import NONE

_TIE = 1e-6


class Process:
    """S states and K actions. Unlike a task's own table, this `table` keeps a finished state where it is."""

    def __init__(self, task: Task) -> None:
        if task.num_agents != 1:
            raise UnsupportedError(f"legibility is learned for one agent, but {task.name} has {task.num_agents}")
        table = tabulate_everything(task) if isinstance(task, LegibilityTask) else tabulate(task)
        successors, chances, ends = table.successors.copy(), table.chances.copy(), np.flatnonzero(table.finished)
        successors[ends, :, 0], chances[ends, :, 0] = ends[:, None], 1
        self.task = task
        self.table = replace(table, successors=successors, chances=chances)
        self.size = len(table.states)
        self.finished = table.finished  # [S]
        self.allowed = task.observations(table.states)[1][:, 0].astype(bool) | self.finished[:, None]  # [S, K]
        self.transitions = self.table.transitions()  # [S * K, S]

    def after(self, states: np.ndarray, actions: np.ndarray) -> csr_array:
        """The chances [M, S] of what follows `states[M]` and `actions[M]`."""
        return self.transitions[states * self.allowed.shape[1] + actions]

    def following(self, policy: ArrayLike) -> csr_array:
        """The transition matrix [S, S] of a policy."""
        return self.after(np.arange(self.size), self.complete(policy))

    def check_policy(self, policy: ArrayLike) -> np.ndarray:
        actions = checked_array(f"a policy of {self.task.name}", policy, (self.size,), "iu").astype(np.int64)
        names = self.task.actions
        is_chosen = actions[:, None] == np.arange(len(names))
        if len(faults := np.flatnonzero((actions != NONE) & ~(is_chosen & self.allowed).any(axis=1))):
            valid = ", ".join(f"{action} ({names[action]})" for action in np.flatnonzero(self.allowed[faults[0]]))
            raise InputError(
                f"the policy's action in {self.name(faults[0])} must be {valid} or -1 (unknown), "
                f"not {actions[faults[0]]}"
            )
        return actions

    def complete(self, policy: ArrayLike) -> np.ndarray:
        """Return a policy with each state's first action wherever it had none."""
        actions = self.check_policy(policy)
        return np.where(actions == NONE, self.allowed.argmax(axis=1), actions)

    def name(self, state: int) -> str:
        values = zip(self.task.fields.values(), self.table.states[state], strict=True)
        return ", ".join(names[value] for names, value in values)


_recent: Recent[Process] = Recent(8)


def process_of(task: GridLike) -> Process:
    """`task` is any one-agent task, its name or its layout file, or the side of a square gridworld."""
    task = gridworld(task) if task is None or isinstance(task, int | np.integer) else load_task(task)
    # A process hands out its task, so it must be this very one.
    return _recent.get((id(task), task.fingerprint()), lambda: Process(task))


def first_best(action_values: np.ndarray) -> np.ndarray:
    """Return the policy [S] that takes the first action within 1e-6 of the best of `action_values[S, K]`."""
    return (action_values >= action_values.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
