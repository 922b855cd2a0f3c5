"""Databases that earlier releases wrote, with simulated participants, and what those releases exported from them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from coach.web.store import SCHEMA_VERSION, Store
from teamenvs import InputError
from tests.coach.web.participants import Simulated, edit, in_game
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"


@pytest.fixture
def stored(tmp_path):
    for sample in SAMPLES.glob("study_v*"):
        shutil.copy(sample, tmp_path)
    return tmp_path


def columns(store):
    tables = [row[0] for row in store.run("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]
    return {name: [row[1:4] for row in store.run(f"PRAGMA table_info({name})")] for name in tables}


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def returning(site, link_id):
    participant = Simulated(site, "newcomer")
    with participant.client.session_transaction() as session:
        participant.link_id = link_id
        session["browser"] = participant.record().browser
    participant.reload()
    return participant


@pytest.mark.parametrize("name", ["study_v1", "study_v2", "study_v2_collection"])
def test_a_database_exports_the_same_files_before_and_after_its_upgrade(stored, serve, run, name):
    expected = shutil.copytree(SAMPLES / "study_exports" / name, "earlier")
    run(f"study export {name}.sqlite")
    assert files("results") == files(expected) != {}
    assert Path(f"{name}.sqlite").read_bytes() == (SAMPLES / f"{name}.sqlite").read_bytes()

    store = serve(stored / f"{name}.toml").store
    with closing(Store()) as new:
        assert columns(store) == columns(new)
    assert (store.value("PRAGMA user_version"), store.run("PRAGMA foreign_key_check")) == (SCHEMA_VERSION, [])
    run(f"study export {name}.toml -o earlier")
    assert files("earlier") == files("results")


@pytest.mark.parametrize(("name", "next_number"), [("study_v1", 4), ("study_v2", 7)])
def test_a_game_that_was_under_way_goes_on(stored, serve, run, name, next_number):
    participant = returning(site := serve(stored / f"{name}.toml"), "unfinished")
    assert participant.screen["step"] == 4
    assert participant.run().screen["code"] == "SAMPLE"
    run(f"study remove unfinished {name}.toml")
    assert Simulated(site, "next").run(in_game).record().id == next_number


def test_a_study_that_has_begun_keeps_the_coach_that_was_then_the_default(stored, serve):
    arena = (site := serve(path := stored / "study_v2.toml")).runners[0].arena
    assert (arena.strategy, arena.p_accept, arena.cost, arena.delta) == ("plan", [0.9, 1], 1, -0.9)
    assert Simulated(site, "released").screen["step"] == 3
    edit(path, "delta", 'strategy = "plan"\ndelta')
    assert serve(path).runners[0].arena.coaching == arena.coaching
    edit(path, "delta", 'accept = "infer"\ndelta')
    with pytest.raises(InputError, match=r'accept of task 1 was 0.9, and is now "infer"'):
        serve(path)


def test_the_log_that_a_killed_server_of_version_1_left_is_taken_in_and_never_dropped(tmp_path, serve, run):
    for sample in SAMPLES.glob("study_v1*.toml"):
        shutil.copy(sample, tmp_path)
    with closing(sqlite3.connect(shutil.copy(SAMPLES / "study_v1.sqlite", "live"), isolation_level=None)) as live:
        live.executescript("PRAGMA journal_mode = WAL; UPDATE participants SET code = 'LATE'")
        shutil.copy("live", "away.sqlite")
        shutil.copy("live-wal", "study_v1.sqlite-wal")
    assert "was moved away" in run("study serve study_v1.toml --port 0", 2).err
    Path("away.sqlite").rename("study_v1.sqlite")
    assert serve(tmp_path / "study_v1.toml").store.value("SELECT min(code) FROM participants") == "LATE"
    assert [path.name for path in tmp_path.glob("*.sqlite*")] == ["study_v1.sqlite"]
