"""The Triage kernels.

A state is [the condition, each agent's latest reading, whether they consulted]. Readings count from 1: 0 is
for none, before the first action and once the case is closed. The arrays are those of `Pomdp`.
"""

import numpy as np

from teamenvs.common.jit import kernel, subkernel
from teamenvs.families.triage.pomdp import CLOSED, READINGS

CONDITION, READING, CONSULTED = 0, 1, 3  # Agent i's reading is field READING + i.
UNREAD = 0
NUM_READINGS = len(READINGS)


@subkernel
def _set_state(state: np.ndarray, condition: int, one: int, other: int, consulted: bool) -> None:
    state[CONDITION], state[READING], state[READING + 1], state[CONSULTED] = condition, one, other, consulted


@kernel
def write_outcomes(
    changes: np.ndarray, payoffs: np.ndarray, likelihoods: np.ndarray, consults: np.ndarray,
    states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    """Outcome 0 closes the case. Then come all pairs of readings, for each condition that can follow."""
    chances.fill(0)
    for env in range(len(states)):
        condition, first, second = states[env, CONDITION], actions[env, 0], actions[env, 1]
        _set_state(successors[env, 0], CLOSED, UNREAD, UNREAD, False)
        chances[env, 0], rewards[env, 0], finished[env, 0] = 1, 0, True
        if condition == CLOSED:
            continue
        change, reward = changes[first, second, condition], payoffs[first, second, condition]
        consulted = consults[first, second]
        chances[env, 0], rewards[env, 0] = change[CLOSED], reward
        outcome = 1
        for after in range(CLOSED):
            if change[after] > 0:
                for one in range(NUM_READINGS):
                    prob = change[after] * likelihoods[0, after, one]
                    for other in range(NUM_READINGS):
                        _set_state(successors[env, outcome], after, one + 1, other + 1, consulted)
                        chances[env, outcome] = prob * likelihoods[1, after, other]
                        rewards[env, outcome], finished[env, outcome] = reward, False
                        outcome += 1


@kernel
def write_observations(states: np.ndarray, obs: np.ndarray) -> None:
    for env in range(len(states)):
        for agent in range(2):
            own, mates = states[env, READING + agent], states[env, READING + 1 - agent]
            if own != UNREAD:
                obs[env, agent, own - 1] = 1
            if mates != UNREAD and states[env, CONSULTED]:
                obs[env, agent, NUM_READINGS + mates - 1] = 1
