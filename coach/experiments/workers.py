"""Running jobs in this process, in several, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import lru_cache, partial
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle

from coach.experiments.sources import loaded_sources, search_in
from teamenvs import InputError
from teamenvs.common.errors import check_count, import_extra

DEFAULT_JOBS = min(os.cpu_count() or 1, 4)  # Each may need over a gigabyte.

Submit = Callable[[bytes], futures.Future[Any]]
_one_at_a_time = threading.Lock()
_unpack = lru_cache(maxsize=1)(pickle.loads)  # A worker keeps its function, and so a model in it is solved only once.


class WorkerError(OSError):
    """A worker died, or the scheduler cannot be reached."""


def run_all(
    function: Callable[[Any], Any], items: Sequence[Any], jobs: int = 1, scheduler: str | None = None
) -> Generator[tuple[int, Any], None, None]:
    """Start the items in order, and yield each one's index and result as it ends. Closing stops the rest.

    The function and the items may come from a notebook, or from modules in the working folder.
    """
    processes = min(check_count("jobs", jobs), len(items))
    if not items or (scheduler is None and processes == 1):
        yield from enumerate(map(function, items))
        return
    try:
        packed, *packed_items = map(cloudpickle.dumps, (function, *items))
    except Exception as error:
        raise InputError(f"the work cannot be sent to other processes ({error}); run it with jobs=1") from error
    call = partial(_call, os.getcwd(), loaded_sources(os.getcwd()))
    with _processes(call, packed, processes) if scheduler is None else _cluster(call, packed, scheduler) as submit:
        indices = {submit(item): index for index, item in enumerate(packed_items)}
        for future in futures.as_completed(indices):
            yield indices[future], future.result()


def _call(folder: str, sources: dict[str, str], function: bytes, item: bytes) -> Any:
    """Jobs share their process's tables and plans, so a worker's threads must take turns."""
    search_in(folder)
    with _one_at_a_time:
        job = partial(_unpack(function), pickle.loads(item))
        if changed := [name for name, own in loaded_sources(folder).items() if sources.get(name, own) != own]:
            raise InputError(
                f"a worker runs other code than this command does: {' and '.join(changed)} changed. Reload an edited "
                "module, or restart the workers with the same version on each"
            )
        return job()


@contextmanager
def _processes(call: Callable[..., Any], function: bytes, count: int) -> Iterator[Submit]:
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    with futures.ProcessPoolExecutor(count, context, _hold_lifeline, (lifeline,)) as pool, lifeline, our_end:
        try:
            yield partial(_submit, pool, call, function)
        except futures.BrokenExecutor as error:
            raise WorkerError(
                "a worker process died. If it ran out of memory, run the command again. Each imports your script "
                'first, so that must be a file whose work is under `if __name__ == "__main__":`. Or use jobs=1'
            ) from error
        pool.shutdown()


def _submit(pool: futures.Executor, *job: Any) -> futures.Future[Any]:
    """A worker that this starts inherits a block on Ctrl-C, which would otherwise end its imports with a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        return pool.submit(*job)
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(*job)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def _hold_lifeline(lifeline: Connection) -> None:
    """End this worker as soon as the run closes its end of the pipe, or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(call: Callable[..., Any], function: bytes, address: str) -> Iterator[Submit]:
    distributed = import_extra("distributed", "dask")
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("the scheduler's address is empty; expected one such as tcp://127.0.0.1:8786")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():  # They may be queued for hours.
            logging.getLogger(__name__).warning(
                "The Dask cluster at %s has no workers. Waiting for one: start some, or stop with Ctrl-C.", address
            )
        shared = client.submit(bytes, function, pure=False)  # It may be large: send it once.
        try:
            yield partial(client.get_executor(pure=False).submit, call, shared)
        except (distributed.KilledWorker, futures.CancelledError) as error:
            raise WorkerError(f"the Dask cluster gave up on a job; run the command again ({error})") from error
