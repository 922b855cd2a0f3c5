"""Learning a legibility function by inverse reinforcement learning, and judging the policies that follow.

A policy is an action for each state [S], or -1 where it is unknown. The states of a gridworld are its cells,
row by row; those of any other one-agent task are `teamenvs.tabulate(task).states`.
"""

from agents.legibility.demonstrations import estimate_policy
from agents.legibility.function import Assessment, Legibility, assess
from agents.legibility.learning import best_policy, q_learning
from agents.legibility.observer import Verdict, goal_posteriors, judge_episodes, judge_policy
from agents.legibility.program import learn_legibility
from agents.legibility.walking import arrows, draw, expert_policy, shortest_path_policy, walker

__all__ = [
    "Assessment",
    "Legibility",
    "Verdict",
    "arrows",
    "assess",
    "best_policy",
    "draw",
    "estimate_policy",
    "expert_policy",
    "goal_posteriors",
    "judge_episodes",
    "judge_policy",
    "learn_legibility",
    "q_learning",
    "shortest_path_policy",
    "walker",
]
