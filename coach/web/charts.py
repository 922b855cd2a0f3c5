"""Charts of a study's scores and answers."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from coach.web.questions import SCALE
from coach.web.report import participant_means
from coach.web.results import Results
from teamenvs.common.errors import import_extra
from teamenvs.common.files import replacing
from teamenvs.drawing.scene import BLUE, GREY, INK, SKY, VERMILION

_RATING_COLOURS = (VERMILION, "#f0b48a", "#d9dce1", SKY, BLUE)
_LINE_INCHES = 0.2


def draw_charts(results: Results, summary: dict[str, Any], folder: Path) -> list[Path]:
    new_figure = import_extra("matplotlib.figure", "plot").Figure
    folder.mkdir(parents=True, exist_ok=True)
    drawers = {folder / "scores.png": _draw_scores}
    if any(group["n"] for statement in summary["statements"].values() for group in statement["groups"].values()):
        drawers[folder / "answers.png"] = _draw_answers
    else:
        (folder / "answers.png").unlink(missing_ok=True)  # An earlier report's.
    for path, draw in drawers.items():
        figure = new_figure(layout="constrained")
        draw(figure, results, summary)
        title = textwrap.wrap(
            summary["title"] + " (simulated participants)" * summary["simulated"], int(8 * figure.get_figwidth())
        )
        figure.suptitle("\n".join(title), parse_math=False)
        figure.set_figheight(figure.get_figheight() + _LINE_INCHES * len(title))
        with replacing(path) as draft:
            figure.savefig(draft, dpi=130, bbox_inches="tight")  # Wide letters widen the image.
    return list(drawers)


def _draw_scores(figure: Any, results: Results, summary: dict[str, Any]) -> None:
    """A dot for each participant, and each group's mean and standard deviation."""
    figure.set_size_inches(1.5 + 3.2 * len(results.arenas), 4)
    panels = figure.subplots(1, len(results.arenas), squeeze=False)[0]
    for block, (axes, (name, task)) in enumerate(zip(panels, summary["tasks"].items(), strict=True)):
        means = participant_means(results, block)
        for place, (group, rows) in enumerate(means.items()):
            spread = place + np.linspace(-0.25, 0.05, len(rows))
            axes.scatter(spread, rows[:, 0], color=GREY if group == "control" else BLUE, alpha=0.7, linewidths=0)
            if (score := task["groups"][group]["score"])["n"]:
                axes.errorbar(place + 0.2, score["mean"], score["sd"], fmt="D", color=INK, capsize=4)
        axes.set_xticks(range(len(means)), [f"{group} (n = {len(rows)})" for group, rows in means.items()])
        axes.set_xlim(-0.6, len(means) - 0.4)
        title = name + (f", p = {task['test']['p']:.2g}" if task["test"] else "")
        axes.set_title(textwrap.fill(title, 28), parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Score: each participant, mean and SD")


def _draw_answers(figure: Any, results: Results, summary: dict[str, Any]) -> None:
    """A bar for each statement and group, divided among the ratings."""
    bars = [
        (f"{textwrap.fill(statement['text'], 55)}\n{group}, n = {answers['n']}", answers["counts"])
        for statement in summary["statements"].values()
        for group, answers in statement["groups"].items()
        if answers["n"]
    ]
    counts = np.array([counts for _, counts in bars])
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    heights = np.array([label.count("\n") + 1.6 for label, _ in bars])  # In lines of text.
    middles = heights.cumsum() - heights / 2
    figure.set_size_inches(10, 1.3 + _LINE_INCHES * heights.sum())
    axes = figure.subplots()
    for rating, (label, colour) in enumerate(zip(SCALE, _RATING_COLOURS, strict=True)):
        axes.barh(middles, shares[:, rating], 2, left=shares[:, :rating].sum(axis=1), color=colour, label=label)
    axes.set_yticks(middles, [label for label, _ in bars], fontsize=9, parse_math=False)
    axes.set(xlim=(0, 100), ylim=(heights.sum(), 0), xlabel="Share of answers (%)")
    figure.legend(loc="outside lower center", ncols=len(SCALE), frameon=False)
