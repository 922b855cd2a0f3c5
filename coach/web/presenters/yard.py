"""Putting a yard to a person."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np

from coach.web.presenters.base import ARROWS, Finished, Presenter, counted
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
        return "Truck" if intent == self.task.sizes[1] else f"Box {ascii_uppercase[intent]}"

    def work_label(self, state: np.ndarray) -> str:
        return "Lift"

    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        return dict.fromkeys(np.flatnonzero(self.task.parts(after).statuses != WAITING).tolist(), False)

    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        now = self.task.parts(state)
        return intent < len(now.statuses) and now.statuses[intent] != WAITING and now.loads[agent] != intent + 1

    def briefing(self) -> dict[str, str]:
        return {
            "Goal": "Bring every box to the truck, as fast as you can.",
            "Teamwork": "A box's number says how many must stand on it and press Lift at once, then steer together.",
            "Sight": "You know where boxes wait, but see walls and teammates only nearby. You cannot talk.",
            "Score": f"A box pays its number, and every step costs {-STEP_REWARD:g}.",
        }

    def instruction(self, intent: int, state: np.ndarray) -> str:
        if intent == self.task.sizes[1] or self._load(state) != NONE:
            return super().instruction(intent, state)
        helpers = self.task.parts(state).weights[intent] - 1
        return f"go to {self.place(intent)} and lift it" + f" with {counted(helpers, 'teammate')}" * bool(helpers)

    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        held, holds = self._load(before), self._load(after)
        if held != holds:
            return f"You lifted {self.place(holds)}!" if held == NONE else f"{self.place(held)} is delivered!"
        if actions[self.seat] == self.work and (item := self.workable(before)) != NONE:
            return f"{self.place(item)} needs {self.task.parts(before).weights[item]} of you to lift at once."
        return ""

    def hint(self, state: np.ndarray) -> str:
        if (load := self._load(state)) != NONE:
            return f"Carry {self.place(load)} onto the truck."
        return "Walk onto a box." if self.workable(state) == NONE else "Press Lift."

    def standing(self, state: np.ndarray, finished: Finished) -> str:
        left = [ascii_uppercase[item] for item in range(self.task.sizes[1]) if item not in finished]
        return f"Left: {', '.join(left)}." if left else "Every box has been lifted."

    def outcome(self, state: np.ndarray) -> str:
        statuses = self.task.parts(state).statuses
        return f"{(statuses == DELIVERED).sum()} of {counted(len(statuses), 'box', 'boxes')} delivered"

    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        return [
            ("Weight delivered", round(reward - STEP_REWARD * steps)),
            (counted(steps, "step"), STEP_REWARD * steps),
        ]

    def _cell(self, state: np.ndarray) -> tuple[int, int]:
        now = self.task.parts(state)
        return int(now.rows[self.seat]), int(now.columns[self.seat])

    def _load(self, state: np.ndarray) -> int:
        return int(self.task.parts(state).loads[self.seat]) - 1
