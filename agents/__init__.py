"""Who acts: planners, scripted members and trained teams."""

from agents.kitchen.published import overcooked_team
from agents.planning.centralized import CentralizedTeam, OptimalPotential, optimal_value
from agents.planning.solvers import Solution, value_iteration
from agents.scripted.ceiling import ceiling_beliefs
from agents.scripted.intent_wrapper import IntentWrapper
from agents.scripted.mind import Mind, register_mind
from agents.scripted.population import partners
from agents.scripted.takeover import heeding
from agents.scripted.team import scripted_team
from agents.trained import mlp_team, pretrained
from teamenvs import __version__ as __version__

__all__ = [
    "CentralizedTeam",
    "IntentWrapper",
    "Mind",
    "OptimalPotential",
    "Solution",
    "ceiling_beliefs",
    "heeding",
    "mlp_team",
    "optimal_value",
    "overcooked_team",
    "partners",
    "pretrained",
    "register_mind",
    "scripted_team",
    "value_iteration",
]
