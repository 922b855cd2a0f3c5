"""A scripted player who goes its own way for a while, and then does only what the page's words say.

It knows the shortest way to any place, and nothing else that the page does not show.
"""

import random
import re

from coach.web.records import Trial, state_codes
from coach.web.visitors import Visitor

_PATIENCE = 15  # Steps of waiting, before it takes up another place that the words offer.


class Circle(AssertionError):
    """The page said what cannot be done, or sent the player back to where it had just been."""


class Follower:
    def __init__(self, site, seed):
        self.site, self.visitor, self.random = site, Visitor(f"browser {seed}", ""), random.Random(seed)
        self.task, self.screen = site.runners[0].arena.task, site.screen(self.visitor)
        self.places = [place["name"].lower() for place in self.screen["scenery"]["places"]]
        self.goal, self.waited, self.left = None, 0, set()

    def play(self, most_stubborn_steps):
        """Return the last screen."""
        stubborn_steps = self.random.randrange(most_stubborn_steps)
        while self.screen["pause"] != "next":
            if self.screen["pause"]:
                self.left.clear()  # The coach may change its mind.
                command = {"do": "confirm"}
            else:
                action = self._stray() if self.screen["step"] < stubborn_steps else self._follow()
                command = {"do": "step", "action": action}
            self.screen = self.site.command(self.visitor, command | {"turn": self.screen["turn"]})
        return self.screen

    def _stray(self):
        if self.screen["work"]["label"] == "Drop" or "Carry" in self.screen["speech"]:
            return self.random.choice(self.screen["moves"])["action"]
        if not self.screen["work"]["refusal"]:
            return self.screen["work"]["action"]
        if self.goal is None or self.goal == self.screen["target"] or not self._steps(self.goal):
            others = [x for x, name in enumerate(self.places) if name != "truck" and x != self.screen["target"]]
            self.goal = self.random.choice(others)
        return self._toward(self.goal) if self._steps(self.goal) else self.screen["wait"]

    def _follow(self):
        words = self.screen["speech"]
        verbs = r"Carry|go to|head for|take the|fetch|Meet|Walk onto|Drive to|Wait here|Press Wait|Keep pressing|Press"
        if not (said := re.search(f"({verbs})([^.]*)", words)):
            raise Circle(f"nothing to do: {words}")
        verb, named = said[1], [self.places.index("truck")] if "truck" in said[2] else self._named(said[2])
        if verb in ("Wait here", "Keep pressing"):
            self.waited += 1
            if self.waited > _PATIENCE and (others := [x for x in named if self._steps(x)]):
                self.left, self.waited, self.goal = {self.goal}, 0, self.random.choice(others)
                return self._toward(self.goal)
        if verb in ("Press", "Keep pressing"):
            if self.screen["work"]["refusal"]:
                raise Circle(f"the button is refused: {words}")
            self.left.clear()
            return self.screen["work"]["action"]
        if verb in ("Wait here", "Press Wait"):
            return self.screen["wait"]
        if verb in ("go to", "fetch") and self._is_loaded():
            raise Circle(f"its hands are full: {words}")
        if verb == "go to" and self.left >= {*named}:
            raise Circle(f"it has just left there: {words}")
        if not (named := [x for x in named if self._steps(x)]):
            raise Circle(f"nowhere to go: {words}")
        if self.goal not in named:
            self.goal, self.waited = min(named, key=lambda x: (x in self.left, self._steps(x))), 0
        return self._toward(self.goal)

    def _named(self, words):
        if "box" not in words:
            return [x for x, name in enumerate(self.places) if name in words.lower()]
        left = self.screen["standing"].partition("Left: ")[2]
        letters = re.findall(r"\b[A-Z]\b", words) or re.findall(r"[A-Z]", left)
        return [self.places.index(f"box {letter.lower()}") for letter in letters]

    def _state(self):
        with self.site.store.transaction(writes=False):
            trial = self.site.store.find(Trial, id=self.site.store.value("SELECT max(id) FROM trials"))[0]
        return state_codes(self.task, trial.state)[None]

    def _is_loaded(self):
        is_yard = self.screen["work"]["label"] == "Lift"
        return self.task.parts(self._state()).loads[0, 0] if is_yard else self.screen["work"]["label"] == "Drop"

    def _steps(self, place):
        return self.task.distances(self._state())[0, 0, place]

    def _toward(self, place):
        after = self.task.distances_after(self._state())[0, 0, :, place]
        return min((move["action"] for move in self.screen["moves"]), key=lambda action: after[action])
