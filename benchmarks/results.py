"""Keeping a benchmark's figures, so that the manual can be checked against them."""

import json
import platform
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "results"


def save_results(name: str, figures: dict[str, Any]) -> None:
    """Write `results/NAME.json`, with the commit and the processor. NumPy's numbers and arrays become plain ones."""
    commit = subprocess.run(["git", "rev-parse", "--short", "HEAD"], cwd=FOLDER.parent, capture_output=True, text=True)
    results = {"commit": commit.stdout.strip(), "processor": processor(), "figures": figures}
    FOLDER.mkdir(exist_ok=True)
    text = json.dumps(results, indent=1, default=lambda value: value.tolist())
    (FOLDER / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def megabytes(max_rss: int) -> float:
    """Convert `ru_maxrss`, which macOS gives in bytes and Linux in kilobytes."""
    return max_rss / (1e6 if sys.platform == "darwin" else 1e3)


def processor() -> str:
    info = Path("/proc/cpuinfo")  # Linux alone has it, and tells `platform` nothing.
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor()
