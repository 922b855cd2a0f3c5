"""Reports go to stdout; progress and notes go to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coach.progress import progress_bar as progress_bar


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(report: Mapping[str, Any]) -> None:
    """JSON has no infinity or NaN, so they become null."""
    print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is aligned left, and the others right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="   ")


def print_scores(summaries: Mapping[str, Mapping[str, float]]) -> None:
    """Print the result of `Evaluation.summary` for each named row."""
    columns = ("reward", "interventions", "objective")
    rows = ([name, *(with_interval(row, key) for key in columns)] for name, row in summaries.items())
    print_table(["mean +- 95%", *columns], rows)


def with_interval(figures: Mapping[Any, Any], key: str) -> str:
    return f"{figures[key]:z.2f} +- {figures[f'{key}_ci95']:.2f}".replace("nan", "n/a")
