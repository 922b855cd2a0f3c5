"""Triage's learners, the hybrid cognitive model (HCM) and its joint-belief baseline, and its exact yardsticks."""

from agents.triage.joint import JointTeam
from agents.triage.member import HCMAgent
from agents.triage.practice import Score
from agents.triage.solvers import Bounds, blind_plan, blind_value, decentralized_value, joint_value, observed_value
from agents.triage.team import HCMTeam

__all__ = [
    "Bounds",
    "HCMAgent",
    "HCMTeam",
    "JointTeam",
    "Score",
    "blind_plan",
    "blind_value",
    "decentralized_value",
    "joint_value",
    "observed_value",
]
