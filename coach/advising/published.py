"""The strategies of the TIC paper, and the baselines: all compare the intents with the best joint intent, x*."""

from collections.abc import Callable
from functools import cached_property, partial, reduce

import numpy as np

from coach.learning.beliefs import TIE
from coach.model import Model
from coach.values.interface import CERTAINTIES, Decide, Settings, View
from teamenvs.common.arrays import checked_array
from teamenvs.common.cache import Recomputes
from teamenvs.common.jit import kernel, subkernel
from teamenvs.common.limits import check_memory
from teamenvs.tabular import joint_choices
from teamenvs.task import NONE, with_rules

Compatible = Callable[[np.ndarray], np.ndarray]
_MODE, _CONFIDENCE, _EXPECTATION = range(len(CERTAINTIES))


class Silence:
    def __init__(self, model: Model, settings: Settings) -> None:
        pass

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return np.full(view.belief.shape[:2], NONE), np.zeros(len(view.belief))


class _Comparison(Recomputes):
    """Advises the joint intent that scores best, when it beats the members' own by more than a margin."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        members, intents = model.first_intents.shape
        check_memory(f"the list of joint intents of {model.task.name}", 16 * members * intents**members)
        self._joint_intents = joint_choices(intents, members)  # [Y, A]

    def compare(self, view: View, scores: np.ndarray, rows: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
        """Each env's scores are `scores[rows[env]]`, one for each joint intent."""
        advice, gain = np.empty(view.belief.shape[:2], np.int64), np.empty(len(rows))
        _compare(
            scores, rows, view.belief, self._joint_intents, self.settings.advisable,
            margin, CERTAINTIES.index(self.settings.certainty), self.settings.theta, advice, gain,
        )  # fmt: skip
        return advice, gain


class Value(_Comparison):
    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        return self.compare(view, self._values, view.row, self.settings.cost + self.settings.delta)

    @cached_property
    def _values(self) -> np.ndarray:
        return self.model.value_table


class Rule(_Comparison):
    """It has no values, so its gain is 0."""

    def __init__(self, model: Model, settings: Settings, compatible: Compatible | None = None) -> None:
        super().__init__(model, settings)
        self._compatible = compatible or model.task.compatible
        self._fits(with_rules(model.task, "the rule strategy").starts()[0])  # Refuse now a task that has no rule.

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        own_probs = (view.belief[:, member, intents] for member, intents in enumerate(self._joint_intents.T))
        # Among the sets that fit, the one with the likeliest single intent scores best, but never by the margin.
        scores = np.ascontiguousarray(self._fits(view.state) * (1 + 0.25 * reduce(np.maximum, own_probs)))
        advice, gain = self.compare(view, scores, np.arange(len(scores)), 0.5)
        return advice, np.zeros_like(gain)

    def _fits(self, states: np.ndarray) -> np.ndarray:
        fits, (members, intents) = np.asarray(self._compatible(states), bool), self.model.first_intents.shape
        return checked_array("compatible(states)", fits, (len(states), *[intents] * members)).reshape(len(states), -1)


def rule(compatible: Compatible) -> Callable[[Model, Settings], Decide]:
    """Return TIC's rule-based strategy, for `CoachWrapper`: it advises when the intents do not fit together.

    Args:
        compatible: from `states[N, F]` to which joint intents [N, X, ..., X] fit.
    """
    return partial(Rule, compatible=compatible)


@subkernel
def _likeliest(belief: np.ndarray) -> int:
    best = 0
    for intent in range(len(belief)):
        if belief[intent] > belief[best] + TIE:
            best = intent
    return best


@subkernel
def joint_prob(belief: np.ndarray, intents: np.ndarray) -> float:
    prob = 1.0
    for member in range(len(intents)):
        prob *= belief[member, intents[member]]
    return prob


@kernel
def _compare(
    all_scores: np.ndarray, rows: np.ndarray, belief: np.ndarray, joint_intents: np.ndarray, advisable: np.ndarray,
    margin: float, certainty: int, theta: float, advice: np.ndarray, gain: np.ndarray,
) -> None:  # fmt: skip
    members, intents = belief.shape[1:]
    for env in range(len(rows)):
        scores, mode = all_scores[rows[env]], 0
        for member in range(members):
            mode = mode * intents + _likeliest(belief[env, member])
        best = NONE
        for joint in range(len(scores)):
            can_be_advised = True
            for member in range(members):
                can_be_advised &= advisable[member] or joint_intents[joint, member] == joint_intents[mode, member]
            if can_be_advised and (best == NONE or scores[joint] > scores[best] + TIE):
                best = joint

        if certainty == _EXPECTATION:
            gain[env] = calling = 0.0
            for joint in range(len(scores)):
                prob = joint_prob(belief[env], joint_intents[joint])
                gain[env] += prob * (scores[best] - scores[joint])
                calling += prob * (scores[best] - scores[joint] > margin)
            advises = calling > 0.5
        else:
            gain[env] = scores[best] - scores[mode]
            is_sure = certainty == _MODE or joint_prob(belief[env], joint_intents[mode]) > theta
            advises = is_sure and gain[env] > margin
        for member in range(members):
            advice[env, member] = joint_intents[best, member] if advises and advisable[member] else NONE
