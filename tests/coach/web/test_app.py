"""The guards between participants, and against other sites."""

import mimetypes
import os

import pytest
from werkzeug.test import create_environ, run_wsgi_app

from coach.web.app import MAX_BODY, PublicAddress, create_app
from teamenvs import InputError
from tests.coach.web.participants import Simulated, at_step, edit, in_game, write_study


def test_knowing_a_participants_id_opens_nothing(collection):
    owner = Simulated(collection, "owner").run(at_step(1))
    other = Simulated(collection, "other").run(at_step(0))
    before, command = owner.reload(), {"do": "step", "action": 0, "turn": owner.screen["turn"]}
    for response in (
        other.client.get("/api/screen?participant=owner"),
        other.client.post("/api/command?participant=owner", json=command),
    ):
        assert (response.status_code, list(response.json)) == (400, ["error"])
    assert owner.reload() == before
    assert other.reload()["step"] == 0


@pytest.mark.parametrize(
    "query", ["", "?participant=", "?participant=%20", "?utm_source=mail&fbclid=1", "?participant=second"]
)
def test_only_a_participants_own_link_opens_their_game(collection, query):
    first = Simulated(collection, "first").run(at_step(1))
    assert first.client.get(f"/api/screen{query}").json["kind"] == "consent"
    assert first.reload()["step"] == 1


def test_a_required_id_is_required_of_a_browser_that_has_had_one(tmp_path, serve):
    site = serve(write_study(tmp_path, "collection", 'task = "yard.toml"', top="require_id = true"))
    client = Simulated(site, "first").run(in_game).client
    assert "no participant id" in client.get("/api/screen").json["error"]


def test_somebody_with_no_id_is_never_taken_for_another_tabs_participant(collection):
    nameless = Simulated(collection, "")
    nameless.client.get("/api/screen?participant=declines")
    nameless.run(at_step(1)).client.get("/api/screen?participant=other")
    assert nameless.client.post("/api/command", json={"do": "step", "action": 0, "turn": 4}).json["step"] == 2
    assert [row["link_id"] for row in collection.store.run("SELECT link_id FROM participants")] == [""]


def test_a_link_whose_id_has_another_name_is_turned_away_and_the_researcher_told(tmp_path, serve, collection, caplog):
    client = create_app(collection).test_client()
    assert "no participant id in “participant”" in client.get("/api/screen?PID=a").json["error"]
    assert client.post("/api/command?PID=a", json={"do": "consent", "turn": 0}).status_code == 400
    assert "['PID']" in caplog.text and "Correct id_parameter" in caplog.text
    edit(tmp_path / "collection.toml", "seed = 1", 'seed = 1\nid_parameter = ""')
    client = create_app(serve(tmp_path / "collection.toml")).test_client()
    assert client.get("/api/screen?PID=a").json["kind"] == "consent"


@pytest.mark.parametrize("first_id", ["", "session"])
def test_somebody_who_began_without_their_id_is_counted_once(tmp_path, serve, collection, first_id):
    participant = Simulated(collection, first_id).run(at_step(2))
    edit(tmp_path / "collection.toml", "seed = 1", 'seed = 1\nid_parameter = "PID"')
    participant.move_to(site := serve(tmp_path / "collection.toml"))
    client, query = participant.client, f"?participant={first_id}&PID=a"
    command = {"do": "resume", "predecessor": client.get(f"/api/screen{query}").json["predecessor"]}
    assert client.post(f"/api/command{query}", json=command).json["step"] == 2
    assert client.get(f"/api/screen{query}").json["step"] == 2
    assert [row["link_id"] for row in site.store.run("SELECT link_id FROM participants")] == ["a"]


@pytest.mark.parametrize("until", [at_step(2), lambda screen: screen["kind"] == "done"], ids=["playing", "done"])
def test_people_with_no_id_at_one_computer_stay_apart(collection, until):
    person = Simulated(collection, "").run(until)
    first = person.screen
    assert person.reload()["kind"] == "consent"
    assert first.items() <= person.send(do="resume").items()

    assert person.reload().keys().isdisjoint({"code", "step"})
    assert person.send(do="consent")["kind"] == "demographics"
    collection.store.run("UPDATE participants SET turn = ? WHERE id = 2", first["turn"])
    old_tab = person.post(do="answer", answers={"age": 30}, turn=first["turn"], participant=first["participant"])
    assert (old_tab.status_code, old_tab.json["kind"]) == (409, "consent")
    assert [row["stage"] > 1 for row in collection.store.run("SELECT stage FROM participants")] == [True, False]


def test_a_restart_is_not_blamed_on_cookies(tmp_path, serve, collection):
    participant = Simulated(collection, "a")
    edit(path := tmp_path / "collection.toml", "trials = 2", "trials = 3")
    participant.move_to(serve(path))
    assert participant.send(do="consent")["kind"] == "demographics"

    path.with_suffix(".sqlite").rename(tmp_path / "pilot.sqlite")
    participant.move_to(site := serve(path))
    assert "started afresh" in participant.post(do="answer", answers={"age": 30}).json["error"]
    assert participant.reload()["kind"] == "consent"
    assert "allow cookies" in create_app(site).test_client().post("/api/command", json={}).json["error"]


def test_scripts_are_served_as_scripts_whatever_the_system_says(collection, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda name: ("text/plain", None))
    app = create_app(collection)
    kinds = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml", "html": "text/html"}
    for name in os.listdir(app.static_folder):
        with app.test_client().get(f"/static/{name}") as response:
            assert response.mimetype == kinds[name.rpartition(".")[2]]
    assert app.test_client().get("/static/none.txt").status_code == 404


def test_a_public_address_may_have_any_letters(collection):
    app = create_app(collection, PublicAddress.parse("https://Übung.straße.example/größe/"))
    address = "https://xn--bung-zra.xn--strae-oqa.example"
    request = create_environ("/api/screen", headers={"Origin": address}) | {
        "HTTP_HOST": address.removeprefix("https://")
    }
    assert run_wsgi_app(app, request, buffered=True)[1] == "200 OK"


def test_a_study_can_require_an_id_under_its_own_name(tmp_path, serve):
    top = 'require_id = true\nid_parameter = "PROLIFIC_PID"\ncompletion_code = "C0DE"'
    client = create_app(serve(write_study(tmp_path, "collection", 'task = "yard.toml"', top=top))).test_client()
    assert "no participant id" in client.get("/api/screen?participant=a").json["error"]
    assert "not valid" in client.get("/api/screen?PROLIFIC_PID=" + "x" * 201).json["error"]
    assert client.get("/api/screen?PROLIFIC_PID=a").json["kind"] == "consent"


def test_a_cookie_counts_only_if_this_study_signed_it(collection, trial):
    participant = Simulated(collection, "a").run(at_step(0))
    name, app = participant.client.application.config["SESSION_COOKIE_NAME"], create_app(trial)
    content = {"browser": participant.record().browser}
    participant.client.set_cookie(name, app.session_interface.get_signing_serializer(app).dumps(content))
    assert participant.post(do="step", action=0).status_code == 403


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"headers": {"Origin": "http://localhost"}}, 200),
        ({"headers": {"Origin": "https://elsewhere.example"}}, 403),
        ({"headers": {"Origin": "http://localhost:81"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "same-site"}}, 403),
        ({"content_type": "text/plain"}, 415),
        ({"data": "[]"}, 400),
        ({"data": "{"}, 400),
        ({"data": "[" * 100_000}, 400),
        ({"data": " " * (MAX_BODY + 1)}, 413),
    ],
    ids=lambda value: str(value)[:50],
)
def test_only_small_json_from_the_page_itself_is_taken(collection, options, status):
    participant = Simulated(collection, "a")
    request = {"data": '{"do": "consent", "turn": 0}', "content_type": "application/json"} | options
    assert participant.client.post("/api/command?participant=a", **request).status_code == status
    assert (participant.reload()["kind"] == "consent") == (status != 200)


def test_another_host_name_is_refused_unless_it_is_the_public_one(collection):
    assert create_app(collection).test_client().get("/api/screen", base_url="https://study.example").status_code == 400
    client = create_app(collection, PublicAddress.parse("https://Study.example:443/play/")).test_client()
    response = client.get("/api/screen", base_url="http://study.example", headers={"Origin": "https://study.example"})
    assert response.status_code == 200
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(response.headers["Set-Cookie"].split("; "))


@pytest.mark.parametrize("url", ["study.example", "https://", "https://study.example:port"])
def test_a_bad_public_address_is_named(url):
    with pytest.raises(InputError, match="--url must be an address"):
        PublicAddress.parse(url)


def test_no_route_serves_results(collection):
    routes = {rule.rule for rule in create_app(collection).url_map.iter_rules()}
    assert routes == {"/", "/static/<path:filename>", "/api/screen", "/api/command"}
