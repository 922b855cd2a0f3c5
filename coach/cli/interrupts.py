"""Ending a command quietly on Ctrl-C. This imports nothing slow, so that it is in place before all else."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PATIENCE = 2.0  # Seconds in which a further signal is ignored, so that drafts get removed.


@contextmanager
def interruptible() -> Iterator[None]:
    """Turn Ctrl-C or SIGTERM into one `KeyboardInterrupt`, and whatever that leads to into an exit status."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received, raised_at = 0, -_PATIENCE

    def interrupt(number: int, _: Any) -> None:
        nonlocal received, raised_at
        if time.monotonic() > raised_at + _PATIENCE:
            received, raised_at = number, time.monotonic()
            raise KeyboardInterrupt

    def unraisable(failure: Any) -> None:
        """Python drops an error in a finalizer or in one of LLVM's callbacks, so interrupt again."""
        nonlocal raised_at
        if not received:
            earlier_hook(failure)
        elif failure.exc_type is KeyboardInterrupt:
            raised_at = -_PATIENCE
            threading.Timer(0.01, signal.raise_signal, [received]).start()

    earlier_hook, sys.unraisablehook = sys.unraisablehook, unraisable
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    except BaseException as error:
        # Compiled code and imports hand the interrupt on as other errors. A server that it stops ends as it chooses.
        if not received or (isinstance(error, SystemExit) and not error.code):
            raise
        sys.exit(128 + received)
    finally:
        if not received:  # Or else the program is ending, and further signals must not show as it does.
            sys.unraisablehook = earlier_hook
            for number, handler in handlers.items():
                signal.signal(number, handler)
