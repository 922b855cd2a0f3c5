"""The command that generates a layout file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import teamenvs
from coach.cli import options
from coach.cli.output import say
from teamenvs.catalog import GENERATORS
from teamenvs.common.files import replacing

Count = int | None


def layout(
    family: Annotated[str, Argument(metavar="FAMILY", help=f"One of: {', '.join(GENERATORS)}.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The file to write. [default: print it]")] = None,
    seed: options.Seed = 0,
    agents: Annotated[Count, Option(help="The size of the team. Hauling always has two.")] = None,
    sites: Annotated[Count, Option(help="The sites of a town. [default: two for each agent]")] = None,
    size: Annotated[Count, Option(help="The side of a grid.")] = None,
    items: Annotated[Count, Option(help="The items on a grid.")] = None,
    carriers: Annotated[Count, Option(help="How many agents a hauling item needs: 1 or 2.")] = None,
    walls: Annotated[float | None, Option(help="The share of a grid's cells that are walls.")] = None,
    view: Annotated[Count, Option(help="The side of an agent's window in the yard.")] = None,
    horizon: Annotated[Count, Option(help="The most steps in an episode.")] = None,
) -> None:
    """Generate a random layout."""
    given: dict[str, float | None] = {"agents": agents, "sites": sites, "size": size, "items": items}
    given |= {"carriers": carriers, "walls": walls, "view": view, "horizon": horizon}
    text = teamenvs.generate_layout(family, seed, **{name: value for name, value in given.items() if value is not None})
    if output is None:
        print(text, end="")
        return
    with replacing(output) as draft:
        draft.write_text(text, encoding="utf-8")
    say(f"Wrote {output}")
