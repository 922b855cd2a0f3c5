"""A progress bar on stderr, for the commands and for training."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield a function to tell how many more are done, or else how many in all and of what total.

    Outside a terminal or a notebook, print the description alone.
    """
    from rich.console import Console  # Slow to import, and most programs show no bar.
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if is_plain := not (console.is_terminal or console.is_jupyter):
        print(description, file=sys.stderr, flush=True)
    counter = TaskProgressColumn("{task.completed:.0f}/{task.total:.0f}")  # Blank with no total.
    columns = TextColumn("{task.description}", markup=False), BarColumn(), counter, TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=is_plain, redirect_stdout=False) as bars:
        bar = bars.add_task(description, total=total)
        yield lambda done, of=None: bars.update(bar, completed=done, total=of) if of else bars.advance(bar, done)
