"""Charts of a study's scores and answers."""

from pathlib import Path
from typing import Any

import numpy as np

from coach.web.folder import publishing
from coach.web.lettering import Label, lettering
from coach.web.questions import SCALE
from coach.web.report import p_text, participant_means
from coach.web.results import Results
from teamenvs.common.errors import import_extra
from teamenvs.drawing.scene import BLUE, GREY, INK, SKY, VERMILION

_RATING_COLOURS = (VERMILION, "#f0b48a", "#d9dce1", SKY, BLUE)
_LINE_INCHES = 0.2


def draw_charts(results: Results, summary: dict[str, Any], folder: Path) -> list[Path]:
    new_figure = import_extra("matplotlib.figure", "plot").Figure
    drawers = {"scores.png": _draw_scores}
    if any(group["n"] for statement in summary["statements"].values() for group in statement["groups"].values()):
        drawers["answers.png"] = _draw_answers
    texts = [summary["title"], *summary["tasks"], *(statement["text"] for statement in summary["statements"].values())]
    with publishing(folder, results.study_id, ["scores.png", "answers.png"]) as drafts, lettering(texts) as label:
        for name, draw in drawers.items():
            figure = new_figure(layout="constrained")
            draw(figure, results, summary, label)
            title = label(summary["title"], "Study", int(8 * figure.get_figwidth()))
            title += "\n(simulated participants)" * summary["simulated"]
            figure.suptitle(title)
            figure.set_figheight(figure.get_figheight() + _LINE_INCHES * len(title.splitlines()))
            figure.savefig(drafts / name, dpi=130, bbox_inches="tight")  # Wide letters widen the image.
    return [folder / name for name in drawers]


def _draw_scores(figure: Any, results: Results, summary: dict[str, Any], label: Label) -> None:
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
        p = f", p = {p_text(task['test']['p'])}" if task["test"] else ""
        axes.set_title(label(name, f"Task {block + 1}", 20) + p)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Score: each participant, mean and SD")


def _draw_answers(figure: Any, results: Results, summary: dict[str, Any], label: Label) -> None:
    """A bar for each statement and group, divided among the ratings."""
    bars = [
        (f"{label(statement['text'], f'Statement {number}', 55)}\n{group}, n = {answers['n']}", answers["counts"])
        for number, statement in enumerate(summary["statements"].values(), 1)
        for group, answers in statement["groups"].items()
        if answers["n"]
    ]
    counts = np.array([counts for _, counts in bars])
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    heights = np.array([text.count("\n") + 1.6 for text, _ in bars])  # In lines of text.
    middles = heights.cumsum() - heights / 2
    figure.set_size_inches(10, 1.3 + _LINE_INCHES * heights.sum())
    axes = figure.subplots()
    for rating, (name, colour) in enumerate(zip(SCALE, _RATING_COLOURS, strict=True)):
        axes.barh(middles, shares[:, rating], 2, left=shares[:, :rating].sum(axis=1), color=colour, label=name)
    axes.set_yticks(middles, [text for text, _ in bars], fontsize=9)
    axes.set(xlim=(0, 100), ylim=(heights.sum(), 0), xlabel="Share of answers (%)")
    figure.legend(loc="outside lower center", ncols=len(SCALE), frameon=False)
