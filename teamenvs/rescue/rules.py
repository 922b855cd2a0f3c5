"""The rescue kernels.

A state is [each agent's cell, each site's status]. `cells[C, 8]` has a row for each cell: where each of the six
actions leads, then its number of exits and whether it is a landmark. `sites[X, 4]` has each site's cell, the
agents that it needs, its people, and its group: the sites of a group save the same people.
"""

import numpy as np

from teamenvs.jit import kernel, subkernel

MAX_EXITS = 4
STAY, RESCUE = 4, 5
EXITS, LANDMARK = 6, 7
CELL, NEEDS, PEOPLE, GROUP = range(4)
OPEN, DONE = 0, 1


@subkernel
def is_saved(sites: np.ndarray, state: np.ndarray, site: int) -> bool:
    """Whether the people of `site` are saved, there or at another site of its group."""
    agents, saved = len(state) - len(sites), False
    for other in range(len(sites)):
        saved |= (state[agents + other] == DONE) & (sites[other, GROUP] == sites[site, GROUP])
    return saved


@kernel
def write_outcomes(
    cells: np.ndarray, sites: np.ndarray, states: np.ndarray, actions: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> None:  # fmt: skip
    agents = actions.shape[1]
    for env in range(len(states)):
        state, after = states[env], successors[env, 0]
        for agent in range(agents):
            after[agent] = cells[state[agent], actions[env, agent]]
        for field in range(agents, len(state)):
            after[field] = state[field]
        reward = 0
        for site in range(len(sites)):
            rescuers = 0
            for agent in range(agents):
                rescuers += (actions[env, agent] == RESCUE) & (state[agent] == sites[site, CELL])
            if rescuers >= sites[site, NEEDS]:
                reward += 0 if is_saved(sites, after, site) else sites[site, PEOPLE]
                after[agents + site] = DONE
        saved = 0
        while saved < len(sites) and is_saved(sites, after, saved):
            saved += 1
        chances[env, 0], rewards[env, 0], finished[env, 0] = 1, reward, saved == len(sites)


@kernel
def write_observations(cells: np.ndarray, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
    agents = obs.shape[1]
    for env in range(len(states)):
        state = states[env]
        for agent in range(agents):
            seen, cell, column = obs[env, agent], state[agent], len(cells)
            seen[cell] = 1
            for teammate in range(agents):
                if teammate != agent:
                    there = state[teammate]
                    seen[column + there] = (there == cell) | (cells[there, LANDMARK] == 1)
                    column += len(cells)
            for site in range(len(state) - agents):
                seen[column + site] = state[agents + site]
            for exit_ in range(MAX_EXITS):
                masks[env, agent, exit_] = exit_ < cells[cell, EXITS]
