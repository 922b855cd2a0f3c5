"""How fast a study server answers while many simulated participants play at once, on loopback.

Runs `teamcoach study serve` on a trial study in a temporary folder. Each participant
has its own connection and cookie, and makes random moves. The peer is the same server sending its page, which
takes no game and no database.
"""

import http.client
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import Rows, main, sized

TARGET_MS = 100
STRATEGIES = sized({"movers": "plan", "flood": "plan", "city": "search"}, {"flood": "plan"})
PARTICIPANTS = sized(50, 2)
SECONDS, PAUSE = sized((15, 0.5), (0.2, 0.01))  # For each row; and a participant's mean pause.


class Client:
    def __init__(self, port: int, seed: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.headers = {"Content-Type": "application/json"}
        self.random = random.Random(seed)
        self.screen = json.loads(self.request("GET", "/api/screen"))

    def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {response.status} {content!r}")
        if cookie := response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        return content

    def play(self) -> bool:
        """Send the next command. Return whether it was a step."""
        if self.screen["kind"] == "done":  # A newcomer takes the place.
            del self.headers["Cookie"]
            self.screen = json.loads(self.request("GET", "/api/screen"))
        screen = self.screen
        command: dict[str, Any] = {"do": screen.get("pause") or screen["kind"], "turn": screen["turn"]}
        if command["do"] == "game":
            command |= {"do": "step", "action": self.random.choice(screen["moves"])["action"]}
        self.screen = json.loads(self.request("POST", "/api/command", json.dumps(command).encode()))
        return command["do"] == "step"

    def fetch_page(self) -> bool:
        return bool(self.request("GET", "/"))

    def time(self, call: Callable[["Client"], bool], seconds: float, pause: float) -> list[float]:
        """Return the milliseconds that each counted call took, pausing for `pause` seconds on average."""
        times, end = [], time.perf_counter() + seconds
        while not times or time.perf_counter() < end:
            time.sleep(self.random.uniform(0, 2 * pause))
            start = time.perf_counter()
            if call(self):
                times.append(1000 * (time.perf_counter() - start))
        return times


@contextmanager
def study_server(task: str) -> Iterator[int]:
    """Yield the port. Trials are many and start at once, so that half of all steps are coached."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder) / "load.toml"
        study.write_text(
            'kind = "trial"\ntitle = "Load"\nconsent = "Simulated."\nsimulated = true\nseed = 0\n'
            f'[[tasks]]\ntask = "{task}"\ntutorial = false\npractice = 0\ntrials = 100\n'
            f'strategy = "{STRATEGIES[task]}"\n'
        )
        command = [sys.executable, "-m", "coach", "study", "serve", str(study), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                for line in server.stderr or ():
                    if address := re.search(r"127\.0\.0\.1:(\d+)", line):
                        yield int(address[1])
                        return
                raise RuntimeError("the server did not start")
            finally:
                server.terminate()


def load() -> Rows:
    rows = [
        ("the page", Client.fetch_page, PAUSE),
        ("a step", Client.play, PAUSE),
        ("a step, with no pauses", Client.play, 0),
    ]
    yield "Request", "Per second", "Median, ms", "95%, ms", f"Within {TARGET_MS} ms", "Median / page's"
    for task in STRATEGIES:
        with study_server(task) as port, ThreadPoolExecutor(PARTICIPANTS) as pool:
            clients = [Client(port, seed) for seed in range(PARTICIPANTS)]
            peer = None
            for name, call, pause in rows:
                runs = [pool.submit(client.time, call, SECONDS, pause) for client in clients]
                times = np.concatenate([run.result() for run in runs])
                median, slow = np.percentile(times, [50, 95])
                peer = peer or median
                rate, in_time = len(times) / SECONDS, np.mean(times <= TARGET_MS)
                cells = f"{rate:.0f}", f"{median:.1f}", f"{slow:.1f}", f"{in_time:.1%}", f"{median / peer:.1f}"
                yield f"{task.title()}, {name}", *cells
            for client in clients:
                client.connection.close()


if __name__ == "__main__":
    main(load)
