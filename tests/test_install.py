"""Installing as a user does. These need a package index and a few minutes: `make test-install` runs them."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from http.cookiejar import CookieJar

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.install

# Root ignores file permissions unless it gives up that right.
OBEYING_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.getuid() == 0)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for_page(opener, url, server):
    deadline = time.monotonic() + 600
    while True:
        try:
            return opener.open(url, timeout=600).read().decode()
        except urllib.error.URLError as error:
            assert isinstance(error.reason, ConnectionRefusedError), error
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.5)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_and_play_run_from_a_read_only_install(source, tmp_path):
    venv, home, work = (tmp_path / name for name in ("venv", "home", "work"))
    home.mkdir(), work.mkdir()
    run(sys.executable, "-m", "venv", venv)
    pip = venv / "bin" / "pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    run(pip, "install", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}")
    assert "torch" not in run(pip, "list")
    without_extra = subprocess.run([venv / "bin" / "teamcoach", "play", "--no-browser"], capture_output=True, text=True)
    assert without_extra.returncode == 2 and "teamcoach[web]" in without_extra.stderr
    run(pip, "install", "teamcoach[web]")  # The installed copy satisfies the name, so this adds only the extra.

    teamcoach = [*OBEYING_PERMISSIONS, venv / "bin" / "teamcoach"]
    options = {"cwd": work, "env": {"HOME": str(home), "PATH": os.environ["PATH"]}}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    run("chmod", "-R", "a-w", venv, home)
    try:
        report = json.loads(run(*teamcoach, "demo", "--json", **options))
        assert report["coached"]["objective"] > report["uncoached"]["objective"] + 30
        assert (work / "movers.gif").exists() and not list(home.iterdir())

        with subprocess.Popen([*teamcoach, "play", "flood", "--no-browser", "--port", str(port)], **options) as server:
            try:
                handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor(CookieJar())
                opener, url = urllib.request.build_opener(*handlers), f"http://127.0.0.1:{port}/"
                assets = re.findall(r'(?:src|href)="([^":]*static/[^"]+)"', wait_for_page(opener, url, server))
                assert assets and all(opener.open(urllib.parse.urljoin(url, asset)).read() for asset in assets)
            finally:
                server.terminate()
    finally:
        run("chmod", "-R", "u+w", venv, home)
