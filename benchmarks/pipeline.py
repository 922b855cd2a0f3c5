"""Time and peak memory of the main job, and how they grow with the number of episodes.

Each row runs in a process of its own. Run: python benchmarks/pipeline.py [speed | growth]
"""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from results import megabytes, save_results

TASKS = ("movers", "cleanup", "flood", "blackout")
SIZES = (500, 5000, 50_000)
REPEATS = 3  # One run of a few seconds says more about the machine's other work than about ours.

FIT = """
import sys, time, coach, teamenvs
episodes, learner = teamenvs.read_episodes(sys.argv[1] + ".csv", sys.argv[1]), sys.argv[2]
coach.fit(episodes[:2], learner)
start = time.perf_counter()
coach.fit(episodes, learner, **({"tolerance": 0} if learner == "btil" else {}))
print(time.perf_counter() - start)
"""
READY = """
import sys, time, coach, teamenvs
episodes = teamenvs.read_episodes(sys.argv[1] + ".csv", sys.argv[1])
start = time.perf_counter()
coach.CoachWrapper(teamenvs.TeamEnv(sys.argv[1]), coach.fit(episodes)).reset()
print(time.perf_counter() - start)
"""
Usage = tuple[float, float]  # Seconds and megabytes.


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


def command(line: str, repeats: int = 1, **environment: str) -> Usage:
    runs = [run("-m", "coach", *line.split(), **environment) for _ in range(repeats)]
    seconds, megabytes, _ = zip(*runs, strict=True)
    return median(seconds), max(megabytes)


def script(source: str, *arguments: str) -> Usage:
    """The script prints the time of the part that counts."""
    _, megabytes, outputs = zip(*(run("-c", source, *arguments) for _ in range(REPEATS)), strict=True)
    return median(map(float, outputs)), max(megabytes)


def report(name: str, header: list[str], rows: dict[str, list[Usage]]) -> None:
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for title, usages in rows.items():
        print(f"| {title} |", " | ".join(f"{seconds:.1f} s, {size:.0f} MB" for seconds, size in usages), "|")
    save_results(name, rows)


def speed() -> None:
    for task in TASKS:  # This warms Numba's cache too.
        command(f"record {task} -o {task}.csv")
    rows = {
        "Fit `btil`: 500 episodes, 100 updates": [script(FIT, task, "btil") for task in TASKS],
        "Fit the default: 500 episodes": [script(FIT, task, "guided") for task in TASKS],
        "From those episodes to the first decision": [script(READY, task) for task in TASKS],
        "`teamcoach demo`": [command(f"demo {task}", REPEATS) for task in TASKS],
    }
    report("pipeline_speed", ["", *map(str.capitalize, TASKS)], rows)


def growth() -> None:
    lines = {
        "record": "record movers -n {0} -o {0}.csv",
        "check": "check movers {0}.csv",
        "fit": "fit movers {0}.csv -o model.npz",
        "fit --learner btil": "fit movers {0}.csv -o model.npz --learner btil",
    }
    rows = {}
    for name, line in lines.items():
        command(line.format(10))  # Warm Numba's cache.
        rows[f"`{name}`"] = [command(line.format(size)) for size in SIZES]
    report("pipeline_growth", ["Movers episodes", *(f"{size:,}" for size in SIZES)], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in speed, growth:
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
                print()
