"""Turning an order of the sub-tasks into a schedule, and what that is worth.

Each sub-task in turn goes to the members who can be there first (list scheduling). Times are expected values, so
the last of several arrivals is a smooth maximum, and a reward near the deadline counts by its chance of coming.
"""

import math
from typing import NamedTuple

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.task import NONE

NEVER = 1e6  # Steps to a place that cannot be reached.
_ADVICE_SHARE = 0.3  # Of an intervention, which each sub-task is expected to need.
_TIE_BREAK = 0.02  # Where only the last end counts, the others count for this much of it.


class Problem(NamedTuple):
    """One episode's sub-tasks, in the team's own time. In a batch, each array has a first axis N.

    A member is in one of R places: the first A are where the members are now, and the rest are ends of sub-tasks.
    """

    needs: np.ndarray  # [X]
    pays: np.ndarray  # [X]
    durations: np.ndarray  # [X]
    groups: np.ndarray  # [X]
    is_held: np.ndarray  # [X]
    travel: np.ndarray  # [X, R]: steps to each sub-task from each place.
    agreement: np.ndarray  # [A, X]: the probability that a member needs no advice to take up a sub-task.
    waiting_cost: np.ndarray  # [1]: of each step that a member waits for the rest of its crew.


class Objective(NamedTuple):
    """What all episodes share."""

    step_reward: float
    price: float  # Of an intervention.
    member_cost: float  # Of a message.
    loyalty: float  # What it is worth that a member need not change its intent.
    variance: float  # What each step adds to the variance of a time.
    drift: float  # The probability that a member drops a sound intent in a step.
    haste: float  # The share of its pay that a sub-task loses for each step until it ends.
    ends_apart: int  # How far apart two members' places are after one sub-task: 0 if they share it, or else X.


class Schedule(NamedTuple):
    """Who does what, and when. It is scratch space, which `build` fills."""

    crews: np.ndarray  # [X, A]: the first `needs` of a row.
    ends: np.ndarray  # [X]: when each sub-task ends; NEVER if it is left out.
    firsts: np.ndarray  # [A]: each member's first sub-task, or -1.
    free: np.ndarray  # [A]: when each member is next free.
    places: np.ndarray  # [A]
    arrivals: np.ndarray  # [A]
    is_paid: np.ndarray  # [X], by group.


def empty_schedule(members: int, intents: int) -> Schedule:
    crews, (firsts, places) = np.zeros((intents, members), np.int64), np.zeros((2, members), np.int64)
    free, arrivals = np.zeros((2, members))
    return Schedule(crews, np.zeros(intents), firsts, free, places, arrivals, np.zeros(intents, bool))


@subkernel
def problem_of(batch: Problem, env: int) -> Problem:
    return Problem(
        batch.needs[env], batch.pays[env], batch.durations[env], batch.groups[env], batch.is_held[env],
        batch.travel[env], batch.agreement[env], batch.waiting_cost[env],
    )  # fmt: skip


@subkernel
def _later(one: float, other: float, objective: Objective) -> float:
    """The expected maximum of two uncertain times, as a parabola that joins the two asymptotes."""
    latest = max(one, other)
    width = 3 * math.sqrt(objective.variance * latest) + 1e-6
    return latest + max(width - abs(one - other), 0) ** 2 / (4 * width)


@subkernel
def _prob_in_time(end: float, steps_left: int, objective: Objective) -> float:
    """A cubic that is close to the normal distribution function."""
    slack = (steps_left + 0.5 - end) / (2.2 * math.sqrt(objective.variance * end) + 0.5)
    slack = min(max(slack, -1), 1)
    return 0.5 + slack * (0.75 - 0.25 * slack * slack)


@subkernel
def _worth(problem: Problem, objective: Objective, subtask: int, end: float, steps_left: int) -> float:
    pay = problem.pays[subtask] * max(1 - objective.haste * end, 0.5)
    if objective.step_reward == 0 and not problem.is_held[subtask]:
        pay -= _ADVICE_SHARE * objective.price + problem.needs[subtask] * objective.member_cost
    return pay * _prob_in_time(end, steps_left, objective) + _TIE_BREAK * end * objective.step_reward


@subkernel
def _cost_of_time(schedule: Schedule, objective: Objective, steps_left: int) -> float:
    """What the steps cost until the last member is done, or the deadline."""
    if objective.step_reward == 0:
        return 0.0
    last = schedule.free[0]
    for member in range(1, len(schedule.free)):
        if schedule.free[member] != last:  # The members of a crew end together.
            last = _later(last, schedule.free[member], objective)
    return -objective.step_reward * (last + steps_left - _later(last, steps_left, objective))


@subkernel
def _begin(schedule: Schedule) -> None:
    for member in range(len(schedule.free)):
        schedule.free[member], schedule.places[member] = 0, member


@subkernel
def _occupy(problem: Problem, objective: Objective, schedule: Schedule, subtask: int, end: float) -> None:
    for seat in range(problem.needs[subtask]):
        member = unsigned(schedule.crews[subtask, seat])
        schedule.free[member] = end
        schedule.places[member] = len(schedule.free) + member * objective.ends_apart + subtask


@subkernel
def _pick_crew(
    problem: Problem, objective: Objective, schedule: Schedule, subtask: int, spared: int
) -> tuple[float, float]:
    """Choose the members who can be there first, but for `spared`. Return when the first arrives, and the end."""
    arrivals, travel, first, start = schedule.arrivals, problem.travel[subtask], 0.0, 0.0
    for member in range(len(arrivals)):
        arrivals[member] = schedule.free[member] + travel[unsigned(schedule.places[member])]
    if spared != NONE:
        arrivals[spared] = NEVER
    for seat in range(problem.needs[subtask]):
        nearest, soonest = 0, arrivals[0]
        for member in range(1, len(arrivals)):
            nearest, soonest = (member, arrivals[member]) if arrivals[member] < soonest else (nearest, soonest)
        schedule.crews[subtask, seat], arrivals[unsigned(nearest)] = nearest, NEVER
        first, start = (first, _later(start, soonest, objective)) if seat else (soonest, soonest)
    return first, start + problem.durations[subtask]


@kernel
def build(
    problem: Problem, objective: Objective, steps_left: int, order: np.ndarray, spared: np.ndarray, schedule: Schedule
) -> float:
    """Schedule the sub-tasks in `order`, each without the member that `spared[X]` names. Return the value."""
    _begin(schedule)
    schedule.firsts[:], schedule.is_paid[:], value = NONE, False, 0.0
    for index in range(len(order)):
        subtask = unsigned(order[index])
        schedule.ends[subtask] = NEVER
        if schedule.is_paid[unsigned(problem.groups[subtask])]:
            continue
        first_arrival, end = _pick_crew(problem, objective, schedule, subtask, spared[subtask])
        if end >= NEVER:
            value += objective.step_reward * NEVER
            continue
        worth = _worth(problem, objective, subtask, end, steps_left)
        if worth > 0 or objective.step_reward < 0:  # Where time costs, the task ends only when all is done.
            value += worth - problem.waiting_cost[0] * (end - problem.durations[subtask] - first_arrival)
            schedule.ends[subtask], schedule.is_paid[unsigned(problem.groups[subtask])] = end, True
            _occupy(problem, objective, schedule, subtask, end)
            for seat in range(problem.needs[subtask]):
                member = unsigned(schedule.crews[subtask, seat])
                schedule.firsts[member] = subtask if schedule.firsts[member] == NONE else schedule.firsts[member]
    return value - _cost_of_time(schedule, objective, steps_left)


@kernel
def value_if_late(
    problem: Problem, objective: Objective, steps_left: int, order: np.ndarray, schedule: Schedule,
    late: int, delay: float,
) -> float:  # fmt: skip
    """Return the value of a built schedule, with the same crews, if the member `late` sets out after `delay`."""
    _begin(schedule)
    schedule.free[late], value = delay, 0.0
    for subtask in order:
        if schedule.ends[subtask] < NEVER:
            start = 0.0
            for seat in range(problem.needs[subtask]):
                member = schedule.crews[subtask, seat]
                arrival = schedule.free[member] + problem.travel[subtask, schedule.places[member]]
                start = _later(start, arrival, objective) if seat else arrival
            end = start + problem.durations[subtask]
            value += _worth(problem, objective, subtask, end, steps_left)
            _occupy(problem, objective, schedule, subtask, end)
    return value - _cost_of_time(schedule, objective, steps_left)
