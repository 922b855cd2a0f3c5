"""Correcting the intents that a participant reported in a finished trial."""

from typing import Any

from coach.web.records import Names, Step, Trial
from coach.web.trial_runner import TrialRunner
from teamenvs import InputError
from teamenvs.common.errors import check_count

_UNDO_DEPTH = 100


def correct(runner: TrialRunner, trial: Trial, first: Any, last: Any, intent: Any) -> None:
    """Set the person's intent from step `first` to step `last`, both included. No change is no correction."""
    first = check_count("first", first, 0, trial.step - 1)
    last = check_count("last", last, first, trial.step - 1)
    name, stretch = runner.intent_name(intent), runner.store.find(Step, trial=trial.id)[first : last + 1]
    if all(name == (step.correction or step.intents[runner.arena.seat]) for step in stretch):
        return
    trial.undo = [*trial.undo, (first, [step.correction for step in stretch])][-_UNDO_DEPTH:]
    _write(runner, trial, first, [name] * len(stretch))


def undo(runner: TrialRunner, trial: Trial) -> None:
    """Take back the latest correction that still stands."""
    if not trial.undo:
        raise InputError("There is nothing to undo")
    _write(runner, trial, *trial.undo.pop())


def _write(runner: TrialRunner, trial: Trial, first: int, corrections: Names) -> None:
    for step, correction in enumerate(corrections, first):
        runner.store.run("UPDATE steps SET correction = ? WHERE trial = ? AND step = ?", correction, trial.id, step)
