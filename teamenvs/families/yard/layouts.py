"""Writing yard layouts: of a set of seeds, or of the one map that a seed makes."""

from collections.abc import Iterable

import numpy as np

from teamenvs.catalog import parse_layout
from teamenvs.common.errors import check_count
from teamenvs.common.settings import to_toml
from teamenvs.families.layout_task import MAX_HORIZON
from teamenvs.families.yard import generator
from teamenvs.families.yard.maps import AGENTS, ITEMS, MAX_SEED, SIZE, VIEW, checked_seeds


def seeded_layout(agents: int, size: int, items: int, view: int, maps: Iterable[int]) -> str:
    """Return the layout of the generator's `maps`. Reading it checks the limits."""
    counts = {"agents": agents, "size": size, "items": items, "view": view}
    counts, seeds = {key: check_count(key, value, least=0) for key, value in counts.items()}, checked_seeds(maps)
    written = {"start": seeds.start, "stop": seeds.stop, "step": seeds.step} if isinstance(seeds, range) else seeds
    return to_toml({"family": "yard", **counts, "maps": written})


def generate_yard(
    seed: int, agents: int = AGENTS, size: int = SIZE, items: int = ITEMS, view: int = VIEW, horizon: int | None = None
) -> str:
    """Return the layout of the map that `maps=[seed]` plays."""
    seed = check_count("seed", seed, 0, MAX_SEED)
    task = parse_layout(seeded_layout(agents, size, items, view, [seed]), "yard")
    horizon = task.horizon if horizon is None else check_count("horizon", horizon, most=MAX_HORIZON)
    grid = np.empty((size, size), np.int8)
    generator.generate(seed, int(agents), int(items), grid)
    rows = "\n".join("".join(generator.SYMBOLS[symbol] for symbol in row) for row in grid)
    return (
        f'family = "yard"\nname = "yard_{seed}"\nview = {view}\nhorizon = {horizon}\n\n'
        '# "#" is a wall, "T" the truck and "@" a start. An item is the number of carriers that it needs.\n'
        f'map = """\n{rows}\n"""\n'
    )
