"""Both studies and free play, through the page in Chromium."""

from contextlib import closing

import pytest

import teamenvs
from coach.web.arena import Coaching
from coach.web.export import write_results
from coach.web.opening import open_play
from coach.web.results import read_results
from coach.web.study_file import write_template
from tests.coach.web.browsing import PHONE, PHONE_ON_ITS_SIDE, Visit, out_of_view, serving
from tests.coach.web.participants import TINY_MOVERS, at_step, in_game, write_study

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def short_template(folder, kind):
    """The template, with one test trial a task, and a small yard for Movers."""
    write_template(kind, path := folder / "study.toml")
    (folder / "yard.toml").write_text(TINY_MOVERS)
    text = (
        path.read_text()
        .replace('task = "movers"', 'task = "yard.toml"')
        .replace("simulated = false", "simulated = true")
    )
    text = text.replace("trials = 4", "trials = 1").replace("trials = 3", "trials = 1")
    path.write_text("seed = 1\n" + text.replace("delta = 5", "delta = 0"))
    return path


def reload_changes_nothing(visit):
    def shown():
        return visit.page.inner_text("main"), visit.page.inner_html(".board")

    before = shown()
    visit.page.reload()
    visit.wait_for_turn(visit.screen["turn"])
    assert shown() == before


def finish_cleanly(visit, url):
    code = visit.run()["code"]
    assert visit.page.inner_text(".code") == code
    assert visit.errors == []
    assert all(request.startswith(url) for request in visit.requests)


def test_collection_from_consent_to_code(browser, tmp_path, serve):
    site = serve(path := short_template(tmp_path, "collection"))
    with serving(site) as url:
        visit = Visit(browser, site, url, "R-17")
        page = visit.page
        visit.run(lambda screen: "lessons" not in screen and at_step(3)(screen))
        reload_changes_nothing(visit)

        reported = visit.run(lambda screen: screen["kind"] == "review")["intents"]
        other = 1 - reported[2] % 2
        page.click("[aria-label='Step forward']")
        page.click("[aria-label='From step here']")
        page.fill("input[aria-label='To step']", "4")
        with visit.one_turn():
            page.locator(".choices button").nth(other).click()
        assert f"heading for Box {'AB'[other]}" in page.inner_text(".balloon")
        finish_cleanly(visit, url)

    write_results(read_results(path), tmp_path / "out")
    episodes = teamenvs.read_episodes(tmp_path / "out" / "yard_episodes.csv", tmp_path / "yard.toml")
    assert episodes.intents[:-1, 0].tolist() == [reported[0], *[other] * 3, *reported[4:]] != reported
    assert "R-17" in (tmp_path / "out" / "answers.csv").read_text()


def test_coached_trial_from_consent_to_code(browser, tmp_path, serve):
    site = serve(short_template(tmp_path, "trial"))  # Its seed has the first participant coached.
    with serving(site) as url:
        visit = Visit(browser, site, url, "R-18")
        page = visit.page
        screen = visit.run(lambda screen: "lessons" not in screen and screen.get("is_advice"))
        assert "Please go to" in page.inner_text(".balloon")
        x, y = screen["scenery"]["places"][screen["target"]]["at"]
        assert page.get_attribute(".ring.target", "transform") == f"translate({x:g} {y:g})"
        assert page.is_disabled("[name=wait]")
        page.keyboard.press("Space")
        reload_changes_nothing(visit)
        assert visit.screen == screen
        with visit.one_turn():
            page.click("button:has-text('Confirm')")
        assert page.is_enabled("[name=wait]")

        visit.run(lambda screen: screen["kind"] == "survey")
        assert page.locator(".scale").count() == 9
        page.fill("[name=comments]", "Half a thought")
        page.reload()
        assert page.input_value("[name=comments]") == "Half a thought"
        finish_cleanly(visit, url)


@pytest.mark.parametrize("size", [PHONE, PHONE_ON_ITS_SIDE], ids=["upright", "on its side"])
def test_a_phone_needs_no_keys_and_no_scrolling_in_a_game(browser, tmp_path, serve, size):
    path = write_study(tmp_path, "collection", 'task = "yard.toml"\ntutorial = false\ntrials = 1')
    path.write_text(path.read_text().replace("Agree?", MARKUP))
    site = serve(path)
    with serving(site) as url:
        visit = Visit(browser, site, url, "phone", size)
        assert visit.page.inner_text(".prose") == MARKUP

        def fits(screen):
            assert visit.page.evaluate("document.documentElement.scrollWidth") == size["width"]
            assert out_of_view(visit.page) == []
            return screen

        visit.run(lambda screen: fits(screen).get("step") == 3)
        fits(visit.skip(lambda screen: screen["pause"] == "next"))
        visit.run(lambda screen: fits(screen)["kind"] == "done")
        finish_cleanly(visit, url)


def test_declining_stores_nothing(browser, collection):
    with serving(collection) as url:
        visit = Visit(browser, collection, url, "no")
        visit.page.click("text=I do not agree")
        assert "Nothing was recorded" in visit.page.inner_text("main")
    assert collection.store.value("SELECT count(*) FROM participants") == 0


def test_play_opens_a_game_and_ends_in_a_replay(browser):
    site = open_play("flood", 1, None, Coaching(), seed=3)
    with closing(site.store), serving(site) as url:
        visit = Visit(browser, site, url, "")
        page = visit.page
        assert "Either Bridge 1 or Bridge 2 saves the 4 people at Mall" in page.inner_text(".briefing")
        page.click(".briefing button")
        move = visit.run(at_step(0))["moves"][-1]
        with visit.one_turn():
            page.click(f".move[data-action='{move['action']}']")
        assert visit.screen["at"] == move["at"]

        score = visit.run(lambda screen: screen["pause"] == "next")["score"]
        assert page.locator(".result td").all_inner_texts()[-1] == f"{score:g}"
        beliefs = visit.run(lambda screen: screen["kind"] == "replay")["beliefs"]
        for _ in range(5):
            page.keyboard.press("ArrowRight")
        shown = [int(text.removesuffix("%")) for text in page.locator(".bar span + span").all_inner_texts()]
        assert shown == pytest.approx([100 * chance for member in beliefs[5] for chance in member], abs=0.51)
        assert page.inner_text("[data-stat=score] dd") == "0" != f"{score:g}"
        page.fill("[type=range]", str(len(beliefs) - 1))
        assert (page.inner_text("[data-stat=score] dd"), page.locator(".bar").count()) == (f"{score:g}", 0)
        assert visit.run(in_game)["scenery"]["round"] == "Game 2"
        assert visit.errors == []
