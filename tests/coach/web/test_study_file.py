"""Study files, and what their databases pin."""

import sqlite3
from contextlib import closing

import pytest

from coach.web.opening import open_study
from coach.web.results import read_results
from coach.web.stages import study_stages
from coach.web.study_file import parse_study, write_template
from teamenvs import InputError
from tests.coach.web.participants import Simulated, at_step, in_game, write_study
from tests.support import fitted


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def template(folder, kind):
    write_template(kind, path := folder / "study.toml")
    return parse_study(path.read_text(), "study.toml")


def outline(study):
    return [stage.role if stage.kind == "game" else stage.kind for stage in study_stages(study)]


def test_the_collection_template(tmp_path):
    study = template(tmp_path, "collection")
    assert outline(study) == ["consent", "demographics", *["tutorial", *["test", "review"] * 4] * 2, "survey", "done"]
    assert [block.task for block in study.blocks] == ["movers", "flood"]


def test_the_trial_template(tmp_path):
    study = template(tmp_path, "trial")
    assert outline(study) == ["consent", "demographics", *["tutorial", "practice", *["test"] * 3] * 2, "survey", "done"]
    assert [block.coaching for block in study.blocks] == [("value", 0.9, 1, 5), ("value", 0.9, 0, 0.1)]
    assert [each.coached_only for each in study.survey if each.kind == "scale"] == [False] * 3 + [True] * 6


def test_a_template_replaces_no_file(tmp_path):
    (path := tmp_path / "study.toml").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_template("trial", path)
    assert path.read_text() == "mine"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('kind = "trial"', 'kind = "trail"', "did you mean 'trial'"),
        ('kind = "trial"', 'kind = "collection"', "tasks entry 1: accept belongs in a trial"),
        ("title", "titel", "did you mean 'title'"),
        ('"Agree?"', '" "', "consent text is empty"),
        ('"Agree?"', '"Agree?', "not valid TOML"),
        ("seed = 1", "ask_every = 3", "belongs in a collection study"),
        ("accept = 0.9", "accept = 1.5", "tasks entry 1: accept must be a finite number from 0 to 1"),
        ("accept = 0.9", "cost = nan", "cost must be a finite number"),
        ("accept = 0.9", "trials = -1", "trials must be a whole number from 1 to 100"),
        ("accept = 0.9", "seat = 2", "tasks entry 1: seat must be a whole number from 0 to 1"),
        ("accept = 0.9", 'model = "none.npz"', "no model file"),
        ("accept = 0.9", 'model = "yard.toml"', "not a teamcoach model"),
        ("accept = 0.9", '[[tasks]]\ntask = "yard.toml"', "tasks entry 2: an earlier task is also named 'yard'"),
        ('"yard.toml"', '"mover"', "did you mean 'movers'"),
        ('"yard.toml"', '"none.toml"', "no layout file"),
        ('"yard.toml"', '"triage"', "cannot be played in the browser"),
        ('id = "age"', 'id = "fluent"', "more than one question has the id 'fluent'"),
        ('id = "age"', 'id = "group"', "the exported answers use that column"),
        ('kind = "scale"', 'kind = "choice"\noptions = ["a", "a"]', "survey entry 1: options must list two or more"),
        ("least = 18", "coached_only = true", "demographics entry 1: unknown key 'coached_only'"),
    ],
)
def test_a_mistake_is_named_and_makes_no_database(tmp_path, old, new, message):
    edit(path := write_study(tmp_path, "trial", 'task = "yard.toml"\naccept = 0.9'), old, new)
    with pytest.raises(InputError, match=f"trial.toml.*{message}"):
        open_study(path)
    assert not path.with_suffix(".sqlite").exists()


def test_a_file_saved_on_windows_is_the_same_study(tmp_path, serve, collection):
    Simulated(collection, "a").run(in_game)
    for path in tmp_path.glob("*.toml"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert serve(tmp_path / "collection.toml").study == collection.study


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("collection.toml", "trials = 2", "trials = 3", "trials of task 1"),
        ("collection.toml", 'id = "age"', 'id = "years"', "question age"),
        ("collection.toml", "simulated = true", "", "simulated"),
        ("yard.toml", "A...B", "A..B.", "layout of task 1"),
    ],
)
def test_the_design_may_change_only_until_somebody_consents(tmp_path, serve, collection, file, old, new, changed):
    original = (tmp_path / file).read_text()
    edit(tmp_path / file, old, new)
    Simulated(serve(tmp_path / "collection.toml"), "a").run(in_game)
    (tmp_path / file).write_text(original)
    with pytest.raises(InputError, match="1 participant.* another .*" + changed):
        open_study(tmp_path / "collection.toml")


def test_the_wording_may_change_while_a_game_is_under_way(tmp_path, serve, collection):
    participant = Simulated(collection, "a").run(at_step(3))
    before = participant.reload()
    edit(tmp_path / "collection.toml", "Small collection", "Renamed")
    participant.move_to(serve(tmp_path / "collection.toml"))
    assert participant.reload() == before | {"title": "Renamed"}


def test_a_model_of_another_task_is_refused(tmp_path):
    fitted("flood").save(tmp_path / "flood.npz")
    with pytest.raises(InputError, match="learned on 'flood'"):
        open_study(write_study(tmp_path, "trial", 'task = "yard.toml"\nmodel = "flood.npz"'))


@pytest.mark.parametrize("read", [open_study, read_results])
@pytest.mark.parametrize(
    ("damage", "message"),
    [("PRAGMA user_version = 2", "schema version 2.*upgrade"), ("PRAGMA application_id = 0", "not a teamcoach study")],
)
def test_a_newer_or_foreign_database_is_refused(tmp_path, collection, read, damage, message):
    with closing(sqlite3.connect(tmp_path / "collection.sqlite")) as database:
        database.execute(damage)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "collection.toml")


@pytest.mark.parametrize("read", [open_study, read_results])
def test_a_file_that_is_no_database_is_left_alone(tmp_path, read):
    (database := tmp_path / "collection.sqlite").write_text("Notes of mine. " * 20)
    with pytest.raises(InputError, match="not a database"):
        read(write_study(tmp_path, "collection", 'task = "yard.toml"'))
    assert database.read_text() == "Notes of mine. " * 20
