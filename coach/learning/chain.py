"""A team model laid over the task's tabular model, so that kernels can read it by index."""

from typing import TYPE_CHECKING

import numpy as np

from coach.learning.keys import factorize, row_keys
from teamenvs import InputError, tabulate
from teamenvs._core.jit import kernel
from teamenvs._core.limits import check_memory
from teamenvs.tabular import joint_actions
from teamenvs.task import NONE

if TYPE_CHECKING:
    from coach.learning.model import Model

_CHUNK = 1 << 15


class Chain:
    """Holds `policy[S, A, X, K]`, and the dynamics of the M distinct arrivals.

    An arrival is a next state together with whatever else the dynamics read. Many transitions share one:
    `arrival_of[S, J, O]` finds it, `arrival_states[M]` is where it lands, and `dynamics` is [M, A, X, X].
    """

    def __init__(self, model: "Model") -> None:
        task = model.task
        self.table = table = tabulate(task)
        joints, members, intents = joint_actions(task), task.num_agents, len(task.intents)
        self.policy = np.ascontiguousarray(model.policy(table.states), np.float64)
        check_distributions("policy", self.policy, (len(table.states), members, intents, len(task.actions)))

        reads_action = np.zeros(table.rewards.shape, bool)
        actions, after = model.action_contexts()
        reads_action[table.index(after), np.ravel_multi_index(actions.T, [len(task.actions)] * members)] = True
        summaries = factorize(row_keys(model.summary(table.states)))[0]
        self.arrival_of = np.zeros(table.successors.shape, np.int32)
        # Sized for the worst case; pages that are never touched take no memory.
        arrivals = np.empty((table.successors.size, 5), np.int32)
        newest = np.full(len(table.states), NONE, np.int32)
        count = _find_arrivals(
            table.successors, table.chances, summaries, reads_action, newest, arrivals, self.arrival_of
        )

        check_memory(f"the coach's table of intent dynamics for {task.name}", 12 * count * members * intents**2)
        self.arrival_states = arrivals[:count, _TARGET].copy()
        self.dynamics = np.empty((count, members, intents, intents))
        for start in range(0, count, _CHUNK):
            chunk = arrivals[start : min(start + _CHUNK, count)]
            dynamics = model.dynamics(
                table.states[chunk[:, _SOURCE]], joints[chunk[:, _JOINT]], table.states[chunk[:, _TARGET]]
            )
            check_distributions("dynamics", dynamics, (len(chunk), *self.dynamics.shape[1:]))
            self.dynamics[start : start + _CHUNK] = dynamics


def check_distributions(name: str, rows: np.ndarray, shape: tuple[int, ...]) -> None:
    """Kernels check no bounds, so what a model hands them is checked here."""
    if rows.shape != shape:
        raise InputError(f"a model's {name} must have shape {shape}, not {rows.shape}")
    if rows.size and not (rows.min() >= 0 and np.abs(rows @ np.ones(shape[-1]) - 1).max() < 1e-5):
        raise InputError(f"a model's {name} must be probabilities that sum to 1 along the last axis")


# An arrival's first transition, the joint action if that is read, and the previous arrival at the same state.
_SOURCE, _JOINT, _TARGET, _READ, _PREVIOUS = range(5)


@kernel
def _find_arrivals(
    successors: np.ndarray, probs: np.ndarray, summaries: np.ndarray, reads_action: np.ndarray,
    newest: np.ndarray, arrivals: np.ndarray, arrival_of: np.ndarray,
) -> int:  # fmt: skip
    count = 0
    for source in range(len(successors)):
        for joint in range(successors.shape[1]):
            for outcome in range(successors.shape[2]):
                if probs[source, joint, outcome] > 0:
                    target = successors[source, joint, outcome]
                    read = joint if reads_action[target, joint] else NONE
                    found = newest[target]
                    while found != NONE and not (
                        arrivals[found, _READ] == read and summaries[arrivals[found, _SOURCE]] == summaries[source]
                    ):
                        found = arrivals[found, _PREVIOUS]
                    if found == NONE:
                        new = arrivals[count]
                        new[_SOURCE], new[_JOINT], new[_TARGET] = source, joint, target
                        new[_READ], new[_PREVIOUS] = read, newest[target]
                        found = newest[target] = count
                        count += 1
                    arrival_of[source, joint, outcome] = found
    return count
