"""How a yard's state is laid out. It holds its whole map, so all that reads a state works on any map."""

from functools import cache
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from teamenvs.common.jit import subkernel, unsigned
from teamenvs.families.graphs import cell_name

MAX_AGENTS, MAX_ITEMS, MAX_SIDE, MAX_WEIGHT = 16, len(ascii_lowercase), 32, 3
WAITING, CARRIED, DELIVERED = range(3)
EMPTY_HANDED = 0  # Any other load is one more than its item.
STRIP = 12  # The cells of a row whose walls share a field, one bit for each.

Sizes = tuple[int, int, int, int]  # Agents, items, height, width. Kernels take a plain tuple fastest.


class Parts(NamedTuple):
    """Views of one state or of many. The targets are the items' homes, and then the truck."""

    rows: np.ndarray  # [..., A]
    columns: np.ndarray  # [..., A]
    loads: np.ndarray  # [..., A]
    statuses: np.ndarray  # [..., items]
    weights: np.ndarray  # [..., items]
    target_rows: np.ndarray  # [..., X]
    target_columns: np.ndarray  # [..., X]
    walls: np.ndarray  # [..., height x strips]


def split(states: np.ndarray, sizes: Sizes) -> Parts:
    agents, items = sizes[0], sizes[1]
    statuses = 3 * agents
    targets = statuses + 2 * items
    walls = targets + 2 * (items + 1)
    return Parts(
        states[..., :agents],
        states[..., agents : 2 * agents],
        states[..., 2 * agents : statuses],
        states[..., statuses : statuses + items],
        states[..., statuses + items : targets],
        states[..., targets : targets + items + 1],
        states[..., targets + items + 1 : walls],
        states[..., walls:],
    )


parts_of = subkernel(split)


@subkernel
def strips_in(width: int) -> int:
    return (width + STRIP - 1) // STRIP


@subkernel
def walls_in_row(walls: np.ndarray, sizes: Sizes, row: int) -> int:
    """A bit for each column, from the lowest: 1 for a wall, and for all that lies outside the map."""
    height, width = sizes[2], sizes[3]
    if not 0 <= row < height:
        return -1
    strips = strips_in(width)  # At most three. A loop over them would be vectorised, and slower.
    first = row * strips
    bits = -1 << width | int(walls[unsigned(first)])
    if strips > 1:
        bits |= int(walls[unsigned(first + 1)]) << STRIP
    if strips > 2:
        bits |= int(walls[unsigned(first + 2)]) << 2 * STRIP
    return bits


@subkernel
def is_wall(walls: np.ndarray, sizes: Sizes, row: int, column: int) -> bool:
    return column < 0 or (walls_in_row(walls, sizes, row) >> column) & 1 == 1


def wall_flags(states: np.ndarray, sizes: Sizes) -> np.ndarray:
    """Return which cells [..., height, width] of `states[..., F]` are walls."""
    bits = split(states, sizes).walls[..., None] >> np.arange(STRIP) & 1
    return bits.reshape(*states.shape[:-1], sizes[2], -1)[..., : sizes[3]].astype(bool)


def item_names(items: int) -> tuple[str, ...]:
    return tuple(f"item_{letter}" for letter in ascii_lowercase[:items])


def name_fields(sizes: Sizes) -> dict[str, tuple[str, ...]]:
    """Name the fields and their values, in the order of `Parts`."""
    agents, items, height, width = sizes
    rows = tuple(str(row + 1) for row in range(height))
    columns = tuple(cell_name(0, column).removesuffix("1") for column in range(width))
    names = item_names(items)
    fields: dict[str, tuple[str, ...]] = {}
    for kind, values in ("row", rows), ("column", columns), ("load", ("none", *names)):
        fields |= {f"{kind}_{agent}": values for agent in range(agents)}
    fields |= dict.fromkeys(names, ("waiting", "carried", "delivered"))
    fields |= {f"{name}_weight": tuple(map(str, range(MAX_WEIGHT + 1))) for name in names}
    for kind, values in ("row", rows), ("column", columns):
        fields |= {f"{name}_{kind}": values for name in (*names, "truck")}
    for row in range(height):
        for column in range(0, width, STRIP):
            fields[f"walls_{cell_name(row, column)}"] = _strips(min(STRIP, width - column))
    return fields


@cache
def _strips(cells: int) -> tuple[str, ...]:
    """Every strip of walls as a map shows it, so that an episode file can be read by eye."""
    return tuple("".join(".#"[bits >> cell & 1] for cell in range(cells)) for bits in range(2**cells))
