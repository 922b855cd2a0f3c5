"""Tasks whose episodes each draw a map, from more than could be listed."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from teamenvs.task.fingerprint import Fingerprint, digest
from teamenvs.task.rules import Task


class StartFault(NamedTuple):
    """Which of some states no episode may begin in, the field at fault, and why."""

    row: int
    field: str
    problem: str


class GeneratedTask(Task):
    """A task whose state holds its map, so that episodes, models and coaches need nothing else to know it.

    Where the maps come from is like the horizon: it makes no other world, so models and teams carry over, but it
    does make other episodes, so the fingerprint `with_horizon` holds it.

    Attributes:
        bit_fields: how many of the last fields are sets of flags. A critic reads their bits, not a one-hot value.
    """

    bit_fields: int = 0

    @abstractmethod
    def draw_starts(self, key: int, episodes: np.ndarray) -> np.ndarray:
        """Return the first states [M, F] of `episodes[M]`, as a function of their numbers and the seed's `key`."""

    @abstractmethod
    def start_fault(self, states: np.ndarray) -> StartFault | None:
        """Find one of `states[M, F]` that cannot begin an episode on any map, or return None."""

    @abstractmethod
    def map_source(self) -> Any:
        """Return plain data that tells this task's maps from any others."""

    def fingerprint(self, with_horizon: bool = False) -> Fingerprint:
        found = super().fingerprint(with_horizon)
        maps = [("maps", digest(self.map_source()))] if with_horizon else []
        return found._replace(parameters=(*found.parameters, *maps))

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return one first state [1, F] as an example, with probability 1. Episodes begin in `draw_starts`."""
        return self.draw_starts(0, np.zeros(1, np.int64)), np.ones(1)
