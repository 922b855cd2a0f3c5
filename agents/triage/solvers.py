"""Triage's yardsticks: the best expected reward, given how much the team can see and share.

Beliefs here are not normalised: each holds the chance of its history too. Values scale with them.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from agents.triage.practice import triage_task
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import InputError, check_count
from teamenvs.families.layout_task import MAX_HORIZON
from teamenvs.families.triage.pomdp import ACTIONS, CLOSED, Pomdp

_MOST_DECENTRALIZED_STEPS = 2
_SEARCH_DEPTH = 3  # Steps whose readings are all enumerated, which takes 48 times the work for each.
_GRID = 100  # Divisions of each edge of the belief triangle.
_SETTLED = 1e-10

# From beliefs [B, C] to upper bounds [B] on their values, and what the best policy found earns [B, C] by condition.
Valuer = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Bounds(NamedTuple):
    """An optimum lies from `lower` to `upper`."""

    lower: float
    upper: float


def observed_value(task: TaskLike = "triage", horizon: int | None = None) -> float:
    """Return the optimum for a team that sees the condition: the value of the underlying MDP.

    Args:
        task: a task of the triage family, its name or its layout file.
        horizon: the steps to plan for. None is the task's.
    """
    pomdp, steps = _problem(task, horizon)
    return float(pomdp.prior @ _observed_values(pomdp, steps)[-1])


def blind_value(task: TaskLike = "triage", horizon: int | None = None) -> float:
    """Return the optimum for a team that ignores its readings: the value of the best open-loop plan.

    Args:
        task: a task of the triage family, its name or its layout file.
        horizon: the steps to plan for. None is the task's.
    """
    return _search_blind(*_problem(task, horizon))[0]


def blind_plan(task: TaskLike = "triage", horizon: int | None = None) -> list[tuple[str, str]]:
    """Return the joint actions, by name, that earn `blind_value` for the same `task` and `horizon`."""
    return _search_blind(*_problem(task, horizon))[1]


def joint_value(task: TaskLike = "triage", horizon: int | None = None) -> Bounds:
    """Bound the optimum for a team that shares every reading. The bounds are equal up to a horizon of 4.

    The first steps are searched in full. For the rest, values on a grid of beliefs give an upper bound by
    interpolation, since the true value is convex, and the policies found on that grid give a lower one.

    Args:
        task: a task of the triage family, its name or its layout file.
        horizon: the steps to plan for. None is the task's.
    """
    pomdp, steps = _problem(task, horizon)
    changes = pomdp.changes[..., :CLOSED]
    closes = ~changes.any(axis=(2, 3))
    goes_on = np.triu(~closes)  # Swapping the agents' actions changes nothing.
    moves = np.einsum("jcd,dr,ds->jrscd", changes[goes_on], *pomdp.likelihoods)
    moves = moves.reshape(len(moves), -1, CLOSED, CLOSED)
    back_up = partial(_back_up, pomdp.payoffs[closes], pomdp.payoffs[goes_on], moves)

    valuer: Valuer = partial(_best_payoff, pomdp.payoffs.reshape(-1, CLOSED))
    grid, uppers = _grid(), np.array(np.inf)
    for _ in range(steps - 1 - _SEARCH_DEPTH):
        earlier, (uppers, earnings) = uppers, back_up(valuer, grid)
        valuer = partial(_interpolate, uppers, earnings)
        if np.abs(uppers - earlier).max() < _SETTLED:
            break
    for _ in range(min(steps - 1, _SEARCH_DEPTH)):
        valuer = partial(back_up, valuer)
    upper, earning = valuer(pomdp.prior[None])
    lower = float(earning[0] @ pomdp.prior)
    return Bounds(lower, lower if steps <= _SEARCH_DEPTH + 1 else max(lower, float(upper[0])))


def decentralized_value(task: TaskLike = "triage", horizon: int = 2) -> float:
    """Return the Dec-POMDP optimum, for agents who never share a reading, whatever the task's `consult`.

    Args:
        task: a task of the triage family, its name or its layout file.
        horizon: 1 or 2.
    """
    pomdp, steps = _problem(task, horizon)
    if steps > _MOST_DECENTRALIZED_STEPS:
        raise InputError(
            f"the decentralized optimum is solved up to a horizon of {_MOST_DECENTRALIZED_STEPS}, not {steps}; "
            "joint_value bounds it from above"
        )
    values = pomdp.payoffs @ pomdp.prior
    if steps == 2:
        # Try each of agent 0's rules from reading to action. Agent 1 then answers each of its readings on its own.
        one, other = pomdp.likelihoods
        rules = np.array(list(itertools.product(range(len(ACTIONS)), repeat=one.shape[1])))
        next_states = np.einsum("c,ijcd->ijd", pomdp.prior, pomdp.changes[..., :CLOSED])
        answers = np.einsum("ijd,dr,ds,nrbd->ijnsb", next_states, one, other, pomdp.payoffs[rules], optimize=True)
        values = values + answers.max(axis=4).sum(axis=3).max(axis=2)
    return float(values.max())


def _problem(task: TaskLike, horizon: int | None) -> tuple[Pomdp, int]:
    task = triage_task(task)
    return task.pomdp, task.horizon if horizon is None else check_count("horizon", horizon, most=MAX_HORIZON)


def _observed_values(pomdp: Pomdp, steps: int) -> list[np.ndarray]:
    """The value [C] of each condition, for 0 to `steps` steps left."""
    values = [np.zeros(CLOSED)]
    for _ in range(steps):
        values.append((pomdp.payoffs + pomdp.changes[..., :CLOSED] @ values[-1]).max(axis=(0, 1)))
    return values


def _search_blind(pomdp: Pomdp, steps: int) -> tuple[float, list[tuple[str, str]]]:
    """Lengthen all plans step by step, dropping those that could not win even if the condition came into view."""
    pairs = list(itertools.combinations_with_replacement(range(len(ACTIONS)), 2))
    payoffs, changes = (np.array([table[pair] for pair in pairs]) for table in (pomdp.payoffs, pomdp.changes))
    best, best_plan = -np.inf, np.empty(0, int)
    plans, earned, beliefs = np.empty((1, 0), int), np.zeros(1), pomdp.prior[None]
    for ceiling in _observed_values(pomdp, steps - 1)[::-1]:
        plans = np.column_stack([plans.repeat(len(pairs), axis=0), np.tile(np.arange(len(pairs)), len(plans))])
        earned = (earned[:, None] + beliefs @ payoffs.T).ravel()
        beliefs = np.einsum("bc,jcd->bjd", beliefs, changes[..., :CLOSED]).reshape(-1, CLOSED)
        totals = np.where(~beliefs.any(axis=1) | (plans.shape[1] == steps), earned, -np.inf)
        if totals.max() > best:
            best, best_plan = totals.max(), plans[totals.argmax()]
        may_win = earned + beliefs @ ceiling > best
        plans, earned, beliefs = plans[may_win], earned[may_win], beliefs[may_win]
        if not len(plans):
            break
    return float(best), [(ACTIONS[pairs[pair][0]], ACTIONS[pairs[pair][1]]) for pair in best_plan]


def _best_payoff(payoffs: np.ndarray, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    earnings = payoffs[(beliefs @ payoffs.T).argmax(axis=1)]
    return np.vecdot(earnings, beliefs), earnings


def _back_up(
    closing_payoffs: np.ndarray, payoffs: np.ndarray, moves: np.ndarray, later: Valuer, beliefs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Look one step ahead. `moves[J, O, C, C]` is the chance of each pair of readings and next condition."""
    uppers, earnings = _best_payoff(closing_payoffs, beliefs)
    for payoff, move in zip(payoffs, moves, strict=True):
        next_uppers, next_earnings = later((beliefs @ move).reshape(-1, CLOSED))
        uppers = np.maximum(uppers, beliefs @ payoff + next_uppers.reshape(len(move), -1).sum(axis=0))
        earning = payoff + (next_earnings.reshape(len(move), -1, CLOSED) @ move.swapaxes(1, 2)).sum(axis=0)
        earnings = np.where((np.vecdot(earning - earnings, beliefs) > 0)[:, None], earning, earnings)
    return uppers, earnings


def _grid() -> np.ndarray:
    """Point (i, j), for j <= i, gives i / _GRID to serious or critical, and j / _GRID to critical."""
    worse, worst = np.tril_indices(_GRID + 1)
    return np.column_stack([_GRID - worse, worse - worst, worst]) / _GRID


def _interpolate(uppers: np.ndarray, earnings: np.ndarray, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Value each belief from the three corners of the grid's triangle around it."""
    fair, serious, critical = beliefs.T
    mass = fair + serious + critical
    worse, worst = _GRID * np.array([serious + critical, critical]) / np.where(mass > 0, mass, 1)
    row, column = (np.minimum(share.astype(int), _GRID - 1) for share in (worse, worst))
    down, across = worse - row, worst - column
    corner = row * (row + 1) // 2 + column
    corners = np.array([corner, corner + np.where(down >= across, row + 1, 1), corner + row + 2])
    weights = np.array([1 - np.maximum(down, across), abs(down - across), np.minimum(down, across)])
    best = np.einsum("kbc,bc->kb", earnings.take(corners, axis=0), beliefs).argmax(axis=0)
    return mass * (weights * uppers[corners]).sum(axis=0), earnings.take(np.choose(best, corners), axis=0)
