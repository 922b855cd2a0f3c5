"""Experiments that set the coach and the scripted teams side by side."""

from coach.experiments.frontiers import frontier, plot_frontier
from coach.experiments.model_plots import plot_actions, plot_beliefs, plot_policy
from coach.experiments.pairings import cross_play
from coach.experiments.replay import save_replay
from coach.experiments.runner import run_benchmark
from coach.experiments.scenarios import SCENARIOS, Members, Partners, Scenario, Training
from coach.experiments.tuning import Tuning, tune

__all__ = [
    "SCENARIOS",
    "Members",
    "Partners",
    "Scenario",
    "Training",
    "Tuning",
    "cross_play",
    "frontier",
    "plot_actions",
    "plot_beliefs",
    "plot_frontier",
    "plot_policy",
    "run_benchmark",
    "save_replay",
    "tune",
]
