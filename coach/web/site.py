"""Taking each participant through a study, one stored command at a time."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from coach.web import screens
from coach.web.arena import Arena
from coach.web.questions import MAX_ANSWER, Question, check_answers
from coach.web.records import Participant, Trial, now
from coach.web.screens import Screen
from coach.web.stages import PRACTICE, TEST, TUTORIAL, Stage, play_stage, study_stages
from coach.web.store import Store
from coach.web.study_file import Study
from coach.web.trial_runner import TrialRunner
from teamenvs import InputError

MAX_LINK_ID = 200
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # No digits, which a spreadsheet could read as a number.
_ASSIGNMENT, _GAME = range(2)  # Streams of the study's seed.


class Visitor(NamedTuple):
    browser: str  # The random token in its cookie.
    link_id: str


class Outdated(Exception):
    """A command that answers an earlier screen: a repeat, or one from another tab."""


class Site:
    """A study, or free play, being served."""

    def __init__(self, study: Study, arenas: Sequence[Arena], store: Store, secret: str, seed: int) -> None:
        self.study = study
        self.store = store
        self.secret = secret
        self._seed = seed
        self._stages = study_stages(study)
        ask_every = study.ask_every if study.kind == "collection" else None
        self.runners = [TrialRunner(arena, store, ask_every) for arena in arenas]

    def screen(self, visitor: Visitor) -> Screen:
        with self.store.transaction():
            participant = self._identify(visitor)
            if self.study.kind == "play" and participant.id is None:
                self.store.save(participant)
                self._enter(participant)
            return self._screen(participant, with_scenery=True)

    def command(self, visitor: Visitor, command: Mapping[str, Any]) -> Screen:
        """Carry out a command, and return the next screen once it is stored."""
        with self.store.transaction():
            participant = self._identify(visitor)
            if command.get("turn") != participant.turn or (participant.id is None and self.study.kind == "play"):
                raise Outdated
            stage = participant.stage
            self._obey(participant, command)
            participant.turn += 1
            self.store.save(participant)
            return self._screen(participant, with_scenery=participant.stage != stage)

    def _identify(self, visitor: Visitor) -> Participant:
        """Return the visitor's record, or a new one, which is not stored before consent."""
        if found := self.store.find(Participant, browser=visitor.browser, link_id=visitor.link_id):
            return found[0]
        if len(visitor.link_id) > MAX_LINK_ID or not visitor.link_id.isprintable():
            raise InputError("The participant id in this link is not valid. Please use the link that you were given")
        if self.study.require_id and not visitor.link_id:
            raise InputError("This link has no participant id. Please use the link that you were given")
        # Ids are no secret, so knowing one must not open its owner's session.
        if self.store.value("SELECT 1 FROM participants WHERE link_id = ? AND link_id != ''", visitor.link_id):
            raise InputError("This participant id has already begun the study in another browser. Please go on there")
        return Participant(*visitor)

    def _stage(self, participant: Participant) -> Stage:
        return play_stage(participant.stage) if self.study.kind == "play" else self._stages[participant.stage]

    def _trial(self, participant: Participant) -> Trial:
        _, block, role, number = self._stage(participant)
        return self.store.find(Trial, participant=participant.id, block=block, role=role, number=number)[0]

    def _questions(self, participant: Participant) -> list[Question]:
        asked = self.study.survey if self._stage(participant).kind == "survey" else self.study.demographics
        return [question for question in asked if participant.is_coached or not question.coached_only]

    def _obey(self, participant: Participant, command: Mapping[str, Any]) -> None:
        stage = self._stage(participant)
        match stage.kind, command.get("do"):
            case "consent", "consent":
                self.store.save(participant)
            case "demographics" | "survey", "answer":
                for question, answer in check_answers(self._questions(participant), command.get("answers")).items():
                    self.store.run("INSERT INTO answers VALUES (?, ?, ?)", participant.id, question, json.dumps(answer))
            case "game" | "review" | "replay", _:
                trial = self._trial(participant)
                self._obey_in_trial(stage, trial, command)
                self.store.save(trial)
                if command["do"] != "next":
                    return
            case _:
                raise InputError("That cannot be done on this screen")
        participant.stage += 1
        self._enter(participant)

    def _obey_in_trial(self, stage: Stage, trial: Trial, command: Mapping[str, Any]) -> None:
        runner = self.runners[stage.block]
        match stage.kind, command.get("do"):
            case "game", "step":
                runner.step(trial, command.get("action"))
            case "game", "report":
                runner.report(trial, command.get("intent"))
            case "game", "confirm":
                runner.confirm(trial)
            case "review", "correct":
                runner.correct(trial, command.get("first"), command.get("last"), command.get("intent"))
            case _, "next" if trial.is_over:
                trial.is_reviewed = stage.kind == "review"
            case _:
                raise InputError("That cannot be done on this screen")

    def _enter(self, participant: Participant) -> None:
        stage = self._stage(participant)
        if stage.kind == "game":
            if stage.role == TEST and self.study.kind == "trial" and participant.is_coached is None:
                participant.is_coached = self._assign()
            is_coached = self.study.kind == "play" or (stage.role == TEST and bool(participant.is_coached))
            seed = self._draw(_GAME, participant.id or 0, participant.stage)
            self.runners[stage.block].begin(Trial(participant.id, *stage[1:], seed, is_coached))
        elif stage.kind == "survey" and not self._questions(participant):
            participant.stage += 1
            self._enter(participant)
        elif stage.kind == "done":
            participant.completed = now()
            participant.code = self.study.completion_code or "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))

    def _assign(self) -> bool:
        """Join the smaller group, or toss a coin. It is done late, so that early dropouts unbalance nothing."""
        assigned, coached = self.store.run("SELECT count(is_coached), total(is_coached) FROM participants")[0]
        return bool(self._draw(_ASSIGNMENT, assigned) % 2) if 2 * coached == assigned else 2 * coached < assigned

    def _draw(self, *stream: int) -> int:
        return int(np.random.SeedSequence(self._seed, spawn_key=stream).generate_state(1)[0])

    def _screen(self, participant: Participant, with_scenery: bool) -> Screen:
        study, stage = self.study, self._stage(participant)
        screen: Screen = {"kind": stage.kind, "turn": participant.turn, "title": study.title}
        if study.kind != "play":
            screen["progress"] = participant.stage / (len(self._stages) - 1)
        match stage.kind:
            case "consent":
                return {**screen, "text": study.consent}
            case "done":
                return {**screen, "text": study.thanks, "code": participant.code}
            case "demographics" | "survey":
                shown = ("id", "text", "kind", "options", "least", "most", "required")
                questions = [{key: getattr(each, key) for key in shown} for each in self._questions(participant)]
                return {**screen, "questions": questions, "longest": MAX_ANSWER}
        runner, trial, is_game = self.runners[stage.block], self._trial(participant), stage.kind == "game"
        if with_scenery:
            viewer = runner.arena.seat if is_game else None
            screen["scenery"] = screens.scenery(runner.arena, viewer, has_coach=study.kind != "collection")
            screen["scenery"] |= self._captions(stage, runner.arena)
        if is_game:
            return screen | screens.game_screen(runner, trial)
        return screen | screens.replay_screen(runner, trial, with_beliefs=stage.kind == "replay")

    def _captions(self, stage: Stage, arena: Arena) -> Screen:
        if self.study.kind == "play":
            name, onward = f"Game {stage.number}", "Watch the replay"
        elif stage.role == TUTORIAL:
            name, onward = "Tutorial", "Start"
        else:
            block = self.study.blocks[stage.block]
            kind, count = ("Practice", block.practice) if stage.role == PRACTICE else ("Trial", block.trials)
            name = f"{kind} {stage.number} of {count}"
            onward = "Review your destinations" if self.study.kind == "collection" else "Continue"
        return {"task": arena.task.name.replace("_", " ").title(), "round": name, "onward": onward}
