"""Ng and Russell's linear program for inverse reinforcement learning, in sparse form.

With P the demonstrated policy's transitions and T[a] those of an action:

    maximise    sum(t) - penalty * sum(|L|)
    subject to  (I - discount * P) V = L
                margin <= t[s] <= (P[s] - T[a][s]) V   for each demonstrated state s and each other action a

Keeping V as variables avoids the inverse of (I - discount * P), which would fill every row.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linprog

from agents.legibility.function import DEFAULT_DISCOUNT, MAX_DISCOUNT, Legibility
from agents.legibility.process import Process, process_of
from teamenvs.common.errors import InputError, check_choice, check_number
from teamenvs.families.legibility.layouts import GridLike
from teamenvs.task import NONE

VARIANTS = ("plain", "capped", "signed")
_CAP = 0.5
_ZERO = 1e-7
_SOLVED, _INFEASIBLE = 0, 2  # Statuses of linprog.


def learn_legibility(
    task: GridLike,
    policy: ArrayLike,
    variant: str = "plain",
    *,
    discount: float = DEFAULT_DISCOUNT,
    penalty: float = 1.0,
    margin: float = 0.0,
) -> Legibility:
    """Learn a legibility function by inverse RL, with Ng and Russell's linear program.

    It is the function under which the policy leads the next-best actions by the most, less an L1 penalty.

    Args:
        task: any one-agent task, its name or layout file, or the side of a square gridworld.
        policy: the demonstrated action in each state [S]. States where it is -1 set no terms.
        variant: values lie from 0 to 1 (`plain`), from 0 to 0.5 outside finished states (`capped`), or from -1 to 1
            (`signed`).
        discount: at most 0.999.
        penalty: the weight of the L1 term.
        margin: the least lead of every demonstrated action.

    Raises:
        InputError: if no function has that margin, or the best one is all zero.
    """
    check_choice("variant", variant, VARIANTS)
    check_number("penalty", penalty, least=0)
    check_number("margin", margin, least=0)
    process = process_of(task)
    program = _Program(process, policy, check_number("discount", discount, 0, MAX_DISCOUNT), variant == "signed")
    most = np.where(process.finished | (variant != "capped"), 1, _CAP)
    values, objective = program.solve(penalty, margin, most)
    if np.abs(values).max() < _ZERO:
        limit = program.largest_penalty()
        if limit < _ZERO:
            raise InputError(f"L is all zero at any penalty: no {variant} function favours the demonstrated actions")
        raise InputError(f"the penalty {penalty:g} is so large that L is all zero; use one below {limit:.4g}")
    return Legibility(process.task, values, discount, objective)


class _Program:
    """The variables are V[S], then t[D] for the demonstrated states, then L[S] and, if signed, its negative part."""

    def __init__(self, process: Process, policy: ArrayLike, discount: float, signed: bool) -> None:
        policy = process.check_policy(policy)
        is_shown = (policy != NONE) & ~process.finished
        is_rival = process.allowed & (np.arange(process.allowed.shape[1]) != policy[:, None])
        states, rivals = np.nonzero(is_rival & is_shown[:, None])
        if not len(states):
            raise InputError("the policy shows no choice to learn from: it has no action in any state that offers two")
        shown, margin_of = np.unique(states, return_inverse=True)

        chosen, identity = process.following(policy), sparse.eye_array(process.size)
        parts = sparse.hstack([identity, -identity]) if signed else identity
        margins = sparse.eye_array(len(shown), format="csr")[margin_of]
        bellman = [identity - discount * chosen, None, -parts]
        leads = [process.after(states, rivals) - chosen[states], margins, None]
        rows = sparse.block_array([bellman, leads], format="csr")
        self._bellman: Any = rows[: process.size]
        self._leads, self._parts = rows[process.size :], parts
        self._sizes = process.size, len(shown), parts.shape[1]

    def solve(self, penalty: float, margin: float, most: np.ndarray) -> tuple[np.ndarray, float]:
        """Return L, whose magnitude is at most `most[S]`, and the objective."""
        most = np.resize(most, self._sizes[2])
        result = self._run(penalty, margin, most, self._leads, np.zeros(self._leads.shape[0]))
        return self._parts @ result.x[-len(most) :].clip(0, most), -result.fun

    def largest_penalty(self) -> float:
        """The most lead that one unit of |L| can buy. At any higher price, L = 0 is best."""
        spending = sparse.csr_array(np.repeat([0.0, 0.0, 1.0], self._sizes)[None])
        limits = np.append(np.zeros(self._leads.shape[0]), 1)
        return -self._run(0, 0, np.ones(self._sizes[2]), sparse.vstack([self._leads, spending]), limits).fun

    def _run(self, penalty: float, margin: float, most: np.ndarray, rows: Any, limits: np.ndarray) -> Any:
        costs = np.repeat([0, -1, penalty], self._sizes)
        lower = np.repeat([-np.inf, margin, 0], self._sizes)
        upper = np.append(np.full(sum(self._sizes[:2]), np.inf), most)
        bounds = np.stack([lower, upper], axis=1).tolist()
        result = linprog(costs, rows, limits, self._bellman, np.zeros(self._sizes[0]), bounds, method="highs-ipm")
        if result.status == _INFEASIBLE:
            raise InputError(
                f"the program is infeasible: no function within its bounds lets every demonstrated action lead "
                f"by the margin {margin:g}. Lower it; a margin of 0 is always feasible"
            )
        if result.status != _SOLVED:
            raise RuntimeError(f"HiGHS did not solve the program: {result.message}")
        return result
