import os
import subprocess
import sys

from tests.support import ROOT

OUTER = """
from inner import OFFSET, Pair, scaled
from teamenvs.common.jit import kernel

@kernel
def compute(pair):
    return scaled(pair.left) + OFFSET

print(compute(Pair(1, 2)), sum(compute.stats.cache_hits.values()))
"""
INNER = """
from collections import namedtuple
from teamenvs.common.jit import subkernel

OFFSET, Pair = {}, namedtuple("Pair", "{}")

@subkernel
def scaled(value):
    return value * {}
"""


def run(folder, *inner):
    if not (folder / "outer.py").exists():  # A new time stamp alone would empty its cache.
        (folder / "outer.py").write_text(OUTER)
    (folder / "inner.py").write_text(INNER.format(*inner))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "-B", "outer.py"], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_a_kernel_is_compiled_again_when_another_file_changes_it(tmp_path):
    assert run(tmp_path, 0, "left right", 10).stdout == "10 0\n"
    assert run(tmp_path, 0, "left right", 10).stdout == "10 1\n"
    assert run(tmp_path, 0, "left right", 30).stdout == "30 0\n"
    assert run(tmp_path, 5, "left right", 30).stdout == "35 0\n"
    assert run(tmp_path, 5, "right left", 30).stdout == "65 0\n"


def test_a_damaged_cache_is_named_and_mended(tmp_path):
    run(tmp_path, 0, "left right", 10)
    for suffix, kept in ("nbc", 100), ("nbi", 0):
        (path,) = tmp_path.glob(f"cache/*/*.{suffix}")
        path.write_bytes(path.read_bytes()[:kept])
        done = run(tmp_path, 0, "left right", 10)
        assert done.stdout == "10 0\n"
        assert str(path.parent) in done.stderr


def test_code_that_another_process_has_yet_to_replace_is_not_loaded(tmp_path):
    run(tmp_path, 0, "left right", 10)
    run(tmp_path, 0, "left right", 30)
    older, newer = sorted(tmp_path.glob("cache/*/*.nbc"), key=lambda path: path.stat().st_mtime)
    newer.write_bytes(older.read_bytes())
    assert run(tmp_path, 0, "left right", 30).stdout == "30 0\n"
