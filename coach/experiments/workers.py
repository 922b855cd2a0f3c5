"""Running jobs in this process, in several, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent import futures
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle

from teamenvs import InputError
from teamenvs.common.errors import check_count, import_extra

DEFAULT_JOBS = min(os.cpu_count() or 1, 4)  # Each may need over a gigabyte.
_PATIENCE = 3.0  # Seconds without a result, before we ask whether the cluster has workers.

Finished = Generator[tuple[int, Any], None, None]
_one_at_a_time = threading.Lock()


class WorkerError(OSError):
    """A worker died, or the scheduler cannot be reached."""


def run_all(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int = 1, scheduler: str | None = None
) -> Finished:
    """Start the items in order, and yield each one's index and result as it ends. Closing stops the rest.

    The function and the items may come from a notebook, or from modules in the working folder.
    """
    processes = min(check_count("jobs", jobs), len(items))
    if not items or (scheduler is None and processes == 1):
        return ((index, function(item)) for index, item in enumerate(items))
    packed = _pack(function), [*map(_pack, items)]
    return _in_processes(*packed, processes) if scheduler is None else _on_cluster(*packed, scheduler)


def search_in(folder: str) -> None:
    """Let users' modules be imported from `folder`. It comes last, so that their `agents/` cannot hide ours."""
    if folder not in sys.path:
        sys.path.append(folder)


def _pack(value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(f"the work cannot be sent to other processes ({error}); run it with jobs=1") from error


def _call(folder: str, function: bytes, item: bytes) -> Any:
    """Jobs share their process's tables and plans, so a worker's threads must take turns."""
    search_in(folder)
    with _one_at_a_time:
        return pickle.loads(function)(pickle.loads(item))


def _in_processes(function: bytes, items: list[bytes], processes: int) -> Finished:
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    started = context.RawValue("b", False)
    pool = futures.ProcessPoolExecutor(processes, context, _hold_lifeline, (lifeline, started))
    with pool, lifeline, our_end:
        try:
            indices = {pool.submit(_call, os.getcwd(), function, item): index for index, item in enumerate(items)}
            for future in futures.as_completed(indices):
                yield indices[future], future.result()
        except futures.BrokenExecutor as error:
            if not started.value:
                raise WorkerError(
                    "the worker processes could not start. Each imports your script first, so it must be a file "
                    'whose work is under `if __name__ == "__main__":`. Or use jobs=1'
                ) from error
            raise WorkerError("a worker process died, perhaps for want of memory; run the command again") from error
        pool.shutdown()


def _hold_lifeline(lifeline: Connection, started: Any) -> None:
    """End this worker as soon as the run closes its end of the pipe, or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    started.value = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(function: bytes, items: list[bytes], address: str) -> Finished:
    distributed = import_extra("distributed", "dask")
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("the scheduler's address is empty; expected one such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        shared = client.submit(bytes, function, pure=False)  # It may be large: send it once.
        indices = {
            client.submit(_call, os.getcwd(), shared, item, priority=-index, pure=False): index
            for index, item in enumerate(items)
        }
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in indices:
            future.add_done_callback(ended.put)
        try:
            for _ in indices:
                future = _next_to_end(ended, client, address)
                yield indices[future], future.result()
        except (distributed.KilledWorker, futures.CancelledError) as error:
            raise WorkerError(f"the Dask cluster gave up on a job; run the command again ({error})") from error


def _next_to_end(ended: queue.SimpleQueue[Any], client: Any, address: str) -> Any:
    """Workers may be queued for hours, so an empty cluster is waited for, but not in silence."""
    is_told = False
    while True:
        try:
            return ended.get(timeout=_PATIENCE)
        except queue.Empty:
            if not is_told and client.status == "running" and not client.nthreads():
                logging.getLogger(__name__).warning(
                    "The Dask cluster at %s has no workers. Waiting for one: start some, or stop with Ctrl-C.", address
                )
                is_told = True
