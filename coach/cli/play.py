"""`teamcoach play`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coach.cli.options import Cost, Delta, StrategyName
from coach.cli.output import progress_bar, say
from teamenvs.common.errors import import_extra

Port = Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes any free one.")]
_TASKS = "movers, cleanup, flood, blackout, village, city, county, yard or a layout file."


def need_web_extra() -> None:
    for module in ("flask", "waitress", "filelock", "idna"):
        import_extra(module, "web")


def play(
    task: Annotated[str, Argument(metavar="TASK", help=_TASKS)] = "movers",
    model: Annotated[Path | None, Option(help="A model from `teamcoach fit`. [default: of the scripted team]")] = None,
    seat: Annotated[int, Option(min=0, help="The agent that you play, counted from 0.")] = 0,
    strategy: StrategyName = None,
    cost: Cost = None,
    delta: Delta = None,
    accept: Annotated[
        float | None, Option(help="How often the coach assumes that you take its advice. [default: inferred]")
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="Decides your teammates' luck. [default: a new one]")] = None,
    port: Port = 0,
    browser: Annotated[bool, Option(help="Open the game in a browser.")] = True,
) -> None:
    """Play one seat in the browser, beside scripted teammates and with a live coach."""
    need_web_extra()
    from coach.web.arena import Coaching
    from coach.web.opening import open_play
    from coach.web.server import listen, serve

    with listen(port) as listener:
        with progress_bar("Getting the team and the coach ready"):
            site = open_play(task, seat, model, Coaching(strategy, accept, cost, delta), seed)
        serve(site, listener, lambda url: say(f"Playing at {url} (Ctrl-C stops)"), open_browser=browser)
