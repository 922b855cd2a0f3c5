"""The guards between participants, and against other sites."""

import mimetypes
import os

import pytest
from werkzeug.test import create_environ, run_wsgi_app

from coach.web.app import MAX_BODY, PublicAddress, create_app
from teamenvs import InputError
from tests.coach.web.participants import Simulated, at_step, in_game, write_study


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


@pytest.mark.parametrize("query", ["", "?participant=", "?participant=%20", "?PID=second", "?participant=second"])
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
