"""Who acts: planners and scripted members."""

from agents.ceiling import ceiling_beliefs
from agents.centralized import CentralizedTeam, optimal_value
from agents.intent_wrapper import IntentWrapper
from agents.mind import Mind, register_mind
from agents.planning import value_iteration
from agents.potentials import OptimalPotential
from agents.scripted import scripted_team

__all__ = [
    "CentralizedTeam",
    "IntentWrapper",
    "Mind",
    "OptimalPotential",
    "ceiling_beliefs",
    "optimal_value",
    "register_mind",
    "scripted_team",
    "value_iteration",
]
