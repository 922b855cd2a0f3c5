"""Reward against advice, as advice grows dearer or scarcer."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from coach import CoachWrapper, Evaluation, Model, evaluate, fit, train
from coach.advising.settings import make_settings
from coach.experiments.plots import COLOURS, MARKERS, new_figure
from teamenvs import ExternalTask, InputError, Team, load_task, record
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_count
from teamenvs.common.statistics import half_width
from teamenvs.data.sharing import batch_for

COACH, SILENCE, BRIEFING = "coach", "none", "once"


def frontier(
    task: TaskLike | ExternalTask,
    team: Team,
    costs: Sequence[float] | None = None,
    budgets: Sequence[int] | None = None,
    *,
    seeds: int = 5,
    episodes: int = 500,
    training_episodes: int = 500,
    labelled: float = 0.0,
    progress: Callable[[int], object] | None = None,
    **coaching: Any,
) -> pd.DataFrame:
    """Score a coach at each of some costs, or of some budgets, beside silence and `once`.

    Each seed runs the whole pipeline: it records new episodes, fits a model, and scores every coach on the same further
    ones. For an `ExternalTask` it also trains a critic for each point, and there is no `once`.

    Args:
        task: a task, a built-in name, a layout or an `ExternalTask` with intents.
        team: who plays. It must take advice about intents.
        costs: of an intervention.
        budgets: the most interventions in an episode. Give these or `costs`.
        seeds: how many times the pipeline is run.
        episodes: how many are scored for each seed and point.
        training_episodes: how many are recorded for each seed, and played by `train`.
        labelled: the share of those that keep their intents.
        progress: is told of each seed and point that is done.
        **coaching: for `CoachWrapper`, such as `strategy`, `delay` or `sensor`. `once` has the same limits.

    Returns:
        A row for each `coach` (`coach`, `once` or `none`) at each `cost` or `budget`, with the means of
        `Evaluation.summary` and the paired `gain` in J over silence. `NAME_ci95` is the half-width of each one's 95%
        interval across seeds, and is NaN for one seed.

    Raises:
        InputError: before any work, unless just one of `costs` and `budgets` is a list of valid, different values.
    """
    points: Any
    name, points = ("cost", costs) if budgets is None else ("budget", budgets)
    if (costs is None) == (budgets is None) or name in coaching:
        raise InputError("frontier varies either costs or budgets: give one of those lists, and no other value for it")
    if np.ndim(points) != 1 or not 0 < len(set(points := np.asarray(points).tolist())) == len(points):
        raise InputError(f"{name}s must be a list of one or more different values, not {points!r}")
    world: Any = task if isinstance(task, ExternalTask) else load_task(task)
    strategy = coaching.pop("strategy", None)
    for point in points:
        make_settings(world, strategy or SILENCE, **coaching, **{name: point})
    check_count("episodes", episodes)

    def coached(model: Model, point: float, seed: int) -> Iterator[tuple[str, Evaluation]]:
        settings: dict[str, Any] = coaching | {name: point}
        coaches = {COACH: strategy, BRIEFING: BRIEFING}
        if is_external := isinstance(world, ExternalTask):
            terms = {key: settings[key] for key in settings.keys() & inspect.signature(train).parameters}
            model, coaches = train(model, team, training_episodes, seed, progress=False, **terms), {COACH: strategy}
        for coach, each in coaches.items():
            with world.opened() if is_external else nullcontext(batch_for(world, episodes)) as env:
                yield coach, evaluate(CoachWrapper(env, model, each, **settings), team, episodes, 2 * seed + 1)

    rows = []
    for seed in range(check_count("seeds", seeds)):
        model = fit(record(world, team, training_episodes, 2 * seed, labelled))
        silent = evaluate(world, team, episodes, 2 * seed + 1)
        for point in points:
            for coach, scores in *coached(model, point, seed), (SILENCE, silent):
                means = {key: value for key, value in scores.summary().items() if not key.endswith("_ci95")}
                rows.append({"coach": coach, name: point, **means, "gain": np.mean(scores.objective - silent.reward)})
            if progress:
                progress(1)
    by_point = pd.DataFrame(rows).groupby(["coach", name], sort=False)
    return by_point.mean().join(by_point.agg(half_width).add_suffix("_ci95")).reset_index()


def plot_frontier(table: pd.DataFrame) -> Any:
    """Return a Matplotlib figure, one column of a paper wide, of what `frontier` found. It needs the `plot` extra."""
    if not isinstance(table, pd.DataFrame) or not {"coach", "reward_ci95", "interventions_ci95"} <= set(table):
        raise InputError("plot_frontier takes the result of frontier")
    name, figure = table.columns[1], new_figure(4.2, 3.2)
    axes = figure.subplots()
    for number, (coach, rows) in enumerate(table.sort_values(name).groupby("coach")):
        axes.errorbar(
            rows["interventions"], rows["reward"], rows["reward_ci95"], rows["interventions_ci95"], label=coach,
            color=COLOURS[(2, 0, 1)[number % 3]], marker=MARKERS[(2, 0, 1)[number % 3]], markersize=5, elinewidth=0.8,
            linestyle="-" if coach == COACH else "",
        )  # fmt: skip
    own = table[table["coach"] == COACH].round({"interventions": 1, "reward": 1})
    for place, rows in own.groupby(["interventions", "reward"]):  # Points that coincide share a label.
        label = ", ".join(f"{point:g}" for point in rows[name])
        axes.annotate(label, place, (4, -11), textcoords="offset points", fontsize=8)
    axes.set(xlabel="Interventions per episode", ylabel="Task reward")
    axes.margins(0.1)
    axes.legend(title=f"Labels: the {name}", frameon=False, fontsize=8, title_fontsize=8, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
