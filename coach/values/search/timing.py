"""What advice now would gain over silence.

A member who is off the schedule falls behind at every step, which has a cost. One intervention puts all members
right, so waiting may let it serve those too who are about to finish a sub-task or to drift off. When to speak is
then a lot-sizing problem, solved by dynamic programming over the next few steps (Wagner and Whitin, 1958).
"""

import math
from typing import NamedTuple

import numpy as np

from coach.values.search.annealing import ORDER, SPARED, tidy
from coach.values.search.schedule import NEVER, Problem, Schedule, Terms, build, problem_of, value_if_late
from teamenvs._core.jit import kernel, subkernel
from teamenvs.task import NONE

_LOOKAHEAD = 12


class Members(NamedTuple):
    """What the coach knows of the members in N episodes."""

    belief: np.ndarray  # [N, A, X]
    acceptance: np.ndarray  # [N, A]
    policy: np.ndarray  # [N, A, X, K]
    carry_intents: np.ndarray  # [N, A]: the intent that goes with a member's load, or -1.


class Forecast(NamedTuple):
    """Scratch space. Arrays over the steps ahead are [H + 1]."""

    rates: np.ndarray  # [A]: what a step of each member's delay costs.
    stay: np.ndarray  # The probability that nobody goes off the schedule at each step.
    waste: np.ndarray  # What those who do will cost at every step after it, until they are advised.
    backlog: np.ndarray  # What those who are off it now will have cost by each step.
    costs: np.ndarray  # The least cost from each step on, if all members are then on the schedule.


def empty_forecast(members: int) -> Forecast:
    return Forecast(np.zeros(members), *np.zeros((4, _LOOKAHEAD + 1)))


@subkernel
def _straying(belief: np.ndarray, policy: np.ndarray, intent: int) -> float:
    """The probability that a member's next action is not what `intent` would have it do (total variation)."""
    total = 0.0
    for other in range(len(belief)):
        for action in range(policy.shape[1]):
            total += belief[other] * abs(policy[other, action] - policy[intent, action])
    return total / 2


@subkernel
def _foresee(problem: Problem, terms: Terms, order: np.ndarray, schedule: Schedule, forecast: Forecast) -> None:
    """Fill `stay` and `waste`. Members go off when they drift, and when they finish and guess what is next."""
    forecast.stay[:], forecast.waste[:] = 1, 0
    for member in range(len(schedule.firsts)):
        rate, freed, choices = 1.3 * forecast.rates[member], 0, len(order)
        for subtask in order:
            for seat in range(problem.needs[subtask] if schedule.ends[subtask] < NEVER else 0):
                if schedule.crews[subtask, seat] == member:
                    if 0 < freed <= _LOOKAHEAD:
                        forecast.stay[freed] /= choices
                        forecast.waste[freed] += rate * (1 - 1 / choices)
                    freed, choices = max(int(schedule.ends[subtask] + 0.5), 1), max(choices - 1, 1)
        for step in range(1, min(freed, _LOOKAHEAD + 1)):
            forecast.stay[step] *= 1 - terms.drift
            forecast.waste[step] += rate * terms.drift


@subkernel
def _least_cost(forecast: Forecast, terms: Terms, now: int, last: int, all_follow: float, has_backlog: bool) -> float:
    """The cost of the best time after `now` to speak next. Advice that turns out not to be needed is not given."""
    least, lost, waste = math.inf, 0.0, 0.0
    for step in range(now + 1, last + 1):
        lost += waste
        waste += forecast.waste[step]
        all_follow *= forecast.stay[step]
        cost = lost + has_backlog * forecast.backlog[step] + terms.price * (1 - all_follow) + forecast.costs[step]
        least = min(least, cost)
    return least


@kernel
def weigh(
    batch: Problem, terms: Terms, steps_left: np.ndarray, plans: np.ndarray, members: Members, schedule: Schedule,
    forecast: Forecast, intents: np.ndarray, gain: np.ndarray,
) -> None:  # fmt: skip
    """Write the `intents[N, A]` that begin each plan, or -1, and the `gain[N]` of advising them."""
    for env in range(len(plans)):
        problem, plan, clock = problem_of(batch, env), plans[env], steps_left[env]
        order = plan[ORDER, : tidy(problem, plan)[1]]
        build(problem, terms, clock, order, plan[SPARED], schedule)
        on_time = value_if_late(problem, terms, clock, order, schedule, 0, 0.0)
        total, busy = 0.0, 0
        for member in range(len(schedule.firsts)):
            forecast.rates[member] = (
                max(on_time - value_if_late(problem, terms, clock, order, schedule, member, 2.0), 0) / 2
            )
            total, busy = total + forecast.rates[member], busy + (schedule.firsts[member] != NONE)

        forecast.backlog[:], all_follow, at_stake = 0, 1.0, 0.0
        for member in range(len(schedule.firsts)):
            intent, accepts = members.carry_intents[env, member], members.acceptance[env, member]
            intents[env, member] = intent = schedule.firsts[member] if intent == NONE else intent
            if schedule.firsts[member] == NONE:
                continue
            rate = forecast.rates[member] = (
                accepts * (forecast.rates[member] + 0.5 * (total / busy - forecast.rates[member])) * 1.5
            )
            belief = members.belief[env, member]
            is_off, strays = 1 - belief[intent], _straying(belief, members.policy[env, member], intent)
            stake = (
                accepts
                * is_off
                * (on_time - value_if_late(problem, terms, clock, order, schedule, member, float(clock)))
            )
            for step in range(1, _LOOKAHEAD + 1):
                delay = 2 * strays + (step - 1) * max(2 * strays, 1.3 * is_off)
                forecast.backlog[step] += min(rate * delay, stake)
            all_follow *= 1 - is_off * min(3 * accepts, 1)
            at_stake += stake

        _foresee(problem, terms, order, schedule, forecast)
        last = min(max(clock, 1), _LOOKAHEAD)
        forecast.costs[last] = 0
        for step in range(last - 1, -1, -1):
            forecast.costs[step] = _least_cost(forecast, terms, step, last, 1.0, False)
        gain[env] = min(_least_cost(forecast, terms, 0, last, all_follow, True) - forecast.costs[0], at_stake)
