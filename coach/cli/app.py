"""The table of commands. A command is imported only when it is named, so that `teamcoach --help` is quick."""

import pkgutil
import sys
from collections.abc import Collection, Sequence
from typing import Annotated

import typer

import coach

# Where each is in this package, and its line in the help.
COMMANDS = {
    "demo": ("demo:demo", "Record a scripted team, learn its habits and coach it."),
    "record": ("episodes:record", "Record episodes of the scripted team."),
    "check": ("episodes:check", "Replay an episode file against the rules."),
    "fit": ("models:fit", "Learn a team model from an episode file."),
    "infer": ("models:infer", "Infer each member's intent at every step."),
    "evaluate": ("coaching:evaluate", "Coach the scripted team with a model, and score it."),
    "tune": ("tune:tune", "Search for a strategy's best settings."),
    "replay": ("episodes:replay", "Draw an episode as an animated GIF."),
    "layout": ("layouts:layout", "Generate a random layout."),
    "bench": ("bench:bench", "Score coaches, and write a leaderboard."),
    "cross-play": ("pairings:cross_play", "Score pairings of partners, uncoached and coached."),
    "frontier": ("frontier:frontier", "Trace reward against advice, over costs or budgets."),
    "play": ("play:play", "Play one seat in the browser, with a live coach."),
    "study": ("study:app", "Run a study with people in the browser."),
}


def run(args: Sequence[str] | None) -> None:
    named = COMMANDS.keys() & (sys.argv[1:] if args is None else args)
    if not named:
        return make_app(())(args, prog_name="teamcoach")
    from coach.cli.running import running

    with running():
        make_app(named)(args, prog_name="teamcoach")


def make_app(named: Collection[str]) -> typer.Typer:
    """Of the commands that are not `named`, only the line in the help is there."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_teamcoach)
    for name, (home, summary) in COMMANDS.items():
        command = pkgutil.resolve_name(f"coach.cli.{home}") if name in named else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=summary)(command)
    return app


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print("teamcoach", coach.__version__)
        raise typer.Exit


def _teamcoach(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn how a team behaves, infer its members' intents, and advise when that pays."""
