"""Reading all that a study has stored."""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coach.web.arena import Arena
from coach.web.records import Participant, Step, Trial
from coach.web.stages import TUTORIAL, study_stages
from coach.web.store import Store, readable
from coach.web.study_file import Study, parse_study, stored_study
from teamenvs import InputError
from teamenvs.catalog import parse_layout


@dataclass(frozen=True)
class Results:
    study: Study
    arenas: list[Arena]
    participants: list[Participant]
    answers: dict[int | None, dict[str, Any]]  # By participant, then question.
    trials: list[Trial]  # All but tutorials.
    steps: dict[int | None, list[Step]]  # By trial.
    versions: dict[int, Study]  # Every study file that has been served.
    answer_versions: dict[str, dict[int | None, int]]  # By question, then participant.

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


def read_results(path: Path, may_be_empty: bool = False) -> Results:
    """Read a database, or that of a study file, as it is at one moment. The server may be running."""
    database = stored_study(path)
    with readable(database), closing(Store.snapshot(database)) as store:
        if not (may_be_empty or store.value("SELECT seq FROM sqlite_sequence WHERE name = 'participants'")):
            raise InputError(f"{database}: nobody has taken part yet")
        participants = store.find(Participant)
        versions = {
            number: parse_study(text, str(database)) for number, text in store.run("SELECT id, text FROM versions")
        }
        study = parse_study(store.value("SELECT text FROM study"), str(database))
        pinned = store.run("SELECT layout, cost FROM tasks ORDER BY block")
        arenas = [
            Arena(parse_layout(layout), block.seat, block.coaching._replace(cost=cost))
            for block, (layout, cost) in zip(study.blocks, pinned, strict=True)
        ]
        answers: dict[int | None, dict[str, Any]] = defaultdict(dict)
        answer_versions: dict[str, dict[int | None, int]] = defaultdict(dict)
        for participant, question, answer, version in store.run("SELECT * FROM answers"):
            answer_versions[question][participant] = version
            answers[participant][question] = json.loads(answer)
        trials = [trial for trial in store.find(Trial) if trial.role != TUTORIAL]
        trials.sort(key=lambda trial: (trial.participant, trial.id))
        steps = {trial.id: store.find(Step, trial=trial.id) for trial in trials}
    return Results(study, arenas, participants, answers, trials, steps, versions, answer_versions)
