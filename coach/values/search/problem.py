"""Putting a task's sub-tasks in a team's own time.

The constants here and in the search were chosen on generated towns with the seeds 100 to 104.
"""

import numpy as np

from coach.values.interface import Settings
from coach.values.search.motion import Motion
from coach.values.search.schedule import NEVER, Objective, Problem
from coach.values.search.subtasks import Described
from teamenvs.task import NONE


def objective_of(subtasks: Described, motion: Motion, settings: Settings, horizon: int) -> Objective:
    """The more a team drifts, the less its times can be trusted, and the more a reward in hand is worth."""
    price, is_late = max(settings.cost + settings.delta, 0.0), settings.delay > 0
    is_free = not (price or settings.member_cost or is_late) and settings.budget is None
    drift = 0.0 if is_free else motion.drift  # Free advice undoes it at once.
    unrepaired = 0.6 if settings.budget is None and not is_late else 0.8
    return Objective(
        step_reward=subtasks.step_reward,
        price=price,
        member_cost=settings.member_cost,
        loyalty=settings.member_cost + price * (0.4 if is_late else 0.15),  # Or every small error changes the plan.
        variance=0.01 + 0.4 * motion.variance + unrepaired * drift,
        drift=drift,
        haste=min(0.1 + 12 * drift, 0.36) / horizon,
        ends_apart=subtasks.needs.shape[1] * (subtasks.onward.shape[1] > 1),
    )


def pose(
    subtasks: Described,
    motion: Motion,
    objective: Objective,
    belief: np.ndarray,
    acceptance: np.ndarray,
    budgets: np.ndarray,
) -> Problem:
    """Return the problems of N episodes, given `belief[N, A, X]`, `acceptance[N, A]` and the `budgets[N]` left."""
    size, members, intents = belief.shape
    pace = motion.pace * (1 + 0.6 * objective.drift)
    approach, onward = (np.where(steps < 0, NEVER, pace * steps) for steps in (subtasks.approach, subtasks.onward))
    if acceptance.min() < 1:
        # Each refusal is a step the wrong way and one back. At worst a member goes as far as it can, and returns.
        farthest = pace * subtasks.approach.max(axis=(1, 2))[:, None]
        refusals = np.minimum((1 - acceptance) / np.maximum(acceptance, 1e-9), farthest)
        approach += 2 * refusals[..., None] * (1 - belief)

    travel = np.empty((size, intents, members + onward.shape[1] * intents), np.float32)
    travel[..., :members] = approach.swapaxes(1, 2)
    travel[..., members:] = onward.reshape(len(onward), -1, intents).swapaxes(1, 2)
    needs, is_held = subtasks.needs * (subtasks.needs <= members), np.zeros((size, intents), bool)
    if (is_loaded := subtasks.holds != NONE).any():
        # A sub-task in hand is open to its holders alone, and nothing else is open to them until it ends.
        holding = subtasks.holds[:, None] == np.arange(intents)[:, None]  # [N, X, A]
        is_held = (holders := holding.sum(axis=2)) > 0
        needs, belief = np.where(is_held, holders, needs), np.where(is_loaded[..., None], 1.0, belief)
        np.copyto(travel[..., :members], NEVER * ~holding, where=is_loaded[:, None] | is_held[..., None])
    return Problem(
        needs=needs,
        pays=subtasks.pays,
        durations=subtasks.work + motion.carrying_pace * subtasks.carry,
        groups=subtasks.same_as,
        is_held=is_held,
        travel=travel,
        agreement=belief,
        waiting_cost=_waiting_cost(subtasks, objective, budgets)[:, None],
    )


def _waiting_cost(subtasks: Described, objective: Objective, budgets: np.ndarray) -> np.ndarray:
    """A member who waits draws others off their way. That costs advice or, if there is little left, their work."""
    cost = np.full(len(budgets), objective.price * min(2.3 * objective.drift, 0.115))
    if budgets[0] == NONE:
        return cost
    pay_each = (subtasks.pays * (subtasks.needs > 0)).sum(axis=1) / subtasks.needs.sum(axis=1).clip(1)
    unrepaired = np.minimum((3 / budgets.clip(1)) ** 3, 1)
    return np.maximum(cost, 0.7 * unrepaired * objective.drift * (subtasks.holds.shape[1] - 1) * pay_each)
