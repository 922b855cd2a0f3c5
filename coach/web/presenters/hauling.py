"""Putting a hauling task to a person."""

from collections.abc import Sequence

import numpy as np

from coach.web.presenters.base import Finished, Presenter, any_of, counted, descend
from teamenvs.drawing import sprites
from teamenvs.drawing.scene import Point, Shape, circle, label, placed
from teamenvs.families.hauling.render import sees
from teamenvs.families.hauling.rules import DELIVERED, HELD, HOME, HOME_OF, ITEMS, STAY
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.task import NONE

_CHALK = "#ffffffd0"


class HaulingPresenter(Presenter):
    """An item is finished once the seat has delivered it, or has seen that its teammate took it."""

    task: HaulingTask
    delivery = "Carry it to the truck and press Drop."

    def __init__(self, task: HaulingTask, seat: int) -> None:
        super().__init__(task, seat)
        self.base_score = task.horizon
        self._floor, self.truck = task.floor, len(task.intents) - 1
        self._items = "boxes" if task.item == "box" else "bags"

    def exits(self, state: np.ndarray) -> dict[int, Point]:
        floor, cell = self._floor, state[self.seat]
        barred = [cell, floor.truck] if self.load(state) == NONE else [cell, *floor.homes[state[ITEMS:] == HOME]]
        return {move: floor.centre(to) for move, to in enumerate(floor.cells[cell, :STAY]) if to not in barred}

    def route(self, state: np.ndarray, intent: int) -> list[Point]:
        distances = self._floor.distances[:, intent].copy()
        if intent != self.truck:
            distances[self._floor.truck] = NONE  # Nobody walks through it.
        return [self._floor.centre(cell) for cell in descend(state[self.seat], self._floor.cells[:, :STAY], distances)]

    def reminders(self, state: np.ndarray, finished: Finished) -> list[Shape]:
        shapes, sprite = [], sprites.box if self.task.item == "box" else sprites.bag
        for item, (home, letter) in enumerate(zip(self._floor.homes, self._floor.letters, strict=True)):
            x, y = self._floor.centre(home)
            if item in finished and home != state[self.seat]:
                shapes.append(label(x, y, letter, 0.4, _CHALK, "#22272e60"))
                shapes += placed(sprites.tick(), x + 0.28, y - 0.28, 0.4)
            elif item != self.load(state) and not self._sees(state, home):
                shapes += [*placed(sprite(letter), x, y, 0.8), circle(x, y, 0.43, "#6d6f7070")]
        return shapes

    def place(self, intent: int) -> str:
        return "Truck" if intent == self.truck else f"{self.task.item.title()} {self._floor.letters[intent]}"

    def work_label(self, state: np.ndarray) -> str:
        return "Pick up" if self.load(state) == NONE else "Drop"

    def workable(self, state: np.ndarray) -> int:
        cell, load = state[self.seat], self.load(state)
        item = int(self._floor.cells[cell, HOME_OF])
        if load == NONE:
            return item if item != NONE and state[ITEMS + item] == HOME else NONE
        return self.truck if cell == self._floor.truck else item if item == load else NONE

    def missing(self, state: np.ndarray) -> int:
        return int(self.task.joint and state[0] != state[1])

    def load(self, state: np.ndarray) -> int:
        return int(self.task.loads(state[None])[0, self.seat])

    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        finished, held = dict(finished), self.load(before)
        if held != NONE and after[ITEMS + held] == DELIVERED:
            finished[held] = True
        teammates_load = self.task.loads(after[None])[0, 1 - self.seat]
        for item, home in enumerate(self._floor.homes):
            if item == self.load(after) or (self._sees(after, home) and after[ITEMS + item] == HOME):
                finished.pop(item, None)  # It may have been put back.
            elif self._sees(after, home) or (item == teammates_load and self._sees(after, after[1 - self.seat])):
                finished.setdefault(item, False)
        return finished

    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        own = HELD if self.task.joint else HELD + agent
        return intent != self.truck and state[ITEMS + intent] not in (HOME, own)

    def exercise(self, start: np.ndarray) -> tuple[list[int], list[int]]:
        return [self._nearest(np.arange(self.truck), start), self.truck], self.others * self.task.joint

    def briefing(self) -> dict[str, str]:
        item, mate = self.task.item, self.teammates
        carrying = (
            f"You and {mate} must stand on a {item} and pick it up together, then steer the same way."
            if self.task.joint
            else f"You and {mate} can each carry one {item} at a time, so it pays to split up."
        )
        return {
            "Goal": f"Bring every {item} to the truck, as fast as you can.",
            "Teamwork": carrying,
            "Sight": f"You see only the squares next to you, and you cannot talk to {mate}.",
            "Score": f"You start with {self.base_score} points, and every step costs one.",
        }

    def instruction(self, intent: int, state: np.ndarray) -> str:
        return f"go to {self.name(intent)} and pick it up" + f" with {self.teammates}" * self.task.joint

    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        held, holds, mate = self.load(before), self.load(after), self.teammates
        action, cell = actions[self.seat], before[self.seat]
        if held == NONE and holds != NONE:
            return f"You{f' and {mate}' * self.task.joint} picked up {self.name(holds)}!"
        if held != NONE and holds == NONE:
            if after[ITEMS + held] == HOME:
                return f"You put {self.name(held)} back."
            return f"{self.place(held)} is delivered! You are back at your start."
        if action == self.work and (item := self.workable(before)) != NONE:
            if held != NONE:
                return f"{mate} did not let go." if self.task.joint else "You cannot put it back just now."
            if not self.task.joint:
                return f"{mate} took {self.name(item)} first."
            if before[1 - self.seat] == cell:
                return f"{self.place(item)} did not move: {mate} was not lifting."
            return f"{self.place(item)} was too heavy for you alone."
        if held != NONE and self._floor.centre(after[self.seat]) != self.exits(before).get(action, self.spot(before)):
            return f"{mate} did not steer with you." if self.task.joint else f"{mate} was in the way."
        return ""

    def hint(self, state: np.ndarray, finished: Finished) -> str:
        load, here, mate = self.load(state), self.workable(state), self.teammates
        if load != NONE:
            return "Press Drop to deliver it." if here == self.truck else f"Carry {self.name(load)} onto the truck."
        left = [letter for item, letter in enumerate(self._floor.letters) if item not in (here, *finished)]
        elsewhere = any_of(self.task.item, left)
        if here == NONE and not left:
            return f"{mate} has taken the rest. Press Wait."
        if here == NONE:
            return f"Meet {mate} on {elsewhere}." if self.task.joint else f"Walk onto {elsewhere}."
        if self.missing(state):
            return f"Wait here for {mate}" + f", or look for {mate} at {elsewhere}" * bool(left) + "."
        return f"{mate} is here. Press Pick up until you both lift." if self.task.joint else "Press Pick up."

    def standing(self, state: np.ndarray, finished: Finished) -> str:
        load, mate = self.load(state), f"Taken by {self.teammates}"
        kinds: dict[str, list[str]] = {"Delivered": [], mate: [], "In hand": [], "Left": []}
        for item, letter in enumerate(self._floor.letters):
            kind = {None: "Left", True: "Delivered", False: mate}[finished.get(item)]
            kinds["In hand" if item == load else kind].append(letter)
        return " ".join(f"{kind}: {', '.join(letters)}." for kind, letters in kinds.items() if letters)

    def outcome(self, state: np.ndarray) -> str:
        return f"{(state[ITEMS:] == DELIVERED).sum()} of {counted(self.truck, self.task.item, self._items)} delivered"

    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        return [("Points at the start", self.base_score), (counted(steps, "step"), reward)]

    def _sees(self, state: np.ndarray, cell: int) -> bool:
        return sees(self._floor, state, self.seat, self._floor.spots[cell])
