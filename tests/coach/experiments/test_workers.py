"""The table is the same however the work is spread, or interrupted."""

import pickle
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from distributed import LocalCluster

import teamenvs
from coach.experiments import run_benchmark
from coach.experiments.workers import WorkerError, run_all

COACHES = ["btil+plan", "entry:learn+plan"]

# While a file asks for it, the learner kills its process, once, or stalls.
ENTRY = """
import os, pathlib, time
import coach
HERE = pathlib.Path(__file__).parent

def learn(episodes):
    try:
        (HERE / "die").unlink()
        os.kill(os.getpid(), 9)
    except FileNotFoundError:
        pass
    while (HERE / "stall").exists():
        (HERE / "stalled").touch()
        time.sleep(0.05)
    return coach.fit(episodes)
"""


@pytest.fixture
def table(tiny, tmp_path, write_module):
    """Run the benchmark in a folder, and return its file."""
    write_module("entry", ENTRY)

    def run(folder, **options):
        run_benchmark(tmp_path / folder, [tiny, replace(tiny, name="reluctant", p_accept=0.7)], COACHES, **options)
        return (tmp_path / folder / "results.csv").read_bytes()

    return run


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_run_resumes_after_a_worker_is_killed(table, tmp_path):
    (tmp_path / "die").touch()
    with pytest.raises(WorkerError, match="a worker process died"):
        table("two", jobs=2)
    done = []
    assert table("two", reuse_own=True, progress=lambda count, _: done.append(count)) == table("one")
    assert 0 < done[0] < done[-1]


def test_a_killed_run_leaves_no_workers_and_resumes(table, tiny, tmp_path):
    (tmp_path / "stall").touch()
    (tmp_path / "scenario").write_bytes(pickle.dumps([tiny, replace(tiny, name="reluctant", p_accept=0.7)]))
    script = (
        "import pickle, coach.experiments as e;"
        f"e.run_benchmark('two', pickle.load(open('scenario', 'rb')), {COACHES}, jobs=2)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: (tmp_path / "stalled").exists() and any(tmp_path.glob("two/cells/[!.]*.json")))
            children = psutil.Process(run.pid).children()
        finally:
            run.kill()
    assert len(children) >= 2
    wait_until(lambda: not any(map(is_alive, children)))

    (tmp_path / "stall").unlink()
    done = []
    assert table("two", reuse_own=True, progress=lambda count, _: done.append(count)) == table("one")
    assert 0 < done[0] < done[-1]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_dask_cluster_gives_the_same_table_survives_a_death_and_refuses_old_code(table, tmp_path, write_module):
    expected = table("one")
    with LocalCluster(
        host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0", n_workers=1, threads_per_worker=2
    ) as cluster:
        (tmp_path / "die").touch()
        assert table("dask", scheduler=cluster.scheduler_address) == expected
        assert not (tmp_path / "die").exists()

        write_module("entry", ENTRY + "VERSION = 2")
        with pytest.raises(teamenvs.InputError, match="a worker runs other code than this command does: entry changed"):
            table("dask", scheduler=cluster.scheduler_address)


def test_a_cluster_with_no_workers_is_waited_for_aloud(caplog):
    with (
        LocalCluster(host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0", n_workers=0) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        results = pool.submit(list, run_all(lambda number: -number, [1], scheduler=cluster.scheduler_address))
        wait_until(lambda: "has no workers" in caplog.text)
        cluster.scale(1)
        assert results.result() == [(0, -1)]


def test_a_script_with_no_main_guard_is_told_so(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text("from coach.experiments.workers import run_all\nlist(run_all(abs, [1, 2], jobs=2))")
    error = subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    assert 'whose work is under `if __name__ == "__main__":`' in error


def test_an_absent_scheduler_is_reported():
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(WorkerError, match="cannot reach a Dask scheduler at tcp://127"):
            list(run_all(abs, [1], scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))
