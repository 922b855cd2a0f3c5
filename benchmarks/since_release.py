"""The speed of this checkout beside an earlier commit's, in the same run.

    python benchmarks/since_release.py [--commit 0e8c6a6] [--rounds 15] [--cold]

Each side runs in its own process. They take short turns on one core, so that both meet the same drift in its speed;
`--commit HEAD` shows what noise is left. `--cold` also times a first `demo`, with nothing compiled, and a second one.
The difference is the wait for the compiler.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from itertools import count, cycle
from pathlib import Path

import numpy as np
from results import save_results, use_cores

ROOT = Path(__file__).parents[1]
TASKS = ("movers", "cleanup", "flood", "blackout")
STEPPING = ("one env", "one env, plan", "one coached env", "batch", "scripted batch", "batch, plan", "coached batch")
ENVS, EPISODES, DEMOS = 1024, 8192, 5
TURNS = 8  # Of each stepping job, in a round.


class Jobs:
    """They use only what every release has."""

    def __init__(self, name):
        import agents
        import coach
        import teamenvs

        team, task = agents.scripted_team(name), teamenvs.load_task(name)
        model = coach.fit(teamenvs.record(name, team, 500, labelled=0.3))
        self.actions = np.random.default_rng(0).integers(len(task.actions), size=(600, ENVS, task.num_agents))
        self.turns = {}
        for job in STEPPING:
            env = teamenvs.TeamEnv(name) if job.startswith("one") else teamenvs.make_vec(name, ENVS)
            if job.endswith("plan"):  # The same work in every release, whatever its defaults.
                env = coach.CoachWrapper(env, model, "plan", p_accept=1.0)
            elif "coached" in job:
                env = coach.CoachWrapper(env, model)
            own_team = agents.scripted_team(name) if "scripted" in job else None
            self.turns[job] = self.play_one(env) if job.startswith("one") else self.play_many(env, own_team)
        coached = coach.CoachWrapper(teamenvs.make_vec(name, ENVS), model)
        self.turns["evaluate"] = (coach.evaluate(coached, team, EPISODES, 1).episodes.lengths.sum() for _ in count())

    def run(self, job):
        """Play one turn, and return its env steps a second."""
        use_cores(None if job == "evaluate" else 1)
        start = time.perf_counter()
        return next(self.turns[job]) / (time.perf_counter() - start)

    def play_one(self, env):
        env.reset(seed=0)
        for joints in cycle(self.actions[:10].tolist()):
            for joint in joints:
                if not env.agents:
                    env.reset()
                env.step(dict(zip(env.agents, joint, strict=True)))
            yield len(joints)

    def play_many(self, env, team):
        obs, infos = env.reset(seed=0)
        if team:
            team.reset(0)
        for turn in cycle(np.split(self.actions, 4)):
            for actions in turn:
                obs, *_, infos = env.step(team.act(obs, infos) if team else actions)
            yield len(turn) * ENVS


def serve(name):
    jobs = Jobs(name)
    for line in sys.stdin:
        print(jobs.run(line.strip()), flush=True)


def checkout(commit):
    """Return a folder with an earlier commit. It is kept between runs, with its compiled kernels."""
    folder = Path(tempfile.gettempdir()) / f"teamcoach-{commit}"
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def environment(tree, **more):
    return os.environ | {"PYTHONPATH": str(tree)} | more


def with_ratio(pairs):
    """Add to `pairs[..., 2]` of earlier and present figures the second over the first."""
    return np.concatenate([pairs, pairs[..., 1:] / pairs[..., :1]], axis=-1)


def rates(trees, name, rounds):
    """Return each job's median rate for each tree, and their ratio."""
    command = [sys.executable, __file__, "--serve", name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    sides = [subprocess.Popen(command, env=environment(tree), **pipes) for tree in trees]

    def ask(side, job):
        print(job, file=side.stdin)
        return float(side.stdout.readline())

    def medians(jobs, turns):
        """The first turn compiles, and solves for values."""
        found = [[[ask(side, job) for side in sides] for job in jobs] for _ in range(1 + turns)]
        return dict(zip(jobs, with_ratio(np.median(found[1:], axis=0)).tolist(), strict=True))

    found = medians(STEPPING, TURNS * rounds) | medians(["evaluate"], rounds)
    for side in sides:
        side.communicate()
    return found


def seconds(tree, folder, *arguments, **more):
    start = time.perf_counter()
    command = [sys.executable, "-m", "coach", *arguments]
    subprocess.run(command, cwd=folder, env=environment(tree, **more), check=True, capture_output=True)
    return time.perf_counter() - start


def demos(tree, folder):
    """Return the seconds of a first demo, of a second, and their difference."""
    cache = tempfile.mkdtemp(dir=folder)
    first, second = (seconds(tree, folder, "demo", NUMBA_CACHE_DIR=cache) for _ in range(2))
    return first, second, first - second


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commit", default="0e8c6a6")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve)

    trees, figures = (checkout(options.commit), ROOT), {"commit": options.commit, "rates": {}}
    for name in options.tasks:
        figures["rates"][name] = found = rates(trees, name, options.rounds)
        for job, (before, now, ratio) in found.items():
            print(f"{name:9}{job:16}{before:12,.0f}{now:12,.0f} steps/s {ratio:6.2f}x", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        helps = [[seconds(tree, folder, "--help") for tree in trees] for _ in range(1 + options.rounds)]
        times = {"help": np.median(helps[1:], axis=0)}
        if options.cold:
            found = np.median([[demos(tree, folder) for tree in trees] for _ in range(DEMOS)], axis=0)
            times |= zip(("first demo", "second demo", "compiling"), found.T, strict=True)
    for name, pair in times.items():
        figures[name] = before, now, ratio = with_ratio(pair)
        print(f"{name:25}{before:12.2f}{now:12.2f} seconds {ratio:6.2f}x")
    if options.cold and tuple(options.tasks) == TASKS:
        save_results("since_release", figures)


if __name__ == "__main__":
    main()
