"""The yard's figures, all on maps that neither coach nor network was trained on.

Run: python benchmarks/yard.py coaching | network | maps
"""

import runpy
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from results import save_results

import agents
import coach
import teamenvs
from teamenvs import Task, Team, yard_v0
from teamenvs.families.yard.rules import STEP_REWARD

SEEN, UNSEEN = range(1000), range(10**6, 10**6 + 1000)
TRAINING_EPISODES, EPISODES = 500, 1000
NETWORK_STEPS, BASELINE_STEPS = 1_000_000, 500_000


def interval(values: np.ndarray) -> list[float]:
    """The mean, and the half-width of its 95% interval."""
    return [values.mean(), 1.96 * values.std(ddof=1) / len(values) ** 0.5]


def play(task: Task, team: Team, model: Any = None, strategy: str | None = None, network: bool = False) -> dict:
    """Return each episode's J, the weight that it delivered, and its interventions. All meet the same luck."""
    env = teamenvs.make_vec(task, EPISODES // 4)
    env = env if model is None else coach.CoachWrapper(env, model, strategy)
    episodes = teamenvs.record(agents.IntentWrapper(env) if network else env, team, EPISODES, seed=1)
    return {
        "J": episodes.returns - task.advice_cost * episodes.interventions,
        "delivered": episodes.returns - STEP_REWARD * episodes.lengths,
        "interventions": episodes.interventions,
    }


def report(name: str, scores: dict, against: dict | None = None) -> dict:
    figures = {measure: interval(values) for measure, values in scores.items()}
    if against is not None:
        figures["J less the coach's"] = interval(scores["J"] - against["J"])
    print(f"{name}:", ", ".join(f"{key} {mean:.2f} ± {half:.2f}" for key, (mean, half) in figures.items()), flush=True)
    return figures


def coaching() -> dict:
    figures = {}
    for members in 4, 8:
        seen, unseen = (yard_v0.make_task(members, maps=maps) for maps in (SEEN, UNSEEN))
        team = agents.scripted_team(seen)
        model, insider = (
            coach.fit(teamenvs.record(task, team, TRAINING_EPISODES, labelled=0)) for task in (seen, unseen)
        )
        coached = play(unseen, team, model)
        rows = {
            "uncoached": play(unseen, team),
            "once": play(unseen, team, model, "once"),
            "dispatcher": play(unseen, team, model, "dispatcher"),
            "coach": coached,
            "coach fitted on the test maps": play(unseen, team, insider),
        }
        figures[members] = {name: report(f"{members} agents, {name}", rows[name], coached) for name in rows}
    return figures


def trained(maps: range, steps: int, seed: int = 0) -> tuple[Team, float]:
    """Return the example's network, and the seconds of CPU time that it took on one thread."""
    import torch

    torch.set_num_threads(1)
    train = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "yard_cnn.py"))["train"]
    start = time.process_time()
    return train(yard_v0.make_task(maps=maps), steps, seed), time.process_time() - start


def network() -> dict:
    team, seconds = trained(SEEN, NETWORK_STEPS)
    print(f"{NETWORK_STEPS:,} agent steps in {seconds:.0f} s", flush=True)
    figures: dict = {"steps": NETWORK_STEPS, "seconds": seconds}
    for members in 4, 8:
        seen, unseen = (yard_v0.make_task(members, maps=maps) for maps in (SEEN, UNSEEN))
        env = agents.IntentWrapper(teamenvs.make_vec(seen, TRAINING_EPISODES))
        model = coach.fit(teamenvs.record(env, team, TRAINING_EPISODES, labelled=0))
        coached = play(unseen, team, model, network=True)
        figures[members] = {
            "scripted": report(f"{members} agents, scripted", play(unseen, agents.scripted_team(unseen))),
            "network": report(f"{members} agents, network", play(unseen, team, network=True), coached),
            "coached network": report(f"{members} agents, coached network", coached),
        }
    return figures


def maps() -> dict:
    """The weight delivered by three training runs for each number of maps."""
    figures: dict = {"steps": BASELINE_STEPS}
    for count in 1, 10, 1000:
        figures[count] = runs = {"own maps": [], "unseen maps": []}
        for seed in range(3):
            own = range(seed * count, (seed + 1) * count)
            team, _ = trained(own, BASELINE_STEPS, seed)
            for scores, seeds in zip(runs.values(), (own, UNSEEN), strict=True):
                scores.append(play(yard_v0.make_task(maps=seeds), team, network=True)["delivered"].mean())
        print(f"{count} maps:", {name: np.round(scores, 2).tolist() for name, scores in runs.items()}, flush=True)
    return figures


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coaching, network, maps)}
    for name in sys.argv[1:] or parts:
        save_results(f"yard_{name}", parts[name]())
