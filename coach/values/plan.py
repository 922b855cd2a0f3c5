"""Advice by exact values. They know the time and the budget that are left, and that the coach can advise later."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from coach.learning.beliefs import TIE
from coach.values.induction import Layers, Prospects, layers_by_budget
from coach.values.interface import ON_COURSE, Settings, Values, View
from coach.values.offers import best_offer
from teamenvs import Features
from teamenvs.common.jit import bound, kernel, subkernel, unsigned
from teamenvs.common.simd import (
    Hint,
    Lanes,
    aligned,
    as_tuple,
    check_shapes,
    gather,
    length,
    load,
    maximum,
    prefetch,
    store,
    unrolled,
)
from teamenvs.task import NONE

_ROUNDING = 1e-5  # Values are stored as float32, whose noise must not pass for a gain.
_DOUBTS = (0.0, 0.25, 0.5, 1.0)  # Each variant's discount on what a kept intervention will be worth.
_BLOCK = 8  # Episodes that are decided at once, one in each lane. A lone one is quicker in two.

_Call = tuple[Callable[[], None], tuple[np.ndarray, np.ndarray]]  # With the advice and gain that it writes.


class ExactValues(Values):
    """Plans as if intents were visible, and then averages over the belief (QMDP)."""

    notice = 1.0  # The probability, in each later step, that the coach sees the need for advice in time to give it.
    p_slow, pace = 0.0, 1.0  # The probability that the team is slower than its model, and its speed if so.

    def best_advice(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        if self.settings.member_cost or self.settings.budget is not None:
            return self._best_within_limits(view)
        decide, decision = self._bound.get(view) or self._prepare(view)
        decide()
        return decision

    def _best_within_limits(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """The general form of `_decide`, in which each member may be left out, and advice uses up the budget."""
        left, rows, layers = self.budget_left(view), view.row, self._layers
        kept, spent = np.empty((2, len(rows), layers[0].values.shape[1]))
        for values, budgets in (kept, left), (spent, left - 1):
            budgets = budgets.clip(0, len(layers) - 1)
            for budget in np.unique(budgets):
                own = budgets == budget
                in_time, if_slow = (
                    layers[budget].at((view.steps_left[own] * pace + 0.5).astype(int), rows[own])
                    for pace in (1, self.pace)
                )
                values[own] = (1 - self.p_slow) * in_time + self.p_slow * if_slow
        kept -= _DOUBTS[self.variant] * (kept - spent)
        advice, gain = best_offer(kept, spent, view, self.acceptance(view), self.settings)
        advice[(gain <= self.margin + _ROUNDING) | (left == 0)] = NONE
        return advice, gain

    def _prepare(self, view: View) -> _Call:
        size, members, intents = view.belief.shape
        advice, gain, is_bound = np.empty((size, members), np.int64), np.empty(size), view.is_live and view.has_rows
        lanes = 2 if is_bound and size <= 2 else _BLOCK
        arguments = (
            *map(unrolled, (lanes, members, intents)), *self._layers[0], self.p_slow, self.pace, view.row,
            view.steps_left, view.belief, view.belief_if_ignored,
            self.acceptance(view) if view.acceptance is None else view.acceptance, self.advisable, self.margin,
            np.empty((-(-size // lanes), 3, lanes), np.int64), aligned(3, intents**members, lanes), advice, gain,
        )  # fmt: skip
        if not is_bound:
            return partial(_decide, *arguments), (advice, gain)
        return self._bound.setdefault(view, (bound(_decide, *arguments), (advice, gain)))

    @cached_property
    def _bound(self) -> dict[View, _Call]:
        return {}

    @cached_property
    def _layers(self) -> list[Layers]:
        prospects = Prospects(self.price, self.settings.member_cost, self.notice, tuple(self.p_accept))
        return layers_by_budget(self.model, prospects, self.settings.budget)


class HedgedValues(ExactValues):
    """Does not count on its later self: intents will only be inferred, and the team may be slower than its model.

    So it speaks while there is still time to spare, and of two plans that would both do, it takes the quicker.
    """

    notice, p_slow, pace = 2 / 3, 0.1, 0.5

    @classmethod
    def count_variants(cls, task: Features, settings: Settings) -> int:
        return 1 if settings.budget is None else len(_DOUBTS)


@kernel
def _decide(
    across: Hint, members_hint: Hint, hint: Hint, layer_rows: np.ndarray, stored: np.ndarray, p_slow: float,
    pace: float, rows: np.ndarray, steps_left: np.ndarray, belief: np.ndarray, belief_if_ignored: np.ndarray,
    acceptance: np.ndarray, advisable: np.ndarray, margin: float, blocks: np.ndarray, scratch: np.ndarray,
    advice: np.ndarray, gain: np.ndarray,
) -> None:  # fmt: skip
    check_shapes((across,), (blocks, scratch))
    check_shapes((members_hint, hint), (belief, belief_if_ignored))
    size, members, intents = len(belief), length(members_hint, advisable), length(hint, belief[0, 0])
    joint_intents, count = 1, (size + len(across) - 1) // len(across)
    for _ in range(members):
        joint_intents *= intents
    if stored.shape[1] != joint_intents:  # From here on, LLVM knows the length of a row.
        raise ValueError("the values are of another team")
    values, averaged, probs = scratch[0], scratch[1], scratch[2]
    for block in range(count):
        for lane in range(len(across)):
            env = blocks[block, 0, lane] = unsigned(min(block * len(across) + lane, size - 1))
            blocks[block, 1, lane] = _stored_row(layer_rows, steps_left[env], rows[env])
            blocks[block, 2, lane] = _stored_row(layer_rows, int(steps_left[env] * pace + 0.5), rows[env])

    for block in range(count):
        envs = as_tuple(across, blocks[block, 0])
        in_time, if_slow = as_tuple(across, blocks[block, 1]), as_tuple(across, blocks[block, 2])
        if block + 1 < count:
            for lane in range(len(across)):
                prefetch(stored[unsigned(blocks[block + 1, 1, lane])])
                prefetch(stored[unsigned(blocks[block + 1, 2, lane])])
        for at in range(joint_intents):
            own, slower = gather(stored, in_time, (at,)), gather(stored, if_slow, (at,))
            store(values[at], 0, (1 - p_slow) * own + p_slow * slower)

        left, stride = values, joint_intents
        for member in range(members):
            stride //= intents
            for intent in range(intents):
                store(probs[intent], 0, gather(belief, envs, (member, intent)))
            for at in range(stride):
                store(averaged[at], 0, _average(across, probs, intents, left, at, stride))
            left = averaged

        # One member at a time, its axis turns from its intent into the intent that it is offered.
        stride = joint_intents
        for member in range(members):
            span, stride = stride, stride // intents
            p_accept = gather(acceptance, envs, (member,)) * int(advisable[member])
            for intent in range(intents):
                store(probs[intent], 0, gather(belief_if_ignored, envs, (member, intent)))
            for start in range(0, joint_intents, span):
                for at in range(start, start + stride):
                    ignored = (1 - p_accept) * _average(across, probs, intents, values, at, stride)
                    for intent in range(intents):
                        offered = values[unsigned(at + intent * stride)]
                        store(offered, 0, p_accept * load(across, offered, 0) + ignored)

        tops = load(across, values[0], 0)
        for at in range(1, joint_intents):
            tops = maximum(tops, load(across, values[at], 0))
        store(probs[0], 0, tops)
        for lane in range(len(across)):
            env, top = unsigned(blocks[block, 0, lane]), probs[0, lane]
            gain[env] = top - averaged[0, lane]
            for member in range(members):
                advice[env, member] = NONE
            if gain[env] > margin + _ROUNDING:
                best = 0
                for at in range(joint_intents - 1, -1, -1):  # The first of the best, with no branch to mispredict.
                    best = at if values[at, lane] >= top - TIE else best
                for member in range(members - 1, -1, -1):
                    offer = unsigned(best) % unsigned(intents)
                    advice[env, member] = (
                        offer if advisable[member] & (belief[env, member, offer] < ON_COURSE) else NONE
                    )
                    best = unsigned(best) // unsigned(intents)


@subkernel
def _stored_row(layer_rows: np.ndarray, steps_left: int, row: int) -> int:
    return layer_rows[unsigned(min(max(steps_left, 1), len(layer_rows)) - 1), unsigned(row)]


@subkernel
def _average(across: Hint, probs: np.ndarray, intents: int, values: np.ndarray, start: int, stride: int) -> Lanes:
    """Average over one member's axis of the flat `values[Y, lanes]`, by `probs[X, lanes]`."""
    found = load(across, probs[0], 0) * load(across, values[unsigned(start)], 0)
    for intent in range(1, intents):
        found = found + load(across, probs[intent], 0) * load(across, values[unsigned(start + intent * stride)], 0)
    return found
