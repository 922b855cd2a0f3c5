"""The whole of `teamcoach bench`, for the manual. It resumes from results/all, as `bench -o results/all` leaves it."""

from dataclasses import replace
from functools import cache

import pandas as pd
from harness import TINY, Rows, folder, main, sized

from coach.experiments import Training, leaderboard, plots, run_benchmark
from coach.experiments.scenarios import select


@cache
def summary() -> pd.DataFrame:
    scenarios = select(sized((), ("flood/no_labels", "village/standard")), False)
    if TINY:
        scenarios = [replace(each, training=Training(episodes=10), episodes=2, seeds=(0,)) for each in scenarios]
    found = leaderboard.summarise(run_benchmark(folder("results/all"), scenarios, jobs=sized(2, 1)))
    plots.plot_tradeoffs(found, folder("docs/images") / "leaderboard.png")
    return found


def overview(*, has_table: bool) -> Rows:
    """The command's own table, less `centralized`, which never varies, and the easier of its two leads."""
    rows = summary()
    is_small = rows["scenario"].isin(rows["scenario"][rows["coach"] == "centralized"])
    header, _, *lines = leaderboard.overview(
        rows[(is_small == has_table) & (rows["coach"] != "centralized")]
    ).splitlines()
    for line in header, *lines:
        *cells, _, lead = line.strip("| ").split(" | ")
        yield *cells, lead


def small() -> Rows:
    return overview(has_table=True)


def large() -> Rows:
    return overview(has_table=False)


if __name__ == "__main__":
    main(small, large)
