"""A progress bar on stderr, for the commands and for training."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. Outside a terminal or a notebook, print the description alone."""
    from rich.console import Console  # Slow to import, and most programs show no bar.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if is_plain := not (console.is_terminal or console.is_jupyter):
        print(description, file=sys.stderr, flush=True)
    counter = [] if total is None else [MofNCompleteColumn()]
    columns = TextColumn("{task.description}", markup=False), BarColumn(), *counter, TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=is_plain, redirect_stdout=False) as progress:
        yield partial(progress.advance, progress.add_task(description, total=total))
