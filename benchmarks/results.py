"""Taking a benchmark's figures and keeping them, so that the manual can be checked against them."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "results"
_CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []
_printed: list[str] = []


def save_results(name: str, figures: dict[str, Any]) -> None:
    """Write `results/NAME.json`, with the commit and the processor. NumPy's numbers and arrays become plain ones."""
    commit = subprocess.run(["git", "rev-parse", "--short", "HEAD"], cwd=FOLDER.parent, capture_output=True, text=True)
    results = {"commit": commit.stdout.strip(), "processor": processor(), "figures": figures}
    FOLDER.mkdir(exist_ok=True)
    text = json.dumps(results, indent=1, ensure_ascii=False, default=lambda value: value.tolist())
    (FOLDER / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table, and keep it for `save_tables`."""
    _printed.append(f"| {' | '.join(map(str, cells))} |")
    print(_printed[-1], flush=True)


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]] = ()) -> None:
    """Begin a table. `print_row` can add to it."""
    print()
    print_row(*(header := list(header)))
    print("|---" * len(header) + "|")
    for row in rows:
        print_row(*row)


def save_tables(name: str) -> None:
    """Save the rows that were printed, for a benchmark whose tables the manual shows as they are."""
    save_results(name, {"rows": _printed})


def use_cores(count: int | None) -> None:
    """Pin this thread to its first `count` cores, or free it. macOS cannot."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, _CORES[:count])


def megabytes(max_rss: int) -> float:
    """Convert `ru_maxrss`, which macOS gives in bytes and Linux in kilobytes."""
    return max_rss / (1e6 if sys.platform == "darwin" else 1e3)


def processor() -> str:
    info = Path("/proc/cpuinfo")  # Linux alone has it, and tells `platform` nothing.
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor()
