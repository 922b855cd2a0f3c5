"""Drawing a kitchen's state, as a scene or as text."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from teamenvs.drawing import Scene, Shape, circle, label, line, polygon, rect
from teamenvs.drawing.scene import GREEN, INK, ORANGE, WHITE, YELLOW, agent_colour, initials, placed
from teamenvs.drawing.tiles import GROUT, centre, tile
from teamenvs.families.graphs import cell_name
from teamenvs.families.kitchen.floor import Floor
from teamenvs.families.kitchen.rules import (
    ACTIONS,
    CELL,
    CONTENTS,
    COOKING_TICKS,
    DISH,
    DISHES,
    FACING,
    FLOOR,
    ITEMS,
    LOAD,
    NOTHING,
    OFFSETS,
    ONION,
    ONIONS,
    POT,
    POT_VALUES,
    READY,
    RECIPE,
    SERVING,
    SOUP,
)

_WORKTOP, _EDGE, _STEEL, _SKIN, _RIM = "#c9b08a", "#b39a74", "#5b6470", "#8a5a1e", "#8b939e"
_UNIT_PIXELS = 64
_PLATE = [circle(0, 0, 0.24, WHITE, _RIM), circle(0, 0, 0.15, WHITE, GROUT)]
_ITEMS = {
    NOTHING: [],
    ONION: [polygon([(-0.08, -0.12), (0, -0.27), (0.08, -0.12)], _SKIN), circle(0, 0.02, 0.18, YELLOW, _SKIN)],
    DISH: _PLATE,
    SOUP: [*_PLATE, circle(0, 0, 0.16, ORANGE)],
}
_THREE = ((0, -0.17), (-0.18, 0.15), (0.18, 0.15))
_FIXTURES = {
    ONIONS: [rect(-0.42, -0.42, 0.42, 0.42, _SKIN, 0.06), *(s for at in _THREE for s in placed(_ITEMS[ONION], *at))],
    DISHES: [rect(-0.42, -0.42, 0.42, 0.42, _RIM, 0.06), *(s for y in (0.1, 0, -0.1) for s in placed(_PLATE, 0, y))],
    SERVING: [rect(-0.42, -0.42, 0.42, 0.42, GREEN, 0.06), label(0, 0, "serve", 0.26, WHITE)],
    POT: [rect(-0.44, -0.44, 0.44, 0.44, INK, 0.06), line([(-0.42, 0), (0.42, 0)], _RIM, 0.1),
          circle(0, 0, 0.33, _STEEL, _RIM, 0.04)],
}  # fmt: skip


def scene(floor: Floor, names: Sequence[str], state: np.ndarray) -> Scene:
    figures: list[Shape] = []
    for holder, (spot, content) in enumerate(zip(floor.holders, state[CONTENTS:].tolist(), strict=True)):
        figures += placed(_in_pot(content) if holder < len(floor.pots) else _ITEMS[content], *centre(spot))
    for cook, mark in enumerate(initials(names)):
        shapes = _cook(agent_colour(cook), mark, state[FACING + cook], int(state[LOAD + cook]))
        figures += placed(shapes, *centre(floor.spots[state[CELL + cook]]))
    return Scene(floor.width, floor.height, _backdrop(floor), tuple(figures), _UNIT_PIXELS)


def text(floor: Floor, names: Sequence[str], state: np.ndarray) -> str:
    """The map with the layout's symbols; then the cooks, the pots, and the counters that hold anything."""
    grid, lines = [list(row) for row in floor.rows], []
    for cook, name in enumerate(names):
        (row, column), load = floor.spots[state[CELL + cook]], state[LOAD + cook]
        grid[row][column] = str(cook + 1)
        holding = f", holding {ITEMS[load]}" if load != NOTHING else ""
        lines.append(f"{name}: {cell_name(row, column)}, facing {ACTIONS[state[FACING + cook]]}{holding}")
    for holder, (spot, content) in enumerate(zip(floor.holders.tolist(), state[CONTENTS:], strict=True)):
        if holder < len(floor.pots):
            lines.append(f"{floor.intents[POT + holder]} on {cell_name(*spot)}: {POT_VALUES[content]}")
        elif content != NOTHING:
            lines.append(f"counter on {cell_name(*spot)}: {ITEMS[content]}")
    return "\n".join([*map("".join, grid), *lines])


def _in_pot(value: int) -> list[Shape]:
    if value < RECIPE:
        return [shape for x, y in _THREE[:value] for shape in placed(_ITEMS[ONION], 0.7 * x, 0.7 * y, 0.65)]
    if value == READY:
        return [circle(0, 0, 0.29, ORANGE), line([(-0.14, 0), (-0.04, 0.12), (0.15, -0.11)], WHITE, 0.08)]
    return [circle(0, 0, 0.29, YELLOW), label(0, 0, str(COOKING_TICKS + RECIPE - 1 - value), 0.32)]


def _cook(colour: str, mark: str, facing: int, load: int) -> list[Shape]:
    """Seen from above, with arms that reach the way it faces."""
    down, right = OFFSETS[facing]
    x, y = -0.08 * right, -0.08 * down
    arms = [
        line([(x + side * down, y + side * right), (0.4 * right + 0.7 * side * down, 0.4 * down + 0.7 * side * right)],
             colour, 0.1)
        for side in (-0.24, 0.24)
    ]  # fmt: skip
    body = [circle(x, y, 0.3, colour, WHITE), label(x - 0.03 * right, y - 0.03 * down, mark, 0.32, WHITE)]
    return [*arms, *body, *placed(_ITEMS[load], 0.31 * right, 0.31 * down, 0.8)]


@lru_cache(maxsize=8)
def _backdrop(floor: Floor) -> tuple[Shape, ...]:
    shapes = [rect(0, 0, floor.width, floor.height, _EDGE)]
    for (row, column), station in np.ndenumerate(floor.stations.clip(max=POT)):
        spot = row, column
        shapes += [tile(*spot, GROUT, 0), tile(*spot)] if station == FLOOR else [tile(*spot, _WORKTOP)]
        shapes += placed(_FIXTURES.get(int(station), []), *centre(spot))
    for pot, place in enumerate(floor.pots.tolist() if len(floor.pots) > 1 else ()):
        shapes += placed([label(-0.34, -0.33, str(pot + 1), 0.2, WHITE)], *centre(place))
    return tuple(shapes)
