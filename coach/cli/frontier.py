"""`teamcoach frontier`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import teamenvs
from coach.cli import options
from coach.cli.output import print_json, print_table, progress_bar, say, with_interval
from coach.experiments import frontiers, plots

_COLUMNS = ("reward", "interventions", "messages", "objective", "gain")


def frontier(
    task: options.TaskName,
    costs: Annotated[str | None, Option(metavar="LIST", help="Costs of an intervention, such as 0,0.1,1.")] = None,
    budgets: Annotated[str | None, Option(metavar="LIST", help="Or budgets, such as 1,2,4.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A plot to write: .png, .svg or .pdf.")] = None,
    seeds: Annotated[int, Option(min=1, help="How many times to record, fit and score.")] = 5,
    episodes: Annotated[int, Option("--episodes", "-n", min=1, help="How many each seed scores at each point.")] = 500,
    strategy: options.StrategyName = None,
    cost: options.Cost = None,
    member_cost: options.MemberCost = None,
    budget: options.Budget = None,
    delay: options.Delay = None,
    noise: options.Noise = None,
    dropout: options.Dropout = None,
    accept: options.TeamAccept = None,
    temperature: options.Temperature = "0.3",
    distraction: options.Distraction = "0",
    json: options.Json = False,
) -> None:
    """Trace reward against advice for the scripted team, over costs or budgets, beside silence and `once`."""
    world = teamenvs.load_task(task)
    options.check_figure(output, task)
    team = options.scripted_team(world, accept, temperature, distraction)
    coaching = options.limits(world, member_cost, budget, delay, noise, dropout)
    coaching |= {} if cost is None else {"cost": cost}
    cost_list, budget_list = options.listed("--costs", costs), options.listed("--budgets", budgets, int)
    with progress_bar("Coaching", seeds * len(cost_list or budget_list or ())) as advance:
        table = frontiers.frontier(
            world, team, cost_list, budget_list, seeds=seeds, episodes=episodes, progress=advance, strategy=strategy,
            p_accept=options.acceptance("--accept", accept, world.num_agents), **coaching,
        )  # fmt: skip
    if output is not None:
        plots.save_figure(frontiers.plot_frontier(table), output)
        say(f"Wrote {output}")
    if json:
        print_json({"task": world.name, "seeds": seeds, "episodes": episodes, "points": table.to_dict("records")})
        return
    name = table.columns[1]
    rows = [
        [f"{row['coach']}, {name} {row[name]:g}", *(with_interval(row, key) for key in _COLUMNS)]
        for row in table.to_dict("records")
    ]
    print_table(["+- 95% across seeds", *_COLUMNS], rows)
