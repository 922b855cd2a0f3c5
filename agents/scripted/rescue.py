"""The scripted member of rescue tasks."""

import numpy as np

from agents.scripted.estimating import EstimatingMind
from teamenvs._core.jit import kernel
from teamenvs.families.rescue.rules import CELL, EXITS, MAX_EXITS, NEEDS, OPEN, RESCUE, is_saved
from teamenvs.families.rescue.task import RescueTask


class RescueMind(EstimatingMind):
    """Heads for a site and keeps trying there, unless it is drawn to a teammate who waits at another."""

    task: RescueTask

    def look(self, obs: np.ndarray) -> None:
        _look(len(self.task.town.cells), obs, self.state_estimates)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        probs = np.zeros((*intents.shape, len(self.task.intents)))
        _reconsider(
            self.task.town.sites, self.task.join_chance, self.before, self.state_estimates, intents, first, probs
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


@kernel
def _look(num_cells: int, obs: np.ndarray, state_estimates: np.ndarray) -> None:
    agents = obs.shape[1]
    for env in range(len(obs)):
        for agent in range(agents):
            seen, estimate = obs[env, agent], state_estimates[env, agent]
            for other in range(agents):
                block = 0 if other == agent else other + (other < agent)
                for cell in range(num_cells):
                    if seen[block * num_cells + cell] > 0:
                        estimate[other] = cell
                        break
            for site in range(len(estimate) - agents):
                estimate[agents + site] = seen[agents * num_cells + site] > 0


@kernel
def _reconsider(
    sites: np.ndarray, join_chance: float, before: np.ndarray, state_estimates: np.ndarray,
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

            total = 0.0
            for site in range(len(sites)):
                if must_choose:
                    own[site] = not is_saved(sites, estimate, site)
                elif estimate[agents + site] == OPEN:
                    waiting = 0
                    for other in range(agents):
                        waiting += other != agent and earlier[other] == sites[site, CELL]
                    own[site] = join_chance if 0 < waiting < sites[site, NEEDS] else 0
                total += own[site]
            if total > 1:
                for site in range(len(sites)):
                    own[site] /= total
            else:
                own[intents[env, agent]] += 1 - total
