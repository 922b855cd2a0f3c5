"""How each family of tasks is put to a person: its controls, its words and its score.

Whatever takes a state may use only what the seat sees of it.
"""

from abc import ABC, abstractmethod
from itertools import permutations

import numpy as np

from teamenvs import Task, UnsupportedError
from teamenvs.drawing.scene import Point, Shape, label
from teamenvs.families.hauling import render as floor_render
from teamenvs.families.hauling.rules import HANDLE, HOME, HOME_OF, ITEMS, STAY
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.families.rescue.geometry import geometry
from teamenvs.families.rescue.rules import CELL, EXITS, GROUP, NEEDS, OPEN, PEOPLE, RESCUE
from teamenvs.families.rescue.task import RescueTask
from teamenvs.task import NONE

_FAINT = "#22272e80"
_ARROWS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


class Presenter(ABC):
    """Presents a task to whoever plays agent `seat`."""

    work: int  # The action that picks up, drops or rescues.
    ring: float  # The radius of a ring around a target.
    base_score = 0  # A game's score is this, plus its reward, less the cost of advice.

    def __init__(self, task: Task, seat: int) -> None:
        self.task = task
        self.seat = seat
        self.wait = task.actions.index("stay")
        self.teammates = " and ".join(name for agent, name in enumerate(task.agent_names) if agent != seat)

    @abstractmethod
    def briefing(self) -> dict[str, str]:
        """The `Goal`, `Teamwork`, `Sight` and `Score`, in a sentence or two each."""

    @abstractmethod
    def spot(self, cell: int) -> Point:
        """Where a cell is drawn."""

    @abstractmethod
    def exits(self, state: np.ndarray) -> dict[int, int]:
        """The cell that each useful move leads to."""

    @abstractmethod
    def work_label(self, state: np.ndarray) -> str: ...

    @abstractmethod
    def workable(self, state: np.ndarray) -> int:
        """The intent that the seat could work on where it stands, or -1."""

    @abstractmethod
    def instruction(self, intent: int, state: np.ndarray) -> str:
        """Advice in plain words, to follow "Please"."""

    @abstractmethod
    def exercise(self) -> tuple[list[int], list[int]]:
        """The intents that the tutorial carries out in turn, and the teammates who help."""

    def place(self, intent: int) -> str:
        return _title(self.task.intents[intent])

    def signs(self) -> list[Shape]:
        """Names for the places that the task's own backdrop leaves bare."""
        return []

    def moves(self, state: np.ndarray) -> list[dict]:
        """Each move's action, where it leads, and the arrow key that points most nearly there."""
        spots = {action: self.spot(cell) for action, cell in self.exits(state).items()}
        offsets = np.reshape(list(spots.values()), (-1, 2)) - self.spot(state[self.seat])
        headings = offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-9)
        fit = [dict(zip(_ARROWS, row, strict=True)) for row in (headings @ np.transpose([*_ARROWS.values()])).tolist()]
        keys = max(permutations(_ARROWS, len(spots)), key=lambda keys: sum(map(dict.__getitem__, fit, keys)))
        return [{"action": action, "at": at, "key": key} for (action, at), key in zip(spots.items(), keys, strict=True)]

    def _nearest(self, intents: np.ndarray) -> int:
        """Of some intents, the nearest that takes a walk from the start."""
        steps = self.task.distances(self.task.starts()[0])[0, self.seat, intents]
        return int(intents[np.where(steps > 0, steps, np.inf).argmin()])


class HaulingPresenter(Presenter):
    task: HaulingTask
    work = HANDLE
    ring = 0.44

    def __init__(self, task: HaulingTask, seat: int) -> None:
        super().__init__(task, seat)
        self.base_score = task.horizon
        self._truck = len(task.intents) - 1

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

    def place(self, intent: int) -> str:
        return "Truck" if intent == self._truck else f"{self.task.item.title()} {self.task.floor.letters[intent]}"

    def signs(self) -> list[Shape]:
        return [
            label(*self.task.target(item), letter, 0.45, _FAINT) for item, letter in enumerate(self.task.floor.letters)
        ]

    def spot(self, cell: int) -> Point:
        return floor_render.centre(self.task.floor, cell)

    def exits(self, state: np.ndarray) -> dict[int, int]:
        floor, cell = self.task.floor, state[self.seat]
        barred = [cell, floor.truck] if self._load(state) == NONE else [cell, *floor.homes[state[ITEMS:] == HOME]]
        return {action: target for action, target in enumerate(floor.cells[cell, :STAY]) if target not in barred}

    def work_label(self, state: np.ndarray) -> str:
        return "Pick up" if self._load(state) == NONE else "Drop"

    def workable(self, state: np.ndarray) -> int:
        cell, load = state[self.seat], self._load(state)
        item = int(self.task.floor.cells[cell, HOME_OF])
        if load == NONE:
            return item if item != NONE and state[ITEMS + item] == HOME else NONE
        return self._truck if cell == self.task.floor.truck else item if item == load else NONE

    def instruction(self, intent: int, state: np.ndarray) -> str:
        item, load = self.task.item, self._load(state)
        together = f" with {self.teammates}" if self.task.joint else ""
        if intent == self._truck:
            return "head for the truck" if load == NONE else f"take the {item} to the truck and drop it there"
        name = f"{item} {self.task.floor.letters[intent]}"
        if load == NONE:
            return f"go to {name} and pick it up{together}"
        return f"keep hold of {name} for now" if load == intent else f"make {name} your next target"

    def exercise(self) -> tuple[list[int], list[int]]:
        return [self._nearest(np.arange(self._truck)), self._truck], [1 - self.seat] if self.task.joint else []

    def _load(self, state: np.ndarray) -> int:
        return int(self.task.loads(state[None])[0, self.seat])


class RescuePresenter(Presenter):
    task: RescueTask
    work = RESCUE
    ring = 0.66

    def briefing(self) -> dict[str, str]:
        teamwork = "One vehicle is enough at any site, so it pays to split up."
        if (needs := self.task.town.sites[:, NEEDS].max()) > 1:
            teamwork = f"A site marked x{needs} needs {needs} vehicles to press Rescue at once."
        return {
            "Goal": f"Rescue as many people as you can in {self.task.horizon} steps.",
            "Teamwork": teamwork,
            "Sight": "You see a teammate only at a lit place or right where you are, and you cannot talk.",
            "Score": "You get one point for each person rescued.",
        }

    def spot(self, cell: int) -> Point:
        return geometry(self.task.town).cells[cell]

    def exits(self, state: np.ndarray) -> dict[int, int]:
        cell = self.task.town.cells[state[self.seat]]
        return dict(enumerate(cell[: cell[EXITS]]))

    def work_label(self, state: np.ndarray) -> str:
        return "Rescue"

    def workable(self, state: np.ndarray) -> int:
        is_here = self.task.town.sites[:, CELL] == state[self.seat]
        sites = np.flatnonzero(is_here & (state[self.task.num_agents :] == OPEN))
        return int(sites[0]) if len(sites) else NONE

    def instruction(self, intent: int, state: np.ndarray) -> str:
        site, place = self.task.town.sites[intent], self.place(intent)
        if self.task.saved(state)[intent]:
            return f"head for {place}"
        people = "the person" if site[PEOPLE] == 1 else f"the {site[PEOPLE]} people"
        waiting = _title(self.task.town.groups[site[GROUP]])
        where = "there" if waiting == place else f"at {waiting}"
        helpers = {1: "", 2: ", with a teammate"}.get(site[NEEDS], f", with {site[NEEDS] - 1} teammates")
        return f"go to {place} and rescue {people} {where}{helpers}"

    def exercise(self) -> tuple[list[int], list[int]]:
        needs = self.task.town.sites[:, NEEDS]
        teammates = [agent for agent in range(self.task.num_agents) if agent != self.seat]
        return [self._nearest(np.flatnonzero(needs == needs.max()))], teammates[: needs.max() - 1]


def presenter_for(task: Task, seat: int) -> Presenter:
    if isinstance(task, HaulingTask):
        return HaulingPresenter(task, seat)
    if isinstance(task, RescueTask):
        return RescuePresenter(task, seat)
    raise UnsupportedError(
        f"{task.name!r} cannot be played in the browser; choose movers, cleanup, flood, blackout, "
        "or a hauling or rescue layout"
    )


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()
