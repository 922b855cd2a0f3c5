"""Experiments that set the coach and the scripted teams side by side."""

from coach.experiments.runner import run_benchmark
from coach.experiments.scenarios import SCENARIOS, Members, Scenario, Training
from coach.experiments.tuning import Tuning, tune

__all__ = ["SCENARIOS", "Members", "Scenario", "Training", "Tuning", "run_benchmark", "tune"]
