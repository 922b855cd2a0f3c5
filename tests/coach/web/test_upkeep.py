"""Looking after a study's database, and what its exports then hold."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import teamenvs
from coach.web.store import Store
from tests.coach.web.participants import Simulated, at_step, edit, in_game, table
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"


def columns(store):
    tables = [row[0] for row in store.run("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")]
    return {name: [row[1:4] for row in store.run(f"PRAGMA table_info({name})")] for name in tables}


def test_a_database_of_version_1_exports_untouched_and_is_upgraded_to_resume(tmp_path, serve, run):
    for sample in SAMPLES.glob("study_v1*"):
        shutil.copy(sample, tmp_path)
    run("study export study_v1.sqlite")
    assert (tmp_path / "study_v1.sqlite").read_bytes() == (SAMPLES / "study_v1.sqlite").read_bytes()
    scores, answers = table("results/scores.csv"), table("results/answers.csv")
    assert [(row["group"], row["score"]) for row in scores] == [("coached", "11"), ("control", "10"), ("coached", "")]
    assert [row["comments"] for row in answers] == ["Fine.", "Fine.", ""]
    assert teamenvs.read_episodes("results/yard_episodes.csv", "study_v1_layout.toml").lengths.tolist() == [28, 30, 4]

    site = serve(tmp_path / "study_v1.toml")
    with closing(Store()) as new:
        assert columns(site.store) == columns(new)
    assert (site.store.value("PRAGMA user_version"), site.store.run("PRAGMA foreign_key_check")) == (2, [])
    run("study export study_v1.toml")
    assert (table("results/scores.csv"), table("results/answers.csv")) == (scores, answers)

    participant = Simulated(site, "newcomer")
    with participant.client.session_transaction() as session:
        participant.link_id = "unfinished"
        session["browser"] = participant.record().browser
    assert participant.reload()["step"] == 4
    assert participant.run().screen["code"] == "SAMPLE"
    run("study remove unfinished study_v1.toml")
    assert Simulated(site, "next").run(in_game).record().id == 4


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

    run("study export trial.toml")  # The coached two left during their fourth advice.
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
