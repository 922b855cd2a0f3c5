"""Whole games and studies as they are really met: through nginx, over HTTPS, under a path, and with latency."""

import os
import re
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from coach.web.app import PublicAddress
from coach.web.arena import Coaching
from coach.web.opening import open_play
from coach.web.results import read_results
from coach.web.server import listen
from coach.web.study_file import write_template
from tests.coach.web.browsing import LAPTOP, PHONE, PHONE_ON_ITS_SIDE, chromium, serving
from tests.coach.web.firefox import firefox
from tests.coach.web.participants import edit
from tests.coach.web.stranger import Stranger
from tests.coach.web.webkit import webkit
from tests.support import needs

pytestmark = pytest.mark.proxy
phones = pytest.mark.parametrize("size", [PHONE, PHONE_ON_ITS_SIDE], ids=["upright", "on its side"])

LATENCY = 0.25
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path t; proxy_temp_path t;
    fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location /teamwork/ {{ proxy_pass http://127.0.0.1:{upstream}/; }}
    }}
}}
"""


@contextmanager
def delayed(port):
    """Yield a port that leads to another. nginx connects anew for each request, so each is late once."""

    def pipe(source, sink):
        with suppress(OSError):
            while content := source.recv(65536):
                sink.sendall(content)
            sink.shutdown(socket.SHUT_WR)

    def relay(client):
        time.sleep(LATENCY)
        with client, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=pipe, args=(client, server), daemon=True).start()
            pipe(server, client)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=relay, args=listener.accept()[:1], daemon=True).start()

    with listen(0) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


@contextmanager
def proxied(site, folder):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    needs(nginx and shutil.which("openssl"), "nginx and openssl (apt install nginx-light openssl)")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    with listen(0) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}/teamwork/"
    with serving(site, PublicAddress.parse(url)) as local, delayed(urlsplit(local).port) as upstream:
        (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                while not (folder / "nginx.pid").exists():
                    assert process.poll() is None
                    time.sleep(0.05)
                yield url
            finally:
                process.terminate()


def open_page(browser, url, size):
    context = browser.new_context(viewport=size, ignore_https_errors=True, has_touch=True, is_mobile=True)
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.goto(url)
    return page, errors


@phones
def test_a_stranger_wins_movers_by_touch(tmp_path, size):
    site = open_play("movers", 0, None, Coaching(), seed=size["width"])
    with closing(site.store), proxied(site, tmp_path) as url, chromium() as browser:
        page, errors = open_page(browser, url, size)
        (stranger := Stranger(page, page.touchscreen.tap)).play(until="replay")
    assert (stranger.results, errors) == (["3 of 3 boxes delivered"], [])


@phones
@pytest.mark.parametrize(("kind", "games"), [("collection", 2), ("trial", 4)])
def test_a_stranger_finishes_a_template_study_by_touch(tmp_path, serve, size, kind, games):
    """Each task has one test trial. The seed has the participant coached."""
    write_template(kind, path := tmp_path / "study.toml")
    edit(path, "simulated = false", "simulated = true\nseed = 1")
    path.write_text(re.sub(r"trials = \d", "trials = 1", path.read_text()))
    with proxied(serve(path), tmp_path) as url, chromium() as browser:
        page, errors = open_page(browser, f"{url}?participant=R-1", size)
        (stranger := Stranger(page, page.touchscreen.tap)).play(until="done")
        code, (cookie,) = page.inner_text(".code"), page.context.cookies()
    print(stranger.results)
    (participant,) = read_results(path).participants
    assert (participant.link_id, participant.code, cookie["secure"], errors) == ("R-1", code, True, [])
    assert len(stranger.results) == games
    assert "3 of 3 boxes delivered" in stranger.results


def test_a_game_in_firefox(tmp_path):
    site = open_play("flood", 0, None, Coaching(), seed=1)
    with closing(site.store), proxied(site, tmp_path) as url, firefox(tmp_path, LAPTOP) as page:
        page.goto(url)
        (stranger := Stranger(page, page.click)).play(until="replay")
        page.screenshot(tmp_path / "replay.png")
    assert page.errors == []
    assert int(stranger.results[0].split()[0]) > 0


def test_a_game_in_webkit(tmp_path):
    """Straight from the server."""
    site = open_play("flood", 0, None, Coaching(), seed=1)
    with closing(site.store), serving(site) as url, webkit(tmp_path) as page:
        page.call("/url", url=url)
        (stranger := Stranger(page, page.click)).play(until="replay")
    assert int(stranger.results[0].split()[0]) > 0
