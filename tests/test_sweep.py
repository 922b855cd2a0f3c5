"""Runs `sweep.py`. `make test-bounds` does so on every family, under NUMBA_BOUNDSCHECK=1."""

import subprocess
import sys

from tests.support import ROOT


def test_every_public_function_survives_wrong_arrays():
    """In a process of its own, as a fault may be a crash."""
    done = subprocess.run([sys.executable, "-m", "tests.sweep"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
