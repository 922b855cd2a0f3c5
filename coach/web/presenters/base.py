"""What every family's presenter shares, and what each must supply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from teamenvs import Task
from teamenvs.drawing.scene import Point, Shape
from teamenvs.task import NONE

ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
MOST_NAMED = 4  # More places are not listed.
_LEAST_FIT = 0.3  # The cosine between an arrow key and a move that it makes.

Finished = dict[int, bool]  # The intents that the seat knows to need nothing more, and whether it had a hand in each.


class Presenter(ABC):
    """Presents a task to whoever plays agent `seat`.

    Whatever takes a state may use only what the seat sees of it, unless it says otherwise.
    """

    work_name = "handle"  # The action that is neither a move nor a wait.
    truck = NONE  # The intent that delivers a load.
    delivery = "Carry it onto the truck."  # As the tutorial teaches it.
    ring = 0.44  # The radius of a ring around a target.
    has_fog = True  # Its figures end in a fog, which rings must be drawn over.
    base_score = 0  # A game's score is this, plus its reward, less the cost of advice.

    def __init__(self, task: Task, seat: int) -> None:
        self.task = task
        self.seat = seat
        self.wait, self.work = task.actions.index("stay"), task.actions.index(self.work_name)
        self.others = [agent for agent in range(task.num_agents) if agent != seat]
        names = [task.agent_names[agent] for agent in self.others]
        self.teammates = listed(names) if len(names) <= 2 else "your teammates"

    # The board.

    def spot(self, state: np.ndarray) -> Point:
        """Where the seat is drawn."""
        return self.task.position(state, self.seat) or (0, 0)

    @abstractmethod
    def exits(self, state: np.ndarray) -> dict[int, Point]:
        """Where each useful move leads."""

    def moves(self, state: np.ndarray) -> list[dict[str, Any]]:
        """Each move's action, where it leads, and its arrow key, or None if all that point that way are taken."""
        spots = self.exits(state)
        offsets = np.reshape(list(spots.values()), (-1, 2)) - self.spot(state)
        cosines = offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9) @ np.transpose([*ARROWS.values()])
        fits = [dict(zip(ARROWS, row, strict=True)) for row in np.where(cosines > _LEAST_FIT, 1 + cosines, 0).tolist()]
        keys = max(permutations(ARROWS, len(spots)), key=lambda keys: sum(map(dict.__getitem__, fits, keys)))
        return [
            {"action": action, "at": at, "key": key if fit[key] else None}
            for (action, at), key, fit in zip(spots.items(), keys, fits, strict=True)
        ]

    def route(self, state: np.ndarray, intent: int) -> list[Point]:
        """A shortest way to an intent's target, if the family can tell."""
        return []

    def reminders(self, state: np.ndarray, finished: Finished) -> list[Shape]:
        """What the seat remembers of the places that it cannot see, to draw over the board."""
        return []

    # Sub-tasks.

    def place(self, intent: int) -> str:
        return title(self.task.intents[intent])

    def name(self, intent: int) -> str:
        """A place, as it is written inside a sentence."""
        place = self.place(intent)
        return place if self.truck == NONE else "the truck" if intent == self.truck else place[0].lower() + place[1:]

    def work_label(self, state: np.ndarray) -> str:
        """The name of the button for work."""
        return title(self.work_name)

    def workable(self, state: np.ndarray) -> int:
        """The intent that the seat could work on where it stands, or -1."""
        return int(self.task.attempts(state[None], np.full((1, self.task.num_agents), self.work))[0, self.seat])

    def missing(self, state: np.ndarray) -> int:
        """How many more must come before the seat's work, where it stands, can succeed."""
        return 0

    def load(self, state: np.ndarray) -> int:
        """The intent of the item in the seat's hands, or -1."""
        return NONE

    def completed(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> int:
        """The intent whose sub-task the seat has just completed, or -1."""
        return int(self.task.completions(before[None], np.array([actions]), after[None])[0, self.seat])

    @abstractmethod
    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        """Add what a step has shown the seat."""

    @abstractmethod
    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        """Whether an agent can no longer do anything about an intent. This reads the whole state."""

    @abstractmethod
    def exercise(self, start: np.ndarray) -> tuple[list[int], list[int]]:
        """The intents that the tutorial carries out in turn, and the teammates who help."""

    # Words.

    @abstractmethod
    def briefing(self) -> dict[str, str]:
        """The `Goal`, `Teamwork`, `Sight` and `Score`, in a sentence or two each."""

    @abstractmethod
    def instruction(self, intent: int, state: np.ndarray) -> str:
        """Advice to go and work somewhere, in plain words, to follow "Please"."""

    @abstractmethod
    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        """What came of a step, if that needs saying."""

    @abstractmethod
    def hint(self, state: np.ndarray, finished: Finished) -> str:
        """What can usefully be done now. It never chooses among targets: that is the coach's work."""

    @abstractmethod
    def standing(self, state: np.ndarray, finished: Finished) -> str:
        """What is done and what is left."""

    @abstractmethod
    def outcome(self, state: np.ndarray) -> str:
        """What a game achieved. This reads the whole state."""

    @abstractmethod
    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        """The parts of the score, but for advice."""

    def _nearest(self, intents: np.ndarray, start: np.ndarray) -> int:
        """Of some intents, the nearest that takes a walk from the start."""
        steps = self.task.distances(start[None])[0, self.seat, intents]
        return int(intents[np.where(steps > 0, steps, np.inf).argmin()])


def descend(cell: int, neighbours: np.ndarray, distances: np.ndarray) -> list[int]:
    """The cells from one to a target, given `neighbours[C, any]` and `distances[C]`, which are -1 if cut off."""
    path = [cell]
    while nearer := [other for other in neighbours[path[-1]] if 0 <= distances[other] < distances[path[-1]]]:
        path.append(min(nearer, key=distances.__getitem__))
    return path


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def any_of(noun: str, letters: Sequence[str]) -> str:
    return f"{noun} {listed(letters, 'or')}" if len(letters) <= MOST_NAMED else f"any {noun}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
