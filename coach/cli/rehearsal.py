"""Compiling the coach's kernels on a second core, while a first run is still busy with the env's and the team's.

Numba compiles one kernel at a time in a process. So another process coaches a stand-in model for a moment, and the
kernels reach this one through the cache on disk. If it fails or is late, this one compiles them itself.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from numba.core.event import Event, Listener, install_listener

import agents
import coach
import teamenvs
from teamenvs.common.threads import cores
from teamenvs.tabular import is_small


@contextmanager
def compiling_ahead(task: str) -> Iterator[None]:
    """Meanwhile, the first kernel that is not in the cache starts a rehearsal of `task`. That ends with the block."""
    starter = _Starter(task)
    try:
        with install_listener("numba:compile", starter):
            yield
    finally:
        if starter.process:
            starter.process.kill()
            starter.process.wait()


class _Starter(Listener):
    def __init__(self, task: str) -> None:
        self._task = task
        self.process: subprocess.Popen[bytes] | None = None

    def on_start(self, event: Event) -> None:
        if self.process is None and cores() > 1 and event.data["dispatcher"].stats.cache_path:
            quiet = subprocess.DEVNULL
            with suppress(OSError):
                self.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, self._task],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=quiet, stdout=quiet, stderr=quiet,
                )  # fmt: skip

    def on_end(self, event: Event) -> None:
        pass


class _Aimless(coach.Model):
    """Acts at random, and keeps its intents."""

    def policy(self, states: np.ndarray) -> np.ndarray:
        actions = len(self.task.actions)
        return np.full((len(states), *self.first_intents.shape, actions), 1 / actions)

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.tile(np.eye(len(self.task.intents)), (len(after), self.task.num_agents, 1, 1))

    def summary(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((len(states), 1), np.int16)

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.empty((0, self.task.num_agents), np.int64), np.empty((0, len(self.task.fields)), np.int16)


def rehearse(task: teamenvs.Task) -> None:
    """Call the kernels of the demo's coaches and centralized team, which are the last half of all, in that order."""
    if is_small(task):
        teamenvs.tabulate(task)
        task.horizon = 2  # So that there is little to solve.
        model = _Aimless(task, np.full((task.num_agents, len(task.intents)), 1 / len(task.intents)))
        env = teamenvs.make_vec(task, 1)
        for strategy in None, "once":
            coach.CoachWrapper(env, model, strategy, cost=0, delta=-1).reset(seed=0)  # So that it advises.
        teamenvs.record(env, agents.CentralizedTeam(env), 1)


if __name__ == "__main__":
    gc.disable()  # It lives for seconds.
    rehearse(teamenvs.load_task(sys.argv[1]))
