"""Running the app behind waitress, on the loopback address only."""

import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import waitress.server

from coach.web.app import MAX_BODY, PublicAddress, create_app
from coach.web.site import Site
from coach.web.study_file import DATABASE_SUFFIX
from teamenvs import InputError
from teamenvs.common.files import check_writable

_CONNECTIONS = 500  # A browser holds up to six while it loads the page.
_SPARE_FILES = 64
_DATABASE_PATIENCE = 0.5  # Seconds. Every participant waits while one does.


@contextmanager
def sole_server(study: Path) -> Iterator[None]:
    """Keep other servers from a study, by a lock that the system frees however this process ends."""
    check_writable(database := study.with_suffix(DATABASE_SUFFIX).resolve())
    try:
        lock = filelock.FileLock(database.with_name(f".{database.stem}.lock")).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{study} is already being served. Stop that server first") from None
    with lock:
        yield


def listen(port: int) -> socket.socket:
    """Take the port before any slow work, so that a busy one is reported at once."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port"
        ) from error


def connection_limit() -> int:
    """Each connection may need two open files. macOS allows 256 unless asked for more."""
    if sys.platform == "win32":
        return _CONNECTIONS
    import resource

    wanted, (allowed, most) = 2 * _CONNECTIONS + _SPARE_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < wanted:  # No limit may be -1.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(wanted, most) if most >= 0 else wanted, most))
        return max((resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE_FILES) // 2, 8)
    return _CONNECTIONS


def create_server(site: Site, listener: socket.socket, public: PublicAddress | None = None) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that waits for a thread.
    site.store.patience = _DATABASE_PATIENCE
    return waitress.server.create_server(
        create_app(site, public),
        sockets=[listener],
        threads=1,  # Commands take turns at the database anyway, and more threads only contend for the GIL.
        max_request_body_size=MAX_BODY,
        connection_limit=connection_limit(),
        channel_timeout=30,
        asyncore_use_poll=True,
    )


def serve(
    site: Site,
    listener: socket.socket,
    announce: Callable[[str], None],
    public: PublicAddress | None = None,
    open_browser: bool = False,
) -> None:
    """Serve until Ctrl-C, SIGTERM or the closing of the terminal."""
    with closing(site.store):
        server, url = create_server(site, listener, public), f"http://127.0.0.1:{listener.getsockname()[1]}/"
        for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(ending) != signal.SIG_IGN:  # As under nohup.
                signal.signal(ending, lambda *_: sys.exit())
        announce(url)
        if open_browser:  # A text browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run()
