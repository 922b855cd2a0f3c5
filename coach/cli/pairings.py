"""`teamcoach cross-play`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import agents
import coach
import teamenvs
from agents.scripted.population import partners_in_turn
from coach.cli import options
from coach.cli.output import print_json, print_table, progress_bar, say, with_interval
from coach.experiments import pairings, plots

_TRAINING_EPISODES, _LABELLED = 500, 0.3


def cross_play(
    task: options.TaskName,
    output: Annotated[Path | None, Option("--output", "-o", help="A heat map to write: .png, .svg or .pdf.")] = None,
    split: Annotated[str, Option(metavar="NAME", help="The partners to pair: train, test or all.")] = "test",
    model: Annotated[Path | None, Option(help="The coach's. [default: of the train partners' self-play]")] = None,
    episodes: Annotated[int, Option("--episodes", "-n", min=1, help="How many each pairing plays.")] = 200,
    cost: options.Cost = None,
    seed: options.Seed = 1,
    json: options.Json = False,
) -> None:
    """Pair partners of different conventions, and score each pairing uncoached and coached."""
    world = teamenvs.load_task(task)
    teams = agents.partners(world, split)
    options.check_figure(output, task, model)
    if model is None:
        with progress_bar("Learning from the train partners' self-play"):
            trainees = partners_in_turn(world, "train", mixed=False)
            learned = coach.fit(teamenvs.record(world, trainees, _TRAINING_EPISODES, seed + 1, _LABELLED))
    else:
        learned = coach.load(model, world)
    with progress_bar("Playing the pairings", len(teams) ** 2) as advance:
        table = pairings.cross_play(world, teams, learned, episodes=episodes, seed=seed, progress=advance, cost=cost)
    if output is not None:
        plots.plot_pairings(table, output)
        say(f"Wrote {output}")
    summary = pairings.gap_summary(table)
    if json:
        print_json({"task": world.name, "episodes": episodes, **summary, "pairings": table.to_dict("records")})
        return
    for column, suffix in ("uncoached", ""), ("coached", "_coached"):
        texts = table.apply(with_interval, axis=1, key=column)
        rows = [[name, *own] for name, own in texts.groupby(table["team_0"], sort=False)]  # By agent_0's team.
        print_table([f"{column} J +- 95%", *teams], rows)
        print(f"Self-play {summary['self_play' + suffix]:.2f}, cross-play {summary['cross_play' + suffix]:.2f}\n")
    if summary["recovered"] is not None:
        share = "all" if summary["recovered"] >= 1 else f"{summary['recovered']:.0%}"
        print(f"Net of its cost, the coach recovers {share} of what cross-play loses.")
