"""The legibility gridworld as a `Task`."""

from typing import Any

import numpy as np

from teamenvs.common.errors import InputError, check_number
from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.families.layout_task import LayoutTask
from teamenvs.families.legibility import render, rules
from teamenvs.families.legibility.grid import Grid
from teamenvs.families.legibility.rules import GOAL, ROW
from teamenvs.task import Context


class LegibilityTask(LayoutTask):
    """One agent walks until it enters any goal. A move slips to each side with the chance `slip`.

    A step pays -1 or, if the layout has a `legibility` function, its value on the cell where the step ends.
    The observation blocks `row` and `column` are one-hot.
    """

    keys = ("map", "agents", "starts", "slip", "legibility")
    actions = ("forward", "left", "right")
    max_outcomes = 3
    horizon = 200
    advice_cost = 1.0
    not_rules = LayoutTask.not_rules | {"legibility"}  # The rules read it as the entry rewards.

    def __init__(self, text: str, section: Section) -> None:
        super().__init__(text, section)
        self.agent_names = tuple(section.texts("agents", ["Walker"]))
        if len(self.agent_names) != 1:
            raise section.error(f"agents must name the one agent, not {len(self.agent_names)}")
        self.slip = section.number("slip", 0.1, least=0, most=0.5)
        self.grid = grid = Grid(section, slips=self.slip > 0)
        self.legibility = _read_legibility(section, grid)  # [C], or None

        self.intents = tuple(f"goal_{digit}" for digit in grid.digits)
        self.fields = {"pos_0": grid.names}
        self.sight = {"row": grid.height, "column": grid.width}
        self._entry_rewards = np.full(len(grid.cells), -1.0) if self.legibility is None else self.legibility

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        starts = self.grid.starts
        return starts[:, None].astype(np.int16), np.full(len(starts), 1 / len(starts))

    def _rules_kernel(self) -> tuple[Any, ...]:
        return rules.write_outcomes, self.grid.cells, self._entry_rewards, self.slip

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        rules.write_observations(self.grid.cells, self.grid.height, states, obs)

    def cells_seen(self, obs: np.ndarray) -> np.ndarray:
        """Return the cells [...] that `obs[..., D]` show."""
        rows, columns = (obs[..., self.blocks[block]] for block in ("row", "column"))
        cells = self.grid.cell_at[rows.argmax(axis=-1), columns.argmax(axis=-1)]
        if not ((cells >= 0) & (np.minimum(rows.max(axis=-1), columns.max(axis=-1)) > 0.5)).all():
            raise InputError(f"an observation of {self.name} puts the agent on no cell of the map")
        return cells

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        cell, spots = states[:, :, None], self.grid.cells[:, ROW:].T
        bearing = np.sign(spots[:, self.grid.goals][:, None, None] - spots[:, cell]) + 1  # Of each goal, on each axis.
        return [Context(2, [*bearing]), Context(8, [cell])]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        cell = after[:, :, None]
        return [Context(1, [np.zeros_like(cell)]), Context(30, [cell])]

    def summary(self, states: np.ndarray) -> np.ndarray:
        return np.zeros_like(states)

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """A move aimed straight into a goal."""
        return np.where(actions >= 0, self.grid.cells[self.grid.cells[states, actions], GOAL], actions)

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.grid.cells[after, GOAL]

    def distances(self, states: np.ndarray) -> np.ndarray:
        return self.grid.distances[states]

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.grid, self.legibility, self.agent_names[0], int(state[0]))

    def target(self, intent: int) -> Point:
        return self.grid.centre(self.grid.goals[intent])

    def position(self, state: np.ndarray, agent: int) -> Point:
        return self.grid.centre(int(state[0]))

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.grid, self.agent_names[0], int(state[0]))

    def rule_parameters(self) -> dict[str, Any]:
        return super().rule_parameters() | {"grid": (self.grid.rows, self.grid.starts)}


def _read_legibility(section: Section, grid: Grid) -> np.ndarray | None:
    expected = f"a list of {grid.height} rows of {grid.width} numbers, one for each cell of the map"
    rows = section.value("legibility", list, expected, None)
    if rows is None:
        return None
    if len(rows) != grid.height or not all(isinstance(row, list) and len(row) == grid.width for row in rows):
        raise section.error(f"legibility must be {expected}")
    spots = zip(grid.names, grid.spots, strict=True)
    return np.array([check_number(f"{section.where}: the legibility of {name}", rows[y][x]) for name, (y, x) in spots])
