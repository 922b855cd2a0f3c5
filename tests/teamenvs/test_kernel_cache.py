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


def start(folder, *inner, before="", **variables):
    if inner or not (folder / "outer.py").exists():
        (folder / "inner.py").write_text(INNER.format(*inner or (0, "left right", 10)))
    if not (folder / "outer.py").exists():  # In older Numbas, a new time stamp alone would empty its cache.
        (folder / "outer.py").write_text(OUTER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONPATH": str(ROOT)} | variables
    command = [sys.executable, "-B", "-c", f"{before}\nimport outer"]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def run(*arguments, **options):
    """Return the kernel's result, and whether it came from the cache."""
    return start(*arguments, **options).communicate()[0].strip()


def test_a_kernel_is_compiled_again_when_another_file_changes_it(tmp_path):
    assert run(tmp_path, 0, "left right", 10) == "10 0"
    assert run(tmp_path, 0, "left right", "10  # Nothing that is compiled.") == "10 1"
    assert run(tmp_path, 0, "left right", 30) == "30 0"
    assert run(tmp_path, 5, "left right", 30) == "35 0"
    assert run(tmp_path, 5, "right left", 30) == "65 0"
    assert len(list(tmp_path.glob("cache/*/*.nbc"))) == 1


def test_processes_share_the_cache_and_damage_to_it_is_mended(tmp_path):
    assert [each.communicate()[0][:2] for each in (start(tmp_path), start(tmp_path))] == ["10", "10"]
    for suffix in "nbc", "nbi":
        (path,) = tmp_path.glob(f"cache/*/*.{suffix}")
        content = bytearray(path.read_bytes())
        code = max(content.find(b"\x7fELF"), 0) + 64  # Within the machine code, the pickle around it stays valid.
        content[code : code + 64] = b"\xcc" * 64
        path.write_bytes(content)
        assert run(tmp_path) == "10 0"
    assert run(tmp_path) == "10 1"


def test_a_full_disk_stops_nothing(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert run(tmp_path, before=full) == "10 0"
    assert not list(tmp_path.glob("cache/*/*.nbc"))
    assert run(tmp_path) == "10 0"


def test_a_kernel_runs_where_no_folder_can_be_written(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # A file, which stops even root.
    assert run(tmp_path, **dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(blocked))) == "10 0"
