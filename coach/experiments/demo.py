"""The main job from end to end: record, fit, coach, compare."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

import agents
import coach
import teamenvs
from coach.experiments.replay import save_replay
from teamenvs.common.files import PathLike
from teamenvs.data.sharing import batch_size
from teamenvs.tabular import is_small

TRAINING_EPISODES, LABELLED = 500, 0.3

Stage = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


class DemoResult(NamedTuple):
    accuracy: float | None
    scores: dict[str, dict[str, float]]


def run_demo(task: teamenvs.Task, episodes: int, seed: int, replay: PathLike, stage: Stage) -> DemoResult:
    """`stage(description, total)` shows progress. All rows play on the same luck, which training did not see."""
    team = agents.scripted_team(task)
    with stage("Recording the scripted team", TRAINING_EPISODES) as advance:
        training = teamenvs.record(task, team, TRAINING_EPISODES, seed, LABELLED, advance)
    with stage("Fitting a team model", None):
        model = coach.fit(training)

    env = teamenvs.make_vec(task, batch_size(task, episodes))

    def play(name: str, own_env: Any, own_team: teamenvs.Team) -> coach.Evaluation:
        with stage(f"Playing: {name}", episodes) as advance:
            return coach.evaluate(own_env, own_team, episodes, seed + 1, advance)

    # The values that `once` needs, and then the replay, are made while other rows play.
    with ThreadPoolExecutor(1) as spare_core:
        solving = Thread(target=_solve_values, args=[model], daemon=True)  # So that Ctrl-C need not wait for it.
        solving.start()
        uncoached = play("uncoached", env, team)
        coached = play("coached", coach.CoachWrapper(env, model), team)
        drawing = spare_core.submit(save_replay, _typical_episode(coached), replay, model)
        solving.join()
        once = play("once", coach.CoachWrapper(env, model, "once"), team)
        rows = {"uncoached": uncoached, "once": once, "coached": coached}
        if is_small(task):
            rows["centralized"] = play("centralized", env, agents.CentralizedTeam(env))
        accuracy = coach.infer(model, uncoached.episodes[:TRAINING_EPISODES]).accuracy
        with stage("Drawing a replay", None):
            drawing.result()
    return DemoResult(accuracy, {name: row.summary() for name, row in rows.items()})


def _solve_values(model: coach.Model) -> None:
    with suppress(Exception):  # Whoever needs them next meets the same error.
        if is_small(model.task):
            model.value_table  # noqa: B018


def _typical_episode(coached: coach.Evaluation) -> teamenvs.Episodes:
    """Of the episodes with at least the usual amount of advice, return the one nearest the mean objective."""
    candidates = np.flatnonzero(coached.interventions >= coached.interventions.mean())
    return coached.episodes[candidates[np.abs(coached.objective[candidates] - coached.objective.mean()).argmin()]]
