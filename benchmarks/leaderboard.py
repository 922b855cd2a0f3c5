"""Keep the figures of a run of `teamcoach bench`, and redraw the manual's plot of it.

Run: teamcoach bench -o results/all; python benchmarks/leaderboard.py results/all/results.csv
"""

import sys
from pathlib import Path

import pandas as pd
from results import save_results

from coach.experiments import leaderboard, plots

FIGURES = ["objective", "interventions", "over_once", "over_once_ci95", "over_rival", "over_rival_ci95"]


def main() -> None:
    summary = leaderboard.summarise(pd.read_csv(sys.argv[1]).fillna({"note": ""}))
    print(leaderboard.overview(summary))
    plots.plot_tradeoffs(summary, Path(__file__).parents[1] / "docs/images/leaderboard.png")
    entered = summary.dropna(subset="objective").groupby("scenario", sort=False)
    save_results(
        "leaderboard", {name: rows.set_index("coach")[FIGURES].round(5).to_dict("index") for name, rows in entered}
    )


if __name__ == "__main__":
    main()
