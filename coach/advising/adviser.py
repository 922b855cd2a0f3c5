"""The coach's turn after each step: watch, decide, and take its own advice into account."""

import numpy as np

from coach.advising.contract import Settings, Strategy
from coach.advising.strategies import make_decider
from coach.advising.tracker import Tracker
from coach.learning.acceptance import PAccept
from coach.model import Model, model_for
from teamenvs.envs.world import World
from teamenvs.task import NONE


class Adviser(Tracker):
    """A tracker with a strategy.

    Attributes:
        model: for the horizon that is being played.
        latest: the `advice[N, A]` of the last turn, and its `gain[N]`.
    """

    def __init__(self, model: Model, world: World, strategy: Strategy, settings: Settings, p_accept: PAccept) -> None:
        self._decide = make_decider(model, strategy, settings)
        super().__init__(model, world, p_accept)
        self.model, self.strategy, self.settings = model, strategy, settings
        self.latest = self._silence = np.full(self.belief.shape[:2], NONE), np.zeros(world.size)
        self._no_advice, self._advised = self._silence[0].tobytes(), 0
        self._planned_cycles, self._charges = world.max_cycles, np.full(world.size, -settings.cost)

    def charge(self) -> np.ndarray | None:
        """Return what the last turn's advice adds to the rewards [N], or None if there was none."""
        if self._advised == len(self._charges):
            return self._charges.copy()
        return self._charges * self.is_advised if self._advised else None

    def take_turn(self, may_advise: bool) -> np.ndarray:
        """Call it after every reset and step. Return `advice[N, A]`."""
        self.watch()
        advice, _ = self.latest = self._consider() if may_advise else self._silence
        if self._advised or advice.tobytes() != self._no_advice:  # The cheapest test for silence.
            self._advised = self.advise(advice)
        return advice

    def _consider(self) -> tuple[np.ndarray, np.ndarray]:
        if self._world.max_cycles != self._planned_cycles:
            self._plan_again()
        advice, gain = self._decide(self.view)
        if self.settings.first_step:
            advice[self._world.steps < self.settings.first_step] = NONE
        return advice, gain

    def _plan_again(self) -> None:
        self._planned_cycles = self._world.max_cycles
        model = model_for(self.model, self._world.task, self._planned_cycles)
        if model.task.horizon != self.model.task.horizon:
            self.model, self._decide = model, make_decider(model, self.strategy, self.settings)
