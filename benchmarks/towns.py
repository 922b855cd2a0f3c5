"""Coaching with no table: `python benchmarks/towns.py [PART ...]`. It prints the tables of docs/scale.md.

The parts are towns, tables, hauling and growth. Times are of the processor, on one core.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from results import megabytes, save_results

import agents
import coach
import teamenvs
from coach.experiments.leaderboard import markdown_table

SHARED = Path(__file__).parents[2] / "shared"
TOWNS = {"village": (4, 36, 400), "city": (8, 30, 200), "county": (16, 30, 60)}  # Agents, steps, scored episodes.
TRAINING = 500


def learn(task, episodes=TRAINING):
    return coach.fit(teamenvs.record(task, agents.scripted_team(task), episodes, labelled=0))


def score(model, strategy, episodes):
    """Return J, its 95% interval, and the interventions."""
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, min(episodes, 200)), model, strategy)
    summary = coach.evaluate(env, agents.scripted_team(model.task), episodes).summary()
    return np.array([summary["objective"], summary["objective_ci95"], summary["interventions"]])


def timings(model, size, steps):
    """Return the seconds of a new model's first decision, and the ms of a later one, filter included."""
    task, spent = model.task, []

    class Timed(coach.CoachWrapper):
        def _consider(self, obs, infos):
            start = time.process_time()
            super()._consider(obs, infos)
            spent.append(time.process_time() - start)

    env, team = Timed(teamenvs.make_vec(task, size), model), agents.scripted_team(task)
    obs, infos = env.reset(seed=1)
    team.reset(1)
    for _ in range(steps):
        obs, *_, infos = env.step(team.act(obs, infos))
    return spent[0], 1000 * np.mean(spent[1:]) / size


def entry(figures):
    return "{:.2f} ± {:.2f} ({:.1f})".format(*figures)


def three_towns(kind):
    """The reference towns, which live beside the repository; without them, generated towns of that size."""
    members, horizon, _ = TOWNS[kind]
    paths = sorted(SHARED.glob(f"reference/towns/{kind}_*.toml"))
    generated = (teamenvs.generate_layout("rescue", seed, agents=members, horizon=horizon) for seed in range(3))
    return [teamenvs.load_task(each) for each in paths or generated]


def towns():
    figures = {}
    for kind, (*_, episodes) in TOWNS.items():
        models, rows = [learn(task) for task in three_towns(kind)], {}
        for model in models:
            for strategy in "none", "once", "dispatcher", "search":
                rows.setdefault(strategy, []).append(score(model, strategy, episodes))
        # The towns are fixed, so only the episodes' noise counts.
        figures[kind] = {name: np.mean(each, axis=0) / [1, 3**0.5, 1] for name, each in rows.items()}
        figures[kind]["ms in a batch"] = np.mean([timings(model, 16, model.task.horizon)[1] for model in models])
        figures[kind]["ms in one env"] = np.mean([timings(model, 1, 5 * model.task.horizon)[1] for model in models])
    lines = [
        [
            name,
            *(f"{column[name]:.2f}" if name.startswith("ms") else entry(column[name]) for column in figures.values()),
        ]
        for name in figures["city"]
    ]
    print(markdown_table(["J", *figures], lines))
    return figures


def tables():
    figures = {}
    for name in "flood", "blackout", "wildfire", "movers", "cleanup", "warehouse":
        model = learn(name)
        figures[name] = {strategy: score(model, strategy, 1000) for strategy in ("plan", "search")}
    print(markdown_table(["J", "plan", "search"], ([name, *map(entry, row.values())] for name, row in figures.items())))
    return figures


def haul(layout):
    model = learn(teamenvs.load_task(layout))
    scores = {strategy: score(model, strategy, 200) for strategy in ("none", "once", "dispatcher", "search")}
    return scores, megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def hauling():
    layouts = {path.stem: path for path in SHARED.glob("cases/five_bags.toml")}
    for item, carriers in ("bags", 1), ("boxes", 2):
        layouts[f"31 x 31, six {item}"] = teamenvs.generate_layout("hauling", 0, size=31, items=6, carriers=carriers)
    # A process for each, so that its peak of memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        figures = dict(zip(layouts, pool.map(haul, layouts.values()), strict=True))
    lines = ([name, *map(entry, scores.values()), f"{peak:.0f}"] for name, (scores, peak) in figures.items())
    print(markdown_table(["J", "none", "once", "dispatcher", "search", "Peak MB"], lines))
    return figures


def growth():
    figures = {}
    timings(learn("village", 20), 1, 1)  # Loads the kernels.
    for members in 4, 8, 16, 32:
        model = learn(teamenvs.load_task(teamenvs.generate_layout("rescue", 0, agents=members)), 100)
        (first, batched), (_, single) = timings(model, 8, 30), timings(model, 1, 90)
        figures[members] = {"first decision, s": first, "ms in a batch": batched, "ms in one env": single}
    lines = ([name, *(f"{column[name]:.2f}" for column in figures.values())] for name in figures[4])
    print(markdown_table(["Agents", *map(str, figures)], lines))
    return figures


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hauling, towns, tables, growth)}
    for name in sys.argv[1:] or parts:
        save_results(f"towns_{name}", parts[name]())
        print(flush=True)
