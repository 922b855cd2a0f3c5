"""PPO on the four team tasks: plain, shaped, and through IntentWrapper.

It tries four settings for each task and variant, and trains three seeds with the best. Every run is kept in
results/baselines as it ends, so the script resumes; delete that folder to start afresh.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from harness import TEAM_TASKS, Rows, folder, kept, main, sized
from ppo_runs import Settings, coaching, measure_yardsticks, train

import teamenvs
from coach.experiments import plots

GRIDS = {
    "plain": [Settings(gamma, entropy) for gamma, entropy in product((0.95, 0.99), (0.01, 0.05))],
    "shaped": [Settings(gamma, entropy) for gamma, entropy in product((0.8, 0.95), (0.01, 0.05))],
    "intent": [Settings(gamma, 0.01, progress) for gamma, progress in product((0.8, 0.95), (0.2, 1.0))],
}
TRIED, TUNING_ROLLOUTS = sized(4, 1), sized(40, 1)
FINAL_ROLLOUTS = sized({"movers": 160, "cleanup": 160, "flood": 80, "blackout": 80}, {"flood": 1})
TUNING_SEED, FINAL_SEEDS = 100, sized((0, 1, 2), (100,))
COLOURS = {"plain": "#0072b2", "shaped": "#e69f00", "intent": "#009e73"}
DASHES = {"Random": ":", "Scripted": "-.", "Optimal": "--"}

Run = dict[str, Any]


def run(task: str, variant: str, settings: Settings, rollouts: int, seed: int) -> Run:
    name = "-".join(map(str, (task, variant, *settings, rollouts, seed)))

    def trained() -> Run:
        model, results = train(task, variant, settings, rollouts, seed)
        return results | (coaching(model, teamenvs.load_task(task)) if variant == "intent" else {})

    return kept(f"baselines/{name}", trained)


def merit(results: Run) -> tuple[float, float]:
    """What tuning maximises. A team with intents is there to be coached, so its merit is its coached J."""
    return results["coached"]["objective"] if "coached" in results else results["rewards"][-1], results["value_left"]


@cache
def merits(task: str, variant: str) -> dict[Settings, tuple[float, float]]:
    return {each: merit(run(task, variant, each, TUNING_ROLLOUTS, TUNING_SEED)) for each in GRIDS[variant][:TRIED]}


def chosen(task: str, variant: str) -> Settings:
    return max(merits(task, variant), key=merits(task, variant).__getitem__)


def finals(task: str, variant: str) -> list[Run]:
    return [run(task, variant, chosen(task, variant), FINAL_ROLLOUTS[task], seed) for seed in FINAL_SEEDS]


def by_variant(title: str, cell: Callable[[str, str], str]) -> Rows:
    yield title, *map(str.capitalize, TEAM_TASKS)
    for variant in GRIDS:
        yield variant, *(cell(task, variant) for task in TEAM_TASKS)


def draw_curves(yardsticks: dict[str, dict[str, float]]) -> None:
    figure = plots.new_figure(2.8 * len(TEAM_TASKS), 3.2)
    for task, panel in zip(TEAM_TASKS, figure.subplots(1, len(TEAM_TASKS), squeeze=False)[0], strict=True):
        for variant, colour in COLOURS.items():
            for index, each in enumerate(finals(task, variant)):
                label = None if index else f"PPO, {variant}"
                panel.plot(np.divide(each["steps"], 1e6), each["rewards"], color=colour, lw=1.3, label=label)
        for name, reward in yardsticks[task].items():
            panel.axhline(reward, color="0.3", linestyle=DASHES[name], lw=1, label=name)
        panel.set(title=task.capitalize(), xlabel="Agent steps, millions")
        panel.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Task reward")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    plots.save_figure(figure, folder("docs/images") / "baselines.png")


def rewards() -> Rows:
    def cell(task: str, variant: str) -> str:
        last = [each["rewards"][-1] for each in finals(task, variant)]
        return f"{np.mean(last):.2f} ({min(last):.2f} to {max(last):.2f})"

    yardsticks = {task: measure_yardsticks(task) for task in TEAM_TASKS}
    yield from by_variant("Reward", cell)
    for name in DASHES:
        yield name, *(f"{column[name]:.2f}" for column in yardsticks.values())
    draw_curves(yardsticks)


def times() -> Rows:
    def cell(task: str, variant: str) -> str:
        total, env = (np.mean([each[key] for each in finals(task, variant)]) for key in ("seconds", "env_seconds"))
        return f"{total:.0f} s, {env / total:.1%}"

    return by_variant("CPU time, env's share", cell)


def tuning() -> Rows:
    def cell(task: str, variant: str) -> str:
        best, tried = chosen(task, variant), merits(task, variant).items()
        return ", ".join(f"**{value:.1f}**" if each == best else f"{value:.1f}" for each, (value, _) in tried)

    return by_variant("Tuning", cell)


if __name__ == "__main__":
    main(rewards, times, tuning)
