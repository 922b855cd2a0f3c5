"""Reading all that a study has stored."""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coach.web.arena import Arena
from coach.web.records import Participant, Step, Trial
from coach.web.stages import TUTORIAL
from coach.web.store import Store, readable
from coach.web.study_file import DATABASE_SUFFIX, Study, parse_study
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

    @property
    def groups(self) -> tuple[str, ...]:
        return ("control", "coached") if self.study.kind == "trial" else ("all",)

    def group(self, participant: Participant) -> str | None:
        """None for somebody who left a trial study before being assigned."""
        if self.study.kind != "trial":
            return "all"
        return None if participant.is_coached is None else self.groups[participant.is_coached]

    def score(self, trial: Trial) -> float:
        return self.arenas[trial.block].score(trial.reward, trial.interventions)


def read_results(path: Path) -> Results:
    """Read a database, or that of a study file, as it is at one moment. The server may be running."""
    database = path.with_suffix(DATABASE_SUFFIX) if path.suffix.lower() == ".toml" else path
    if not database.is_file():
        raise InputError(f"there is no study database {database}; `teamcoach study serve` makes it")
    with readable(database), closing(Store(database, read_only=True)) as store, store.transaction():
        participants = store.find(Participant)
        if not participants:
            raise InputError(f"{database}: nobody has taken part yet")
        study = parse_study(store.value("SELECT text FROM study"), str(database))
        pinned = store.run("SELECT layout, cost FROM tasks ORDER BY block")
        arenas = [
            Arena(parse_layout(layout), block.seat, block.coaching._replace(cost=cost))
            for block, (layout, cost) in zip(study.blocks, pinned, strict=True)
        ]
        answers: dict[int | None, dict[str, Any]] = defaultdict(dict)
        for participant, question, answer in store.run("SELECT participant, question, answer FROM answers"):
            answers[participant][question] = json.loads(answer)
        trials = [trial for trial in store.find(Trial) if trial.role != TUTORIAL]
        trials.sort(key=lambda trial: (trial.participant, trial.id))
        steps = {trial.id: store.find(Step, trial=trial.id) for trial in trials}
    return Results(study, arenas, participants, answers, trials, steps)
