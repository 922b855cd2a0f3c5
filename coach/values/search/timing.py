"""What advice now would gain over silence.

A member who is off the schedule falls behind at every step, which has a cost. One intervention puts all members
right, so waiting may let it serve those too who are about to finish a sub-task or to drift off. When to speak is
then a lot-sizing problem, solved by dynamic programming over the next few steps (Wagner and Whitin, 1958). With
a budget it looks further, and counts the interventions.
"""

import math
from typing import NamedTuple

import numpy as np

from coach.values.search.annealing import ORDER, SPARED, tidy
from coach.values.search.schedule import NEVER, Objective, Problem, Schedule, build, problem_of, value_if_late
from teamenvs.common.jit import kernel, subkernel
from teamenvs.task import NONE

_LOOKAHEAD, _BUDGET_LOOKAHEAD = 12, 48
_FADE = 0.5  # Over the long gaps that a budget leaves, most members who go off the schedule find other work.
_WRONG_WAY = 2.0  # The steps lost by one step the wrong way: there and back.
_WRONG_INTENT = 1.2  # The steps lost in a step with the wrong intent, whose way may be the right one for a while.
_LISTENS_WELL = 0.7  # An acceptance.


class Members(NamedTuple):
    """What the coach knows of the members in N episodes."""

    belief: np.ndarray  # [N, A, X]
    acceptance: np.ndarray  # [N, A]
    distances_after: np.ndarray  # [N, A, K, X], with K = 0 if the task has none.
    carry_intents: np.ndarray  # [N, X]


class Forecast(NamedTuple):
    """Scratch space. Arrays over the steps ahead are [H + 1]."""

    rates: np.ndarray  # [A]: what a step of each member's delay costs.
    stakes: np.ndarray  # [A]: what it costs if the member never comes.
    stay: np.ndarray  # The probability that nobody goes off the schedule at each step.
    waste: np.ndarray  # What those who do will cost at every step after it, until they are advised.
    backlog: np.ndarray  # What those who are off it now will have cost by each step.
    costs: np.ndarray  # The least cost from each step on, if all members are then on the schedule.
    onward: np.ndarray  # The same, just after an intervention at each step.


def empty_forecast(members: int) -> Forecast:
    return Forecast(*np.zeros((2, members)), *np.zeros((5, _BUDGET_LOOKAHEAD + 1)))


@subkernel
def _next_delay(belief: np.ndarray, distances_after: np.ndarray, intent: int) -> float:
    """The steps that a member is expected to lose by its next action, which heads for whatever it intends."""
    if len(distances_after) == 0:
        return _WRONG_INTENT * (1 - belief[intent])
    least, total = math.inf, 0.0
    for after in distances_after:
        least = min(least, after[intent]) if after[intent] >= 0 else least
    for other in range(len(belief)):
        nearest, lost, ties = math.inf, 0.0, 1
        for after in distances_after:
            if 0 <= after[other] < nearest:
                nearest, lost, ties = after[other], after[intent] - least, 1
            elif after[other] == nearest:
                lost, ties = lost + after[intent] - least, ties + 1
        total += belief[other] * max(lost, 0) / ties
    return total


@subkernel
def _foresee(
    problem: Problem, objective: Objective, order: np.ndarray, schedule: Schedule, last: int, forecast: Forecast
) -> None:
    """Fill `stay` and `waste`. Members go off when they drift, and when they finish and guess what is next."""
    forecast.stay[:], forecast.waste[:] = 1, 0
    for member in range(len(schedule.firsts)):
        rate, freed, choices = _WRONG_INTENT * forecast.rates[member], 0, len(order)
        for subtask in order:
            for seat in range(problem.needs[subtask] if schedule.ends[subtask] < NEVER else 0):
                if schedule.crews[subtask, seat] == member:
                    if 0 < freed <= last:
                        forecast.stay[freed] /= choices
                        forecast.waste[freed] += rate * (1 - 1 / choices)
                    freed, choices = max(int(schedule.ends[subtask] + 0.5), 1), max(choices - 1, 1)
        for step in range(1, min(freed, last + 1)):
            forecast.stay[step] *= 1 - objective.drift
            forecast.waste[step] += rate * objective.drift


@subkernel
def _least_cost(
    forecast: Forecast, objective: Objective, onward: np.ndarray, now: int, last: int,
    all_follow: float, has_backlog: bool, fade: float,
) -> float:  # fmt: skip
    """The cost of the best time after `now` to speak next. Advice that turns out not to be needed is not given."""
    least, lost, waste = math.inf, 0.0, 0.0
    for step in range(now + 1, last + 1):
        lost += waste
        waste = fade * waste + forecast.waste[step]
        all_follow *= forecast.stay[step]
        cost = lost + has_backlog * forecast.backlog[step] + objective.price * (1 - all_follow) + onward[step]
        least = min(least, cost)
    return least


@subkernel
def _price_delays(
    problem: Problem, objective: Objective, steps_left: int, order: np.ndarray, schedule: Schedule,
    acceptance: np.ndarray, forecast: Forecast,
) -> None:  # fmt: skip
    """Fill `rates` and `stakes`, as far as advice can save them."""
    on_time, total, busy = value_if_late(problem, objective, steps_left, order, schedule, 0, 0.0), 0.0, 0
    for member, subtask in enumerate(schedule.firsts):
        forecast.rates[member] = forecast.stakes[member] = 0
        if subtask != NONE:
            late = value_if_late(problem, objective, steps_left, order, schedule, member, _WRONG_WAY)
            absent = value_if_late(problem, objective, steps_left, order, schedule, member, float(steps_left))
            forecast.rates[member], forecast.stakes[member] = max(on_time - late, 0) / _WRONG_WAY, on_time - absent
            total, busy = total + forecast.rates[member], busy + 1
    for member in range(len(acceptance)):
        # A member with time to spare in this schedule may have none in the next, so it bears some of the team's rate.
        forecast.rates[member] = acceptance[member] * (forecast.rates[member] + 0.4 * total / max(busy, 1))
        forecast.stakes[member] *= acceptance[member]


@subkernel
def _add_backlog(forecast: Forecast, member: int, is_off: float, next_delay: float, last: int) -> None:
    for step in range(1, last + 1):
        delay = next_delay + (step - 1) * max(next_delay, _WRONG_INTENT * is_off)
        forecast.backlog[step] += min(forecast.rates[member] * delay, is_off * forecast.stakes[member])


@subkernel
def _gain_of_speaking(forecast: Forecast, objective: Objective, budget: int, last: int, all_follow: float) -> float:
    """The least cost if the coach waits, less that if it speaks now. A `budget` of -1 is none."""
    costs, onward = forecast.costs, forecast.onward
    if budget == NONE:
        costs[last] = 0
        for step in range(last - 1, -1, -1):
            costs[step] = _least_cost(forecast, objective, costs, step, last, 1.0, False, 1.0)
        return _least_cost(forecast, objective, costs, 0, last, all_follow, True, 1.0) - costs[0]
    costs[:last], costs[last] = math.inf, 0
    for _ in range(min(budget, last)):  # Each pass allows one more intervention.
        for step in range(last + 1):
            onward[step] = costs[step]
        for step in range(last):
            costs[step] = _least_cost(forecast, objective, onward, step, last, 1.0, False, _FADE)
    return _least_cost(forecast, objective, costs, 0, last, all_follow, True, _FADE) - costs[0]


@kernel
def weigh(
    batch: Problem, objective: Objective, steps_left: np.ndarray, budgets: np.ndarray, on_course: float,
    plans: np.ndarray, members: Members, schedule: Schedule, forecast: Forecast, intents: np.ndarray, gain: np.ndarray,
) -> None:  # fmt: skip
    """Write the `intents[N, A]` that begin each plan, and the `gain[N]` of advising them.

    A member gets -1 if it is idle, holds its intent with probability `on_course`, or is not worth its message.
    `budgets[N]` are the interventions left, or -1 for any number.
    """
    for env in range(len(plans)):
        problem, plan, acceptance = problem_of(batch, env), plans[env], members.acceptance[env]
        order, left, budget = plan[ORDER, : tidy(problem, plan)[1]], max(steps_left[env], 1), budgets[env]
        last = min(left, _LOOKAHEAD if budget == NONE else _BUDGET_LOOKAHEAD)
        build(problem, objective, steps_left[env], order, plan[SPARED], schedule)
        _price_delays(problem, objective, steps_left[env], order, schedule, acceptance, forecast)
        _foresee(problem, objective, order, schedule, last, forecast)

        forecast.backlog[:], intents[env], all_follow, at_stake, messages = 0, NONE, 1.0, 0.0, 0
        for member, subtask in enumerate(schedule.firsts):
            if subtask == NONE:
                continue
            intent = members.carry_intents[env, subtask] if problem.is_held[subtask] else subtask
            belief = members.belief[env, member]
            is_off, next_delay = 1 - belief[intent], _next_delay(belief, members.distances_after[env, member], intent)
            worth = is_off * (forecast.stakes[member] + acceptance[member] * objective.price)
            if belief[intent] >= on_course or (objective.member_cost > 0 and worth < objective.member_cost):
                continue
            intents[env, member], messages = intent, messages + 1
            _add_backlog(forecast, member, is_off, next_delay, last)
            all_follow *= 1 - is_off * min(3 * acceptance[member], 1)  # One who hardly listens is given up on.
            at_stake += is_off * forecast.stakes[member]

        share = NONE if budget == NONE else max(-(-budget * last // left), 1)  # For the steps that it looks at.
        # Those who are off the schedule need their messages whenever the coach speaks, if it does at all.
        timely = _gain_of_speaking(forecast, objective, share, last, all_follow)
        gain[env] = min(timely, at_stake - messages * objective.member_cost)
        keenest = 0.0
        for own in acceptance:
            keenest = max(keenest, own)
        # A member's part in a schedule pays only if the others play theirs, and so not where none listens well.
        gain[env] *= min(keenest / _LISTENS_WELL, 1.0)
