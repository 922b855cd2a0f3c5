"""From the table of cells to means, paired differences and a Markdown page."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from coach.experiments.entrants import BASELINES, BRIEFING, CENTRALIZED, FLAWLESS, NOBODY, REFERENCES
from teamenvs.common.statistics import half_width

MEASURES = ("reward", "interventions", "objective")


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each scenario and coach. Each figure has a `_ci95`.

    `over_none`, `over_once` and `over_rival` are differences of the objective, paired by training set. A coach's
    `rival` is the best of the others, leaving out the references.
    """
    rows = []
    for scenario, cells in results.groupby("scenario", sort=False):
        objectives = cells.pivot(index="training_set", columns="coach", values="objective")
        means = objectives.mean(skipna=False)[cells["coach"].unique()].drop(list(REFERENCES), errors="ignore")
        for name, own in cells.groupby("coach", sort=False):
            rival = means.drop(name, errors="ignore").fillna(-math.inf).idxmax()
            row = {"scenario": scenario, "task": own["task"].iloc[0], "coach": name, "rival": rival}
            figures = {measure: own[measure] for measure in MEASURES} | {
                f"over_{label}": objectives[name] - objectives[other]
                for label, other in ((NOBODY, NOBODY), (BRIEFING, BRIEFING), ("rival", rival))
            }
            for key, values in figures.items():
                row[key], row[f"{key}_ci95"] = values.mean(skipna=False), half_width(values)
            rows.append(row | {"note": own["note"].max()})
    return pd.DataFrame(rows)


def overview(summary: pd.DataFrame) -> str:
    """A line for each scenario: J, with interventions in brackets, and how far the first coach leads."""
    rows = summary["scenario"].map(summary.groupby("scenario")["coach"].agg("\n".join))
    return "\n\n".join(_overview(alike) for _, alike in summary.groupby(rows, sort=False))


def _overview(summary: pd.DataFrame) -> str:
    """Of scenarios that have the same coaches."""
    coaches = list(summary["coach"].unique())
    first = next((name for name in coaches if name not in BASELINES), BRIEFING)
    lines = []
    for scenario, group in summary.groupby("scenario", sort=False):
        rows = {row["coach"]: row for _, row in group.iterrows()}
        best = group["objective"][~group["coach"].isin(REFERENCES)].max()
        entries = [_entry(name, rows[name], best) for name in coaches]
        lines.append([_escape(scenario), *entries, *(_figure(rows[first], key) for key in ("over_once", "over_rival"))])
    leads = f"`{first}` over `{BRIEFING}`", "over the best other"
    return markdown_table(["Scenario", *(f"`{name}`" for name in coaches), *leads], lines)


def page(results: pd.DataFrame) -> str:
    """The overview, and then each scenario's ranking."""
    summary = summarise(results)
    parts = [
        "# Leaderboard",
        "J is task reward - cost x interventions; the overview has interventions per episode in brackets. "
        "Intervals are 95%, across training sets, and differences are paired by training set. "
        f"`{CENTRALIZED}` is a bound, not a coach: it sees everything, moves every member and pays nothing. "
        f"`{FLAWLESS}` is a reference for large tasks: members who never stray follow a schedule, and pay nothing.",
        overview(summary),
    ]
    columns = ("objective", "over_none", "over_once", "reward", "interventions")
    for scenario, rows in summary.groupby("scenario", sort=False):
        cells = results[results["scenario"] == scenario]
        version, episodes, seed = cells[["version", "episodes", "seed"]].iloc[0]
        ranked = [row for _, row in rows.sort_values("objective", ascending=False, kind="stable").iterrows()]
        parts += [
            f"## {_escape(scenario)}",
            f"Version {version}, seed {seed}: {cells['training_set'].nunique()} training sets, "
            f"{episodes:,} scored episodes each.",
            markdown_table(
                ["Coach", "J", f"Over `{NOBODY}`", f"Over `{BRIEFING}`", "Reward", "Interventions"],
                ([f"`{row['coach']}`", *(_figure(row, key) for key in columns)] for row in ranked),
            ),
            *(f"`{row['coach']}` did not enter: {_escape(row['note'])}" for row in ranked if row["note"]),
        ]
    return "\n\n".join(parts) + "\n"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))


def _entry(name: str, row: pd.Series, best: float) -> str:
    if math.isnan(row["objective"]):
        return "n/a"
    text = f"{row['objective']:z.2f}"
    if name not in REFERENCES and text == f"{best:z.2f}":
        text = f"**{text}**"
    return text if name in (NOBODY, BRIEFING, *REFERENCES) else f"{text} ({row['interventions']:.1f})"


def _figure(row: pd.Series, key: str) -> str:
    mean, margin = row[key], row[f"{key}_ci95"]
    if math.isnan(mean):
        return "n/a"
    text = f"{mean:+z.2f}" if key.startswith("over_") else f"{mean:z.2f}"
    return text if math.isnan(margin) else f"{text} ± {margin:.2f}"


def _escape(text: object) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    return "".join(f"\\{char}" if char in "\\`*[]<>|&#" else char for char in " ".join(str(text).split()))
