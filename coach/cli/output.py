"""Reports go to stdout; progress and notes go to stderr."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numba.core.event import Event, Listener

from coach.progress import progress_bar as progress_bar


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(report: Mapping[str, Any]) -> None:
    print(json.dumps(_finite(report)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is aligned left, and the others right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="   ")


def print_scores(summaries: Mapping[str, Mapping[str, float]]) -> None:
    """Print the result of `Evaluation.summary` for each named row."""
    columns = ("reward", "interventions", "objective")
    print_table(
        ["mean +- 95%", *columns],
        [
            [name, *(f"{row[key]:.2f} +- {row[f'{key}_ci95']:.2f}".replace("nan", "n/a") for key in columns)]
            for name, row in summaries.items()
        ],
    )


class CompilationNotice(Listener):
    """Explains the wait, once, when Numba has to compile."""

    _has_spoken = False

    def on_start(self, event: Event) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            say("Compiling kernels. This takes up to a minute; later runs load them from Numba's cache.")

    def on_end(self, event: Event) -> None:
        pass


def _finite(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
