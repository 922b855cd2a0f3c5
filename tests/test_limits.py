"""Each job stays near the memory limit, or is refused before it passes it."""

import atexit
import functools
import shutil
import tempfile
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.values.backup import Backup
from teamenvs import TooBigError
from teamenvs.catalog import parse_layout
from teamenvs.data.sharing import batch_for
from tests.support import SHED, fitted, hauling_layout, rescue_layout, scripted_episodes

TOWN = parse_layout(rescue_layout(24, dict.fromkeys(range(1, 17), 1), [0] * 4, horizon=30))
ENDLESS = parse_layout(hauling_layout(["A..B", "0.T1", "...."], carriers=2, horizon=100_000))


def play_batch():
    env = teamenvs.make_vec(TOWN, 2000, max_cycles=2)
    step = env.reset(seed=0)
    for _ in range(2):
        step = env.step(np.zeros((2000, 4), int))
    return step


@functools.cache
def episode_file():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    teamenvs.write_episodes(scripted_episodes(SHED, 10_000), path := f"{folder}/episodes.csv")
    return path


JOBS = {
    "make_vec": play_batch,
    "record": lambda: teamenvs.record(SHED, agents.scripted_team(SHED), 5000),
    "pooled": lambda: coach.fit(scripted_episodes(TOWN, 10), "pooled", rounds=2),
    "btil": lambda: coach.fit(scripted_episodes(TOWN, 10), "btil", max_updates=3),
    "read_episodes": lambda: teamenvs.read_episodes(episode_file(), SHED),
    "infer": lambda: coach.infer(fitted(SHED), scripted_episodes(SHED)),
}


def peak_of(job):
    tracemalloc.start()
    try:
        with suppress(TooBigError):
            job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", JOBS)
def test_a_job_knows_roughly_what_it_takes(name, monkeypatch):
    job = JOBS[name]
    job()
    peak = peak_of(job)
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", str(0.6 * peak / 1e9))
    with pytest.raises(TooBigError):
        job()
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", str(2 * peak / 1e9))
    job()


def test_a_huge_batch_is_refused_and_record_chooses_a_smaller_one():
    wide = parse_layout(rescue_layout(50, {1: 1}, [0] * 32, road_cells=99, horizon=1))
    with pytest.raises(TooBigError, match="a batch of 1,024 envs"):
        teamenvs.make_vec(wide)
    assert batch_for(wide, 500).num_envs == 7 and batch_for(SHED, 500).num_envs == 500


def test_long_episodes_are_refused_long_before_they_fill_the_memory():
    idle, steps = teamenvs.policy_team(lambda obs: steps.append(1) or np.zeros(len(obs), int), batched=True), []
    with pytest.raises(TooBigError, match="recording 1,000,000 episodes"):
        teamenvs.record(ENDLESS, idle, 1_000_000)
    assert len(steps) < 200


@pytest.mark.parametrize("strategy", ["plan", "value"])
def test_the_coachs_tables_count_together(strategy, monkeypatch):
    env, model = teamenvs.make_vec(SHED, 1), coach.fit(scripted_episodes(SHED, 50))
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", str(0.9 * Backup(model).nbytes / 1e9))
    monkeypatch.setattr(teamenvs.tabular, "table_bytes", lambda task: teamenvs.tabular._reachable(task).nbytes)
    with pytest.raises(TooBigError, match="the coach's table"):
        coach.CoachWrapper(env, model, strategy).reset()


def test_values_stop_once_they_have_settled(monkeypatch):
    model, sweeps, sweep = coach.fit(teamenvs.record(ENDLESS, agents.scripted_team(ENDLESS), 200)), [], Backup.__call__
    monkeypatch.setattr(Backup, "__call__", lambda self, later: sweeps.append(1) or sweep(self, later))
    values = model.value_table
    assert len(sweeps) < ENDLESS.horizon / 10
    np.testing.assert_allclose(Backup(model)(values), values, rtol=0, atol=1e-9)
