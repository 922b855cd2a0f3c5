"""The guided learner: `pooled`, whose coarsest prior is that a member heads for its intent's target.

A team with firm conventions never shows most of what advice could ask of it. `pooled` expects a random walk there,
and so sees no use in asking.
"""

import numpy as np

from coach.learning.pooled import Pooled
from coach.learning.relative.features import ATTEMPT, BUSY, CLOSER, EFFECTS, IDLE, LEVEL, STATUSES, described
from teamenvs import Features

# A noisily rational member: each step that an action wastes makes it 20 times less likely.
_WASTED = np.full(EFFECTS, 2.0)
_WASTED[[CLOSER, ATTEMPT, LEVEL]] = 0, 0, 1
_WEIGHTS = 20.0**-_WASTED


class Guided(Pooled):
    learner = "guided"

    @staticmethod
    def prior_policy(task: Features, states: np.ndarray) -> np.ndarray:
        seen, effects = described(task, states)
        weights = _WEIGHTS[effects].swapaxes(2, 3)
        # An intent that does not suit a member's load leads it nowhere. A planner would count on it if it did.
        weights[np.isin(np.unravel_index(seen.statuses, STATUSES)[0], (IDLE, BUSY))] = 1
        return weights / weights.sum(axis=3, keepdims=True)
