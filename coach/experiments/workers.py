"""Running jobs in this process, in several, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from multiprocessing.connection import Connection, wait
from typing import Any

from teamenvs import InputError
from teamenvs._core.errors import check_count, import_extra

DEFAULT_JOBS = min(os.cpu_count() or 1, 4)  # Each may need over a gigabyte.

Finished = Generator[tuple[int, Any], None, None]
_one_at_a_time = threading.Lock()


class WorkerError(OSError):
    """A worker died, or the scheduler cannot be reached."""


def run_all(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int = 1, scheduler: str | None = None
) -> Finished:
    """Start the items in order, and yield each one's index and result as it ends. Closing stops the rest."""
    processes = min(check_count("jobs", jobs), len(items))
    if scheduler is not None and items:
        return _on_cluster(function, items, scheduler)
    if processes > 1:
        return _in_processes(function, items, processes)
    return ((index, function(item)) for index, item in enumerate(items))


def _in_processes(function: Callable[[Any], Any], items: Sequence[Any], processes: int) -> Finished:
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    pool = futures.ProcessPoolExecutor(processes, context, _hold_lifeline, (lifeline,))
    with pool, lifeline, our_end:
        try:
            indices = {pool.submit(function, item): index for index, item in enumerate(items)}
            for future in futures.as_completed(indices):
                yield indices[future], future.result()
        except futures.BrokenExecutor as error:
            raise WorkerError("a worker process died, perhaps for want of memory; run the command again") from error
        pool.shutdown()


def _hold_lifeline(lifeline: Connection) -> None:
    """End this worker as soon as the run closes its end of the pipe, or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(function: Callable[[Any], Any], items: Sequence[Any], address: str) -> Finished:
    distributed = import_extra("distributed", "dask")
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("the scheduler's address is empty; expected one such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        shared = client.submit(_Parcel, function, pure=False)  # It may be large: send it once.
        indices = {
            client.submit(_call_alone, shared, _Parcel(item), priority=-index, pure=False): index
            for index, item in enumerate(items)
        }
        try:
            for future in distributed.as_completed(indices, loop=client.loop):
                yield indices[future], future.result()
        except (distributed.KilledWorker, futures.CancelledError) as error:
            raise WorkerError(f"the Dask cluster gave up on a job; run the command again ({error})") from error


class _Parcel:
    """Hides a value from Dask, which takes lists, tuples and dataclasses apart."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call_alone(function: _Parcel, item: _Parcel) -> Any:
    """Jobs share their process's tables and plans, so a worker's threads must take turns."""
    with _one_at_a_time:
        return function.value(item.value)
