"""What both learners share: compiled episodes on the task's tabular model, the schedules, and the score.

Episode e of a seed has the same luck here as in an environment.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from agents.triage.beliefs import filter_jointly, first_best, forget, heard
from teamenvs import InputError, load_task, tabulate
from teamenvs.catalog import TaskLike
from teamenvs.common.cache import per_task
from teamenvs.common.errors import check_count
from teamenvs.common.jit import subkernel
from teamenvs.common.rng import CounterRNG, Purpose, pick, uniform
from teamenvs.families.triage.pomdp import Pomdp
from teamenvs.families.triage.rules import CONDITION
from teamenvs.families.triage.task import UNDECIDED, TriageTask
from teamenvs.task import NONE

MAX_EPISODES = 10**8  # A kernel cannot be interrupted, and this many take about a minute.
REWARD, OBSERVED, RIGHT, SHADOW_RIGHT, CONSULTATIONS = range(5)  # Columns of a tally.
_START, _OUTCOME, _ACTION = int(Purpose.START), int(Purpose.OUTCOME), int(Purpose.ACTION)
_LEAST_EXPLORATION, _EXPLORING_SHARE = 0.05, 0.8
_LEAST_LEARNING_RATE = 0.02


class Course(NamedTuple):
    """The task's `Table`, as kernels read it."""

    start_chances: np.ndarray  # [S]
    successors: np.ndarray  # [S, J, O]
    chances: np.ndarray  # [S, J, O]
    rewards: np.ndarray  # [S, J]
    finished: np.ndarray  # [S]
    conditions: np.ndarray  # [S]
    readings: np.ndarray  # [S, A]
    reports: np.ndarray  # [S, A]


class Diary(NamedTuple):
    """One episode of up to H steps, kept for the debrief."""

    states: np.ndarray  # [H]
    intents: np.ndarray  # [H, A]
    actions: np.ndarray  # [H, A]
    reports: np.ndarray  # [H, A], as they arrived before each action
    rewards: np.ndarray  # [H]


@dataclass(frozen=True)
class Score:
    """Means over greedy episodes. The accuracies are NaN if no episode outlasted its first step.

    Attributes:
        reward: of an episode.
        accuracy: the share of readings after which a member's diagnosis was right.
        shadow_accuracy: the same for the exact joint filter, on the same episodes.
        consultations: in an episode.
    """

    reward: float
    accuracy: float
    shadow_accuracy: float
    consultations: float


def triage_task(task: TaskLike) -> TriageTask:
    task = load_task(task)
    if not isinstance(task, TriageTask):
        raise InputError(f"this needs a task of the triage family, not {task.name!r}")
    return task


def practise(play: Callable[..., None], task: TriageTask, episodes: int, seed: int | None, *arguments: Any) -> Score:
    """Run the kernel `play(pomdp, course, diary, episodes, key, tally, *arguments)`, and score its tally."""
    rng = CounterRNG()
    rng.reset(seed)
    intents, actions, reports = np.zeros((3, task.horizon, task.num_agents), np.int64)
    reports[0] = NONE
    diary = Diary(np.zeros(task.horizon, np.int64), intents, actions, reports, np.zeros(task.horizon))
    episodes, tally = check_count("episodes", episodes, most=MAX_EPISODES), np.zeros(CONSULTATIONS + 1)
    play(task.pomdp, _course(task), diary, episodes, rng.key, tally, *arguments)
    reward, observed, right, shadow_right, consultations = tally.tolist()
    observed = observed or np.nan
    return Score(reward / episodes, right / observed, shadow_right / observed, consultations / episodes)


@per_task(32)
def _course(task: TriageTask) -> Course:
    table = tabulate(task)
    return Course(
        table.start_chances(),
        table.successors,
        table.chances,
        table.rewards,
        table.finished,
        table.states[:, CONDITION].astype(np.int64),
        *heard(task, task.observations(table.states)[0]),
    )


@subkernel
def begin(pomdp: Pomdp, course: Course, diary: Diary, shadow: np.ndarray, key: int, episode: int) -> None:
    diary.states[0] = pick(course.start_chances, uniform(key, episode, 0, _START, 0))
    diary.intents[0] = UNDECIDED
    forget(pomdp, shadow)


@subkernel
def advance(
    pomdp: Pomdp, course: Course, diary: Diary, tally: np.ndarray, shadow: np.ndarray, key: int, episode: int, step: int
) -> int:
    """Play the diary's actions for `step`, with the joint belief `shadow`. Return the next state, or -1 at the end."""
    state, actions = diary.states[step], diary.actions[step]
    joint = actions[0] * len(pomdp.payoffs) + actions[1]
    diary.rewards[step] = course.rewards[state, joint]
    tally[REWARD] += diary.rewards[step]
    outcome = pick(course.chances[state, joint], uniform(key, episode, step, _OUTCOME, 0))
    after = course.successors[state, joint, outcome]
    if course.finished[after] or step + 1 == len(diary.rewards):
        return NONE
    diary.states[step + 1] = after
    filter_jointly(pomdp, actions, course.readings[after], shadow)
    tally[OBSERVED] += 1
    tally[SHADOW_RIGHT] += first_best(shadow) == course.conditions[after]
    tally[CONSULTATIONS] += course.reports[after, 0] != NONE
    return after


@subkernel
def exploration(episode: int, episodes: int) -> float:
    return max(_LEAST_EXPLORATION, 1 - (1 - _LEAST_EXPLORATION) * episode / (_EXPLORING_SHARE * episodes))


@subkernel
def whim(prob: float, choices: int, draw: float) -> int:
    """With `prob`, return one of `choices` at random, and otherwise -1."""
    return min(int(draw / prob * choices), choices - 1) if draw < prob else NONE


@subkernel
def explore(prob: float, choices: int, key: int, episode: int, step: int, member: int) -> int:
    return whim(prob, choices, uniform(key, episode, step, _ACTION, member))


@subkernel
def learn(values: np.ndarray, updates: np.ndarray, entry: int, target: float) -> None:
    updates[entry] += 1
    values[entry] += max(_LEAST_LEARNING_RATE, 1 / updates[entry]) * (target - values[entry])
