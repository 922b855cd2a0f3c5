"""Coming to a study and leaving it: from a recruiting site, at a shared computer, and across a restart."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from coach.web.results import read_results
from tests.coach.web.browsing import Visit, serving
from tests.coach.web.participants import at_step, edit, write_study

SHORT_TASK = 'task = "yard.toml"\ntutorial = false\ntrials = 1'


@contextmanager
def recruiting_site():
    """A stand-in on another host name. It leads to its `link`, and keeps the `requests` that it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(urlsplit(self.path))
            self.send_response(302 if self.path == "/start" else 200)
            self.send_header("Location", server.link)
            self.end_headers()
            self.wfile.write(b"Submitted")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_a_round_trip_from_a_recruiting_site(browser, tmp_path, serve):
    with recruiting_site() as panel:
        top = f'id_parameter = "PROLIFIC_PID"\ncompletion_url = "{panel.url}/complete?cc={{code}}&who={{id}}"'
        with serving(site := serve(path := write_study(tmp_path, "collection", SHORT_TASK, top=top))) as url:
            panel.link = f"{url}?{urlencode({'STUDY_ID': 's1', 'PROLIFIC_PID': '5f+é &1', 'SESSION_ID': 'x'})}"
            visit = Visit(browser, site, url, "5f+é &1", link=f"{panel.url}/start")
            visit.run(at_step(1))
            visit.page.goto(f"{panel.url}/start")
            visit.wait_for_turn(visit.screen["turn"])
            visit.skip(lambda screen: screen["kind"] == "survey")
            visit.run()
            visit.page.click("text=Return to the site")
            expect(visit.page.locator("body")).to_have_text("Submitted")
    (participant,) = read_results(path).participants
    (back,) = [parse_qs(request.query) for request in panel.requests if request.path == "/complete"]
    assert back == {"cc": [participant.code], "who": [participant.link_id]} and participant.link_id == "5f+é &1"


def test_the_next_person_at_a_computer_is_asked_who_they_are(browser, collection):
    with serving(collection) as url:
        visit = Visit(browser, collection, url, "")
        turn, page = visit.run(at_step(1))["turn"], visit.page
        page.reload()
        page.click("text=That was me")
        visit.wait_for_turn(turn)
        page.goto(url)
        page.click("text=I am somebody else")
        page.click("text=I agree")
        expect(page.locator("h1")).to_have_text("About you")
    assert collection.store.value("SELECT count(*) FROM participants") == 2


def test_an_open_page_keeps_no_answer_under_new_words(browser, tmp_path, serve):
    site = serve(path := write_study(tmp_path, "collection", SHORT_TASK))
    with serving(site) as url:
        visit = Visit(browser, site, url, "a")
        visit.skip(lambda screen: screen["kind"] == "survey")
        page = visit.page
        page.check("[name=fluent][value='5']")
        page.fill("[name=comments]", "Half a thought")
        edit(path, "We worked well together.", "We worked badly.")
        restarted = serve(path)
        site.study, site.version = restarted.study, restarted.version
        page.click("form button")
        expect(page.locator("legend")).to_have_text("We worked badly.")
        assert (page.locator(":checked").count(), page.input_value("[name=comments]")) == (0, "Half a thought")
