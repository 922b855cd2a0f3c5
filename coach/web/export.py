"""Writing a study's results as CSV files."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from coach.web.folder import publishing
from coach.web.questions import PARTICIPANT_COLUMNS
from coach.web.records import Trial, to_episodes
from coach.web.results import CONSENT, Results
from coach.web.study_file import file_stem
from teamenvs import write_episodes
from teamenvs.data import spreadsheets

_SCORE_COLUMNS = (
    *("participant", "simulated", "group", "task", "role", "number", "episode", "finished", "steps", "reward"),
    *("interventions", "score", "reviewed", "corrected_steps", "first_step_at", "last_step_at"),
)


def write_results(results: Results, folder: Path) -> dict[Path, str]:
    """Return what each file holds. Trials that were left unfinished are included, as far as they went."""
    episode_files = [f"{file_stem(arena.task.name)}_episodes.csv" for arena in results.arenas]
    kind, written = "simulated " * results.study.simulated, {}
    played = [trial for trial in results.trials if trial.step]
    groups = {participant.id: results.group(participant) for participant in results.participants}
    items = CONSENT, *(question.id for question in results.study.questions)
    texts = [
        (item, number, len(readers), text)
        for item in items
        for number, (text, readers) in enumerate(results.wordings[item].items(), 1)
    ]
    with publishing(folder, results.study_id, [*episode_files, "scores.csv", "answers.csv", "wordings.csv"]) as drafts:
        for block, (arena, name) in enumerate(zip(results.arenas, episode_files, strict=True)):
            if games := {_episode_id(results, t): (t, results.steps[t.id]) for t in played if t.block == block}:
                write_episodes(to_episodes(arena.task, arena.seat, games), drafts / name)
                written[folder / name] = f"{len(games)} {kind}episodes"
        scores = [_scores(results, trial, groups[trial.participant]) for trial in played]
        is_ascii = all(arena.task.name.isascii() for arena in results.arenas)
        _write_table(drafts / "scores.csv", _SCORE_COLUMNS, scores, has_text=not is_ascii)
        _write_answers(drafts / "answers.csv", results, items)
        _write_table(drafts / "wordings.csv", ("item", "wording", "participants", "text"), texts)
    return written | {
        folder / "scores.csv": f"{len(played)} {kind}trials",
        folder / "answers.csv": f"{len(results.participants)} {kind}participants",
        folder / "wordings.csv": f"{len(texts)} texts",
    }


def _episode_id(results: Results, trial: Trial) -> str:
    return f"{'simulated-' * results.study.simulated}p{trial.participant}-{trial.role}{trial.number}"


def _scores(results: Results, trial: Trial, group: str | None) -> tuple[Any, ...]:
    arena, steps = results.arenas[trial.block], results.steps[trial.id]
    interventions = sum(any(step.advice) for step in steps)  # Advice that no step followed is in no episode.
    corrected = sum(step.correction not in (None, step.intents[arena.seat]) for step in steps)
    return (
        *(trial.participant, results.study.simulated, group, arena.task.name, trial.role, trial.number),
        *(_episode_id(results, trial), bool(trial.is_over), trial.step, trial.reward, interventions),
        *(results.score(trial) if trial.is_over else None, bool(trial.is_reviewed), corrected),
        *(steps[0].time, steps[-1].time),
    )


def _write_answers(path: Path, results: Results, items: Iterable[str]) -> None:
    """An item that was put in several ways gets a column for the number of each participant's wording."""
    stages, columns = results.stage_names(), {}  # Each by participant.
    for item in items:
        if item != CONSENT:
            columns[item] = {reader: answers.get(item) for reader, answers in results.answers.items()}
        if len(wordings := results.wordings[item].values()) > 1:
            columns[f"{item} (wording)"] = {reader: n for n, readers in enumerate(wordings, 1) for reader in readers}
    rows = []
    for p in results.participants:
        own = p.id, p.link_id, results.study.simulated, results.group(p), stages[p.stage], p.began, p.completed, p.code
        rows.append([*own, *(column.get(p.id) for column in columns.values())])
    _write_table(path, [*PARTICIPANT_COLUMNS, *columns], rows)


def _write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]], has_text: bool = True) -> None:
    """Excel reads UTF-8 only after a byte-order mark."""
    with path.open("w", encoding="utf-8-sig" if has_text else "utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheets.quote(value)
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value).lower()
