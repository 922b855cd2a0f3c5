"""The table of commands, and how their errors reach the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence

import typer
from numba.core.event import install_listener

from coach.cli import bench, coaching, episodes, layouts, models, pairings, play, study, tune
from coach.cli.output import CompilationNotice, say
from teamenvs._core.errors import InputError, MissingExtraError

app = typer.Typer(
    help="Learn how a team behaves, infer its members' intents, and advise when that pays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    coaching.demo,
    episodes.record,
    episodes.check,
    models.fit,
    models.infer,
    coaching.evaluate,
    tune.tune,
    episodes.replay,
    layouts.layout,
    bench.bench,
    pairings.cross_play,
    play.play,
):
    app.command()(command)
app.add_typer(study.app, name="study")


def main(args: Sequence[str] | None = None) -> None:
    """Run the `teamcoach` command. Bad input gives one message and exit status 2."""
    # Searching Numba's many objects for garbage is slow: do it seldom, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # As stderr does: a pipe on Windows cannot carry every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), install_listener("numba:compile", CompilationNotice()):
        warnings.showwarning = lambda message, *_: say(f"warning: {message}")
        try:
            app(args, prog_name="teamcoach")
        except (InputError, MissingExtraError) as error:
            _fail(str(error))
        except MemoryError as error:
            _fail(f"out of memory: {error}")
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    say(f"error: {message}")
    sys.exit(2)
