"""The plain presenter, which knows a task only through `Task`."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from teamenvs import Task, UnsupportedError
from teamenvs.drawing.scene import Point, Shape
from teamenvs.task import NONE

ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_LEAST_FIT = 0.3  # The cosine between an arrow key and a move that it makes.

Finished = dict[int, bool]  # The intents that the seat knows to need nothing more, and whether it had a hand in each.


class Presenter:
    """Presents a task to whoever plays agent `seat`. A family overrides what it can say better.

    This one serves a task on a grid, whose actions are up, down, left, right, stay and one more. Whatever takes a
    state may use only what the seat sees of it, unless it says otherwise.
    """

    moving: Sequence[str] = tuple(ARROWS)  # The names of the actions that move.
    ring = 0.44  # The radius of a ring around a target.
    has_fog = True  # Its figures end in a fog, which rings must be drawn over.
    base_score = 0  # A game's score is this, plus its reward, less the cost of advice.

    def __init__(self, task: Task, seat: int) -> None:
        others = set(task.actions) - {*self.moving, "stay"}
        if (
            len(others) != 1
            or len(task.actions) != len(self.moving) + 2
            or not task.position(task.starts()[0][0], seat)
        ):
            raise UnsupportedError(
                f"{task.name!r} cannot be played in the browser; choose movers, cleanup, flood, blackout, city, yard, "
                "or a hauling, rescue or yard layout"
            )
        self.task = task
        self.seat = seat
        self.wait, self.work = task.actions.index("stay"), task.actions.index(others.pop())
        names = [name for agent, name in enumerate(task.agent_names) if agent != seat]
        self.teammates = listed(names) if len(names) <= 2 else "your teammates"

    # The board.

    def spot(self, state: np.ndarray) -> Point:
        """Where the seat is drawn."""
        return self.task.position(state, self.seat) or (0, 0)

    def exits(self, state: np.ndarray) -> dict[int, Point]:
        """Where each useful move leads."""
        x, y = self.spot(state)
        return {self.task.actions.index(name): (x + right, y + down) for name, (right, down) in ARROWS.items()}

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

    def work_label(self, state: np.ndarray) -> str:
        return title(self.task.actions[self.work])

    def workable(self, state: np.ndarray) -> int:
        """The intent that the seat could work on where it stands, or -1."""
        return int(self.task.attempts(state[None], np.full((1, self.task.num_agents), self.work))[0, self.seat])

    def completed(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> int:
        """The intent whose sub-task the seat has just completed, or -1."""
        return int(self.task.completions(before[None], np.array([actions]), after[None])[0, self.seat])

    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        """Add what a step has shown the seat."""
        return finished

    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        """Whether an agent can no longer do anything about an intent. This reads the whole state."""
        return False

    def has_arrived(self, intent: int, state: np.ndarray) -> bool:
        """Whether advice that asks for no work has been followed to its end."""
        return False

    def exercise(self) -> tuple[list[int], list[int]]:
        """The intents that the tutorial carries out in turn, and the teammates who help."""
        return [], []

    # Words.

    def briefing(self) -> dict[str, str]:
        """The `Goal`, `Teamwork`, `Sight` and `Score`, in a sentence or two each."""
        work = title(self.task.actions[self.work])
        return {
            "Goal": f"Earn as much as you can in {self.task.horizon} steps. Go to a target, and press {work}.",
            "Teamwork": "Some targets need teammates to do the same at once.",
            "Sight": "You see only what the board shows, and you cannot talk.",
            "Score": "The whole team has one score.",
        }

    def instruction(self, intent: int, state: np.ndarray) -> str:
        """Advice in plain words, to follow "Please"."""
        return f"head for {self.place(intent)}"

    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        """What came of a step, if that needs saying."""
        if (intent := self.completed(before, actions, after)) != NONE:
            return f"{self.place(intent)}: done!"
        return "Nothing came of that. It may need more of you at once." if actions[self.seat] == self.work else ""

    def hint(self, state: np.ndarray) -> str:
        """What could be done next."""
        here = self.workable(state)
        return "Keep going!" if here == NONE else f"You are at {self.place(here)}. Press {self.work_label(state)}."

    def standing(self, state: np.ndarray, finished: Finished) -> str:
        """What is done and what is left."""
        return ""

    def outcome(self, state: np.ndarray) -> str:
        """What a game achieved. This reads the whole state."""
        return ""

    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        """The parts of the score, but for advice."""
        return [("Earned", reward)]

    def _nearest(self, intents: np.ndarray) -> int:
        """Of some intents, the nearest that takes a walk from the start."""
        steps = self.task.distances(self.task.starts()[0])[0, self.seat, intents]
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


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
