"""Seeded random layouts."""

import inspect
import pkgutil
from typing import Any

from teamenvs.common.errors import check_choice, check_count

# Each is `(seed, **options) -> TOML`, and checks its own options.
GENERATORS = {
    "hauling": "teamenvs.families.hauling.generator:generate",
    "rescue": "teamenvs.families.rescue.generator:generate",
    "yard": "teamenvs.families.yard.layouts:generate_yard",
}


def generate_layout(family: str, seed: int = 0, **options: Any) -> str:
    """Make a random layout, in which everything can be reached.

    Args:
        family: `rescue`, `hauling` or `yard`.
        seed: decides the layout.
        **options: for `rescue`: `agents` (8), `sites` (two for each agent) and `horizon` (30). For `hauling`: the
            `size` of a side (11), `items` (4), `carriers` (2), the share of `walls` (0.15) and `horizon` (by the map).
            For `yard`: `agents` (4), `size` (11), `items` (6), `view` (5) and `horizon` (size x items).

    Returns:
        TOML text, which `load_task` and all that take a task accept.

    Raises:
        InputError: for an unknown family or option, a size past its limit, or a map with no room for the items.
    """
    generate = pkgutil.resolve_name(GENERATORS[check_choice("family", family, GENERATORS)])
    for name in options:
        check_choice(f"option of a {family} layout", name, list(inspect.signature(generate).parameters)[1:])
    return generate(check_count("seed", seed, least=0), **options)
