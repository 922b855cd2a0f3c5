"""A study's statistics. The participant is the unit: each counts once, with the mean of their test trials."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from coach.web.questions import SCALE, Question
from coach.web.records import Participant, Trial
from coach.web.results import Results
from coach.web.stages import TEST


def summarize(results: Results) -> dict[str, Any]:
    study = results.study
    statements = [question for question in study.survey if question.kind == "scale"]
    completed = [participant for participant in results.participants if participant.completed]
    return {
        "title": study.title,
        "kind": study.kind,
        "simulated": study.simulated,
        "participants": len(results.participants),
        "completed": len(completed),
        "groups": list(results.groups),
        "assigned": _count_by_group(results, results.participants),
        "finished": _count_by_group(results, completed),
        "tasks": {arena.task.name: _task(results, block) for block, arena in enumerate(results.arenas)},
        "statements": {key: each for question in statements for key, each in _statements(results, question).items()},
    }


def progress(results: Results) -> dict[str, dict[str, int]]:
    """How many are at each stage past the consent, in order, by group."""
    stages, groups = results.stage_names(), ("unassigned",) * (results.study.kind == "trial") + results.groups
    counts = Counter((stages[each.stage], results.group(each) or "unassigned") for each in results.participants)
    return {stage: {group: counts[stage, group] for group in groups} for stage in stages[1:]}


def participant_means(results: Results, block: int) -> dict[str, np.ndarray]:
    """By group, the mean score and interventions [participants, 2] of all who finished a task's test trials."""
    finished: dict[int | None, list[Trial]] = defaultdict(list)
    for trial in results.trials:
        if (trial.block, trial.role) == (block, TEST) and trial.is_over:
            finished[trial.participant].append(trial)
    means: dict[str | None, list[np.ndarray]] = defaultdict(list)
    for participant in results.participants:
        if len(trials := finished[participant.id]) == results.study.blocks[block].trials:
            outcomes = [(results.score(trial), trial.interventions) for trial in trials]
            means[results.group(participant)].append(np.mean(outcomes, axis=0))
    return {group: np.reshape(means[group], (-1, 2)) for group in results.groups}


def p_text(p: float) -> str:
    """Two significant digits, or as many as show which side of a usual threshold it is on."""
    texts = (f"{p:.{digits}g}" for digits in range(2, 18))
    return next(text for text in texts if float(text) == p or float(text) not in (0.05, 0.01, 0.001))


def _count_by_group(results: Results, participants: list[Participant]) -> dict[str, int]:
    return {group: sum(results.group(each) == group for each in participants) for group in results.groups}


def _task(results: Results, block: int) -> dict[str, Any]:
    means = participant_means(results, block)
    return {
        "groups": {
            group: {"score": _spread(rows[:, 0]), "interventions": _spread(rows[:, 1])} for group, rows in means.items()
        },
        "test": _welch(means["coached"][:, 0], means["control"][:, 0]) if "coached" in means else None,
        "left_out": len(results.participants) - sum(map(len, means.values())),
    }


def _statements(results: Results, question: Question) -> dict[str, Any]:
    """Ratings of different words are never pooled."""
    texts, statements = results.wordings[question.id] or {question.text: set()}, {}
    for number, (text, readers) in enumerate(texts.items(), 1):
        ratings: dict[str | None, list[int]] = defaultdict(list)
        for participant in results.participants:
            if participant.id in readers and (rating := results.answers[participant.id][question.id]) is not None:
                ratings[results.group(participant)].append(rating)
        groups = {
            group: {**_spread(ratings[group]), "counts": [ratings[group].count(n) for n in range(1, len(SCALE) + 1)]}
            for group in results.groups
            if group == "coached" or not question.coached_only
        }
        statements[question.id + f" (wording {number})" * (len(texts) > 1)] = {"text": text, "groups": groups}
    return statements


def _spread(values: Sequence[float] | np.ndarray) -> dict[str, Any]:
    count = len(values)
    return {
        "n": count,
        "mean": float(np.mean(values)) if count else None,
        "sd": float(np.std(values, ddof=1)) if count > 1 else None,
    }


def _welch(coached: np.ndarray, control: np.ndarray) -> dict[str, Any] | None:
    """A two-sided t-test that lets the groups' variances differ, as they do when coaching prevents bad games."""
    if min(len(coached), len(control)) < 2 or max(np.ptp(coached), np.ptp(control)) < 1e-9:
        return None
    with warnings.catch_warnings(action="ignore"):  # Of lost precision, when everybody in one group scores the same.
        test = stats.ttest_ind(coached, control, equal_var=False)
    return {
        "name": "welch",
        "difference": float(coached.mean() - control.mean()),
        "ci95": [*map(float, test.confidence_interval())],
        **{"t": float(test.statistic), "df": float(test.df), "p": float(test.pvalue)},
    }
