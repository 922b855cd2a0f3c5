"""Small studies, and simulated participants: scripts that take part through the same calls as a browser."""

import csv

import numpy as np

import agents
from coach.web.app import create_app
from coach.web.records import Participant, Step, Trial, state_codes
from teamenvs.task import NONE

TINY_MOVERS = '''
family = "hauling"
name = "yard"
carriers = 2
horizon = 40
map = """
A...B
.....
.0T1.
"""
'''
QUESTIONS = """
[[demographics]]
id = "age"
text = "How old are you?"
kind = "number"
least = 18

[[survey]]
id = "fluent"
text = "We worked well together."
kind = "scale"

[[survey]]
id = "comments"
text = "Anything else?"
kind = "text"
"""
COACH_QUESTION = (
    '[[survey]]\nid = "trusted"\ntext = "I could rely on the coach."\nkind = "scale"\ncoached_only = true\n'
)


def write_study(folder, kind, *tasks, top="seed = 1"):
    """Each of `tasks` is the inside of a [[tasks]] table, which may name yard.toml."""
    (folder / "yard.toml").write_text(TINY_MOVERS)
    text = f'kind = "{kind}"\ntitle = "Small {kind}"\nconsent = "Agree?"\nsimulated = true\n{top}\n'
    text += "".join(f"[[tasks]]\n{task}\n" for task in tasks) + QUESTIONS + COACH_QUESTION * (kind == "trial")
    (path := folder / f"{kind}.toml").write_text(text)
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def table(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


class Script:
    """Chooses a participant's commands. It plays like a scripted member, on its own seat's observations."""

    def __init__(self, site, link_id, seed=0, comment="Fine."):
        self.site, self.link_id, self.seed, self.comment = site, link_id, seed, comment
        self._planned = None, None  # The trial and step of the latest choice.

    def record(self):
        with self.site.store.transaction():
            return self.site.store.find(Participant, link_id=self.link_id)[0]

    def trial(self):
        """The latest."""
        participant = self.record()
        with self.site.store.transaction():
            return self.site.store.find(Trial, participant=participant.id)[-1]

    def choose(self, screen):
        match screen["kind"], screen.get("pause"):
            case "consent", _:
                return {"do": "consent"}
            case "demographics" | "survey", _:
                return {"do": "answer", "answers": {each["id"]: self._answer(each) for each in screen["questions"]}}
            case "game", None | "report":
                return self._play(screen)
            case _, pause:
                return {"do": pause or "next"}

    def _answer(self, question):
        choice = question["options"][0] if question["options"] else None
        return {"scale": 1 + self.seed % 5, "number": 30, "text": self.comment, "choice": choice}[question["kind"]]

    def _play(self, screen):
        trial = self.trial()
        runner = self.site.runners[trial.block]
        lesson = runner.lesson(trial)
        if lesson and lesson.until != "work":
            action = screen["wait"] if lesson.until == "wait" else screen["moves"][0]["action"]
            return {"do": "report", "intent": lesson.target} if screen["pause"] else {"do": "step", "action": action}
        if self._planned != (trial.id, trial.step):
            self._think(runner.arena, trial, screen["target"])
        action, intent = self._choice
        if screen["takes_reports"] and (screen["pause"] or screen["destination"] != intent):
            return {"do": "report", "intent": intent}
        offered = [move["action"] for move in screen["moves"]]
        offered += [] if screen["work"]["refusal"] else [screen["work"]["action"]]
        return {"do": "step", "action": action if action in offered else screen["wait"]}

    def _think(self, arena, trial, target):
        task = arena.task
        if self._planned[0] != trial.id:
            self._team = agents.scripted_team(task)
            self._team.reset(1000 * self.seed + trial.id)
        obs, _ = task.observations(state_codes(task, trial.state)[None])
        advice = np.full((1, task.num_agents), NONE)
        advice[0, arena.seat] = target
        actions = self._team.act(obs, {"first": np.zeros(1, bool), "advice": advice})
        self._choice = int(actions[0, arena.seat]), int(self._team.intents[0, arena.seat])
        self._planned = (trial.id, trial.step)


class Simulated(Script):
    """A script with a browser's cookie jar. `screens` is all that the server has told it."""

    def __init__(self, site, link_id, **options):
        super().__init__(site, link_id, **options)
        self.client = create_app(site).test_client()
        self.screens = []
        self.reload()

    @property
    def screen(self):
        return self.screens[-1]

    def reload(self):
        response = self.client.get("/api/screen", query_string={"participant": self.link_id})
        assert response.status_code == 200, response.json
        self.screens.append(response.json)
        return self.screen

    def post(self, **command):
        command = {key: self.screen.get(key) for key in ("turn", "participant", "predecessor")} | command
        return self.client.post("/api/command", json=command, query_string={"participant": self.link_id})

    def send(self, **command):
        response = self.post(**command)
        assert response.status_code == 200, response.json
        self.screens.append(response.json)
        return self.screen

    def run(self, until=lambda screen: screen["kind"] == "done"):
        while not until(self.screen):
            self.send(**self.choose(self.screen))
        return self

    def move_to(self, site):
        """Keep the cookie, and talk to a restarted server."""
        self.site, self.client.application = site, create_app(site)


def in_game(screen):
    return screen["kind"] == "game"


def at_step(step):
    return lambda screen: screen.get("step") == step and not screen["pause"]


def stored_steps(script):
    trial = script.trial()
    with script.site.store.transaction():
        return script.site.store.find(Step, trial=trial.id)
