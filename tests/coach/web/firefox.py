"""Driving an ordinary Firefox by WebDriver BiDi. Playwright needs a build of its own."""

import base64
import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support import needs


class FirefoxPage:
    """The little of Playwright's `Page` that a stranger needs in a game."""

    def __init__(self, connection, size):
        self._connection, self._ids, self.errors = connection, count(), []
        self._call("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", context=self._context, viewport=size)

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, function):
        call = f"(async () => JSON.stringify(await ({function})() ?? null))()"
        reply = self._call("script.evaluate", expression=call, target={"context": self._context}, awaitPromise=True)
        return json.loads(reply["result"]["value"])

    def click(self, x, y):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        moves += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._call(
            "input.performActions",
            context=self._context,
            actions=[{"type": "pointer", "id": "mouse", "actions": moves}],
        )

    def screenshot(self, path):
        path.write_bytes(
            base64.b64decode(self._call("browsingContext.captureScreenshot", context=self._context)["data"])
        )

    def _call(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (reply := json.loads(self._connection.recv(timeout=120)))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox(folder, size):
    needs(path := shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox (apt install firefox-esr)")
    (profile := folder / "profile").mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')  # It would look for updates.
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(found[0] for line in process.stdout if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None, open_timeout=120) as connection:
                yield FirefoxPage(connection, size)
        finally:
            process.terminate()
