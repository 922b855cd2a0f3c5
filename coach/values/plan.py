"""Exact values, by backward induction on the table. They know the time left, and that the coach can advise later.

With k steps left, Q_k is the learned team's value if the coach says nothing now, and
W_k = max(Q_k, the best expected Q_k after advice - price).
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour
from coach.learning.beliefs import TIE
from coach.learning.tabulated import tabulated
from coach.values.backup import LANES, backup_of, sweep_parts
from coach.values.interface import Values, View
from teamenvs.common.cache import Recent, per_object
from teamenvs.common.jit import bound, kernel, subkernel, unsigned
from teamenvs.common.limits import check_memory, memory_limit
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
from teamenvs.common.threads import in_threads
from teamenvs.tabular import joint_choices
from teamenvs.task import NONE

_SETTLED = 1e-3  # A state's values are stored again only when they have moved by more.
_ROUNDING = 1e-5  # Values are stored as float32, whose noise must not pass for a gain.
_BLOCK = 8  # Episodes that are decided at once, one in each lane.
_ACROSS = unrolled(_BLOCK)

_Call = tuple[Callable[[], None], np.ndarray, np.ndarray]  # With the advice and gain that it writes.


class _Layers(NamedTuple):
    """Q_k(s) is `values[rows[k - 1, s]]`. The last layer holds for any more steps."""

    rows: np.ndarray  # [layers, S]
    values: np.ndarray  # [any, Y]


@per_object
def _latest_layers(model: Behaviour) -> Recent[_Layers]:
    return Recent(1)


class ExactValues(Values):
    """Plans as if intents were visible, and then averages over the belief (QMDP)."""

    notice = 1.0  # The probability, in each later step, that the coach sees the need for advice in time to give it.
    p_slow, pace = 0.0, 1.0  # The probability that the team is slower than its model, and its speed if so.

    def best_advice(self, margin: float, view: View) -> tuple[np.ndarray, np.ndarray]:
        decide, advice, gain = self._bound.get((margin, view)) or self._prepare(margin, view)
        decide()
        return advice.copy(), gain.copy()

    def _prepare(self, margin: float, view: View) -> _Call:
        size, members, intents = view.belief.shape
        advice, gain = np.empty((size, members), np.int64), np.empty(size)
        arguments = (
            unrolled(members), unrolled(intents), *self._layers, self.p_slow, self.pace, view.row, view.steps_left,
            view.belief, view.belief_if_ignored, self.acceptance(view) if view.acceptance is None else view.acceptance,
            self.advisable, margin, np.empty((-(-size // _BLOCK), 3, _BLOCK), np.int64), self._scratch, advice, gain,
        )  # fmt: skip
        if not (view.is_live and view.has_rows):
            return partial(_decide, *arguments), advice, gain
        return self._bound.setdefault((margin, view), (bound(_decide, *arguments), advice, gain))

    @cached_property
    def _bound(self) -> dict[tuple[float, View], _Call]:
        return {}

    @cached_property
    def _scratch(self) -> np.ndarray:
        return aligned(3, self._layers.values.shape[1], _BLOCK)

    @cached_property
    def _layers(self) -> _Layers:
        """Values with the same model and settings share the latest layers."""
        return _latest_layers(self.model).get((self.price, self.notice, *self.p_accept), self._solve)

    def _solve(self) -> _Layers:
        backup, task = backup_of(self.model), self.model.task
        states, joint_intents = backup.shape
        after, probs = _effects_of_advice(len(task.intents), self.p_accept)
        is_live = ~tabulated(self.model).table.finished

        def advise(values: np.ndarray, part: tuple[int, int]) -> None:
            scratch = np.empty((joint_intents + 2, LANES))
            _advise_where_it_pays(*part, after, probs, self.price, self.notice, is_live, scratch, values)

        # Grown as needed; pages that are never touched take no memory.
        first_rows = min(min(task.horizon, 64) * states, int(memory_limit()) // (16 * joint_intents))
        stored, count = np.empty((first_rows, joint_intents), np.float32), 0
        layers, values = [np.full(states, NONE, np.int32)], np.zeros(backup.shape)
        for _ in range(task.horizon):
            size = 5 * joint_intents * (count + states) + 8 * states * len(layers)  # With room to grow, and to stack.
            check_memory(f"the plan for {task.name}", backup.nbytes + size)
            values = backup(values)
            if count + states > len(stored):
                stored.resize((count + count // 4 + states, joint_intents), refcheck=False)
            layers.append(layers[-1].copy())
            known, count = count, _store_changes(values, layers[-1], stored, count)
            if count == known:
                break
            in_threads(partial(advise, values), sweep_parts(states))
        return _Layers(np.stack(layers[1:]), stored[:count])


class HedgedValues(ExactValues):
    """Does not count on its later self: intents will only be inferred, and the team may be slower than its model.

    So it speaks while there is still time to spare, and of two plans that would both do, it takes the quicker.
    """

    notice, p_slow, pace = 2 / 3, 0.1, 0.5


def _effects_of_advice(intents: int, p_accept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the joint intent [Y, offers, C] after each offer, for each of C sets of takers, and each set's chance."""
    members = len(p_accept)
    takers = joint_choices(2, members).astype(bool)
    probs = np.where(takers, p_accept, 1 - p_accept).prod(axis=1)
    takers, probs = takers[probs > 0], probs[probs > 0]
    joint = joint_choices(intents, members)
    offers = joint[(joint[:, p_accept == 0] == 0).all(axis=1)]
    check_memory("the table of possible advice", 16 * members * len(joint) * len(offers) * len(takers))
    after = np.where(takers, offers[:, None], joint[:, None, None])
    return after @ intents ** np.arange(members)[::-1], probs


@kernel
def _store_changes(values: np.ndarray, rows: np.ndarray, stored: np.ndarray, count: int) -> int:
    for state in range(len(values)):
        has_moved = rows[state] == NONE
        if not has_moved:
            for index in range(values.shape[1]):
                has_moved |= abs(values[state, index] - stored[rows[state], index]) > _SETTLED
        if has_moved:
            for index in range(values.shape[1]):
                stored[count, index] = values[state, index]
            rows[state] = count
            count += 1
    return count


@kernel
def _advise_where_it_pays(
    start: int, stop: int, after: np.ndarray, probs: np.ndarray, price: float, notice: float, is_live: np.ndarray,
    scratch: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Turn Q into W, in place."""
    joint_intents, best, expected = values.shape[1], scratch[-1], scratch[-2]
    for block in range(start, stop, LANES):
        lanes = min(LANES, stop - block)
        for lane in range(lanes):
            for index in range(joint_intents):
                scratch[index, lane] = values[block + lane, index]
        for index in range(joint_intents):
            # When all take advice, what they intended before makes no difference to it.
            if index == 0 or len(probs) > 1 or after.shape[1] < joint_intents:
                best[:] = -np.inf
                for offer in range(after.shape[1]):
                    expected[:] = 0
                    for takers in range(len(probs)):
                        prob, result = probs[takers], scratch[after[index, offer, takers]]
                        for lane in range(lanes):
                            expected[lane] += prob * result[lane]
                    for lane in range(lanes):
                        best[lane] = max(best[lane], expected[lane])
            for lane in range(lanes):
                if is_live[block + lane]:
                    silent = scratch[index, lane]
                    values[block + lane, index] = notice * max(silent, best[lane] - price) + (1 - notice) * silent


@kernel
def _decide(
    members_hint: Hint, hint: Hint, layer_rows: np.ndarray, stored: np.ndarray, p_slow: float, pace: float,
    rows: np.ndarray, steps_left: np.ndarray, belief: np.ndarray, belief_if_ignored: np.ndarray, acceptance: np.ndarray,
    advisable: np.ndarray, margin: float, blocks: np.ndarray, scratch: np.ndarray, advice: np.ndarray, gain: np.ndarray,
) -> None:  # fmt: skip
    check_shapes((_ACROSS,), (blocks, scratch))
    check_shapes((members_hint, hint), (belief, belief_if_ignored))
    size, members, intents = len(belief), length(members_hint, advisable), length(hint, belief[0, 0])
    joint_intents, count = 1, (size + _BLOCK - 1) // _BLOCK
    for _ in range(members):
        joint_intents *= intents
    if stored.shape[1] != joint_intents:  # From here on, LLVM knows the length of a row.
        raise ValueError("the values are of another team")
    values, averaged, probs = scratch[0], scratch[1], scratch[2]
    for block in range(count):
        for lane in range(_BLOCK):
            env = blocks[block, 0, lane] = unsigned(min(block * _BLOCK + lane, size - 1))
            blocks[block, 1, lane] = _stored_row(layer_rows, steps_left[env], rows[env])
            blocks[block, 2, lane] = _stored_row(layer_rows, int(steps_left[env] * pace + 0.5), rows[env])

    for block in range(count):
        envs = as_tuple(_ACROSS, blocks[block, 0])
        in_time, if_slow = as_tuple(_ACROSS, blocks[block, 1]), as_tuple(_ACROSS, blocks[block, 2])
        if block + 1 < count:
            for lane in range(_BLOCK):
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
                store(averaged[at], 0, _average(probs, intents, left, at, stride))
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
                    ignored = (1 - p_accept) * _average(probs, intents, values, at, stride)
                    for intent in range(intents):
                        offered = values[unsigned(at + intent * stride)]
                        store(offered, 0, p_accept * load(_ACROSS, offered, 0) + ignored)

        tops = load(_ACROSS, values[0], 0)
        for at in range(1, joint_intents):
            tops = maximum(tops, load(_ACROSS, values[at], 0))
        store(probs[0], 0, tops)
        for lane in range(_BLOCK):
            env, top = unsigned(blocks[block, 0, lane]), probs[0, lane]
            gain[env] = top - averaged[0, lane]
            for member in range(members):
                advice[env, member] = NONE
            if gain[env] > margin + _ROUNDING:
                best = 0
                for at in range(joint_intents - 1, -1, -1):  # The first of the best, with no branch to mispredict.
                    best = at if values[at, lane] >= top - TIE else best
                for member in range(members - 1, -1, -1):
                    advice[env, member] = unsigned(best) % unsigned(intents) if advisable[member] else NONE
                    best = unsigned(best) // unsigned(intents)


@subkernel
def _stored_row(layer_rows: np.ndarray, steps_left: int, row: int) -> int:
    return layer_rows[unsigned(min(max(steps_left, 1), len(layer_rows)) - 1), unsigned(row)]


@subkernel
def _average(probs: np.ndarray, intents: int, values: np.ndarray, start: int, stride: int) -> Lanes:
    """Average over one member's axis of the flat `values[Y, lanes]`, by `probs[X, lanes]`."""
    found = load(_ACROSS, probs[0], 0) * load(_ACROSS, values[unsigned(start)], 0)
    for intent in range(1, intents):
        found = found + load(_ACROSS, probs[intent], 0) * load(_ACROSS, values[unsigned(start + intent * stride)], 0)
    return found
