"""`teamcoach tune`."""

from typing import Annotated

from typer import Option

from coach import experiments, load
from coach.cli import options
from coach.cli.bench import Jobs, Scheduler, count_jobs
from coach.cli.output import print_json, print_scores, progress_bar
from coach.experiments.tuning import TUNABLE, WITH_CERTAINTY, Candidate, merit, strategy_to_tune

_SHOWN = 10
_STRATEGY_HELP = f"One of: {', '.join(TUNABLE)}. [default: by the task]"


def tune(
    model_file: options.ModelFile,
    strategy: Annotated[str | None, Option(metavar="NAME", help=_STRATEGY_HELP)] = None,
    delta: Annotated[
        list[float] | None, Option(help="A delta to try. Repeat for more. [default: nine, scaled to the rewards]")
    ] = None,
    theta: Annotated[
        list[float] | None, Option(help="A theta to try. Repeat for more. [default: 0.3, 0.5, 0.7 and 0.9]")
    ] = None,
    episodes: Annotated[int, Option("--episodes", "-n", min=1, help="How many episodes for each candidate.")] = 1000,
    cost: options.Cost = None,
    accept: Annotated[
        str | None, Option(metavar="P", help="How often members take advice. [default: as the model learned]")
    ] = None,
    member_cost: options.MemberCost = None,
    budget: options.Budget = None,
    delay: options.Delay = None,
    noise: options.Noise = None,
    dropout: options.Dropout = None,
    first_step: options.FirstStep = 0,
    advisable: options.Advisable = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Search certainty, delta and theta by simulating the learned model alone."""

    def flags(candidate: Candidate) -> str:
        """What `teamcoach evaluate` needs to be told."""
        words = [f"--certainty {candidate.certainty}"] if strategy in WITH_CERTAINTY else []
        words += [f"--theta {candidate.theta:g}"] if candidate.certainty == "confidence" else []
        return " ".join(words if strategy == "rule" else [*words, f"--delta {candidate.delta:g}"])

    model = load(model_file)
    strategy = strategy_to_tune(model, strategy)
    with progress_bar("Simulating the learned team") as progress:
        tuning = experiments.tune(
            model, strategy, deltas=delta or (), thetas=theta or (), episodes=episodes, seed=seed,
            jobs=count_jobs(jobs, scheduler), scheduler=scheduler, progress=progress,
            cost=cost, p_accept=options.acceptance("--accept", accept, model.task.num_agents),
            first_step=first_step, advisable=options.member_names(advisable),
            **options.limits(model.task, member_cost, budget, delay, noise, dropout),
        )  # fmt: skip
    if json:
        tried = [candidate._asdict() | score for candidate, score in tuning.tried.items()]
        best = {"strategy": strategy, **tuning.best._asdict(), **tuning.score}
        print_json(best | {"uncoached": tuning.uncoached, "tried": tried})
        return
    ranked = sorted(tuning.tried, key=lambda candidate: merit(tuning.tried[candidate]), reverse=True)[:_SHOWN]
    print(f"The best {len(ranked)} of {len(tuning.tried)} candidates, for the learned team:")
    print_scores({flags(candidate): tuning.tried[candidate] for candidate in ranked})
    print("\nOn fresh episodes of the learned team:")
    print_scores({"uncoached": tuning.uncoached, "the best": tuning.score})
    print(f"\nUse: --strategy {strategy} {flags(tuning.best)}")
