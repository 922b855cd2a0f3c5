"""The greedy rule that one would write by hand: the sub-task that pays most for each member-step goes first."""

import numpy as np

from coach.values.search.subtasks import Described
from teamenvs.common.jit import kernel
from teamenvs.task import NONE


def dispatch(subtasks: Described, steps_left: np.ndarray) -> np.ndarray:
    """Return each member's sub-task [N, A], or -1. A member keeps one that it holds."""
    assigned = subtasks.holds.copy()
    # Where time is all that counts, every sub-task is worth the same, and must be done however late.
    pays, limits = subtasks.pays, steps_left.astype(float)
    if subtasks.step_reward < 0:
        pays, limits = pays - np.float32(subtasks.step_reward), limits + np.inf
    durations, scratch = subtasks.work + subtasks.carry, np.empty(assigned.shape[1], np.int64)
    _dispatch(subtasks.needs, pays, subtasks.approach, durations, subtasks.same_as, limits, scratch, assigned)
    return assigned


@kernel
def _nearest(approach: np.ndarray, assigned: np.ndarray, crew: np.ndarray) -> float:
    """Fill `crew` with the nearest free members. Return the steps until all are there."""
    steps = 0.0
    for seat in range(len(crew)):
        steps = np.inf
        for member in range(len(assigned)):
            is_free = assigned[member] == NONE
            for taken in crew[:seat]:
                is_free &= taken != member
            if is_free and 0 <= approach[member] < steps:
                crew[seat], steps = member, approach[member]
    return steps


@kernel
def _dispatch(
    needs: np.ndarray, pays: np.ndarray, approach: np.ndarray, durations: np.ndarray, groups: np.ndarray,
    limits: np.ndarray, scratch: np.ndarray, assigned: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(needs)):
        for _ in range(assigned.shape[1]):
            best, best_rate = NONE, 0.0
            for subtask in range(needs.shape[1]):
                size = needs[env, subtask]
                is_open = 0 < size <= assigned.shape[1]
                for other in assigned[env]:
                    is_open &= other == NONE or groups[env, other] != groups[env, subtask]
                if is_open:
                    steps = _nearest(approach[env, :, subtask], assigned[env], scratch[:size]) + durations[env, subtask]
                    rate = pays[env, subtask] / (size * steps)
                    if steps <= limits[env] and rate > best_rate:
                        best, best_rate = subtask, rate
            if best == NONE:
                break
            crew = scratch[: needs[env, best]]
            _nearest(approach[env, :, best], assigned[env], crew)
            for member in crew:
                assigned[env, member] = best
