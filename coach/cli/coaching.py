"""`teamcoach evaluate`."""

from typing import Annotated

from typer import Option

import coach
import teamenvs
from coach.advising.strategies import default_strategy
from coach.cli import options
from coach.cli.output import print_json, print_scores, progress_bar
from teamenvs.data.sharing import batch_for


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
        batch_for(task, episodes),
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
