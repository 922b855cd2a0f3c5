"""The rescue kernels.

A state is [each agent's cell, each site's status]. `cells[C, 9]` has a row for each cell: where each of the six
actions leads, then its number of exits, whether it is a landmark, and its site or -1. `sites[X, 5]` has each site's
cell, the agents that it needs, its people, its group, and the next site in a ring through that group. The sites
of a group save the same people.
"""

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.task import NONE

MAX_EXITS = 4
STAY, RESCUE = 4, 5
EXITS, LANDMARK, SITE = 6, 7, 8
CELL, NEEDS, PEOPLE, GROUP, NEXT_IN_GROUP = range(5)
OPEN, DONE = 0, 1


@subkernel
def is_saved(sites: np.ndarray, state: np.ndarray, site: int) -> bool:
    """Whether the people of `site` are saved, there or at another site of its group."""
    agents, other = len(state) - len(sites), unsigned(site)
    while state[unsigned(agents + other)] != DONE:
        other = unsigned(sites[other, NEXT_IN_GROUP])
        if other == site:
            return False
    return True


@subkernel
def _try_rescue(sites: np.ndarray, site: int, state: np.ndarray, actions: np.ndarray, after: np.ndarray) -> int:
    """Mark the site done in `after` if enough agents rescue there. Return how many people that saves."""
    rescuers = 0
    for agent in range(len(actions)):
        rescuers += (actions[agent] == RESCUE) & (state[agent] == sites[site, CELL])
    if rescuers < sites[site, NEEDS]:
        return 0
    people = 0 if is_saved(sites, after, site) else sites[site, PEOPLE]
    after[len(actions) + site] = DONE
    return people


@kernel
def write_outcomes(
    cells: np.ndarray, sites: np.ndarray, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    agents = actions.shape[1]
    for index in range(states.size):
        successors.flat[index] = states.flat[index]
    for agent in range(agents):
        for env in range(len(states)):
            successors[env, 0, agent] = cells[unsigned(states[env, agent]), unsigned(actions[env, agent])]
    for env in range(len(states)):
        after, reward = successors[env, 0], 0
        for agent in range(agents):
            site = cells[unsigned(states[env, agent]), SITE]
            if (site != NONE) & (actions[env, agent] == RESCUE):
                reward += _try_rescue(sites, site, states[env], actions[env], after)
        saved = 0
        while saved < len(sites) and is_saved(sites, after, saved):
            saved += 1
        chances[env, 0], rewards[env, 0], finished[env, 0] = 1, reward, saved == len(sites)


@kernel
def write_observations(cells: np.ndarray, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
    """The loop over envs is innermost, as it is the only long one."""
    agents = obs.shape[1]
    for agent in range(agents):
        for env in range(len(states)):
            cell = unsigned(states[env, agent])
            obs[env, agent, cell] = 1
            for exit_ in range(MAX_EXITS):
                masks[env, agent, exit_] = exit_ < cells[cell, EXITS]
        column = len(cells)
        for teammate in range(agents):
            if teammate != agent:
                for env in range(len(states)):
                    there = unsigned(states[env, teammate])
                    obs[env, agent, unsigned(column + there)] = (there == states[env, agent]) | (
                        cells[there, LANDMARK] == 1
                    )
                column += len(cells)
        for site in range(states.shape[1] - agents):
            for env in range(len(states)):
                obs[env, agent, unsigned(column + site)] = states[env, unsigned(agents + site)]
