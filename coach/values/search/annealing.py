"""Improving an order of the sub-tasks, by simulated annealing.

A plan is an array [2, X]: the order, with the sub-tasks in hand first and those that are gone last; and for each
sub-task a member who is spared it, or -1. Draws depend on the steps left alone, so a batch changes no plan.
"""

import math

import numpy as np

from coach.values.search.schedule import Objective, Problem, Schedule, build, problem_of
from teamenvs.common.jit import copy_into, kernel, subkernel
from teamenvs.common.rng import uniform
from teamenvs.task import NONE

ORDER, SPARED = 0, 1
_WHAT, _FROM, _TO, _ACCEPT = range(4)  # The draws of a move.
_TELLING = 0.9  # Below 1, so that one member who must be told does not make all others free to tell.


def first_plans(size: int, intents: int) -> np.ndarray:
    return np.tile([np.arange(intents), np.full(intents, NONE)], (size, 1, 1))


@subkernel
def _move(order: np.ndarray, source: int, target: int) -> None:
    moved, step = order[source], 1 if target > source else -1
    for index in range(source, target, step):
        order[index] = order[index + step]
    order[target] = moved


@subkernel
def tidy(problem: Problem, plan: np.ndarray) -> tuple[int, int]:
    """Bring a plan up to date. Return how many sub-tasks are in hand, and how many are left with those."""
    order, held, left = plan[ORDER], 0, 0
    for index in range(len(order)):
        subtask = order[index]
        if problem.is_held[subtask]:
            _move(order, index, held)
            plan[SPARED, subtask], held, left = NONE, held + 1, left + 1
        elif problem.needs[subtask] > 0:
            _move(order, index, left)
            left += 1
    return held, left


@kernel
def _score(
    problem: Problem, objective: Objective, steps_left: int, plan: np.ndarray, left: int, schedule: Schedule
) -> float:
    """A plan that the members already follow saves the price of telling them."""
    value, all_follow = build(problem, objective, steps_left, plan[ORDER, :left], plan[SPARED], schedule), 1.0
    for member, subtask in enumerate(schedule.firsts):
        if subtask != NONE:
            all_follow *= 1 - _TELLING * (1 - problem.agreement[member, subtask])
            value += objective.loyalty * problem.agreement[member, subtask]
    return value + objective.price * all_follow


@subkernel
def _mutate(problem: Problem, schedule: Schedule, plan: np.ndarray, held: int, left: int, move: int, key: int) -> None:
    """Move a sub-task, swap two, or change who is spared one."""
    order, what, draw = plan[ORDER], uniform(key, move, 0, _WHAT, 0), uniform(key, move, 0, _TO, 0)
    source = held + int((left - held) * uniform(key, move, 0, _FROM, 0))
    target = held + int((left - held - 1) * draw)
    target = min(target + (target >= source), left - 1)
    if what < 0.5:
        _move(order, source, target)
    elif what < 0.8:
        order[source], order[target] = order[target], order[source]
    else:
        subtask = order[source]
        member = schedule.crews[subtask, int(draw * problem.needs[subtask])]
        plan[SPARED, subtask] = member if plan[SPARED, subtask] == NONE else NONE


@kernel
def anneal(
    batch: Problem, objective: Objective, steps_left: np.ndarray, efforts: np.ndarray, heat: float,
    plans: np.ndarray, scratch: np.ndarray, schedule: Schedule,
) -> None:  # fmt: skip
    """Replace each of `plans[N, 2, X]` by the best that is found from it, in `efforts[N]` moves a sub-task left.

    The temperature falls to 0 from `heat`, as a share of what a sub-task is worth. `scratch` is [2, 2, X].
    """
    current, trial = scratch[0], scratch[1]
    for env in range(len(plans)):
        problem, best, clock = problem_of(batch, env), plans[env], steps_left[env]
        held, left = tidy(problem, best)
        moves, worth = efforts[env] * (left - held), -5 * objective.step_reward  # Where time costs, a few steps of it.
        for subtask in best[ORDER, :left]:
            worth += abs(problem.pays[subtask]) / left
        copy_into(best, current)
        schedule.crews[:] = 0  # A move may read a crew that was never picked, and must not get another episode's.
        best_score = score = _score(problem, objective, clock, best, left, schedule)
        for move in range(moves):
            copy_into(current, trial)
            _mutate(problem, schedule, trial, held, left, move, clock)
            found = _score(problem, objective, clock, trial, left, schedule)
            temperature = heat * worth * (1 - move / moves)
            if found >= score + temperature * math.log(1 - uniform(clock, move, 0, _ACCEPT, 0)):  # Metropolis' rule.
                score = found
                copy_into(trial, current)
                if found > best_score + 1e-9:
                    best_score = found
                    copy_into(trial, best)
