"""Random hauling maps: scattered walls and items, around a truck in the middle."""

from itertools import product
from random import Random

from teamenvs.common.errors import InputError, check_count, check_number
from teamenvs.families.graphs import WALL
from teamenvs.families.hauling.floor import ITEM_LETTERS, MAX_SIDE, TRUCK
from teamenvs.families.layout_task import MAX_HORIZON

Spot = tuple[int, int]

_TRIES = 20
_SLACK = 4  # The default horizon, in flawless rounds of all the items.


def generate(
    seed: int, size: int = 11, items: int = 4, carriers: int = 2, walls: float = 0.15, horizon: int | None = None
) -> str:
    size = check_count("size", size, least=5, most=MAX_SIDE)
    items = check_count("items", items, most=len(ITEM_LETTERS))
    carriers = check_count("carriers", carriers, most=2)
    walls = check_number("walls", walls, 0, 0.35)
    rng, middle = Random(seed), size // 2
    truck, starts = (middle, middle), [(middle, middle - 1), (middle, middle + 1)]
    spots = list(product(range(size), range(size)))
    for _ in range(_TRIES):
        floor = {spot for spot in spots if _are_close(spot, truck) or rng.random() >= walls} - {truck}
        steps = _steps_from(starts[0], floor)
        homes = _spread([spot for spot in steps if not _are_close(spot, truck)], items, rng)
        # Every item must have a way to the truck while all the others still lie at home.
        clear = _steps_from(starts[0], floor - {*homes})
        if len(homes) == items and all(any(spot in clear for spot in _neighbours(home)) for home in homes):
            break
    else:
        raise InputError(f"there is no room for {items} items on a map of size {size}; make it larger, or less walled")

    if horizon is None:
        horizon = min(_SLACK * sum(2 * steps[home] + 2 for home in homes), MAX_HORIZON)
    symbols = dict.fromkeys(steps, ".") | dict(zip([truck, *starts, *homes], f"{TRUCK}01{ITEM_LETTERS}", strict=False))
    rows = "\n".join("".join(symbols.get((row, column), WALL) for column in range(size)) for row in range(size))
    return (
        f'family = "hauling"\nname = "floor_{seed}"\ncarriers = {carriers}\n'
        f'horizon = {check_count("horizon", horizon, most=MAX_HORIZON)}\n\nmap = """\n{rows}\n"""\n'
    )


def _spread(spots: list[Spot], count: int, rng: Random) -> list[Spot]:
    """Two members who wait at items in sight of each other would wait for ever, so no two items touch."""
    chosen: list[Spot] = []
    for spot in rng.sample(spots, len(spots)):
        if len(chosen) < count and not any(_are_close(spot, other) for other in chosen):
            chosen.append(spot)
    return chosen


def _are_close(one: Spot, other: Spot) -> bool:
    return abs(one[0] - other[0]) <= 1 and abs(one[1] - other[1]) <= 1


def _neighbours(spot: Spot) -> list[Spot]:
    row, column = spot
    return [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]


def _steps_from(source: Spot, floor: set[Spot]) -> dict[Spot, int]:
    steps, queue = {source: 0}, [source]
    for spot in queue:
        for neighbour in _neighbours(spot):
            if neighbour in floor and neighbour not in steps:
                steps[neighbour] = steps[spot] + 1
                queue.append(neighbour)
    return steps
