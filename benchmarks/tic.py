"""The experiments of the TIC paper (Seo, Han and Unhelkar, 2023, section 5), with its learner and strategies.

Every measurement is written to results/tic/results.csv.
"""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import Rows, folder, main, sized

import agents
import coach
import teamenvs
from coach.experiments import plots
from coach.experiments.leaderboard import MEASURES
from teamenvs.common.files import replacing
from teamenvs.common.statistics import half_width

HAULING_DELTAS, RESCUE_DELTAS = (0, 1, 2, 5, 10, 20, 50), (0, 0.05, 0.1, 0.3, 0.5, 1, 2)
DELTAS = {"movers": HAULING_DELTAS, "cleanup": HAULING_DELTAS, "flood": RESCUE_DELTAS, "blackout": RESCUE_DELTAS}
DELTAS = sized(DELTAS, {"movers": (5,)})
THETAS = sized((0.1, 0.3, 0.5, 0.7, 0.9), (0.5,))
DATA = {"150, all labelled": (150, 1.0), "500, 30% labelled": (500, 0.3), "500, all labelled": (500, 1.0)}
COACHING_DATA = "500, 30% labelled"
TRAINING_SETS, EPISODES, TUNING_EPISODES = sized((5, 1000, 500), (1, 2, 2))

Row = dict[str, Any]


def measure(name: str, training_set: int) -> list[Row]:
    """Run every experiment on one task and training set."""
    task, seeds = teamenvs.load_task(name), range(3 * training_set, 3 * training_set + 3)
    team, env = agents.scripted_team(task), teamenvs.make_vec(task, EPISODES)
    training, test = (
        teamenvs.record(task, team, sized(500, 10), seeds[0]),
        teamenvs.record(task, team, EPISODES, seeds[1]),
    )

    def fit(learner: str, data: str) -> coach.Model:
        count, labelled = DATA[data]
        return coach.fit(training[:count].keep_labels(labelled), learner)

    def play(label: str, strategy: str, **options: Any) -> Row:
        coached = coach.CoachWrapper(env, model, strategy, first_step=1, p_accept=1, **options)
        summary = coach.evaluate(coached, team, EPISODES, seeds[1]).summary()
        return {"label": label, **options, **{key: summary[key] for key in MEASURES}}

    def simulate(delta: float) -> float:
        batch = teamenvs.make_vec(task, TUNING_EPISODES)
        coached = coach.CoachWrapper(batch, model, "value", first_step=1, p_accept=1, delta=delta)
        return coach.evaluate(coached, coach.LearnedTeam(model, batch), TUNING_EPISODES, seeds[2]).objective.mean()

    models = {("btil", data): fit("btil", data) for data in DATA} | {
        ("pooled", COACHING_DATA): fit("pooled", COACHING_DATA)
    }
    model = models["btil", COACHING_DATA]
    rows: list[Row] = [
        {"label": "Random guess", "accuracy": 1 / len(task.intents)},
        *({"label": f"`{key[0]}`: {key[1]}", "accuracy": coach.infer(models[key], test).accuracy} for key in models),
        {"label": "Ceiling", "accuracy": coach.accuracy(agents.ceiling_beliefs(test), test)},
    ]

    # The paper counts every step of the centralized team as an intervention.
    central = coach.evaluate(env, agents.CentralizedTeam(env), EPISODES, seeds[1])
    reward, steps = central.reward.mean(), central.episodes.lengths.mean()
    objective = reward - task.advice_cost * steps
    rows.append({"label": "centralized", "reward": reward, "interventions": steps, "objective": objective})
    rows += [play("none", "none"), play("once", "once")]
    for certainty, delta in product(("mode", "expectation"), DELTAS[name]):
        rows.append(play(f"value, {certainty}", "value", certainty=certainty, delta=delta))
    rows.append(play("value, simulated", "value", delta=max(DELTAS[name], key=simulate)))
    for theta in THETAS:
        delta = task.default_deltas["value"]
        rows.append(play("value, confidence", "value", certainty="confidence", theta=theta, delta=delta))
    if name == "movers":
        rows += [play(f"rule, {certainty}", "rule", certainty=certainty) for certainty in ("mode", "expectation")]
        rows += [play("rule, confidence", "rule", certainty="confidence", theta=theta) for theta in THETAS]
    return [{"task": name, "training_set": training_set, **row} for row in rows]


@cache
def measurements() -> pd.DataFrame:
    plots.new_figure(1, 1)  # Without matplotlib, fail before the work.
    results = pd.DataFrame([row for job in product(DELTAS, range(TRAINING_SETS)) for row in measure(*job)])
    with replacing(folder("results/tic") / "results.csv") as draft:
        results.to_csv(draft, index=False)
    plot_sweep(results, "delta", ["value, mode", "value, expectation"], folder("docs/images") / "tic_delta.png")
    plot_sweep(results, "theta", ["value, confidence", "rule, confidence"], folder("docs/images") / "tic_theta.png")
    return results


def figure(values: pd.Series, digits: int = 2, sign: str = "") -> str:
    return f"{values.mean(skipna=False):{sign}z.{digits}f} ± {half_width(values):.{digits}f}"


def accuracy() -> Rows:
    yield "Accuracy", *map(str.title, DELTAS)
    for label, group in measurements().dropna(subset="accuracy").groupby("label", sort=False):
        yield label, *(figure(own["accuracy"], 3) for _, own in group.groupby("task", sort=False))


def coaching() -> Rows:
    """The default delta was chosen beforehand, and the simulated one by the learned model alone."""
    columns = []
    for name, own in measurements().set_index("training_set").groupby("task", sort=False):
        by_label, default = dict(list(own.groupby("label"))), teamenvs.load_task(name).default_deltas["value"]
        modes, silent = by_label["value, mode"], by_label["none"]["objective"]
        lines = {
            "`once`": by_label["once"],
            "`value`": modes[modes["delta"] == default],
            "`value`, δ by simulation": by_label["value, simulated"],
            "centralized": by_label["centralized"],
        }
        gains = {
            label: f"{figure(line['objective'] - silent, sign='+')} ({line['interventions'].mean():.1f})"
            for label, line in lines.items()
        }
        columns.append({"J of `none`": f"{silent.mean():.2f}", **gains, "The δ of `value`": f"{default:g}"})
    yield "Gain in J", *map(str.title, DELTAS)
    for label in columns[0]:
        yield label, *(column[label] for column in columns)


def rule() -> Rows:
    movers = measurements().query("task == 'movers'").set_index("training_set")
    default = teamenvs.load_task("movers").default_deltas["value"]
    yield "Movers: J (interventions)", "`rule`", f"`value`, δ = {default:g}", "`value` over `rule`"
    for certainty, theta in (("mode", None), ("expectation", None), *product(["confidence"], THETAS)):
        own = movers if theta is None else movers[movers["theta"] == theta]
        ruled = own[own["label"] == f"rule, {certainty}"]
        value = own[(own["label"] == f"value, {certainty}") & (own["delta"] == default)]
        entries = (f"{line['objective'].mean():.2f} ({line['interventions'].mean():.1f})" for line in (ruled, value))
        label = f"`{certainty}`" + (f", θ = {theta}" if theta else "")
        yield label, *entries, figure(value["objective"] - ruled["objective"], sign="+")


def plot_sweep(results: pd.DataFrame, setting: str, labels: list[str], path: Path) -> None:
    """Draw each measure against `setting`, with 95% intervals, between the baselines."""
    tasks = results["task"].unique()
    drawing = plots.new_figure(2.6 * len(tasks) + 0.6, 6)
    grid = drawing.subplots(len(MEASURES), len(tasks), sharex="col", squeeze=False)
    legend = {}
    for (row, key), (column, name) in product(enumerate(MEASURES), enumerate(tasks)):
        axes, own = grid[row, column], results[results["task"] == name]
        for label, colour, marker in zip(labels, plots.COLOURS[2:], plots.MARKERS[2:], strict=False):
            groups = own[own["label"] == label].groupby(setting)[key]
            if points := {x: (at.mean(skipna=False), half_width(at)) for x, at in groups}:
                means, half_widths = np.array(list(points.values())).T
                ticks = [f"{x:g}" for x in points]
                legend[label] = axes.errorbar(ticks, means, half_widths, color=colour, marker=marker, markersize=4)
        if key != "interventions":
            for label, colour, style in (
                ("none", "black", ":"),
                ("once", plots.COLOURS[1], "-."),
                ("centralized", "grey", "--"),
            ):
                level = own[own["label"] == label][key].mean()
                legend[label] = axes.axhline(level, color=colour, linestyle=style, linewidth=1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        grid[0, column].set_title(name.title())
        grid[-1, column].set_xlabel(setting)
        grid[row, 0].set_ylabel("J" if key == "objective" else key)
    drawing.legend(legend.values(), legend, loc="outside upper center", ncols=len(legend), frameon=False)
    plots.save_figure(drawing, path)


if __name__ == "__main__":
    main(accuracy, coaching, rule)
