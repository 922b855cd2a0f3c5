"""Looking after a study's database, and what its exports then hold."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import teamenvs
from coach.web.server import sole_server
from coach.web.store import Store
from tests.coach.web.participants import Simulated, at_step, edit, in_game, table


def test_a_path_is_never_read_as_a_uri(tmp_path):
    """A URI cannot name a Windows share. This is the nearest path that other systems have."""
    with closing(Store(path := Path(f"/{tmp_path}/100% sure?.sqlite"))), closing(Store.snapshot(path)) as copy:
        assert copy.value("SELECT count(*) FROM participants") == 0


def test_another_programs_write_lock_holds_up_no_reader_and_loses_no_step(tmp_path, collection, run):
    participant = Simulated(collection, "a").run(at_step(1))
    collection.store.patience = 0.05
    with closing(sqlite3.connect(tmp_path / "collection.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert participant.post(do="step", action=0).status_code == 503
        assert participant.reload()["step"] == 1
        assert collection.store.value("PRAGMA busy_timeout") == 0
        run("study export collection.toml")
    assert participant.send(do="step", action=0)["step"] == 2


def test_removal_leaves_no_trace_and_no_number_to_reuse(tmp_path, collection, run):
    leaver = Simulated(collection, "7", comment="My secret.").run()
    run("study export collection.toml")
    assert "For participant number 1, add --number" in run("study remove 1 collection.toml", 2).err
    run("study remove 7 collection.toml")
    assert b"My secret" not in (tmp_path / "collection.sqlite").read_bytes()
    assert leaver.reload()["kind"] == "consent"

    Path("results/other_episodes.csv").touch()
    assert "other_episodes.csv is not part of this export" in run("study export collection.toml").err
    assert not Path("results/yard_episodes.csv").exists()
    assert table("results/answers.csv") == table("results/scores.csv") == []
    assert Simulated(collection, "next").run(at_step(2)).record().id == 2
    run("study remove 2 collection.toml --number")
    assert collection.store.value("SELECT count(*) FROM steps") == 0


def test_a_released_participant_goes_on_in_the_next_browser_only(collection, run):
    old = Simulated(collection, "a").run(at_step(3))
    run("study release a collection.toml")
    run("study release a collection.toml")
    assert "was released" in old.post(do="step", action=0).json["error"]
    assert "was released" in old.client.get("/api/screen?participant=a").json["error"]
    assert Simulated(collection, "a").screen["step"] == 3
    assert "another browser" in old.post(do="step", action=0).json["error"]
    Simulated(collection, "").run(in_game)
    assert "came with no id" in run("study release 2 collection.toml --number", 2).err


def test_a_backup_is_the_whole_study_and_replaces_nothing(tmp_path, collection, run):
    Simulated(collection, "a").run(at_step(3))
    assert "1 participant" in run("study backup collection.toml").err
    (copy,) = tmp_path.glob(f"collection-{time.strftime('%Y')}*.sqlite")
    assert copy.stat().st_mode & 0o777 == 0o600
    run(f"study export {copy.name}")
    assert table("results/scores.csv")[0]["steps"] == "3"
    assert "already exists" in run("study backup collection.toml -o collection.sqlite", 2).err


@pytest.mark.parametrize("typed", ["-a1", "--x", "'-a1"])
def test_an_id_may_begin_with_a_hyphen(collection, run, typed):
    Simulated(collection, typed.lstrip("'")).run(in_game)
    assert "participant 1" in run(f"study release {typed} collection.toml").err
    assert "Removed participant 1" in run(f"study remove {typed} collection.toml").err


DIES_IN_A_WRITE = """
import os, sqlite3
database = sqlite3.connect("collection.sqlite", isolation_level=None)
database.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE steps SET time = zeroblob(3000); DELETE FROM answers")
os._exit(0)
"""


@pytest.mark.parametrize("damage", [None, "overwritten", "deleted"])
def test_a_restored_backup_is_safe_from_the_journal_of_a_killed_server(collection, serve, run, damage):
    Simulated(collection, "a").run(at_step(3))
    run("study backup collection.toml -o saved.sqlite")
    run("study export collection.toml -o before")
    Simulated(collection, "b").run()
    subprocess.run([sys.executable, "-c", DIES_IN_A_WRITE], check=True)
    assert Path("collection.sqlite-journal").stat().st_size
    if damage:
        Path("collection.sqlite").unlink()
    if damage == "overwritten":
        Path("collection.sqlite").write_bytes(b"?" * 9000)
    backup = Path("saved.sqlite").read_bytes()

    assert "Restored 1 participant" in run("study restore saved.sqlite collection.toml").err
    assert Path("saved.sqlite").read_bytes() == backup
    assert Path("collection.sqlite").stat().st_mode & 0o777 == 0o600
    run("study export collection.toml -o after")
    assert table("after/scores.csv") == table("before/scores.csv")
    site, (kept,) = serve(Path("collection.toml")), Path().glob("collection-replaced-*")
    assert site.store.value("PRAGMA integrity_check") == "ok"
    if not damage:
        run(f"study export {kept} -o kept")
        assert [row["age"] for row in table("kept/answers.csv")] == ["30", "30"]
        assert Simulated(site, "c").run(in_game).record().id == 3


def test_no_backup_brings_back_somebody_who_was_removed(collection, run):
    Simulated(collection, "leaver").run(at_step(1))
    Simulated(collection, "stayer").run(in_game)
    run("study backup collection.toml -o saved.sqlite")
    run("study remove leaver collection.toml")
    for _ in range(2):
        assert "Restored 1 participant" in run("study restore saved.sqlite collection.toml").err
        assert b"leaver" not in Path("collection.sqlite").read_bytes()


def test_a_restore_that_would_do_harm_is_refused(tmp_path, collection, trial, run):
    Simulated(collection, "a").run(in_game)
    run("study backup collection.toml -o saved.sqlite")
    Path("cut.sqlite").write_bytes(Path("saved.sqlite").read_bytes()[:9000])
    before = {path: path.read_bytes() for path in tmp_path.glob("*.sqlite")}
    for arguments, message in [
        ("trial.sqlite collection.toml", "of another study"),
        ("cut.sqlite collection.toml", "cut.sqlite: cannot use"),
        ("collection.toml saved.sqlite", "name the backup first"),
        ("collection.sqlite collection.toml", "name the backup first"),
        ("saved.sqlite", "no study file study.toml"),
    ]:
        assert message in run(f"study restore {arguments}", 2).err
    with sole_server(Path("collection.toml")):
        assert "being served" in run("study restore saved.sqlite collection.toml", 2).err
    assert {path: path.read_bytes() for path in tmp_path.glob("*.sqlite")} == before


def test_status_and_report_show_where_each_group_stands(trial, run):
    assert run("study status trial.toml").out.splitlines()[-1].split() == ["total", "0", "0", "0"]
    for participant in [Simulated(trial, name).run(in_game) for name in "abcd"]:
        participant.run(at_step(2)).send(do="step", action=0) if participant.record().is_coached else participant.run()
    Simulated(trial, "e").send(do="consent")
    stages = json.loads(run("study status trial.toml --json").out)["stages"]
    assert {stage: [*counts.values()] for stage, counts in stages.items()} == {
        "demographics": [1, 0, 0],
        "yard test 1": [0, 0, 2],
        "yard test 2": [0, 0, 0],
        "survey": [0, 0, 0],
        "done": [0, 2, 0],
    }
    rows = [line.split()[:3] for line in run("study report trial.toml").out.splitlines()]
    assert ["control", "2", "2"] in rows and ["coached", "2", "0"] in rows

    run("study export trial.toml")  # The coached two left with a fourth advice given.
    counts = [int(row["interventions"]) for row in table("results/scores.csv")]
    assert counts == teamenvs.read_episodes("results/yard_episodes.csv", "yard.toml").interventions.tolist()
    assert max(counts) == 3


@pytest.fixture
def reworded(tmp_path, serve, collection):
    """The second participant consents to the first words, and rates the second."""
    path = tmp_path / "collection.toml"
    Simulated(collection, "a", seed=0).run()
    between = Simulated(collection, "b", seed=4).run(in_game)
    edit(path, "Agree?", "Truly agree?")
    edit(path, "We worked well together.", "We worked badly. " + "WWW and more words " * 25)
    edit(path, "Small collection", "A long title about teamwork " * 9)
    between.move_to(site := serve(path))
    between.run()
    Simulated(site, "c").send(do="consent")


def test_every_wording_is_kept_with_its_answers(reworded, run):
    run("study export collection.toml")
    rows = [
        (row["consent text (wording)"], row["fluent"], row["fluent (wording)"]) for row in table("results/answers.csv")
    ]
    assert rows == [("1", "1", "1"), ("1", "5", "2"), ("2", "", "")]
    texts = {(row["item"], row["wording"]): row["text"] for row in table("results/wordings.csv")}
    assert (texts["consent text", "1"], texts["fluent", "1"]) == ("Agree?", "We worked well together.")

    statements = json.loads(run("study report collection.toml --json").out)["statements"]
    assert {key: (each["text"][:14], each["groups"]["all"]["mean"]) for key, each in statements.items()} == {
        "fluent (wording 1)": ("We worked well", 1),
        "fluent (wording 2)": ("We worked badl", 5),
    }
    for chart in ("scores", "answers"):
        with Image.open(f"results/{chart}.png") as image:
            left, top, right, bottom = ImageOps.invert(image.convert("L")).getbbox()
            assert 0 < left < right < image.width < 1500 and 0 < top < bottom < image.height
