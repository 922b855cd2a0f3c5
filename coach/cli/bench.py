"""`teamcoach bench`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from coach.cli.options import Json, Seed
from coach.cli.output import print_json, progress_bar, say
from coach.experiments import leaderboard, plots, run_benchmark
from coach.experiments.scenarios import select
from coach.experiments.workers import DEFAULT_JOBS
from teamenvs.common.errors import InputError, MissingExtraError
from teamenvs.common.files import replacing

Jobs = Annotated[int | None, Option(min=1, help="How many local processes to use. [default: one a core, at most 4]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")]

_COACH_HELP = (
    "Each part is built in, or your own module:name. Repeat for more coaches. "
    "[default: guided+hedge, pooled+value and btil+value; relative+search on large tasks]"
)
_SCENARIO_HELP = (
    "A scenario (flood/paper), a task (flood), a variation (paper) or a layout file. Repeat for more. [default: all]"
)
_REUSE_HELP = "Resume the cells of your own coaches too: you vouch that their code, weights and files have not changed."
_QUICK_HELP = "Three training sets, 500 scored episodes and, unless others are named, only Movers and Flood."


def bench(
    out: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where results go, and a run resumes from.")],
    coach: Annotated[list[str] | None, Option(metavar="LEARNER+STRATEGY", help=_COACH_HELP)] = None,
    scenario: Annotated[list[str] | None, Option(metavar="NAME", help=_SCENARIO_HELP)] = None,
    quick: Annotated[bool, Option("--quick", help=_QUICK_HELP)] = False,
    reuse_own: Annotated[bool, Option("--reuse-own", help=_REUSE_HELP)] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Score coaches in the benchmark's scenarios, and write a leaderboard."""
    scenarios, processes = select(scenario or (), quick), count_jobs(jobs, scheduler)
    with progress_bar("Scoring cells") as progress:
        results = run_benchmark(
            out, scenarios, coach or None, seed=seed, jobs=processes, scheduler=scheduler, reuse_own=reuse_own,
            progress=progress,
        )  # fmt: skip
    summary = leaderboard.summarise(results)
    with replacing(out / "leaderboard.md") as draft:
        draft.write_text(leaderboard.page(results), encoding="utf-8")
    try:
        plots.plot_tradeoffs(summary, out / "leaderboard.png")
        say(f"Wrote results.csv, leaderboard.md and leaderboard.png in {out}")
    except MissingExtraError as error:
        (out / "leaderboard.png").unlink(missing_ok=True)  # It would show an earlier run.
        say(f"Wrote results.csv and leaderboard.md in {out}. There is no plot: {error}")
    if json:
        print_json({"cells": len(results), "leaderboard": summary.to_dict("records")})
    else:
        print(leaderboard.overview(summary))


def count_jobs(jobs: int | None, scheduler: str | None) -> int:
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs counts local processes and --scheduler uses a cluster's: give only one of them")
    return jobs or DEFAULT_JOBS
