"""Figures of the leaderboard and of cross-play."""

import io
import math
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from coach.experiments.entrants import CENTRALIZED, REFERENCES
from teamenvs.common.errors import import_extra
from teamenvs.common.files import PathLike, replacing
from teamenvs.drawing.scene import BLUE, GREEN, INK, ORANGE, PURPLE, SKY, VERMILION

COLOURS = (INK, ORANGE, BLUE, GREEN, VERMILION, PURPLE, SKY)
MARKERS = "xsoD^vP*"
_MOST_COLUMNS = 9  # A row then holds the variations of one task.


def new_figure(width: float, height: float) -> Any:
    """A figure that needs no window and leaves pyplot's state alone. A notebook shows it all the same."""
    figure = import_extra("matplotlib.figure", "plot").Figure((width, height), dpi=90, layout="constrained")
    figure._repr_png_ = partial(_as_png, figure)
    return figure


def _as_png(figure: Any) -> bytes:
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def save_figure(figure: Any, path: PathLike) -> None:
    with replacing(path) as draft:
        figure.savefig(draft)


def plot_tradeoffs(summary: pd.DataFrame, path: PathLike) -> None:
    """Draw the result of `leaderboard.summarise`. Panels of one task share their scale of reward."""
    scenarios = summary.groupby("scenario", sort=False)
    columns = min(len(scenarios), _MOST_COLUMNS)
    rows = math.ceil(len(scenarios) / columns)
    figure = new_figure(max(2.0 * columns, 6), 1.8 * rows + 1.4)
    styles = dict(zip(summary["coach"].unique(), zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    first_of_task: dict[str, Any] = {}
    legend = {}
    for number, (scenario, coaches) in enumerate(scenarios, 1):
        task = coaches["task"].iloc[0]
        axes = figure.add_subplot(rows, columns, number, sharey=first_of_task.get(task))
        first_of_task.setdefault(task, axes)
        for _, row in coaches.dropna(subset="reward").iterrows():
            colour, marker = styles[row["coach"]]
            if row["coach"] in REFERENCES:
                dashes = "--" if row["coach"] == CENTRALIZED else ":"
                drawn = axes.axhline(row["reward"], color="grey", linestyle=dashes, linewidth=1)
            else:
                drawn = axes.errorbar(
                    row["interventions"], row["reward"], row["reward_ci95"], row["interventions_ci95"],
                    color=colour, marker=marker, markersize=6, markerfacecolor="none", linestyle="", elinewidth=1,
                )  # fmt: skip
            legend[row["coach"]] = drawn
        axes.set_title(scenario, fontsize=9, parse_math=False)
        axes.margins(0.1)
        axes.set_xlim(left=-0.06 * axes.get_xlim()[1])
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Interventions per episode")
    figure.supylabel("Task reward")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=max(columns, 2), frameon=False)
    save_figure(figure, path)


def plot_pairings(pairings: pd.DataFrame, path: PathLike) -> None:
    """Draw the result of `cross_play` as heat maps of J on one scale: uncoached, and coached if it was."""
    names, panels = pairings["team_0"].unique(), [name for name in ("uncoached", "coached") if name in pairings]
    side, low, high = 2 + 0.55 * len(names), pairings[panels].min(axis=None), pairings[panels].max(axis=None)
    figure = new_figure(side * len(panels), side)
    for panel, axes in zip(panels, figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], strict=True):
        means, widths = (pairings[name].to_numpy().reshape(len(names), -1) for name in (panel, f"{panel}_ci95"))
        image = axes.imshow(means, cmap="viridis", vmin=low, vmax=high)
        for (row, column), mean in np.ndenumerate(means):
            label, colour = f"{mean:.1f}\n±{widths[row, column]:.1f}", "black" if mean > (low + high) / 2 else "white"
            axes.text(column, row, label, ha="center", va="center", fontsize=8, color=colour)
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", fontsize=8, parse_math=False)
        axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
        axes.set(title=panel, xlabel="odd seats")
    figure.axes[0].set_ylabel("even seats")
    figure.colorbar(image, ax=figure.axes, label="J", shrink=0.8)
    save_figure(figure, path)
