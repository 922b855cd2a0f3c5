"""Drawing a yard's state, as a scene or as text."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import ceil, sqrt
from string import ascii_uppercase

import numpy as np

from teamenvs.drawing import Scene, Shape, circle, label, rect, sprites, tiles
from teamenvs.drawing.scene import INK, WHITE, agent_colour, placed
from teamenvs.drawing.tiles import centre
from teamenvs.families.graphs import cell_name
from teamenvs.families.yard.state import DELIVERED, EMPTY_HANDED, WAITING, Sizes, item_names, split, wall_flags

Spot = tuple[int, int]
_UNIT_PIXELS = 44


class Picture:
    """A state as somebody sees it. A viewer knows every waiting item and the truck, but sees only its window."""

    def __init__(self, sizes: Sizes, view: int, state: np.ndarray, viewer: int | None = None) -> None:
        self.now = now = split(np.asarray(state), sizes)
        self.spots: list[Spot] = [*zip(now.rows.tolist(), now.columns.tolist(), strict=True)]
        *self.homes, self.truck = zip(now.target_rows.tolist(), now.target_columns.tolist(), strict=True)
        self.in_view = np.ones(sizes[2:], bool)
        if viewer is not None:
            rows, columns = np.indices(sizes[2:])
            self.in_view = np.maximum(abs(rows - now.rows[viewer]), abs(columns - now.columns[viewer])) <= view // 2
        self.walls = wall_flags(np.asarray(state), sizes)
        self.waiting = {self.homes[item]: item for item in np.flatnonzero(now.statuses == WAITING).tolist()}
        self.crowds: dict[Spot, list[int]] = defaultdict(list)
        for agent, spot in enumerate(self.spots):
            if self.in_view[spot]:
                self.crowds[spot].append(agent)
        self._viewer, self._reach = viewer, view // 2

    def scene(self) -> Scene:
        height, width = self.walls.shape
        backdrop = _backdrop(height, width, (self.walls & (self._viewer is None)).tobytes())
        figures: list[Shape] = []
        if self._viewer is not None:
            figures += _walls(self.walls & self.in_view)
            figures += tiles.fog(height, width, self.spots[self._viewer], self._reach)
        figures += placed(sprites.truck(), *centre(self.truck))
        for spot, item in self.waiting.items():
            figures += placed(self._item(item), *centre(spot))
        for spot, crowd in self.crowds.items():
            for agent in crowd:
                figures += placed(sprites.person(agent_colour(agent), str(agent)), *self.place(agent))
            loads = sorted({int(self.now.loads[agent]) for agent in crowd} - {EMPTY_HANDED})
            for index, load in enumerate(loads):
                x, y = centre(spot)
                figures += placed(self._item(load - 1), x + 0.4 * (index - (len(loads) - 1) / 2), y - 0.27, 0.62)
        return Scene(width, height, backdrop, tuple(figures), _UNIT_PIXELS)

    def place(self, agent: int) -> tuple[float, float, float]:
        """Where an agent is drawn, and at what scale. A crowd stands in rows, and leaves room for an item."""
        spot, crowd = self.spots[agent], self.crowds[self.spots[agent]]
        x, y = centre(spot)
        if len(crowd) == 1 and spot not in self.waiting and spot != self.truck and not self.now.loads[agent]:
            return x, y, 1
        across = max(min(len(crowd), 3), ceil(sqrt(2 * len(crowd))) if len(crowd) > 3 else 0)
        row, column = divmod(crowd.index(agent), across)
        scale = min(0.72, 2 / across)
        rows_below = (len(crowd) - 1) // across - row
        return x + (column - (across - 1) / 2) * 0.48 * scale, y + 0.5 - scale * (0.42 + 0.7 * rows_below), scale

    def text(self, names: Sequence[str]) -> str:
        """The map with the layout's symbols, and `?` out of sight; then the agents, and what is left to do."""
        grid = np.where(self.in_view, np.where(self.walls, "#", "."), "?")
        grid[self.truck] = "T"
        for spot, item in self.waiting.items():
            grid[spot] = str(self.now.weights[item])
        lines, items = [], item_names(len(self.homes))
        for agent, (spot, load) in enumerate(zip(self.spots, self.now.loads.tolist(), strict=True)):
            if self.in_view[spot]:
                grid[spot] = "@"
                lines.append(f"{names[agent]}: {cell_name(*spot)}" + (f", carrying {items[load - 1]}" if load else ""))
        waiting = [f"{items[x]} ({self.now.weights[x]}) on {cell_name(*spot)}" for spot, x in self.waiting.items()]
        lines.append(f"waiting: {', '.join(waiting) or 'nothing'}")
        if self._viewer is None:
            lines.append(f"delivered: {(self.now.statuses == DELIVERED).sum()} of {len(items)}")
        return "\n".join([*map("".join, grid), *lines])

    def _item(self, item: int) -> list[Shape]:
        badge = [circle(0.3, -0.3, 0.18, INK, WHITE), label(0.3, -0.3, str(self.now.weights[item]), 0.28, WHITE)]
        return sprites.box(ascii_uppercase[item]) + badge


def _walls(walls: np.ndarray) -> list[Shape]:
    return [tiles.tile(row, column, tiles.WALL, margin=0) for row, column in np.argwhere(walls).tolist()]


@lru_cache(maxsize=8)
def _backdrop(height: int, width: int, flags: bytes) -> tuple[Shape, ...]:
    walls = np.frombuffer(flags, bool).reshape(height, width)
    floor = (tiles.tile(row, column) for row, column in np.argwhere(~walls).tolist())
    return rect(0, 0, width, height, tiles.GROUT), *floor, *_walls(walls)
