"""The rows of a study database. They hold names, which outlive any release's numbering; schema.sql has the columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np

from teamenvs import Episodes, Task
from teamenvs.task import NONE

Names = list[str | None]


def now(ago: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) - ago).isoformat(timespec="milliseconds")


@dataclass
class Participant:
    browser: str
    link_id: str
    id: int | None = None  # None until stored.
    began: str = field(default_factory=now)
    stage: int = 0
    turn: int = 0
    is_coached: bool | None = None
    completed: str | None = None
    code: str | None = None
    version: int = 0
    last_active: str = field(default_factory=now)
    receipt: str | None = None
    released_from: str | None = None


@dataclass
class Trial:
    participant: int | None
    block: int
    role: str
    number: int
    seed: int
    is_coached: bool
    id: int | None = None
    step: int = 0
    state: list[str] = field(default_factory=list)
    advice: Names = field(default_factory=list)
    reward: float = 0
    interventions: int = 0
    is_over: bool = False
    must_confirm: bool = False
    destination: str | None = None
    ask_at: int = 0
    lesson: int = 0
    is_reviewed: bool = False
    undo: list[tuple[int, Names]] = field(default_factory=list)


@dataclass
class Step:
    trial: int | None
    step: int
    state: list[str]
    advice: Names
    actions: Names
    intents: Names
    reward: float
    time: str = field(default_factory=now)
    correction: str | None = None


def to_names(codes: Iterable[int], names: Sequence[str]) -> Names:
    return [None if code == NONE else names[code] for code in codes]


def to_codes(chosen: Iterable[str | None], names: Sequence[str]) -> list[int]:
    return [NONE if name is None else names.index(name) for name in chosen]


def state_names(task: Task, state: np.ndarray) -> list[str]:
    return [values[code] for values, code in zip(task.fields.values(), state, strict=True)]


def state_codes(task: Task, state: Sequence[str]) -> np.ndarray:
    return np.array([values.index(name) for values, name in zip(task.fields.values(), state, strict=True)], np.int16)


def to_episodes(task: Task, seat: int, games: dict[str, tuple[Trial, list[Step]]]) -> Episodes:
    """Return games by their ids as episodes, with corrected intents in place of those first reported."""
    states, choices, rewards, offsets = [], [], [], [0]
    for trial, steps in games.values():
        for step in steps:
            intents = [*step.intents[:seat], step.correction or step.intents[seat], *step.intents[seat + 1 :]]
            states.append(state_codes(task, step.state))
            choices.append(
                [to_codes(step.actions, task.actions), *(to_codes(row, task.intents) for row in (intents, step.advice))]
            )
            rewards.append(step.reward)
        states.append(state_codes(task, trial.state))
        choices.append([[NONE] * task.num_agents] * 3)
        rewards.append(0)
        offsets.append(len(states))
    actions, labels, advice = np.array(choices, np.int16).swapaxes(0, 1).copy()
    return Episodes(
        task, tuple(games), np.array(offsets), np.array(states), actions, labels, advice, np.array(rewards, float)
    )
