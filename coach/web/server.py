"""Running the app behind waitress, on the loopback address only."""

import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing
from typing import Any

import waitress.server

from coach.web.app import MAX_BODY, PublicAddress, create_app
from coach.web.site import Site
from teamenvs import InputError

_CONNECTIONS = 500  # A browser holds up to six while it loads the page.


def listen(port: int) -> socket.socket:
    """Take the port before any slow work, so that a busy one is reported at once."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port"
        ) from error


def create_server(site: Site, listener: socket.socket, public: PublicAddress | None = None) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of every request that waits for a thread.
    return waitress.server.create_server(
        create_app(site, public),
        sockets=[listener],
        threads=1,  # Commands take turns at the database anyway, and more threads only contend for the GIL.
        max_request_body_size=MAX_BODY,
        connection_limit=_CONNECTIONS,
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
    """Serve until Ctrl-C or SIGTERM."""
    with closing(site.store):
        server, url = create_server(site, listener, public), f"http://127.0.0.1:{listener.getsockname()[1]}/"
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        announce(url)
        if open_browser:  # A text browser would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run()
