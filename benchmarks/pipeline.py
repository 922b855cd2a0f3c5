"""Time and peak memory of the main job, and how they grow with the number of episodes. Each runs in its own process."""

import os
import subprocess
import sys
import time
from statistics import median

from harness import TEAM_TASKS, TINY, Rows, folder, main, megabytes, sized

SIZES = sized((500, 5000, 50_000), (10,))
REPEATS = sized(3, 1)  # One run of a few seconds says more about the machine's other work than about ours.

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


def run(*arguments: str) -> tuple[float, float, str]:
    """Run Python. Return its seconds, peak megabytes and output."""
    start, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder("results/pipeline"), **pipes) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, megabytes(usage.ru_maxrss), output


def command(line: str, repeats: int = 1) -> str:
    seconds, peaks, _ = zip(*(run("-m", "coach", *line.split()) for _ in range(repeats)), strict=True)
    return f"{median(seconds):.1f} s, {max(peaks):.0f} MB"


def script(source: str, *arguments: str) -> str:
    """The script prints the time of the part that counts."""
    _, peaks, outputs = zip(*(run("-c", source, *arguments) for _ in range(REPEATS)), strict=True)
    return f"{median(map(float, outputs)):.1f} s, {max(peaks):.0f} MB"


def speed() -> Rows:
    for task in TEAM_TASKS:  # This warms Numba's cache too.
        command(f"record {task} -n {SIZES[0]} -o {task}.csv")
    yield "", *map(str.capitalize, TEAM_TASKS)
    for title, learner in ("Fit `btil`, 100 updates", "btil"), ("Fit the default", "guided"):
        yield title, *(script(FIT, task, learner) for task in TEAM_TASKS)
    yield "From episodes to the first decision", *(script(READY, task) for task in TEAM_TASKS)
    if not TINY:  # A demo has one size.
        yield "`teamcoach demo`", *(command(f"demo {task}", REPEATS) for task in TEAM_TASKS)


def growth() -> Rows:
    lines = {
        "record": "record movers -n {0} -o {0}.csv",
        "check": "check movers {0}.csv",
        "fit": "fit movers {0}.csv -o model.npz",
        "fit --learner btil": "fit movers {0}.csv -o model.npz --learner btil",
    }
    yield "Movers episodes", *(f"{size:,}" for size in SIZES)
    for name in sized(lines, ["record"]):
        if not TINY:
            command(lines[name].format(10))  # Warms Numba's cache.
        yield f"`{name}`", *(command(lines[name].format(size)) for size in SIZES)


if __name__ == "__main__":
    main(speed, growth)
