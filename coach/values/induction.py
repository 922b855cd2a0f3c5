"""Exact values, by backward induction on the table.

With k steps left, Q_k is the learned team's value if the coach says nothing now, and
W_k = max(Q_k, the best expected Q_k after advice - its price). With a budget, each number of interventions that may be
left has its own Q and W, and advice leads to the Q of one fewer.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour
from coach.learning.tabulated import tabulated
from coach.values.backup import LANES, backup_of, sweep
from teamenvs.common.cache import recent_per_object
from teamenvs.common.jit import kernel
from teamenvs.common.limits import check_memory, memory_limit
from teamenvs.tabular import joint_choices
from teamenvs.task import NONE

_SETTLED = 1e-3  # A state's values are stored again only when they have moved by more.
_latest = recent_per_object(1)


class Prospects(NamedTuple):
    """What the coach expects of its later advice."""

    price: float
    member_cost: float
    notice: float  # The probability, in each step, that it sees the need in time.
    p_accept: tuple[float, ...]


class Layers(NamedTuple):
    """Q_k(s) is `values[rows[k - 1, s]]`. The last layer holds for any more steps."""

    rows: np.ndarray  # [layers, S]
    values: np.ndarray  # [any, Y]

    def at(self, steps_left: np.ndarray | int, states: np.ndarray | slice) -> np.ndarray:
        return self.values[self.rows[np.clip(steps_left, 1, len(self.rows)) - 1, states]]


def layers_by_budget(model: Behaviour, prospects: Prospects, budget: int | None) -> list[Layers]:
    """Return the layers for 0, 1, ... interventions left. The last hold for any more. Coaches share the latest."""

    def solve_all() -> list[Layers]:
        if budget is None or budget >= model.task.horizon:
            return [_solve(model, prospects, None)]
        found = [_solve(model, prospects._replace(notice=0.0), None)]
        while len(found) <= budget:
            found.append(_solve(model, prospects, found[-1], sum(each.nbytes for held in found for each in held)))
            fewer, more, steps = *found[-2:], range(model.task.horizon, 0, -1)
            if all(np.abs(more.at(k, slice(None)) - fewer.at(k, slice(None))).max() < 2 * _SETTLED for k in steps):
                break
        return found

    return _latest(model).get((prospects, budget), solve_all)


def _solve(model: Behaviour, prospects: Prospects, after_advice: Layers | None, held_bytes: int = 0) -> Layers:
    """Advice leads to the values `after_advice`, or with None to these same ones."""
    backup, task = backup_of(model), model.task
    states, joint_intents = backup.shape
    after, probs, prices = _effects_of_advice(len(task.intents), prospects)
    is_alike, is_live = bool((after == after[0]).all() and not np.ptp(prices)), ~tabulated(model).table.finished

    def advise(if_advised: np.ndarray, values: np.ndarray, *part: int) -> None:
        scratch, notice = np.empty((joint_intents + 2, LANES)), prospects.notice
        _advise_where_it_pays(*part, after, probs, prices, is_alike, notice, is_live, scratch, if_advised, values)

    # Grown as needed; pages that are never touched take no memory.
    first_rows = min(min(task.horizon, 64) * states, int(memory_limit()) // (16 * joint_intents))
    stored, count = np.empty((first_rows, joint_intents), np.float32), 0
    layers, values = [np.full(states, NONE, np.int32)], np.zeros(backup.shape)
    for steps_left in range(1, task.horizon + 1):
        size = 5 * joint_intents * (count + states) + 8 * states * len(layers)  # With room to grow, and to stack.
        check_memory(f"the plan for {task.name}", backup.nbytes + held_bytes + size)
        values = backup(values)
        if count + states > len(stored):
            stored.resize((count + count // 4 + states, joint_intents), refcheck=False)
        layers.append(layers[-1].copy())
        known, count = count, _store_changes(values, layers[-1], stored, count)
        if count == known and steps_left >= len(after_advice.rows if after_advice else ()):
            break
        if prospects.notice:
            if_advised = after_advice.at(steps_left, slice(None)).astype(float) if after_advice else values
            sweep(states, partial(advise, if_advised, values))
    return Layers(np.stack(layers[1:]), stored[:count])


def _effects_of_advice(intents: int, prospects: Prospects) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the joint intent [Y, offers, C] if each of C sets takes an offer, their probs, and prices [Y, offers]."""
    members = len(p_accept := np.array(prospects.p_accept))
    takers = joint_choices(2, members).astype(bool)
    probs = np.where(takers, p_accept, 1 - p_accept).prod(axis=1)
    takers, probs = takers[probs > 0], probs[probs > 0]
    joint = joint_choices(intents, members)
    offers = joint[(joint[:, p_accept == 0] == 0).all(axis=1)]
    check_memory("the table of possible advice", 16 * members * len(joint) * len(offers) * len(takers))
    told = ((offers != joint[:, None]) & (p_accept > 0)).sum(axis=2)
    after = np.where(takers, offers[:, None], joint[:, None, None])
    return after @ intents ** np.arange(members)[::-1], probs, prospects.price + prospects.member_cost * told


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
    start: int, stop: int, after: np.ndarray, probs: np.ndarray, prices: np.ndarray, is_alike: bool, notice: float,
    is_live: np.ndarray, scratch: np.ndarray, if_advised: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Turn Q into W, in place. If `is_alike`, what members intend makes no difference to advice or its price."""
    joint_intents, best, expected = values.shape[1], scratch[-1], scratch[-2]
    for block in range(start, stop, LANES):
        lanes = min(LANES, stop - block)
        for lane in range(lanes):
            for index in range(joint_intents):
                scratch[index, lane] = if_advised[block + lane, index]
        for index in range(joint_intents):
            if index == 0 or not is_alike:
                best[:] = -np.inf
                for offer in range(after.shape[1]):
                    expected[:] = -prices[index, offer]
                    for takers in range(len(probs)):
                        prob, result = probs[takers], scratch[after[index, offer, takers]]
                        for lane in range(lanes):
                            expected[lane] += prob * result[lane]
                    for lane in range(lanes):
                        best[lane] = max(best[lane], expected[lane])
            for lane in range(lanes):
                if is_live[block + lane]:
                    silent = values[block + lane, index]
                    values[block + lane, index] = notice * max(silent, best[lane]) + (1 - notice) * silent
