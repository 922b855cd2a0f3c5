"""A Bayesian observer, which measures legibility without any learned function.

It sees cells and actions, starts from a uniform prior, and expects an agent with goal g to act by the softmax of
g's action values at temperature 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax

from agents.legibility.steps import goal_values
from agents.legibility.walking import walker
from teamenvs import Episodes, InputError, record
from teamenvs.families.legibility.layouts import GridLike, gridworld
from teamenvs.families.legibility.rules import GOAL
from teamenvs.task import NONE


class Verdict(NamedTuple):
    """What the Bayesian observer makes of some episodes.

    Attributes:
        legibility: the mean over episodes that reached a goal; NaN if none did.
        reach: the share of episodes that did.
        steps: the mean over all episodes.
    """

    legibility: float
    reach: float
    steps: float


def goal_posteriors(episodes: Episodes, assumed: GridLike = None) -> np.ndarray:
    """Return the Bayesian observer's belief [R, X] in each goal, at each row, once that row's action is seen.

    Args:
        episodes: of a gridworld.
        assumed: the gridworld that the observer believes in: the same map with another slip. None is the true one.
    """
    task = gridworld(episodes.task)
    believed = task if assumed is None else gridworld(assumed)
    if believed.grid.rows != task.grid.rows:
        raise InputError(f"the observer assumes the map of {believed.name}, but the episodes are on another")
    rows, evidence = episodes.action_rows, np.zeros((len(episodes.states), len(task.intents)))
    evidence[rows] = log_softmax(goal_values(believed), axis=2)[episodes.states[rows, 0], :, episodes.actions[rows, 0]]
    totals = evidence.cumsum(axis=0)
    before_episode = (totals - evidence)[episodes.offsets[:-1]]
    return softmax(totals - before_episode[episodes.row_episodes], axis=1)


def judge_episodes(episodes: Episodes, assumed: GridLike = None) -> Verdict:
    """Average the belief in the goal that was reached over an episode's T actions, with weights T, T - 1, ..., 1.

    Args:
        episodes: of a gridworld.
        assumed: the gridworld that the observer believes in: the same map with another slip. None is the true one.
    """
    beliefs, of_row = goal_posteriors(episodes, assumed), episodes.row_episodes
    goals = gridworld(episodes.task).grid.cells[episodes.states[episodes.offsets[1:] - 1, 0], GOAL]
    weights = episodes.lengths[of_row] - episodes.row_steps
    sums = episodes.totals(weights * beliefs[np.arange(len(beliefs)), goals[of_row]])
    arrived = goals != NONE
    legibility = (sums[arrived] / episodes.totals(weights)[arrived]).mean() if arrived.any() else np.nan
    return Verdict(float(legibility), float(arrived.mean()), float(episodes.lengths.mean()))


def judge_policy(
    task: GridLike, policy: ArrayLike, episodes: int = 10_000, seed: int | None = 0, assumed: GridLike = None
) -> Verdict:
    """Play a policy, and judge its episodes as `judge_episodes` does.

    Args:
        task: a gridworld, its name or layout file, or the side of a square one.
        policy: an action for each state [S], or -1 where it is unknown.
        episodes: how many to play.
        seed: decides them. None draws a new one.
        assumed: the gridworld that the observer believes in: the same map with another slip. None is the true one.
    """
    return judge_episodes(record(gridworld(task), walker(task, policy), episodes, seed), assumed)
