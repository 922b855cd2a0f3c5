"""The guided learner: `pooled`, whose coarsest prior is that a member heads for its intent's target.

A team with firm habits never shows most of what advice could ask of it. `pooled` expects a random walk there, and so
sees no use in asking.
"""

import numpy as np

from coach.learning.pooled import Pooled
from coach.learning.relative.situations import (
    ABSENT,
    ATTEMPT,
    CLOSER,
    EFFECTS,
    FARTHER,
    LEVEL,
    OTHER_ATTEMPT,
    action_effects,
)
from teamenvs import Features

# A noisily rational member: each step that an action wastes makes it 20 times less likely.
_WASTED = np.zeros(EFFECTS)
_WASTED[[CLOSER, ATTEMPT, LEVEL, FARTHER, OTHER_ATTEMPT, ABSENT]] = 0, 0, 1, 2, 2, 2
_WEIGHTS = 20.0**-_WASTED


class Guided(Pooled):
    learner = "guided"

    @staticmethod
    def prior_policy(task: Features, states: np.ndarray) -> np.ndarray:
        weights = _WEIGHTS[action_effects(task, states, task.distances(states).astype(np.int32))].swapaxes(2, 3)
        return weights / weights.sum(axis=3, keepdims=True)
