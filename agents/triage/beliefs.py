"""Beliefs [C] about the victim's condition, and the diagnoses that follow from them.

Readings and reports count from 0 here, with -1 for none.
"""

import numpy as np

from agents.scripted.mind import SET, unreadable
from teamenvs import InputError
from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.triage.pomdp import CLOSED, Pomdp
from teamenvs.families.triage.task import TriageTask
from teamenvs.task import NONE

TIE = 1e-9
_LEAST_INTENT = 1e-6  # A teammate may always do what it has never done.


def heard(task: TriageTask, obs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the readings [N, A] and the reports [N, A] in `obs[N, A, D]`."""
    if obs.shape[1:] != (shape := (task.num_agents, task.observation_size)):
        raise InputError(f"members of {task.name} take observations of shape {shape}, not {obs.shape[1:]}")
    found = np.empty((2, *obs.shape[:2]), np.int64)
    for block, indices in zip(("reading", "report"), found, strict=True):
        if not _read_one_hot(obs, task.blocks[block].start, task.blocks[block].stop, indices):
            raise unreadable(task, f"it holds more than one {block}")
    return found[0], found[1]


@kernel
def _read_one_hot(obs: np.ndarray, start: int, stop: int, indices: np.ndarray) -> bool:
    """Fill `indices[N, A]` with the set flag of a block, or -1. Return whether no block has several."""
    for env in range(len(obs)):
        for agent in range(obs.shape[1]):
            indices[env, agent] = NONE
            for column in range(start, stop):
                if obs[env, agent, column] > SET:
                    if indices[env, agent] != NONE:
                        return False
                    indices[env, agent] = column - start
    return True


@subkernel
def first_best(values: np.ndarray) -> int:
    good_enough, index = max(values) - TIE, 0
    while values[index] < good_enough:
        index += 1
    return index


@subkernel
def diagnosis(belief: np.ndarray) -> int:
    """The intent that names the likeliest condition."""
    return 1 + first_best(belief)


@subkernel
def forget(pomdp: Pomdp, belief: np.ndarray) -> None:
    for condition in range(CLOSED):
        belief[condition] = pomdp.prior[condition]


@subkernel
def filter_jointly(pomdp: Pomdp, actions: np.ndarray, readings: np.ndarray, belief: np.ndarray) -> None:
    """The exact filter, which knows both `actions[A]` and both `readings[A]`."""
    before, change = (belief[0], belief[1], belief[2]), pomdp.changes[actions[0], actions[1]]
    for after in range(CLOSED):
        belief[after] = _predicted(before, change, after)
        for agent in range(len(readings)):
            belief[after] *= pomdp.likelihoods[agent, after, readings[agent]]
    _normalise(belief, pomdp.likelihoods[0, :, readings[0]])


@subkernel
def filter_alone(
    pomdp: Pomdp, agent: int, action: int, reading: int, report: int,
    expected: np.ndarray, knowledge: np.ndarray, credibility: float, belief: np.ndarray,
) -> None:  # fmt: skip
    """One agent's filter. It projects its teammate's action from `expected[K]`, and discounts any report."""
    before, likelihoods = (belief[0], belief[1], belief[2]), pomdp.likelihoods[agent, :, reading]
    for after in range(CLOSED):
        prob = 0.0
        for mates in range(len(expected)):
            prob += (expected[mates] + _LEAST_INTENT) * _predicted(before, pomdp.changes[action, mates], after)
        if report != NONE:
            prob *= credibility * knowledge[after, report] + (1 - credibility) / knowledge.shape[1]
        belief[after] = prob * likelihoods[after]
    _normalise(belief, likelihoods)


@subkernel
def _predicted(belief: tuple[float, float, float], change: np.ndarray, after: int) -> float:
    return belief[0] * change[0, after] + belief[1] * change[1, after] + belief[2] * change[2, after]


@subkernel
def _normalise(belief: np.ndarray, likelihoods: np.ndarray) -> None:
    """Wrong advice or wrong knowledge can rule out all that the reading allows. Then the reading alone counts."""
    if max(belief) == 0:
        for condition in range(CLOSED):
            belief[condition] = likelihoods[condition]
    total = belief[0] + belief[1] + belief[2]
    for condition in range(CLOSED):
        belief[condition] /= total
