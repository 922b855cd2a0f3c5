"""Commands that coach the scripted team: demo and evaluate."""

from pathlib import Path
from typing import Annotated

from typer import Option

import coach
import teamenvs
from coach.advising.strategies import default_strategy
from coach.cli import options
from coach.cli.output import print_json, print_scores, progress_bar
from teamenvs.common.files import check_writable
from teamenvs.data.sharing import batch_size
from teamenvs.tabular import is_small


def demo(
    task: options.TaskName = "movers",
    output: Annotated[Path | None, Option("--output", "-o", help="The replay to write. [default: TASK.gif]")] = None,
    episodes: Annotated[
        int | None,
        Option("--episodes", "-n", min=1, help="How many episodes to play. [default: 2000, or 500 with no table]"),
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Record a scripted team, learn its habits and coach it. Print the comparison and save a replay."""
    from coach.experiments.demo import LABELLED, TRAINING_EPISODES, run_demo

    world = teamenvs.load_task(task)
    output = output or Path(f"{Path(task).stem}.gif")
    check_writable(output, task)
    episodes = episodes or (2000 if is_small(world) else 500)
    result = run_demo(world, episodes, seed, output, progress_bar)
    if json:
        print_json({"task": world.name, "accuracy": result.accuracy, **result.scores, "replay": str(output)})
        return
    print(f"\nLearned {world.name} from {TRAINING_EPISODES} episodes, {LABELLED:.0%} of them with intents.")
    print(f"Inference accuracy on new episodes: {result.accuracy:.3f}")
    print(f"Objective = reward - {world.advice_cost:g} x interventions, over {episodes:,} episodes:\n")
    print_scores(result.scores)
    print(f"\nA coached episode, with the coach's beliefs and advice: {output}")


def evaluate(
    model: options.ModelFile,
    layout: Annotated[
        str | None,
        Option("--task", help="A layout of the same world, such as a yard of other maps. [default: the model's]"),
    ] = None,
    episodes: options.EpisodeCount = 2000,
    strategy: options.StrategyName = None,
    certainty: options.Certainty = "mode",
    delta: options.Delta = None,
    theta: options.Theta = 0.5,
    cost: options.Cost = None,
    member_cost: options.MemberCost = None,
    budget: options.Budget = None,
    delay: options.Delay = None,
    noise: options.Noise = None,
    dropout: options.Dropout = None,
    first_step: options.FirstStep = 0,
    advisable: options.Advisable = None,
    accept: options.TeamAccept = None,
    assumed_accept: Annotated[
        str | None, Option(metavar="P", help="The acceptance that the coach assumes, or `infer`. [default: --accept]")
    ] = None,
    temperature: options.Temperature = "0.3",
    distraction: options.Distraction = "0",
    seed: options.Seed = 1,
    json: options.Json = False,
) -> None:
    """Coach the scripted team with a model, and score it."""
    learned = coach.load(model)
    task = teamenvs.load_task(learned.task if layout is None else layout)
    strategy = default_strategy(learned) if strategy is None else strategy
    team = options.scripted_team(task, accept, temperature, distraction)
    env = coach.CoachWrapper(
        teamenvs.make_vec(task, batch_size(task, episodes)),
        learned,
        strategy,
        cost=cost,
        p_accept=options.acceptance("--assumed-accept", assumed_accept or accept, task.num_agents),
        delta=delta,
        theta=theta,
        certainty=certainty,
        first_step=first_step,
        advisable=options.member_names(advisable),
        **options.limits(task, member_cost, budget, delay, noise, dropout),
    )
    with progress_bar("Coaching", episodes) as advance:
        summary = coach.evaluate(env, team, episodes, seed, advance).summary()
    if json:
        print_json({"task": task.name, "strategy": strategy, "episodes": episodes, **summary})
    else:
        print_scores({"uncoached": coach.evaluate(env.unwrapped, team, episodes, seed).summary(), strategy: summary})
