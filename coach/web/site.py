"""Taking each participant through a study, one stored command at a time."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import numpy as np

from coach.web import screens
from coach.web.arena import Arena
from coach.web.questions import MAX_ANSWER, Question, check_answers
from coach.web.records import Participant, Trial, now
from coach.web.screens import Screen
from coach.web.stages import TEST, Stage, play_stage, study_stages
from coach.web.store import Store
from coach.web.study_file import Study
from coach.web.trial_runner import TrialRunner
from coach.web.visitors import Visitor, identify, predecessor
from teamenvs import InputError

_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # No digits, which a spreadsheet could read as a number.
_ASSIGNMENT, _GAME = range(2)  # Streams of the study's seed.


class Outdated(Exception):
    """A command that answers an earlier screen: from another tab, or in words that have since been edited."""


class Site:
    """A study, or free play, being served."""

    version = 0  # Of the study file.

    def __init__(self, study: Study, arenas: Sequence[Arena], store: Store, secret: str, seed: int) -> None:
        self.study = study
        self.id_parameters = [study.id_parameter]  # Then those of earlier versions, whose links are still about.
        self.store = store
        self.secret = secret
        self._seed = seed
        self._stages = study_stages(study)
        ask_every = study.ask_every if study.kind == "collection" else None
        self.runners = [TrialRunner(arena, store, ask_every) for arena in arenas]

    def screen(self, visitor: Visitor, shown: Any = None) -> Screen:
        """`shown` is the number of the participant whose screen the page has had, if any."""
        with self.store.transaction(writes=False):
            participant = identify(self.store, visitor, self.study)
            if self.study.kind == "play":
                if participant.id is None:
                    self.store.save(participant)
                    self._enter(participant)
            elif (earlier := predecessor(self.store, visitor, participant)) and earlier.id != shown:
                return self._screen(Participant(*visitor[:2]), with_scenery=False) | {"predecessor": earlier.id}
            return self._screen(participant, with_scenery=True)

    def command(self, visitor: Visitor, command: Mapping[str, Any]) -> Screen:
        """Carry out a command, and return the next screen once it is stored.

        One that is sent again with the same `receipt`, as when its answer was lost, is answered but not repeated.
        """
        receipt = command.get("receipt")
        if not (receipt is None or (isinstance(receipt, str) and re.fullmatch(r"[\w.-]{1,64}", receipt))):
            raise InputError("A receipt is a short word")
        with self.store.transaction():
            participant = identify(self.store, visitor, self.study)
            if receipt and receipt == participant.receipt:
                return self._screen(participant, with_scenery=True)
            earlier = predecessor(self.store, visitor, participant)
            if earlier and command.get("predecessor") == earlier.id:
                if command.get("do") == "resume":
                    earlier.link_id, earlier.receipt = visitor.link_id, receipt
                    self.store.save(earlier)
                    return self._screen(earlier, with_scenery=True)
                if not visitor.link_id:  # The browser passes to a newcomer.
                    earlier.browser = secrets.token_urlsafe()
                    self.store.save(earlier)
                    participant = identify(self.store, visitor, self.study)
            current = {"participant": participant.id, "version": self.version}
            is_stale = any(command.get(key, value) != value for key, value in current.items())
            has_no_game = participant.id is None and self.study.kind == "play"
            if command.get("turn") != participant.turn or is_stale or has_no_game:
                raise Outdated
            stage = participant.stage
            self._obey(participant, command)
            participant.turn, participant.last_active, participant.receipt = participant.turn + 1, now(), receipt
            self.store.save(participant)
            return self._screen(participant, with_scenery=participant.stage != stage)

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
                participant.version = self.version
                self.store.save(participant)
            case "demographics" | "survey", "answer":
                for question, answer in check_answers(self._questions(participant), command.get("answers")).items():
                    row = participant.id, question, json.dumps(answer), self.version
                    self.store.run("INSERT INTO answers VALUES (?, ?, ?, ?)", *row)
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
            case "review", "undo":
                runner.undo(trial)
            case _, "next" if trial.is_over:
                trial.is_reviewed, trial.undo = stage.kind == "review", []
            case _:
                raise InputError("That cannot be done on this screen")

    def _enter(self, participant: Participant) -> None:
        stage = self._stage(participant)
        if stage.kind == "game":
            if stage.role == TEST and self.study.kind == "trial" and participant.is_coached is None:
                # It is done late, so that early dropouts unbalance nothing.
                participant.is_coached = self._assign_to_coach()
            is_coached = self.study.kind == "play" or (stage.role == TEST and bool(participant.is_coached))
            seed = self._draw(_GAME, participant.id or 0, participant.stage)
            self.runners[stage.block].begin(Trial(participant.id, *stage[1:], seed, is_coached))
        elif stage.kind == "survey" and not self._questions(participant):
            participant.stage += 1
            self._enter(participant)
        elif stage.kind == "done":
            participant.completed = now()
            participant.code = self.study.completion_code or "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))

    def _assign_to_coach(self) -> bool:
        """Join the smaller group, or toss a coin, which the seed and the number of those assigned before decide.

        With `dropout_minutes`, a group's size leaves out those who have been away that long with test trials unplayed.
        """
        study, store = self.study, self.store
        cutoff = "" if study.dropout_minutes is None else now(ago=timedelta(minutes=study.dropout_minutes))
        size, coached = store.run(
            "SELECT count(is_coached), total(is_coached) FROM participants WHERE last_active > ? "
            "OR (SELECT count(*) FROM trials WHERE participant = participants.id AND role = ? AND is_over) = ?",
            *(cutoff, TEST, sum(block.trials for block in study.blocks)),
        )[0]
        if 2 * coached != size:
            return 2 * coached < size
        return bool(self._draw(_ASSIGNMENT, store.value("SELECT count(is_coached) FROM participants")) % 2)

    def _draw(self, *stream: int) -> int:
        return int(np.random.SeedSequence(self._seed, spawn_key=stream).generate_state(1)[0])

    def _screen(self, participant: Participant, with_scenery: bool) -> Screen:
        study, stage = self.study, self._stage(participant)
        screen: Screen = {"kind": stage.kind, "turn": participant.turn, "title": study.title}
        screen["participant"] = participant.id
        if study.kind != "play":
            screen["progress"] = participant.stage / (len(self._stages) - 1)
        match stage.kind:
            case "consent":
                return {**screen, "text": study.consent, "version": self.version}
            case "done":
                url = study.completion_url.replace("{code}", quote(participant.code or "", safe=""))
                url = url.replace("{id}", quote(participant.link_id, safe=""))
                return {**screen, "text": study.thanks, "code": participant.code, "url": url}
            case "demographics" | "survey":
                shown = ("id", "text", "kind", "options", "least", "most", "required")
                questions = [{key: getattr(each, key) for key in shown} for each in self._questions(participant)]
                return {**screen, "questions": questions, "longest": MAX_ANSWER, "version": self.version}
        runner, trial = self.runners[stage.block], self._trial(participant)
        if with_scenery:
            screen["scenery"] = screens.scenery(study, stage, runner, trial)
        if stage.kind == "game":
            return screen | screens.game_screen(runner, trial)
        return screen | screens.replay_screen(runner, trial, with_beliefs=stage.kind == "replay")
