"""What surrounds every command: how its warnings and errors reach the user."""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core.event import Event, Listener, install_listener

from coach.cli.output import say
from teamenvs.common.errors import InputError, MissingExtraError, abridged


class _CompilationNotice(Listener):
    """Explains the wait, once, when Numba has to compile."""

    _has_spoken = False

    def on_start(self, event: Event) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            say("Compiling kernels. This takes up to a minute; later runs load them from Numba's cache.")

    def on_end(self, event: Event) -> None:
        pass


@contextmanager
def running() -> Iterator[None]:
    # Searching Numba's many objects for garbage is slow: do it seldom, and not at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # As stderr does: a pipe on Windows cannot carry every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), install_listener("numba:compile", _CompilationNotice()):
        warnings.showwarning = lambda message, *_: say(f"warning: {message}")
        try:
            yield
        except (InputError, MissingExtraError) as error:
            _fail(str(error))
        except MemoryError as error:
            _fail(f"out of memory: {error}")
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    say(f"error: {abridged(message)}")
    sys.exit(2)
