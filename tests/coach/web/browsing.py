"""Serving a site on loopback, and taking part through its page in Chromium."""

import shutil
import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from waitress import wasyncore

from coach.web.server import create_server, listen
from coach.web.visitors import Visitor
from tests.coach.web.participants import Script
from tests.support import needs

LAPTOP, PHONE, PHONE_ON_ITS_SIDE = ({"width": w, "height": h} for w, h in ((1366, 700), (390, 720), (740, 340)))
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    needs(path, "Chromium on the PATH (apt install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def serving(site, public=None):
    with listen(0) as listener:
        server = create_server(site, listener, public)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.task_dispatcher.shutdown()
            server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
            thread.join()


def out_of_view(page):
    """The parts of a game or replay that would take scrolling to see, or that something else covers."""
    return page.evaluate("""() => [...document.querySelectorAll(".stage :is(.board, .balloon, .standing, button)")]
        .filter((part) => {
            const { left, top, right, bottom, width } = part.getBoundingClientRect();
            const isCovered = part.matches("button")
                && !part.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
            return width && (left < 0 || top < 0 || right > innerWidth || bottom > innerHeight || isCovered);
        })
        .map((part) => part.outerHTML.slice(0, 80))""")


class Visit(Script):
    """A script at a page: by keyboard at a laptop's width, and by touch alone at a phone's."""

    def __init__(self, browser, site, url, link_id, size=LAPTOP, link=None, **options):
        super().__init__(site, link_id, **options)
        self.has_keys, self.errors, self.requests = size == LAPTOP, [], []
        self.context = browser.new_context(viewport=size, reduced_motion="reduce", has_touch=not self.has_keys)
        self.context.on("console", lambda line: line.type in ("error", "warning") and self.errors.append(line.text))
        self.context.on("weberror", lambda error: self.errors.append(str(error.error)))
        self.context.on("request", lambda request: self.requests.append(request.url))
        self.page = self.context.new_page()
        self.page.goto(link or f"{url}?participant={link_id}")
        self.page.wait_for_selector("main[data-kind]")

    @property
    def screen(self):
        if self.site.study.kind != "play" and self.page.get_attribute("main", "data-kind") == "consent":
            return {"kind": "consent", "turn": 0}
        record = self.record()
        return self.site.screen(Visitor(record.browser, self.link_id), record.id)

    @contextmanager
    def one_turn(self):
        turn = self.screen["turn"]
        yield
        self.wait_for_turn(turn + 1)

    def wait_for_turn(self, turn):
        self.page.wait_for_selector(f"main[data-turn='{turn}']")

    def run(self, until=lambda screen: screen["kind"] == "done"):
        while not until(screen := self.screen):
            self._perform(screen, **self.choose(screen))
            self.wait_for_turn(screen["turn"] + 1)
        return screen

    def skip(self, until):
        """Get on without the page, which is quicker, and then reload it."""
        self.run(lambda screen: screen["kind"] != "consent")
        while not until(screen := self.screen):
            self.site.command(
                Visitor(self.record().browser, self.link_id), {**self.choose(screen), "turn": screen["turn"]}
            )
        self.page.reload()
        self.wait_for_turn(screen["turn"])
        return screen

    def _perform(self, screen, do, action=None, intent=None, answers=None):
        page = self.page
        if page.locator(".briefing").count():
            self._use("Enter", ".briefing button")
        if do == "answer":
            for name, answer in answers.items():
                if page.locator(f"[name={name}][type=radio]").count():
                    page.check(f'[name={name}][value="{answer}"]')
                else:
                    page.fill(f"[name={name}]", str(answer))
            page.click("form button")
        elif screen["kind"] != "game":
            page.click("button.primary")
        elif do == "step":
            arrows = {
                move["action"]: (f"Arrow{key.title()}", f"[name={key}]") if (key := move["key"]) else ("q", "[name=q]")
                for move in screen["moves"]
            }
            others = {screen["wait"]: ("Space", "[name=wait]"), screen["work"]["action"]: ("e", "[name=work]")}
            self._use(*(arrows | others)[action])
        elif do == "report":
            self._use(str(intent + 1), f".choices button >> nth={intent}")
        else:
            self._use("Enter", ".reply button, .result button")

    def _use(self, key, selector):
        if self.has_keys:
            self.page.keyboard.press(key)
        else:
            self.page.tap(selector)
