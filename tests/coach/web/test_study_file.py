"""Study files, and what their databases pin."""

import json
import sqlite3
from contextlib import closing

import pytest

from coach.web.opening import open_study
from coach.web.results import read_results
from coach.web.stages import study_stages
from coach.web.study_file import parse_study, write_template
from teamenvs import InputError
from teamenvs.common.settings import Section
from tests.coach.web.participants import Simulated, at_step, edit, in_game, write_study
from tests.support import fitted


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
        ("accept = 0.9", 'accept = "guess"', "tasks entry 1: accept must be a number from 0 to 1, or .infer."),
        ("seed = 1", 'id_parameter = ""\nrequire_id = true', "require_id needs an id_parameter"),
        ("accept = 0.9", "cost = nan", "cost must be a finite number"),
        ("accept = 0.9", "trials = -1", "trials must be a whole number from 1 to 100"),
        ("accept = 0.9", "seat = 2", "tasks entry 1: seat must be a whole number from 0 to 1"),
        ("accept = 0.9", 'model = "none.npz"', "no model file"),
        ("accept = 0.9", 'model = "yard.toml"', "not a teamcoach model"),
        ("accept = 0.9", '[[tasks]]\ntask = "yard.toml"', "tasks entry 2: an earlier task is also named 'yard'"),
        ('"yard.toml"', '"mover"', "did you mean 'movers'"),
        ('"yard.toml"', '"none.toml"', "no layout file"),
        ('"yard.toml"', '"triage"', "cannot be played in the browser"),
        ("seed = 1", 'completion_url = "javascript:alert(1)"', "completion_url must be an address"),
        ("seed = 1", 'completion_url = "https://a.example/?c={cod}"', "but not {cod}"),
        ("seed = 1", "dropout_minutes = 0", "dropout_minutes must be a finite number from 1"),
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
        ("collection.toml", "trials = 2", "trials = 3", "trials of task 1 was 3, and is now 2"),
        (
            "collection.toml",
            'kind = "scale"',
            'kind = "choice"\noptions = ["Sí", "No"]',
            'options of question fluent was ."Sí", "No".',
        ),
        ("collection.toml", 'id = "age"', 'id = "years"', "question years, a number in the demographics, is gone"),
        ("collection.toml", "least = 18", "least = 21", "least of question age was 21.0, and is now 18"),
        ("collection.toml", "least = 18", "least = 18\nmost = 99", "most of question age was 99"),
        ("collection.toml", "least = 18", "least = 18\nrequired = false", "required of question age was false"),
        ("collection.toml", "simulated = true", "", "simulated was false"),
        ("yard.toml", "A...B", "A..B.", "layout of task 1 was a file with other content"),
    ],
)
def test_the_design_may_change_only_until_somebody_consents(tmp_path, serve, collection, file, old, new, changed):
    original = (tmp_path / file).read_text()
    edit(tmp_path / file, old, new)
    Simulated(serve(tmp_path / "collection.toml"), "a").run(in_game)
    (tmp_path / file).write_text(original)
    with pytest.raises(InputError, match="1 participant.* but .*" + changed):
        open_study(tmp_path / "collection.toml")


@pytest.mark.parametrize(("task", "strategy"), [('"yard.toml"', "hedge"), ('"village"\naccept = "infer"', "search")])
def test_a_new_study_has_the_coach_of_free_play(tmp_path, serve, task, strategy):
    arena = serve(write_study(tmp_path, "trial", f"task = {task}")).runners[0].arena
    assert (arena.strategy, arena.p_accept[:2]) == (strategy, [None, 1])


def test_a_study_keeps_its_coach_when_the_defaults_change(tmp_path, serve, monkeypatch):
    Simulated(serve(path := write_study(tmp_path, "trial", 'task = "yard.toml"')), "a").send(do="consent")
    monkeypatch.setattr("coach.web.arena.default_strategy", lambda model: "none")
    assert serve(path).runners[0].arena.strategy == "hedge"


def test_a_database_can_be_served_as_it_last_was(tmp_path, serve, collection):
    participant = Simulated(collection, "a").run(at_step(3))
    before = participant.reload()
    for path in tmp_path.glob("*.toml"):
        path.unlink()
    participant.move_to(serve(tmp_path / "collection.sqlite"))
    assert participant.reload() == before


def test_questions_are_not_compared_in_pairs(tmp_path, monkeypatch):
    comparisons = []

    class Name(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return super().__eq__(other)

    monkeypatch.setattr(Section, "name", lambda section, key: Name(section.text(key)))
    text = write_study(tmp_path, "collection", 'task = "yard.toml"').read_text()
    text += "".join(f'[[survey]]\nid = "q{n}"\ntext = "?"\nkind = "scale"\n' for n in range(300))
    assert len(parse_study(text, "study.toml").survey) == 302
    assert len(comparisons) < 20 * 300


def test_the_wording_may_change_while_a_game_is_under_way(tmp_path, serve, collection):
    participant = Simulated(collection, "a").run(at_step(3))
    before = participant.reload()
    edit(tmp_path / "collection.toml", "Small collection", "Renamed")
    participant.move_to(serve(tmp_path / "collection.toml"))
    assert participant.reload() == before | {"title": "Renamed"}


def test_links_that_were_sent_outlive_a_new_id_parameter(tmp_path, serve, collection):
    participant = Simulated(collection, "a").run(at_step(3))
    edit(tmp_path / "collection.toml", "seed = 1", 'seed = 1\nid_parameter = "PID"')
    participant.move_to(serve(tmp_path / "collection.toml"))
    assert participant.reload()["step"] == participant.client.get("/api/screen?PID=a").json["step"] == 3


def test_nobody_agrees_to_words_that_they_have_not_seen(tmp_path, serve, collection):
    participant = Simulated(collection, "a")
    edit(tmp_path / "collection.toml", "Agree?", "Agree to more?")
    participant.move_to(serve(tmp_path / "collection.toml"))
    reply = participant.post(do="consent", version=participant.screen["version"])
    assert (reply.status_code, reply.json["text"]) == (409, "Agree to more?")


def test_the_templates_placeholder_is_warned_of_and_never_made_public(tmp_path):
    path, notes = write_study(tmp_path, "collection", 'task = "yard.toml"'), []
    open_study(path, notes.append).store.close()
    assert not notes
    edit(path, '"Agree?"', json.dumps(template(tmp_path, "collection").consent))
    open_study(path, notes.append).store.close()
    assert "still has the template's placeholder" in notes[0]
    edit(path, "simulated = true", "")
    with pytest.raises(InputError, match=r"placeholder.*without --url"):
        open_study(path, is_public=True)


def test_the_way_back_to_a_recruiting_site_has_the_code_and_the_id(tmp_path, serve):
    top = 'completion_code = "A&B"\ncompletion_url = "https://panel.example/done?cc={code}&who={id}"'
    site = serve(write_study(tmp_path, "collection", 'task = "yard.toml"\ntutorial = false\ntrials = 1', top=top))
    assert Simulated(site, "x y").run().screen["url"] == "https://panel.example/done?cc=A%26B&who=x%20y"


def test_a_model_of_another_task_is_refused(tmp_path):
    fitted("flood").save(tmp_path / "flood.npz")
    with pytest.raises(InputError, match="learned on 'flood'"):
        open_study(write_study(tmp_path, "trial", 'task = "yard.toml"\nmodel = "flood.npz"'))


@pytest.mark.parametrize("read", [open_study, read_results])
@pytest.mark.parametrize(
    ("damage", "message"),
    [("PRAGMA user_version = 4", "format version 4.*upgrade"), ("PRAGMA application_id = 0", "not a teamcoach study")],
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
