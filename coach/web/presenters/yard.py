"""Putting a yard to a person."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from coach.web.presenters.base import ARROWS, Finished, Presenter, any_of, counted
from teamenvs.drawing.scene import Point
from teamenvs.drawing.tiles import centre
from teamenvs.families.yard.rules import STEP_REWARD
from teamenvs.families.yard.state import DELIVERED, WAITING, wall_flags
from teamenvs.families.yard.task import YardTask
from teamenvs.task import NONE


class YardPresenter(Presenter):
    """Everybody knows which items still wait, and where the truck is."""

    task: YardTask
    ring = 0.68  # Clear of a box's number.

    def __init__(self, task: YardTask, seat: int) -> None:
        super().__init__(task, seat)
        self.truck = task.sizes[1]

    def spot(self, state: np.ndarray) -> Point:
        return centre(self._cell(state))

    def exits(self, state: np.ndarray) -> dict[int, Point]:
        (row, column), is_wall = self._cell(state), np.pad(wall_flags(state, self.task.sizes), 1, constant_values=True)
        return {
            self.task.actions.index(name): centre((row + down, column + right))
            for name, (right, down) in ARROWS.items()
            if not is_wall[1 + row + down, 1 + column + right]
        }

    def place(self, intent: int) -> str:
        return "Truck" if intent == self.truck else f"Box {ascii_uppercase[intent]}"

    def work_label(self, state: np.ndarray) -> str:
        return "Lift"

    def missing(self, state: np.ndarray) -> int:
        """Only those count who stand where the seat does, with what it has in its hands, if anything."""
        now = self.task.parts(state)
        members = np.stack([now.rows, now.columns, now.loads], axis=1)
        return max(int(now.weights[self.workable(state)] - (members == members[self.seat]).all(axis=1).sum()), 0)

    def load(self, state: np.ndarray) -> int:
        return int(self.task.parts(state).loads[self.seat]) - 1

    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        return dict.fromkeys(np.flatnonzero(self.task.parts(after).statuses != WAITING).tolist(), False)

    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        now = self.task.parts(state)
        return intent < len(now.statuses) and now.statuses[intent] != WAITING and now.loads[agent] != intent + 1

    def exercise(self, start: np.ndarray) -> tuple[list[int], list[int]]:
        """A box for two is best: it takes a teammate, who cannot overrule the player."""
        weights = self.task.parts(start).weights
        weight = min(weights, key=lambda weight: (weight == 1, weight))
        return [self._nearest(np.flatnonzero(weights == weight), start), self.truck], self.others[: weight - 1]

    def briefing(self) -> dict[str, str]:
        return {
            "Goal": "Bring every box to the truck, as fast as you can.",
            "Teamwork": "A box's number says how many must stand on it and press Lift at once, then steer together.",
            "Sight": "You know where boxes wait, but see walls and teammates only nearby. You cannot talk.",
            "Score": f"A box pays its number, and every step costs {-STEP_REWARD:g}.",
        }

    def instruction(self, intent: int, state: np.ndarray) -> str:
        helpers = self.task.parts(state).weights[intent] - 1
        return f"go to {self.name(intent)} and lift it" + f" with {counted(helpers, 'teammate')}" * bool(helpers)

    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        held, holds = self.load(before), self.load(after)
        if held != holds:
            return f"You lifted {self.name(holds)}!" if held == NONE else f"{self.place(held)} is delivered!"
        if actions[self.seat] == self.work and (item := self.workable(before)) != NONE:
            return f"{self.place(item)} needs {self.task.parts(before).weights[item]} of you to lift at once."
        if held != NONE and self.spot(after) != self.exits(before).get(actions[self.seat], self.spot(before)):
            return "Your crew overruled that move."
        return ""

    def hint(self, state: np.ndarray, finished: Finished) -> str:
        if (load := self.load(state)) != NONE:
            return f"Carry {self.name(load)} onto the truck."
        here = self.workable(state)
        left = [ascii_uppercase[item] for item in self._left(state) if item != here]
        if here == NONE:
            return f"Walk onto {any_of('box', left)}." if left else "Your teammates have the rest. Press Wait."
        if missing := self.missing(state):
            wait = f"{self.place(here)} needs {counted(missing, 'more hauler')}. Keep pressing Lift"
            return wait + f", or walk onto {any_of('box', left)}" * bool(left) + "."
        return f"You are on {self.name(here)}. Press Lift."

    def standing(self, state: np.ndarray, finished: Finished) -> str:
        left = [ascii_uppercase[item] for item in self._left(state)]
        return f"Left: {', '.join(left)}." if left else "Every box has been lifted."

    def outcome(self, state: np.ndarray) -> str:
        statuses = self.task.parts(state).statuses
        return f"{(statuses == DELIVERED).sum()} of {counted(len(statuses), 'box', 'boxes')} delivered"

    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        cost = STEP_REWARD * steps
        return [("Weight delivered", round(reward - cost)), (counted(steps, "step"), cost)]

    def _left(self, state: np.ndarray) -> list[int]:
        return np.flatnonzero(self.task.parts(state).statuses == WAITING).tolist()

    def _cell(self, state: np.ndarray) -> tuple[int, int]:
        now = self.task.parts(state)
        return int(now.rows[self.seat]), int(now.columns[self.seat])
