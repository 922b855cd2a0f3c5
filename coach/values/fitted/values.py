"""The `fitted` strategy's values."""

import numpy as np

from coach.learning.behaviour import checked_dynamics
from coach.learning.beliefs import TIE
from coach.values.fitted.training import DISCOUNT, KEPT, Fit, fit_values
from coach.values.interface import Values, View
from coach.values.offers import best_offer
from teamenvs import TeamSpec
from teamenvs.common.cache import recent_per_object
from teamenvs.task import NONE

MOST_OFFERS = 1024  # The network values every joint intent, and every way to advise some of the members is tried.
_fits = recent_per_object(16)


def has_few_offers(task: TeamSpec) -> bool:
    return (len(task.intents) + 1) ** task.num_agents <= MOST_OFFERS


class FittedValues(Values):
    """They are fitted once for each model, price and acceptance, and then travel with a copy."""

    is_fitted = True
    _fit: Fit | None = None

    def best_advice(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        model, settings = self.model, self.settings
        if self._fit is None:
            key = self.price, settings.member_cost, self.p_accept.tobytes()
            self._fit = _fits(model).get(key, lambda: fit_values(model, settings))
        network, gains = self._fit
        values, no_actions = network.values(network.inputs(view.state)), np.zeros(view.belief.shape[:2], np.int64)
        kept = checked_dynamics(model, view.state, no_actions, view.state).diagonal(axis1=2, axis2=3)
        advice, gain = best_offer(values, values, view, self.acceptance(view), settings, kept >= KEPT)
        gain *= 1 - DISCOUNT**view.steps_left  # V knows no deadline, and what lies past it is lost.
        if settings.budget is not None:  # Keep it for gains that are as rare as it is short.
            share = 1 - self.budget_left(view) / np.maximum(view.steps_left, 1)
            gain -= np.maximum(gains[(share.clip(0) * (len(gains) - 1)).astype(int)] - self.price, 0)
        return np.where(gain[:, None] > self.margin + TIE, advice, NONE), gain
