"""What every benchmark shares. It needs only the standard library, since peers run in environments of their own.

A script is a few parts. Each yields one table, header first, and `main` runs, prints and saves them:

    def coaching():
        yield "Task", "J"
        yield "Flood", f"{score(episodes=sized(1000, 4)):.2f}"

    if __name__ == "__main__":
        main(coaching)

A page shows that table under the line `<!-- table: SCRIPT.coaching -->`: see tables.py.
"""

import argparse
import atexit
import importlib.util
import json
import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
SHARED = ROOT.parent / "shared"
TINY = "--tiny" in sys.argv  # Read at once, since scripts size their constants as they load.

T = TypeVar("T")
Rows = Iterable[Sequence[object]]


class MissingError(Exception):
    """A part needs a peer or data that are not here."""


def sized(full: T, tiny: T) -> T:
    """Return `full`, or under `--tiny` the least that still runs the code."""
    return tiny if TINY else full


TEAM_TASKS = sized(("movers", "cleanup", "flood", "blackout"), ("flood",))


def needs(*things: str | Path) -> None:
    """Skip the part that calls this, unless these modules are installed and these paths exist."""
    for thing in things:
        if not (thing.exists() if isinstance(thing, Path) else importlib.util.find_spec(thing)):
            raise MissingError(thing)


def main(*parts: Callable[[], Rows]) -> None:
    script = sys.modules["__main__"]
    name, by_name = Path(script.__file__).stem, {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        description=script.__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(by_name)}; by default all")
    parser.add_argument("--tiny", action="store_true", help="only check that it runs, and save nothing")
    chosen = parser.parse_args().parts or by_name
    if unknown := set(chosen) - set(by_name):
        parser.error(f"no part {min(unknown)!r}; the parts are {', '.join(by_name)}")
    for part in chosen:
        try:
            rows = [[str(cell) for cell in row] for row in by_name[part]()]
        except MissingError as missing:
            print(f"{name}.{part}: skipped, for want of {missing}\n")
            continue
        print(f"{name}.{part}:\n{markdown(rows)}", flush=True)
        if not TINY:
            save(name, part, {"commit": _commit(), "processor": _processor(), "rows": rows})


def markdown(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    if not body or any(len(row) != len(header) for row in body):
        raise ValueError(f"a table needs a header and rows of its length, not {rows}")
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" + "|--:" * (len(header) - 1) + "|\n", *lines[1:]])


def saved(script: str) -> dict[str, dict[str, Any]]:
    """Return each part's `rows`, with the `commit` and the `processor` that they came from."""
    path = RESULTS / f"{script}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def save(script: str, part: str, result: dict[str, Any]) -> None:
    text = json.dumps(saved(script) | {part: result}, indent=1, ensure_ascii=False)
    row_a_line = re.sub(r"\n {4}|\n {3}(?=\])", " ", text)
    (RESULTS / f"{script}.json").write_text(row_a_line + "\n", encoding="utf-8")


def folder(path: str) -> Path:
    """Return a folder of the repository to write to, such as `docs/images`. Under `--tiny` it is a temporary one."""
    found = (Path(_temporary().name) if TINY else ROOT) / path
    found.mkdir(parents=True, exist_ok=True)
    return found


def kept(name: str, run: Callable[[], T]) -> T:
    """Return the plain data of a long run. It is kept as `results/NAME.json`, so that a script can resume."""
    path = folder("results") / f"{name}.json"
    if not path.exists():
        text = json.dumps(run())
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


def entry(summary: dict[str, float], digits: int = 2) -> str:
    """Show an `Evaluation.summary`: J, its 95% interval, and the interventions in brackets."""
    return (
        f"{summary['objective']:z.{digits}f} ± {summary['objective_ci95']:.{digits}f} ({summary['interventions']:.1f})"
    )


def timed(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """Return a call's result and its CPU seconds, which other work on the machine disturbs less than the clock."""
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def in_own_process(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    """Return a call's result, and the peak megabytes of a new process that does nothing else."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def megabytes(max_rss: int) -> float:
    """Convert `ru_maxrss`, which macOS gives in bytes and Linux in kilobytes."""
    return max_rss / (1e6 if sys.platform == "darwin" else 1e3)


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Pin this thread, and those that it starts, to `count` cores. macOS cannot."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _with_peak(function: Callable[..., T], *arguments: Any) -> tuple[T, float]:
    result = function(*arguments)
    if sys.platform == "linux":  # Its `ru_maxrss` starts from the parent's.
        return result, megabytes(int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]))
    return result, megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


@cache
def _temporary() -> tempfile.TemporaryDirectory:
    made = tempfile.TemporaryDirectory()
    atexit.register(made.cleanup)
    return made


def _commit() -> str:
    command = ["git", "rev-parse", "--short", "HEAD"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def _processor() -> str:
    info = Path("/proc/cpuinfo")  # Linux alone has it, and tells `platform` nothing.
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor()
