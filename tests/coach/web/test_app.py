"""The guards between participants, and against other sites."""

import pytest

from coach.web.app import MAX_BODY, PublicAddress, create_app
from teamenvs import InputError
from tests.coach.web.participants import Simulated, at_step, write_study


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


def test_participants_can_share_a_browser_and_come_back_without_the_link(collection):
    client = Simulated(collection, "first").run(at_step(1)).client
    assert client.get("/api/screen").json["step"] == 1
    assert client.get("/api/screen?participant=second").json["kind"] == "consent"
    assert client.get("/api/screen?participant=first").json["step"] == 1


def test_a_study_can_require_an_id_under_its_own_name(tmp_path, serve):
    top = 'require_id = true\nid_parameter = "PROLIFIC_PID"\ncompletion_code = "C0DE"'
    client = create_app(serve(write_study(tmp_path, "collection", 'task = "yard.toml"', top=top))).test_client()
    assert "no participant id" in client.get("/api/screen?participant=a").json["error"]
    assert "not valid" in client.get("/api/screen?PROLIFIC_PID=" + "x" * 201).json["error"]
    assert client.get("/api/screen?PROLIFIC_PID=a").json["kind"] == "consent"


def test_a_cookie_counts_only_if_this_study_signed_it(collection, trial):
    participant = Simulated(collection, "a").run(at_step(0))
    name, app = participant.client.application.config["SESSION_COOKIE_NAME"], create_app(trial)
    content = {"browser": participant.record().browser, "link_id": "a"}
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
    assert participant.client.post("/api/command", **request).status_code == status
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
