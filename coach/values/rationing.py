"""Keeping a budget for the largest gains, by a sample of those that a coach with no budget met."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coach.values.interface import Decide, Settings, View
from teamenvs.task import NONE

_MOST_KEPT = 1000


class GainSampler:
    """A strategy that acts as another does, and notes the time left and the gain at each intervention."""

    def __init__(self, strategy: Callable[[Any, Settings], Decide]) -> None:
        self._strategy, self._episodes, self._noted = strategy, 0, [np.empty((0, 2))]

    def __call__(self, model: Any, settings: Settings) -> Decide:
        inner = self._strategy(model, settings)

        def decide(view: View) -> tuple[np.ndarray, np.ndarray]:
            advice, gain = inner(view)
            self._episodes += int((view.first & ~view.is_spare).sum())
            self._noted.append(np.column_stack([view.steps_left, gain])[(advice != NONE).any(axis=1) & ~view.is_spare])
            return advice, gain

        return decide

    def sample(self) -> dict[str, Any]:
        """Return plain data: the `steps_left` and `gains` of the interventions in so many `episodes`, largest first."""
        noted = np.concatenate(self._noted)
        stride = max(-(-len(noted) // _MOST_KEPT), 1)
        steps_left, gains = noted[np.argsort(-noted[:, 1], kind="stable")][stride // 2 :: stride].T.tolist()
        return {"steps_left": steps_left, "gains": gains, "episodes": self._episodes / stride}


def reserve_price(sample: dict[str, Any], steps_left: np.ndarray, budget_left: np.ndarray) -> np.ndarray:
    """Return the gain [N] that the rest of an episode is expected to offer just as often as there is budget for."""
    times, gains, found = np.array(sample["steps_left"]), np.array(sample["gains"]), np.empty(len(steps_left))
    for steps in np.unique(steps_left):
        own, later = steps_left == steps, np.append(gains[times < steps], 0.0)
        found[own] = later[np.minimum(budget_left[own] * sample["episodes"], len(later) - 1).astype(int)]
    return found
