"""Driving WebKitGTK, the engine of Safari, by WebDriver on a virtual display."""

import http.client
import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

from coach.web.server import listen
from tests.support import needs


class WebKitPage:
    """The little of Playwright's `Page` that a stranger needs in a game."""

    def __init__(self, port):
        self._port, self._path = port, "/session"
        self._path += "/" + self.call("", capabilities={})["sessionId"]

    def evaluate(self, function):
        return self.call("/execute/sync", script=f"return ({function})()", args=[])

    def click(self, x, y):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        moves += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.call("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def call(self, path, method="POST", **body):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        try:
            connection.request(method, self._path + path, json.dumps(body) if body else None)
            answer = json.load(response := connection.getresponse())["value"]
        finally:
            connection.close()
        assert response.status == 200, answer
        return answer


@contextmanager
def webkit(folder):
    needs(shutil.which("WebKitWebDriver") and shutil.which("Xvfb"), "WebKitGTK (apt install webkit2gtk-driver xvfb)")
    with ExitStack() as stack:

        def start(command, **options):
            stack.callback((process := stack.enter_context(subprocess.Popen(command, **options))).terminate)
            return process

        screen = start(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True)
        with listen(0) as free:
            port = free.getsockname()[1]
        settings = {"DISPLAY": f":{screen.stdout.readline().strip()}", "HOME": str(folder)}
        settings["WEBKIT_DISABLE_COMPOSITING_MODE"] = "1"  # There is no GPU.
        driver = start(["WebKitWebDriver", "--host=127.0.0.1", f"--port={port}"], env=os.environ | settings)
        page = None
        while not page:
            assert driver.poll() is None
            time.sleep(0.2)
            with suppress(ConnectionRefusedError):
                page = WebKitPage(port)
        stack.callback(page.call, "", "DELETE")
        yield page
