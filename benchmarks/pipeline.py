"""Time and peak memory of the main job, and how they grow with the number of episodes.

Each row runs in a process of its own. Run: python benchmarks/pipeline.py [speed | growth]
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from results import megabytes

TASKS = ("movers", "cleanup", "flood", "blackout")
SIZES = (500, 5000, 50_000)
REPEATS = 5  # One run of a few seconds says more about the machine's other work than about ours.

FIT = """
import sys, time, coach, teamenvs
episodes, learner = teamenvs.read_episodes(sys.argv[1] + ".csv", sys.argv[1]), sys.argv[2]
coach.fit(episodes[:2], learner)
start = time.perf_counter()
coach.fit(episodes, learner, **({"tolerance": 0} if learner == "btil" else {}))
print(time.perf_counter() - start)
"""
COACH = """
import sys, time, agents, coach, teamenvs
task = teamenvs.load_task(sys.argv[1])
model = coach.fit(teamenvs.read_episodes(sys.argv[1] + ".csv", task))
env, team = coach.CoachWrapper(teamenvs.make_vec(task), model), agents.scripted_team(task)
coach.evaluate(env, team, 10)
start = time.perf_counter()
coach.evaluate(env, team, 10_000)
print(time.perf_counter() - start)
"""


def run(*arguments: str, **environment: str) -> tuple[float, float, str]:
    """Run Python. Return its seconds, peak megabytes and output."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | environment
    ) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, megabytes(usage.ru_maxrss), output


def command(line: str, repeats: int = 1, **environment: str) -> str:
    runs = [run("-m", "coach", *line.split(), **environment) for _ in range(repeats)]
    seconds, megabytes, _ = zip(*runs, strict=True)
    return f"{median(seconds):.1f} s, {max(megabytes):.0f} MB"


def script(source: str, *arguments: str) -> str:
    """The script prints the time of the part that counts."""
    _, megabytes, outputs = zip(*(run("-c", source, *arguments) for _ in range(REPEATS)), strict=True)
    return f"{median(map(float, outputs)):.2f} s, {max(megabytes):.0f} MB"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def speed() -> None:
    print_row("", *map(str.capitalize, TASKS))
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        cold = [command(f"demo {task}", NUMBA_CACHE_DIR=f"{cache}/{task}") for task in TASKS]
    for task in "movers", "flood":  # Warm the usual cache.
        command(f"demo {task} -n 2")
    print_row("`teamcoach demo`", *(command(f"demo {task}", REPEATS) for task in TASKS))
    print_row("The same, first run (compiles)", *cold)
    for task in TASKS:
        command(f"record {task} -o {task}.csv")
    print_row("Fit `btil`: 500 episodes, 100 updates", *(script(FIT, task, "btil") for task in TASKS))
    print_row("Fit `pooled`: 500 episodes", *(script(FIT, task, "pooled") for task in TASKS))
    print_row("10,000 coached episodes, once values exist", *(script(COACH, task) for task in TASKS))


def growth() -> None:
    print_row("Movers episodes", *(f"{size:,}" for size in SIZES))
    print("|---|--:|--:|--:|")
    lines = {
        "record": "record movers -n {0} -o {0}.csv",
        "check": "check movers {0}.csv",
        "fit": "fit movers {0}.csv -o model.npz",
        "fit --learner btil": "fit movers {0}.csv -o model.npz --learner btil",
    }
    for name, line in lines.items():
        command(line.format(10))  # Warm Numba's cache.
        print_row(f"`{name}`", *(command(line.format(size)) for size in SIZES))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in speed, growth:
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
                print()
