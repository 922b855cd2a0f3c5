"""Scripted members and the relative learner on towns: accuracy, transfer, and the cost of fitting as teams grow.

    python benchmarks/town_learning.py [--towns FOLDER] [--parts quality growth release]

Each size has three generated towns, or those in FOLDER that are named like city_1.toml. Times are CPU seconds, with
the kernels compiled. Each job has a process of its own, whose peak is its memory. `release` needs 3 GB.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from results import megabytes, save_results
from since_release import ROOT, checkout, environment

SIZES = {"village": (4, 36), "city": (8, 30), "county": (16, 30)}  # Agents and horizon.
PARTS = ("quality", "growth", "release")
EPISODES, COACHED, RELEASE = 500, 100, "0e8c6a6"


def generated(seed, agents, horizon=30):
    import teamenvs

    return teamenvs.load_task(teamenvs.generate_layout("rescue", seed, agents=agents, horizon=horizon))


def towns(size, folder):
    import teamenvs

    if folder:
        return [teamenvs.load_task(path) for path in sorted(Path(folder).glob(f"{size}_*.toml"))]
    return [generated(seed, *SIZES[size]) for seed in (11, 12, 13)]


def play(task, seed, count=EPISODES):
    import agents
    import teamenvs

    return teamenvs.record(teamenvs.make_vec(task, 50), agents.scripted_team(task), count, seed)


def unlabelled_fit(task):
    import coach

    return coach.fit(play(task, 0).keep_labels(0))


# The jobs. Each returns a dict of figures.


def quality(size, folder):
    """A model from the town itself, beside one transferred from two other villages, on the same luck."""
    import agents
    import coach
    import teamenvs

    villages = [unlabelled_fit(generated(seed, *SIZES["village"])) for seed in (21, 22)]

    def measure(task):
        test = play(task, 1)
        found = {"uncoached": test.returns.mean(), "exact accuracy": coach.accuracy(agents.ceiling_beliefs(test), test)}
        for name, model in ("own", unlabelled_fit(task)), ("transferred", coach.transfer(villages, task)):
            env = coach.CoachWrapper(teamenvs.make_vec(task, 50), model)
            found[f"{name} accuracy"] = coach.infer(model, test).accuracy
            found[f"{name} J"] = coach.evaluate(env, agents.scripted_team(task), COACHED, seed=1).objective.mean()
        return found

    each = [measure(task) for task in towns(size, folder)]
    return {name: np.mean([found[name] for found in each]) for name in each[0]}


def record(town, folder):
    """`town` is a layout, or the number of agents for a new one."""
    import teamenvs

    task = generated(11, town) if isinstance(town, int) else teamenvs.load_task(town)
    play(task, 0, 1)
    start = time.process_time()
    episodes = play(task, 0)
    seconds = time.process_time() - start
    Path(folder, "town.toml").write_text(task.layout, encoding="utf-8")
    teamenvs.write_episodes(episodes.keep_labels(0), Path(folder, "episodes.csv"))
    return {"record s": seconds}


def fit(folder):
    """It uses only what every release has."""
    import coach
    import teamenvs

    episodes = teamenvs.read_episodes(Path(folder, "episodes.csv"), Path(folder, "town.toml"))
    coach.fit(episodes[:4])
    start = time.process_time()
    coach.fit(episodes)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"fit s": seconds, "fit MB": megabytes(peak)}


def filter_step(folder):
    """One episode at a time, as in a game."""
    import coach
    import teamenvs

    episodes = teamenvs.read_episodes(Path(folder, "episodes.csv"), Path(folder, "town.toml"))[:50]
    model = coach.fit(episodes)
    coach.infer(model, episodes[0])
    start = time.process_time()
    for episode in range(len(episodes)):
        coach.infer(model, episodes[episode])
    return {"filter step ms": 1e3 * (time.process_time() - start) / len(episodes.states)}


def run(job, *arguments, tree=ROOT):
    command = [sys.executable, __file__, "--job", json.dumps([job.__name__, *arguments])]
    env = environment(tree, TEAMCOACH_MEMORY_GB="8")
    return json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)


def rows(part, towns_folder, folder):
    if part == "growth":
        for agents in (4, 8, 16, 32):
            yield f"{agents} agents", run(record, agents, folder) | run(fit, folder) | run(filter_step, folder)
    elif part == "release":
        run(record, str(Path(towns_folder, "city_1.toml")) if towns_folder else "city", folder)
        yield "relative", run(fit, folder)
        yield f"pooled at {RELEASE}", run(fit, folder, tree=checkout(RELEASE))
    else:
        for size in SIZES:
            yield size, run(quality, size, towns_folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--towns", metavar="FOLDER")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        return print(json.dumps(globals()[options.job[0]](*options.job[1:])))

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            for name, row in rows(part, options.towns, folder):
                figures.setdefault(part, {})[name] = row
                print(f"{part:9}{name:18}", ", ".join(f"{key} {value:.4g}" for key, value in row.items()), flush=True)
    if tuple(options.parts) == PARTS and not options.towns:
        save_results("town_learning", figures)


if __name__ == "__main__":
    main()
