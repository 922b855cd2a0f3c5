"""What an agent in the yard sees. Nothing in it changes shape with the map or the team."""

import numpy as np

from teamenvs.common.jit import kernel, subkernel, unsigned
from teamenvs.families.yard.state import (
    EMPTY_HANDED,
    MAX_AGENTS,
    MAX_SIDE,
    MAX_WEIGHT,
    WAITING,
    Parts,
    Sizes,
    parts_of,
    walls_in_row,
)

CHANNELS = ("walls", "truck", "weight_1", "weight_2", "weight_3", "teammates", "loads")
WALLS, TRUCK, TEAMMATES, LOADS = 0, 1, 5, 6  # An item's channel is TRUCK + its weight.
OFFSET = 4  # Cells up, down, left and right, of which at least two are 0.
ENTRY = OFFSET + MAX_WEIGHT  # An item's offset, and its weight one-hot.

# A count n is shown as n / (n + 2), which is the same on a map of any size, and keeps small counts far apart.
_SHOWN = (np.arange(MAX_SIDE) / (np.arange(MAX_SIDE) + 2)).astype(np.float32)
_FLAGS = np.array([0, 1], np.float32)  # Looking one up is faster than converting an integer.


def counts(shown: np.ndarray) -> np.ndarray:
    """Return the whole numbers that offsets or counts in an observation stand for."""
    return np.searchsorted((_SHOWN[1:] + _SHOWN[:-1]) / 2, shown)


def sight(items: int, view: int) -> dict[str, int]:
    return {
        "grid": len(CHANNELS) * view**2,
        "load": MAX_WEIGHT,
        "edges": OFFSET,
        "truck": OFFSET,
        "items": items * ENTRY,
        "team_size": 1,
    }


# Where things lie is random, so the loops below multiply by a condition where a branch would be mispredicted.


@subkernel
def _write_offset(down: int, right: int, seen: np.ndarray, start: int) -> None:
    seen[unsigned(start + (down > 0))] = _SHOWN[unsigned(abs(down))]
    seen[unsigned(start + 2 + (right > 0))] = _SHOWN[unsigned(abs(right))]


@subkernel
def _offset_to(now: Parts, agent: int, target: int) -> tuple[int, int]:
    agent, target = unsigned(agent), unsigned(target)
    return int(now.target_rows[target]) - now.rows[agent], int(now.target_columns[target]) - now.columns[agent]


@subkernel
def _write_entry(down: int, right: int, weight: int, seen: np.ndarray, start: int) -> None:
    _write_offset(down, right, seen, start)
    seen[unsigned(start + OFFSET + max(weight - 1, 0))] = weight > 0


@subkernel
def _mark(view: int, channel: int, down: int, right: int, value: np.float32, seen: np.ndarray) -> None:
    """Raise the cell at this offset from the agent to `value`, if it lies in the window."""
    row, column = down + view // 2, right + view // 2
    in_view = (unsigned(row) < view) & (unsigned(column) < view)
    cell = unsigned(channel * view * view + in_view * (row * view + column))
    seen[cell] = max(seen[cell], np.float32(in_view) * value)


@subkernel
def _write_walls(now: Parts, sizes: Sizes, view: int, agent: int, seen: np.ndarray) -> None:
    reach, row, column = view // 2, int(now.rows[unsigned(agent)]), int(now.columns[unsigned(agent)])
    for down in range(view):
        # Between the two complements, the zeros that are shifted in become the walls left of the map.
        bits = ~(~walls_in_row(now.walls, sizes, row - reach + down) << reach) >> column
        for right in range(view):
            seen[unsigned(down * view + right)] = _FLAGS[unsigned(bits & 1)]
            bits >>= 1
            if bits == 0:  # Never, but it keeps LLVM from setting up a vector loop for so few numbers.
                break


@subkernel
def _write_teammates(now: Parts, view: int, obs: np.ndarray) -> None:
    """Show the crowd on each agent's cell to everybody. Nobody counts itself."""
    for other in range(len(obs)):
        row, column, crowd, carriers = int(now.rows[other]), int(now.columns[other]), 0, 0
        for each in range(len(obs)):
            is_there = (now.rows[each] == row) & (now.columns[each] == column)
            crowd, carriers = crowd + is_there, carriers + (is_there & (now.loads[each] != EMPTY_HANDED))
            if crowd < 0:  # As in _write_walls.
                break
        for agent in range(len(obs)):
            down, right = row - now.rows[agent], column - now.columns[agent]
            is_own = (down == 0) & (right == 0)
            _mark(view, TEAMMATES, down, right, _SHOWN[unsigned(crowd - is_own)], obs[agent])
            if carriers:
                own_load = is_own & (now.loads[agent] != EMPTY_HANDED)
                _mark(view, LOADS, down, right, _SHOWN[unsigned(carriers - own_load)], obs[agent])


@kernel
def write_observations(sizes: Sizes, view: int, states: np.ndarray, obs: np.ndarray) -> None:
    agents, items, height, width = sizes
    load_at = len(CHANNELS) * view * view
    edges_at = load_at + MAX_WEIGHT
    truck_at = edges_at + OFFSET
    items_at = truck_at + OFFSET
    for env in range(len(states)):
        now = parts_of(states[env], sizes)
        for agent in range(agents):
            seen, row, column = obs[env, agent], int(now.rows[agent]), int(now.columns[agent])
            _write_walls(now, sizes, view, agent, seen)
            if now.loads[agent] != EMPTY_HANDED:
                seen[load_at - 1 + int(now.weights[now.loads[agent] - 1])] = 1
            _write_offset(-row, -column, seen, edges_at)
            seen[unsigned(edges_at + 1)] = _SHOWN[unsigned(height - 1 - row)]
            seen[unsigned(edges_at + 3)] = _SHOWN[unsigned(width - 1 - column)]
            down, right = _offset_to(now, agent, items)
            _mark(view, TRUCK, down, right, _FLAGS[1], seen)
            _write_offset(down, right, seen, truck_at)
            for item in range(items):
                if now.statuses[item] == WAITING:
                    down, right = _offset_to(now, agent, item)
                    _mark(view, TRUCK + int(now.weights[item]), down, right, _FLAGS[1], seen)
                    _write_entry(down, right, int(now.weights[item]), seen, items_at + item * ENTRY)
            seen[unsigned(items_at + items * ENTRY)] = agents / MAX_AGENTS
        _write_teammates(now, view, obs[env])


@kernel
def write_hints(sizes: Sizes, states: np.ndarray, intents: np.ndarray, hints: np.ndarray) -> None:
    """Fill zeroed `hints[N, A, ENTRY]` with the entry of the target of each of `intents[N, A]`."""
    for env in range(len(states)):
        now = parts_of(states[env], sizes)
        for agent in range(intents.shape[1]):
            target = intents[env, agent]
            if target == sizes[1] or (0 <= target < sizes[1] and now.statuses[target] == WAITING):
                down, right = _offset_to(now, agent, target)
                _write_entry(down, right, int(now.weights[target]) if target < sizes[1] else 0, hints[env, agent], 0)
