"""What several test files share. The expensive parts are made once per process."""

import os
from functools import cache
from pathlib import Path

import pytest

import agents
import coach
import teamenvs

ROOT = Path(__file__).parents[1]
TEAM_TASKS = ("movers", "cleanup", "flood", "blackout")


def needs(is_there, what):
    """Skip a test that lacks something optional; in CI, fail instead."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def reference(name):
    """The path of a file of the TIC authors' data, which lives beside the repository."""
    path = ROOT.parent / "shared" / "reference" / name
    needs(path.exists(), f"the reference data in ../shared/reference ({name})")
    return path


@cache
def scripted_episodes(task, count=500, seed=0):
    return teamenvs.record(task, agents.scripted_team(task), count, seed)


@cache
def fitted(task, learner="pooled"):
    """A model of the scripted team. Its values are computed on first use, and then kept."""
    return coach.fit(scripted_episodes(task).keep_labels(0.3), learner)
