"""Reading all that a study has stored."""

import json
from collections import defaultdict
from contextlib import closing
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


class Results:
    """All that a store holds, but for the tutorials. `where` names it in messages."""

    def __init__(self, store: Store, where: str) -> None:
        self.study = parse_study(store.value("SELECT text FROM study"), where)
        self.study_id = study_id(store.value("SELECT secret FROM study"))  # Backups share it, and no other study does.
        self.arenas = pinned_arenas(store, self.study)
        self.participants = store.find(Participant)
        self.trials = [trial for trial in store.find(Trial) if trial.role != TUTORIAL]
        self.trials.sort(key=lambda trial: (trial.participant, trial.id))
        self.steps = {trial.id: store.find(Step, trial=trial.id) for trial in self.trials}
        # By participant, then question.
        self.answers: dict[int | None, dict[str, Any]] = defaultdict(dict)
        # By question or CONSENT: each text in which it was put to somebody, oldest first, with those participants.
        self.wordings: dict[str, dict[str, set[int | None]]] = defaultdict(dict)
        for version, text in store.run("SELECT id, text FROM versions ORDER BY id"):
            served = parse_study(text, where)
            for participant in store.find(Participant, version=version):
                self.wordings[CONSENT].setdefault(served.consent, set()).add(participant.id)
            texts = {question.id: question.text for question in served.questions}
            for reader, question, answer, _ in store.run("SELECT * FROM answers WHERE version = ?", version):
                self.answers[reader][question] = json.loads(answer)
                self.wordings[question].setdefault(texts[question], set()).add(reader)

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
        return Results(store, str(database))
