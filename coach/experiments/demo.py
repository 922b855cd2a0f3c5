"""The main job from end to end: record, fit, coach, compare."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

import agents
import coach
import teamenvs
from coach.experiments.replay import save_replay
from teamenvs.files import PathLike
from teamenvs.recording import BATCH_SIZE
from teamenvs.tabular import check_size

TRAINING_EPISODES, LABELLED = 500, 0.3

Stage = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


class DemoResult(NamedTuple):
    accuracy: float | None
    scores: dict[str, dict[str, float]]


def run_demo(task: teamenvs.Task, episodes: int, seed: int, replay: PathLike, stage: Stage) -> DemoResult:
    """`stage(description, total)` shows progress. All rows play on the same luck, which training did not see."""
    check_size(task)
    team = agents.scripted_team(task)
    with stage("Recording the scripted team", TRAINING_EPISODES) as advance:
        training = teamenvs.record(task, team, TRAINING_EPISODES, seed, LABELLED, advance)
    with stage("Fitting a team model", None):
        model = coach.fit(training)

    env = teamenvs.make_vec(task, min(episodes, BATCH_SIZE))
    contenders = {
        "uncoached": (env, team),
        "once": (coach.CoachWrapper(env, model, "once"), team),
        "coached": (coach.CoachWrapper(env, model), team),
        "centralized": (env, agents.CentralizedTeam(env)),
    }
    results = {}
    for name, (own_env, own_team) in contenders.items():
        with stage(f"Playing: {name}", episodes) as advance:
            results[name] = coach.evaluate(own_env, own_team, episodes, seed + 1, advance)

    with stage("Drawing a replay", None):
        coached = results["coached"]
        # A typical episode, of those with at least the usual amount of advice.
        candidates = np.flatnonzero(coached.interventions >= coached.interventions.mean())
        typical = candidates[np.abs(coached.objective[candidates] - coached.objective.mean()).argmin()]
        save_replay(coached.episodes[typical], replay, model)
    accuracy = coach.infer(model, results["uncoached"].episodes[:TRAINING_EPISODES]).accuracy
    return DemoResult(accuracy, {name: result.summary() for name, result in results.items()})
