"""Reading all that a study has stored."""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coach.web.arena import Arena, Coaching
from coach.web.records import Participant, Step, Trial
from coach.web.stages import TUTORIAL, study_stages
from coach.web.store import LAST_NUMBER, Store, readable, study_id
from coach.web.study_file import Study, parse_study, stored_study
from teamenvs import InputError
from teamenvs.catalog import parse_layout

CONSENT = "consent text"  # No question's id has a space.


@dataclass(frozen=True)
class Results:
    study: Study
    arenas: list[Arena]
    participants: list[Participant]
    answers: dict[int | None, dict[str, Any]]  # By participant, then question.
    trials: list[Trial]  # All but tutorials.
    steps: dict[int | None, list[Step]]  # By trial.
    texts: dict[int, dict[str, str]]  # By version of the study file, then question or CONSENT.
    answer_versions: dict[str, dict[int | None, int]]  # By question or CONSENT, then participant.
    study_id: str  # Backups share it, and no other study does.

    @property
    def groups(self) -> tuple[str, ...]:
        return ("control", "coached") if self.study.kind == "trial" else ("all",)

    def group(self, participant: Participant) -> str | None:
        """None for somebody who left a trial study before being assigned."""
        if self.study.kind != "trial":
            return "all"
        return None if participant.is_coached is None else self.groups[participant.is_coached]

    def stage_names(self) -> list[str]:
        """By a participant's `stage`. A review has the name of its trial."""
        return [
            f"{self.arenas[stage.block].task.name} {stage.role} {stage.number}" if stage.role else stage.kind
            for stage in study_stages(self.study)
        ]

    def wordings(self, item: str) -> dict[str, set[int | None]]:
        """Each text in which a question, or `CONSENT`, was put to somebody, oldest first, with those participants."""
        readers, seen = defaultdict(set), self.answer_versions[item]
        for participant in sorted(seen, key=seen.__getitem__):
            readers[self.texts[seen[participant]][item]].add(participant)
        return dict(readers)

    def score(self, trial: Trial) -> float:
        return self.arenas[trial.block].score(trial.reward, trial.interventions)


def pinned_arenas(store: Store, study: Study) -> list[Arena]:
    """The tasks as the database holds them, without their models."""
    pinned = store.run("SELECT layout, strategy, accept, cost, delta FROM tasks ORDER BY block")
    return [
        Arena(parse_layout(layout), block.seat, Coaching(*coaching))
        for block, (layout, *coaching) in zip(study.blocks, pinned, strict=True)
    ]


def read_results(path: Path, may_be_empty: bool = False) -> Results:
    """Read a database, or that of a study file, as it is at one moment. The server may be running."""
    database = stored_study(path)
    with readable(database), closing(Store.snapshot(database)) as store:
        if not (may_be_empty or store.value(LAST_NUMBER)):
            raise InputError(f"{database}: nobody has taken part yet")
        participants = store.find(Participant)
        texts = {}
        for number, text in store.run("SELECT id, text FROM versions"):
            served = parse_study(text, str(database))
            texts[number] = {CONSENT: served.consent} | {question.id: question.text for question in served.questions}
        study = parse_study(store.value("SELECT text FROM study"), str(database))
        arenas, secret = pinned_arenas(store, study), store.value("SELECT secret FROM study")
        answers: dict[int | None, dict[str, Any]] = defaultdict(dict)
        answer_versions: dict[str, dict[int | None, int]] = defaultdict(dict)
        answer_versions[CONSENT] = {participant.id: participant.version for participant in participants}
        for participant, question, answer, version in store.run("SELECT * FROM answers"):
            answer_versions[question][participant] = version
            answers[participant][question] = json.loads(answer)
        trials = [trial for trial in store.find(Trial) if trial.role != TUTORIAL]
        trials.sort(key=lambda trial: (trial.participant, trial.id))
        steps = {trial.id: store.find(Step, trial=trial.id) for trial in trials}
    return Results(study, arenas, participants, answers, trials, steps, texts, answer_versions, study_id(secret))
