"""The scripted member of rescue tasks."""

import numpy as np

from agents.scripted.estimating import EstimatingMind
from agents.scripted.mind import SET, unreadable
from agents.scripted.walking import walking_value
from teamenvs.common.jit import kernel, unsigned
from teamenvs.families.rescue.rules import CELL, EXITS, LANDMARK, MAX_EXITS, NEEDS, OPEN, RESCUE, SITE, is_saved
from teamenvs.families.rescue.task import RescueTask
from teamenvs.task import NONE


class RescueMind(EstimatingMind):
    """Heads for a site and keeps trying there, unless it is drawn to a teammate who waits at another."""

    task: RescueTask

    def look(self, obs: np.ndarray) -> None:
        cells = self.task.town.cells
        if not _look(len(cells), np.flatnonzero(cells[:, LANDMARK]), obs, self.state_estimates):
            raise unreadable(self.task, "it puts an agent on no cell of the town")

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        town, probs = self.task.town, np.zeros((*intents.shape, len(self.task.intents)))
        _reconsider(
            town.cells, town.sites, self.task.join_chance, self.before, self.state_estimates, intents, first, probs
        )
        return probs

    def sensible_intents(self) -> np.ndarray:
        return ~self.task.saved(self.state_estimates)

    def payoffs(self, states: np.ndarray, agent: int) -> np.ndarray:
        town, cells = self.task.town, states[:, agent, None]
        payoffs = np.full((len(states), len(self.task.actions), len(town.sites)), -1, np.float32)
        payoffs[:, RESCUE][cells == town.sites[:, CELL]] = 1
        payoffs[:, :MAX_EXITS][np.arange(MAX_EXITS) >= town.cells[cells, EXITS]] = -np.inf
        return payoffs.transpose(2, 0, 1)

    def target_distances(self) -> np.ndarray:
        return self.task.town.distances

    def write_walking_values(self, intents: np.ndarray, values: np.ndarray) -> None:
        _walk(self.task.town.cells, self.task.town.distances, self.state_estimates, intents, values)


@kernel
def _walk(
    cells: np.ndarray, distances: np.ndarray, state_estimates: np.ndarray, intents: np.ndarray, values: np.ndarray
) -> None:
    for env in range(len(intents)):
        for agent in range(intents.shape[1]):
            cell, site = state_estimates[env, agent, agent], intents[env, agent]
            for action in range(values.shape[2]):
                is_attempt = action == RESCUE and cells[cell, SITE] == site
                value = walking_value(distances[cell, site], distances[cells[cell, action], site], is_attempt)
                values[env, agent, action] = -np.inf if cells[cell, EXITS] <= action < MAX_EXITS else value


@kernel
def _look(num_cells: int, landmarks: np.ndarray, obs: np.ndarray, state_estimates: np.ndarray) -> bool:
    """Return whether the observations could be read."""
    agents = obs.shape[1]
    for env in range(len(obs)):
        for agent in range(agents):
            seen, estimate = obs[env, agent], state_estimates[env, agent]
            cell = none = np.int32(NONE)
            for index in range(num_cells):  # With no early exit, this becomes vector instructions.
                cell = max(cell, np.int32(index) if seen[index] > np.float32(SET) else none)
            if cell == NONE:
                return False
            estimate[agent] = cell
            for block in range(1, agents):
                teammate, start = block - (block <= agent), block * num_cells
                found = estimate[unsigned(teammate)]
                for index in range(len(landmarks)):  # It can be seen nowhere else, but on the member's own cell.
                    found = landmarks[index] if seen[unsigned(start + landmarks[index])] > SET else found
                estimate[unsigned(teammate)] = cell if seen[unsigned(start + cell)] > SET else found
            for site in range(len(estimate) - agents):
                estimate[unsigned(agents + site)] = seen[unsigned(agents * num_cells + site)] > SET
    return True


@kernel
def _reconsider(
    cells: np.ndarray, sites: np.ndarray, join_chance: float, before: np.ndarray, state_estimates: np.ndarray,
    intents: np.ndarray, first: np.ndarray, probs: np.ndarray,
) -> None:  # fmt: skip
    agents = intents.shape[1]
    for env in range(len(state_estimates)):
        for agent in range(agents):
            earlier, estimate, own = before[env, agent], state_estimates[env, agent], probs[env, agent]
            progressed = False
            for field in range(agents, len(estimate)):
                progressed |= earlier[field] != estimate[field]
            must_choose = first[env] or (progressed and is_saved(sites, estimate, intents[env, agent]))

            for other in range(agents):  # For now, `own` counts the teammates who wait at each site.
                if other != agent and cells[earlier[other], SITE] != NONE:
                    own[cells[earlier[other], SITE]] += 1
            total = 0.0
            for site in range(len(sites)):
                if must_choose:
                    own[site] = not is_saved(sites, estimate, site)
                else:
                    is_short = estimate[agents + site] == OPEN and 0 < own[site] < sites[site, NEEDS]
                    own[site] = join_chance if is_short else 0
                total += own[site]
            if total > 1:
                for site in range(len(sites)):
                    own[site] /= total
            else:
                own[intents[env, agent]] += 1 - total
