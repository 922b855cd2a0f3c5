"""Commands for episode files: record, check and replay."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import coach
import teamenvs
from coach.cli import options
from coach.cli.output import print_json, progress_bar, say
from teamenvs.common.errors import InputError, check_number, unknown
from teamenvs.common.files import check_writable
from teamenvs.data.sharing import batch_for


def record(
    task: options.TaskName,
    output: Annotated[Path, Option("--output", "-o", help="The episode file to write: .csv or .csv.gz.")],
    episodes: options.EpisodeCount = 500,
    labelled: Annotated[float, Option(help="The share of episodes, from the first, that keep their intents.")] = 0.3,
    model: Annotated[Path | None, Option(help="Coach the team with this model.")] = None,
    strategy: options.StrategyName = None,
    member_cost: options.MemberCost = None,
    budget: options.Budget = None,
    delay: options.Delay = None,
    noise: options.Noise = None,
    dropout: options.Dropout = None,
    accept: options.TeamAccept = None,
    temperature: options.Temperature = "0.3",
    distraction: options.Distraction = "0",
    seed: options.Seed = 0,
) -> None:
    """Record episodes of the scripted team."""
    check_writable(output, task, model)
    check_number("--labelled", labelled, 0, 1)
    world = teamenvs.load_task(task)
    limits = options.limits(world, member_cost, budget, delay, noise, dropout)
    if model is None and (strategy is not None or limits):
        raise InputError(
            f"{f'--strategy {strategy}' if strategy else 'a limit on advice'} needs a --model to coach with"
        )
    team = options.scripted_team(world, accept, temperature, distraction)
    env: Any = batch_for(world, episodes)
    if model is not None:
        p_accept = options.acceptance("--accept", accept, world.num_agents)
        env = coach.CoachWrapper(env, coach.load(model, world), strategy, p_accept=p_accept, **limits)
    with progress_bar("Recording", episodes) as advance:
        played = teamenvs.record(env, team, episodes, seed, labelled, advance)
    teamenvs.write_episodes(played, output)
    say(f"Wrote {len(played):,} episodes to {output}; mean reward {played.returns.mean():.2f}")


def check(
    task: options.TaskName, file: options.EpisodeFile, json: options.Json = False, max_cycles: options.MaxCycles = None
) -> None:
    """Replay an episode file against the rules."""
    episodes = teamenvs.read_episodes(file, task, max_cycles)
    report = {
        "episodes": len(episodes),
        "steps": int(episodes.lengths.sum()),
        "labelled": int(episodes.labelled.sum()),
        "interventions": int(episodes.interventions.sum()),
        "reward": float(episodes.returns.mean()),
    }
    if json:
        print_json(report)
    else:
        print(
            "The file follows the rules: {episodes:,} episodes ({labelled:,} with intents), {steps:,} steps, "
            "{interventions:,} interventions, mean reward {reward:.2f}".format(**report)
        )


def replay(
    task: options.TaskName,
    file: options.EpisodeFile,
    output: Annotated[Path, Option("--output", "-o", help="The GIF to write.")],
    episode: Annotated[str | None, Option(metavar="ID", help="The episode to draw. [default: the first]")] = None,
    model: Annotated[Path | None, Option(help="Show what a coach with this model believes and expects.")] = None,
    strategy: options.StrategyName = None,
    accept: options.KnownAccept = None,
    viewer: Annotated[int | None, Option(min=0, help="Show only what this agent sees.")] = None,
    max_cycles: options.MaxCycles = None,
) -> None:
    """Draw an episode as an animated GIF."""
    from coach.experiments.replay import save_replay

    check_writable(output, task, file, model)
    episodes = teamenvs.read_episodes(file, task, max_cycles)
    if episode is not None and episode not in episodes.ids:
        raise InputError(f"{file}: {unknown('episode', episode, episodes.ids)}")
    chosen = episodes[0 if episode is None else episodes.ids.index(episode)]
    p_accept = options.acceptance("--accept", accept, episodes.task.num_agents)
    learned = None if model is None else coach.load(model, episodes.task)
    with progress_bar("Drawing"):
        save_replay(chosen, output, learned, strategy, p_accept, viewer)
    say(f"Wrote episode {chosen.ids[0]} to {output}")
