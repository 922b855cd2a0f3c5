"""Writing a study's results as CSV files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from coach.web.folder import publishing
from coach.web.questions import PARTICIPANT_COLUMNS
from coach.web.records import Trial, to_episodes
from coach.web.results import CONSENT, Results
from coach.web.study_file import file_stem
from teamenvs import write_episodes
from teamenvs.data import spreadsheets

Columns = dict[str, list[Any]]
_SCORE_COLUMNS = (
    *("participant", "simulated", "group", "task", "role", "number", "episode", "finished", "steps", "reward"),
    *("interventions", "score", "reviewed", "corrected_steps", "first_step_at", "last_step_at"),
)


def write_results(results: Results, folder: Path) -> dict[Path, str]:
    """Return what each file holds. Trials that were left unfinished are included, as far as they went."""
    names = [f"{file_stem(arena.task.name)}_episodes.csv" for arena in results.arenas]
    with publishing(folder, results.study_id, [*names, "scores.csv", "answers.csv", "wordings.csv"]) as drafts:
        return {folder / name: content for name, content in _write_files(results, names, drafts).items()}


def _write_files(results: Results, episode_files: list[str], folder: Path) -> dict[str, str]:
    kind, written = "simulated " * results.study.simulated, {}
    played = [trial for trial in results.trials if trial.step]
    for block, (arena, name) in enumerate(zip(results.arenas, episode_files, strict=True)):
        if games := {_episode_id(results, t): (t, results.steps[t.id]) for t in played if t.block == block}:
            write_episodes(to_episodes(arena.task, arena.seat, games), folder / name)
            written[name] = f"{len(games)} {kind}episodes"

    groups = {participant.id: results.group(participant) for participant in results.participants}
    scores = [_scores(results, trial, groups[trial.participant]) for trial in played]
    is_ascii = all(arena.task.name.isascii() for arena in results.arenas)
    _write_table(folder / "scores.csv", _columns(_SCORE_COLUMNS, scores), has_text=not is_ascii)
    worded = {item: results.wordings(item) for item in (CONSENT, *(each.id for each in results.study.questions))}
    _write_table(folder / "answers.csv", _answers(results, worded))
    texts = [
        (item, number, len(readers), text)
        for item in worded
        for number, (text, readers) in enumerate(worded[item].items(), 1)
    ]
    _write_table(folder / "wordings.csv", _columns(("item", "wording", "participants", "text"), texts))
    return written | {
        "scores.csv": f"{len(played)} {kind}trials",
        "answers.csv": f"{len(results.participants)} {kind}participants",
        "wordings.csv": f"{len(texts)} texts",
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


def _answers(results: Results, worded: dict[str, dict[str, set[int | None]]]) -> Columns:
    """An item that was put in several ways gets a column for the number of each participant's wording."""
    stages, everybody = results.stage_names(), results.participants
    rows = [
        (p.id, p.link_id, results.study.simulated, results.group(p), stages[p.stage], p.began, p.completed, p.code)
        for p in everybody
    ]
    columns = _columns(PARTICIPANT_COLUMNS, rows)
    for item, texts in worded.items():
        if item != CONSENT:
            columns[item] = [results.answers[participant.id].get(item) for participant in everybody]
        if len(texts) > 1:
            numbers = {reader: number for number, readers in enumerate(texts.values(), 1) for reader in readers}
            columns[f"{item} (wording)"] = [numbers.get(participant.id) for participant in everybody]
    return columns


def _columns(header: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> Columns:
    return {name: [row[index] for row in rows] for index, name in enumerate(header)}


def _write_table(path: Path, columns: Columns, has_text: bool = True) -> None:
    """Excel reads UTF-8 only after a byte-order mark."""
    table = pd.DataFrame({name: list(map(_cell, cells)) for name, cells in columns.items()})
    table.to_csv(path, index=False, lineterminator="\n", encoding="utf-8-sig" if has_text else "utf-8")


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return spreadsheets.quote(value)
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value).lower()
