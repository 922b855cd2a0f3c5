"""A simulated newcomer, who knows nothing but what the page shows, and uses nothing but a finger."""

import math
import re
from collections import Counter
from functools import partial

from tests.coach.web.browsing import out_of_view

_LOOK = """async () => {
    const main = document.querySelector("main");
    for (let tries = 0; !main.dataset.kind || main.getAttribute("aria-busy") === "true"; tries++) {
        if (tries > 1000) throw new Error("the page never settled");
        await new Promise((resume) => setTimeout(resume, 30));
    }
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.getClientRects().length);
    const text = (selector) => all(selector)[0]?.innerText ?? "";
    const middle = (each) => {
        const { left, top, right, bottom } = each.getBoundingClientRect();
        return [(left + right) / 2, (top + bottom) / 2];
    };
    const you = text(".names .member i");
    return {
        kind: main.dataset.kind,
        result: text(".breakdown") && text(".result h2"),
        onward: all(".overlay button, .reply button, .onward .primary, .sheet button.primary").map(middle),
        words: text(".balloon"),
        left: text(".standing").split("Left: ")[1]?.slice(0, -1).split(", ") ?? [],
        is_loaded: text(".standing").includes("In hand"),
        round: text(".names h1"),
        choices: Object.fromEntries(all(".destinations button").map((each) => [each.innerText, middle(each)])),
        chosen: text(".destinations [aria-pressed=true]"),
        work: all("[name=work][aria-disabled=false]").map(middle)[0] ?? null,
        wait: all("[name=wait]").map(middle)[0] ?? null,
        arrows: all(".move").map(middle),
        ring: all(".ring.target").map(middle)[0] ?? null,
        labels: Object.fromEntries(
            all(".board text:not([fill='#ffffff'])").map((each) => [each.textContent, middle(each)])
        ),
        truck: all(".board > g:first-child polygon").map(middle)[0] ?? null,
        floor: all(".board rect[fill='#f7f5f0']").map(middle),
        you: all(".board text[fill='#ffffff']").filter((each) => each.textContent === you).map(middle)[0] ?? null,
    };
}"""
_PATIENCE = 12  # Steps of waiting at one place.


def _walks(floor, target):
    """Return how many squares a point on the board is from the target."""

    def square(point):
        return min(map(tuple, floor), key=partial(math.dist, point))

    side, steps = sorted(math.dist(floor[0], other) for other in floor)[1], {square(target): 0}
    for here in (queue := list(steps)):
        for other in map(tuple, floor):
            if other not in steps and math.dist(here, other) < 1.1 * side:
                steps[other] = steps[here] + 1
                queue.append(other)
    return lambda point: steps[square(point)]


class Stranger:
    """It heeds the coach, and otherwise makes for whatever is left, by the shortest way that it can see."""

    def __init__(self, page, press):
        self.page, self.results, self._press, self._round = page, [], press, None

    def play(self, until):
        while (seen := self.page.evaluate(_LOOK))["kind"] != until:
            assert out_of_view(self.page) == []
            if seen["kind"] in ("demographics", "survey"):
                self._fill_in()
            if seen["result"]:
                self.results.append(seen["result"])
            self._press(*self._choose(seen))

    def _fill_in(self):
        for question in self.page.locator(".question").all():
            if question.locator("label").count():
                question.locator("label").last.tap()
            else:
                question.locator("input, textarea").fill("30")

    def _choose(self, seen):
        if seen["onward"]:
            if not seen["round"]:
                self.page.locator("button.primary").scroll_into_view_if_needed()
                seen = self.page.evaluate(_LOOK)
            return seen["onward"][0]
        if seen["round"] != self._round:
            self._round, self._tried, self._waited = seen["round"], Counter(), Counter()
        words, goal = seen["words"], self._goal(seen)
        if "Try a move" in words:
            return seen["arrows"][0]
        if "press Wait" in words:
            return seen["wait"]
        if seen["choices"] and (seen["chosen"] != goal or "Choose" in words):
            return seen["choices"][goal]
        target = seen["ring"] or (seen["truck"] if goal == "Truck" else self._place(seen, goal))
        distance = _walks(seen["floor"], target) if seen["floor"] else partial(math.dist, target)
        if seen["work"] and distance(seen["you"]) < min(map(distance, seen["arrows"])):
            self._waited[goal] += 1
            return seen["work"]
        # On roads it may have to go round, so it tires of an arrow that it has tried.
        arrow = min(seen["arrows"], key=lambda arrow: distance(arrow) + 30 * self._tried[goal, *arrow])
        self._tried[goal, *arrow] += not seen["floor"]
        return arrow

    def _goal(self, seen):
        if seen["is_loaded"]:
            return "Truck"
        if named := re.search(r"(?:go to|Choose) (?!your)(.+?) (?:and|as)", seen["words"]):
            return named[1][0].upper() + named[1][1:]
        places = [f"Box {name}" if len(name) == 1 else name for name in seen["left"]]
        # Some people are saved from another place, as the rules say.
        places = [name if name != "Mall" else "Bridge 1" for name in places]
        return min(places, key=lambda name: self._waited[name] // _PATIENCE)

    def _place(self, seen, name):
        if name.startswith("Box"):
            return seen["labels"][name[-1]]
        x, y = seen["labels"][name]
        return x, y - 25  # A name is below its place.
