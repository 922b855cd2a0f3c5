"""The scripted member of rescue tasks."""

import numpy as np

from agents.picturing import PicturingMind
from teamenvs.jit import kernel
from teamenvs.rescue.rules import CELL, EXITS, MAX_EXITS, NEEDS, OPEN, RESCUE, is_saved
from teamenvs.rescue.task import RescueTask


class RescueMind(PicturingMind):
    """Heads for a site and keeps trying there, unless it is drawn to a teammate who waits at another."""

    task: RescueTask

    def look(self, obs: np.ndarray) -> None:
        _look(len(self.task.town.cells), obs, self.pictures)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        chances = np.zeros((*intents.shape, len(self.task.intents)))
        _reconsider(self.task.town.sites, self.task.join_chance, self.before, self.pictures, intents, first, chances)
        return chances

    def sensible_intents(self) -> np.ndarray:
        return ~self.task.saved(self.pictures)

    def payoffs(self, states: np.ndarray, agent: int) -> np.ndarray:
        town, cells = self.task.town, states[:, agent, None]
        payoffs = np.full((len(states), len(self.task.actions), len(town.sites)), -1, np.float32)
        payoffs[:, RESCUE][cells == town.sites[:, CELL]] = 1
        payoffs[:, :MAX_EXITS][np.arange(MAX_EXITS) >= town.cells[cells, EXITS]] = -np.inf
        return payoffs.transpose(2, 0, 1)


@kernel
def _look(num_cells: int, obs: np.ndarray, pictures: np.ndarray) -> None:
    agents = obs.shape[1]
    for env in range(len(obs)):
        for agent in range(agents):
            seen, picture = obs[env, agent], pictures[env, agent]
            for other in range(agents):
                block = 0 if other == agent else other + (other < agent)
                for cell in range(num_cells):
                    if seen[block * num_cells + cell] > 0:
                        picture[other] = cell
                        break
            for site in range(len(picture) - agents):
                picture[agents + site] = seen[agents * num_cells + site] > 0


@kernel
def _reconsider(
    sites: np.ndarray, join_chance: float, before: np.ndarray, pictures: np.ndarray,
    intents: np.ndarray, first: np.ndarray, chances: np.ndarray,
) -> None:  # fmt: skip
    agents = intents.shape[1]
    for env in range(len(pictures)):
        for agent in range(agents):
            earlier, picture, own = before[env, agent], pictures[env, agent], chances[env, agent]
            progressed = False
            for field in range(agents, len(picture)):
                progressed |= earlier[field] != picture[field]
            must_choose = first[env] or (progressed and is_saved(sites, picture, intents[env, agent]))

            total = 0.0
            for site in range(len(sites)):
                if must_choose:
                    own[site] = not is_saved(sites, picture, site)
                elif picture[agents + site] == OPEN:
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
