"""`teamcoach demo`: the main job from end to end."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import agents
import coach
import teamenvs
from coach.cli import options
from coach.cli.output import print_json, print_scores, progress_bar
from coach.cli.strangers import coach_strangers
from coach.experiments.replay import save_replay
from teamenvs.common.files import check_writable
from teamenvs.data.sharing import batch_for
from teamenvs.tabular import is_small

TRAINING_EPISODES, LABELLED = 500, 0.3


def demo(
    task: options.TaskName = "movers",
    output: Annotated[Path | None, Option("--output", "-o", help="The replay to write. [default: TASK.gif]")] = None,
    episodes: Annotated[
        int | None,
        Option("--episodes", "-n", min=1, help="How many episodes to play. [default: from 100 to 2000, by the task]"),
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Record a scripted team, learn its habits and coach it. Print the comparison and save a replay.

    With `strangers` for TASK, coach two frozen networks that were trained apart.
    """
    output = output or Path(f"{Path(task).stem}.gif")
    check_writable(output, task)
    if task == "strangers":
        return coach_strangers(output, episodes, seed, json)
    world = teamenvs.load_task(task)
    episodes = episodes or (2000 if is_small(world) else 500)
    team = agents.scripted_team(world)
    with progress_bar("Recording the scripted team", TRAINING_EPISODES) as advance:
        training = teamenvs.record(world, team, TRAINING_EPISODES, seed, LABELLED, advance)
    with progress_bar("Fitting a team model"):
        model = coach.fit(training)

    def play(name: str, own_env: Any, own_team: teamenvs.Team) -> coach.Evaluation:
        """All rows play on the same luck, which training did not see."""
        with progress_bar(f"Playing: {name}", episodes) as advance:
            return coach.evaluate(own_env, own_team, episodes, seed + 1, advance)

    env = batch_for(world, episodes)
    uncoached, coached = play("uncoached", env, team), play("coached", coach.CoachWrapper(env, model), team)
    once = play("once", coach.CoachWrapper(env, model, "once"), team)
    scores = {"uncoached": uncoached.summary(), "once": once.summary(), "coached": coached.summary()}
    if is_small(world):
        scores["centralized"] = play("centralized", env, agents.CentralizedTeam(env)).summary()
    accuracy = coach.infer(model, uncoached.episodes[:TRAINING_EPISODES]).accuracy
    with progress_bar("Drawing a replay"):
        save_replay(_typical_episode(coached), output, model)
    if json:
        print_json({"task": world.name, "accuracy": accuracy, **scores, "replay": str(output)})
        return
    print(f"\nLearned {world.name} from {TRAINING_EPISODES} episodes, {LABELLED:.0%} of them with intents.")
    print(f"Inference accuracy on new episodes: {accuracy:.3f}")
    print(f"Objective = reward - {world.advice_cost:g} x interventions, over {episodes:,} episodes:\n")
    print_scores(scores)
    print(f"\nA coached episode, with the coach's beliefs and advice: {output}")


def _typical_episode(coached: coach.Evaluation) -> teamenvs.Episodes:
    """Of the episodes with at least the usual amount of advice, return the one nearest the mean objective."""
    candidates = np.flatnonzero(coached.interventions >= coached.interventions.mean())
    return coached.episodes[candidates[np.abs(coached.objective[candidates] - coached.objective.mean()).argmin()]]
