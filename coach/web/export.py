"""Writing a study's results as CSV files."""

from pathlib import Path
from typing import Any

from coach.web.questions import PARTICIPANT_COLUMNS
from coach.web.records import Participant, Trial, to_episodes
from coach.web.results import Results
from coach.web.stages import study_stages
from coach.web.study_file import file_stem
from teamenvs import write_episodes
from teamenvs._core.files import replacing
from teamenvs.data import spreadsheets
from teamenvs.data.sheet import write_sheet

_SCORE_COLUMNS = (
    *("participant", "simulated", "group", "task", "role", "number", "episode", "finished", "steps", "reward"),
    *("interventions", "score", "reviewed", "corrected_steps", "first_step_at", "last_step_at"),
)


def write_results(results: Results, folder: Path) -> dict[Path, str]:
    """Return what each file holds. Trials that were left unfinished are included, as far as they went."""
    folder.mkdir(parents=True, exist_ok=True)
    kind, written = "simulated " * results.study.simulated, {}
    played = [trial for trial in results.trials if trial.step]
    for block, arena in enumerate(results.arenas):
        games = {_episode_id(results, t): (t, results.steps[t.id]) for t in played if t.block == block}
        if games:
            path = folder / f"{file_stem(arena.task.name)}_episodes.csv"
            write_episodes(to_episodes(arena.task, arena.seat, games), path)
            written[path] = f"{len(games)} {kind}episodes"

    groups = {participant.id: results.group(participant) for participant in results.participants}
    _write_table(folder / "scores.csv", _SCORE_COLUMNS, [_scores(results, t, groups[t.participant]) for t in played])
    questions = [question.id for question in results.study.demographics + results.study.survey]
    rows = [
        (*_particulars(results, participant), *map(results.answers[participant.id].get, questions))
        for participant in results.participants
    ]
    _write_table(folder / "answers.csv", (*PARTICIPANT_COLUMNS, *questions), rows)
    return written | {
        folder / "scores.csv": f"{len(played)} {kind}trials",
        folder / "answers.csv": f"{len(rows)} {kind}participants",
    }


def _episode_id(results: Results, trial: Trial) -> str:
    return f"{'simulated-' * results.study.simulated}p{trial.participant}-{trial.role}{trial.number}"


def _scores(results: Results, trial: Trial, group: str | None) -> tuple[Any, ...]:
    arena, steps = results.arenas[trial.block], results.steps[trial.id]
    corrected = sum(step.correction not in (None, step.intents[arena.seat]) for step in steps)
    return (
        *(trial.participant, results.study.simulated, group, arena.task.name, trial.role, trial.number),
        *(_episode_id(results, trial), bool(trial.is_over), trial.step, trial.reward, trial.interventions),
        *(results.score(trial) if trial.is_over else None, bool(trial.is_reviewed), corrected),
        *(steps[0].time, steps[-1].time),
    )


def _particulars(results: Results, participant: Participant) -> tuple[Any, ...]:
    stage = study_stages(results.study)[participant.stage]
    place = f"{results.arenas[stage.block].task.name} {stage.role} {stage.number}" if stage.role else stage.kind
    return (
        *(participant.id, participant.link_id, results.study.simulated, results.group(participant), place),
        *(participant.began, participant.completed, participant.code),
    )


def _write_table(path: Path, header: tuple[str, ...], rows: list[tuple[Any, ...]]) -> None:
    with replacing(path) as draft:
        write_sheet({name: [_cell(row[index]) for row in rows] for index, name in enumerate(header)}, draft)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheets.quote(value)
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value).lower()
