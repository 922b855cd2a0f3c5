"""The tables and the figure of the PPO baselines. Results are keyed by (task, variant), with one run for each seed."""

from pathlib import Path
from typing import Any

import numpy as np
from results import print_table

from teamenvs.common.errors import import_extra
from teamenvs.common.files import replacing

Yardsticks = dict[str, dict[str, float]]
Runs = dict[tuple[str, str], list[dict[str, Any]]]

COLOURS = {"plain": "#0072b2", "shaped": "#e69f00", "intent": "#009e73"}
DASHES = {"Random": ":", "Scripted": "-.", "Optimal": "--"}


def print_tables(yardsticks: Yardsticks, tuning: dict, chosen: dict, finals: Runs) -> None:
    variants = list(dict.fromkeys(variant for _, variant in finals))
    tasks = [task.capitalize() for task in yardsticks]

    def by_variant(cell: Any, label: str = "{}") -> list[list[str]]:
        return [[label.format(variant), *(cell((task, variant)) for task in yardsticks)] for variant in variants]

    def rewards(pair: tuple[str, str]) -> str:
        each = [run["rewards"][-1] for run in finals[pair]]
        return f"{np.mean(each):.2f} ({min(each):.2f} to {max(each):.2f})"

    def timing(pair: tuple[str, str]) -> str:
        total, env = (np.mean([run[key] for run in finals[pair]]) for key in ("seconds", "env_seconds"))
        return f"{total:.0f} s, {env / total:.1%}"

    def tried(pair: tuple[str, str]) -> str:
        return ", ".join(
            f"**{merit:.1f}**" if each == chosen[pair] else f"{merit:.1f}" for each, (merit, _) in tuning[pair].items()
        )

    rows = [[name, *(f"{each[name]:.2f}" for each in yardsticks.values())] for name in DASHES]
    print_table(["Reward", *tasks], rows + by_variant(rewards, "PPO, {}"))
    if "intent" in variants:
        print_table(
            ["Task", "Seed", "J uncoached", "J coached", "Interventions"],
            (
                [
                    task.capitalize(),
                    seed,
                    _j(run["uncoached"]),
                    _j(run["coached"]),
                    f"{run['coached']['interventions']:.1f}",
                ]
                for task in yardsticks
                for seed, run in enumerate(finals[task, "intent"])
            ),
        )
    print_table(["CPU time, env's share", *tasks], by_variant(timing))
    print_table(["Tuning", *tasks], by_variant(tried))


def draw_curves(yardsticks: Yardsticks, finals: Runs, path: Path) -> None:
    figure = import_extra("matplotlib.figure", "plot").Figure((2.8 * len(yardsticks), 3.2), layout="constrained")
    panels = dict(zip(yardsticks, figure.subplots(1, len(yardsticks), squeeze=False)[0], strict=True))
    for (task, variant), runs in finals.items():
        for index, run in enumerate(runs):
            label = None if index else f"PPO, {variant}"
            panels[task].plot(np.divide(run["steps"], 1e6), run["rewards"], color=COLOURS[variant], lw=1.3, label=label)
    for task, panel in panels.items():
        for name, reward in yardsticks[task].items():
            panel.axhline(reward, color="0.3", linestyle=DASHES[name], lw=1, label=name)
        panel.set(title=task.capitalize(), xlabel="Agent steps, millions")
        panel.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Task reward")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=90)


def _j(summary: dict[str, float]) -> str:
    return f"{summary['objective']:.2f} ± {summary['objective_ci95']:.2f}"
