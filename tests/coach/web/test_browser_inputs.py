"""Every press in the page is taken, in order, or refused in words."""

import threading

import pytest
from playwright.sync_api import expect

from tests.coach.web.browsing import LAPTOP, PHONE, Visit, serving
from tests.coach.web.participants import at_step, stored_steps, write_study
from tests.support import hauling_layout


@pytest.fixture
def visit(browser, collection):
    with serving(collection) as url:
        visit = Visit(browser, collection, url, "a", PHONE)
        visit.run(at_step(0))
        yield visit
        visit.context.close()


@pytest.fixture
def gate(collection, monkeypatch):
    """Commands wait at the server while it is cleared."""
    gate, command = threading.Event(), collection.command
    gate.set()
    monkeypatch.setattr(collection, "command", lambda *given: gate.wait(20) and command(*given))
    return gate


def settle(page):
    page.wait_for_selector("main[aria-busy=false]")


def test_presses_during_a_slow_reply_are_taken_in_order_or_refused(visit, gate):
    page = visit.page
    gate.clear()
    for control in ["text=Box A", "[name=up]", "text=Box B", *["[name=wait]"] * 5, "[name=up]"]:
        page.tap(f".panel >> {control}")
    expect(page.locator("#waiting")).to_have_text("Waiting for the server…")
    gate.set()
    settle(page)
    assert [(step.actions[0], step.intents[0]) for step in stored_steps(visit)] == [("up", "box_a")] + [
        ("stay", "box_b")
    ] * 5
    assert "not used. Choose your destination" in page.inner_text("#notice")
    assert page.is_hidden("#waiting")


def test_every_click_of_a_series_counts_but_a_double_click_stays_on_its_screen(visit):
    page = visit.page
    page.click("[name=wait]", click_count=4, delay=30)
    settle(page)
    assert len(stored_steps(visit)) == 4

    visit.skip(lambda screen: screen["pause"] == "next")
    with visit.one_turn():
        page.click(".result button")
    turn = visit.screen["turn"]
    page.dispatch_event(".onward .primary", "click", {"detail": 2})
    assert page.get_attribute("main", "aria-busy") == "false"
    page.click("[aria-label='Step forward']", click_count=8)
    assert (page.input_value("[type=range]"), visit.screen["turn"]) == ("8", turn)


def test_a_lost_reply_is_asked_for_again(visit):
    def lose(route):
        route.fetch()
        route.abort()

    visit.page.route("**/api/command*", lose, times=1)
    visit.page.tap("[name=wait]")
    expect(visit.page.locator("#waiting")).to_contain_text("cannot be reached")
    settle(visit.page)
    assert len(stored_steps(visit)) == 1
    assert visit.page.is_hidden("#notice")


def test_a_stale_tab_says_that_it_saved_nothing_even_in_an_old_browser(visit):
    stale = visit.context.new_page()
    stale.add_init_script("delete AbortSignal.timeout; delete Object.hasOwn; delete Array.prototype.findLastIndex")
    stale.goto(visit.page.url)
    stale.wait_for_selector(".board")
    with visit.one_turn():
        visit.page.tap("[name=wait]")
    stale.tap("[name=up]")
    expect(stale.locator("#notice")).to_contain_text("not saved")
    assert [step.actions[0] for step in stored_steps(visit)] == ["stay"]
    assert stale.inner_text("[data-stat=step] dd").startswith("1")


def test_a_second_choice_in_the_review_changes_only_the_same_stretch(visit):
    page, reported = visit.page, visit.skip(lambda screen: screen["kind"] == "review")["intents"]
    end = reported.index(2)  # The truck, whose run the first choice joins.
    box = reported[end - 1]
    start = next(step for step in range(end) if {*reported[step:end]} == {box})
    page.fill("[type=range]", str(start))
    for control, stretch in [("Truck", 2), (f"Box {'BA'[box]}", 1 - box), ("Undo", 2), ("Undo", box)]:
        with visit.one_turn():
            page.tap(f".panel button:has-text('{control}')")
        assert visit.screen["intents"] == reported[:start] + [stretch] * (end - start) + reported[end:]


def test_undo_shows_what_it_restored_and_an_abandoned_mark_decides_nothing(visit):
    page, reported = visit.page, visit.skip(lambda screen: screen["kind"] == "review")["intents"]
    last = len(reported) - 1
    start = next(step for step in range(last) if {*reported[step:]} == {2})  # The last trip to the truck.
    page.fill("[type=range]", "1")
    page.tap("[aria-label='From step here']")
    page.fill("[type=range]", str(last))
    page.dblclick(".choices button:has-text('Box A')")
    settle(page)
    assert visit.screen["intents"] == reported[:start] + [0] * (last + 1 - start)

    page.fill("[type=range]", "0")
    with visit.one_turn():
        page.tap("text=Undo")
    assert visit.screen["intents"] == reported
    shown = [page.input_value(each) for each in ("[type=range]", "[aria-label='From step']", "[aria-label='To step']")]
    assert list(map(int, shown)) == [start, start + 1, last + 1]

    for frame, end in ((1, "From"), (last - 1, "To")):  # A mark may still span several runs.
        page.fill("[type=range]", str(frame))
        page.tap(f"[aria-label='{end} step here']")
    with visit.one_turn():
        page.tap(".choices button:has-text('Box B')")
    assert visit.screen["intents"] == [reported[0], *[1] * (last - 1), 2]


def test_a_double_tap_on_pick_up_does_not_drop(browser, tmp_path, serve):
    path = write_study(tmp_path, "trial", 'task = "yard.toml"\ntutorial = false\nstrategy = "none"')
    (tmp_path / "yard.toml").write_text(hauling_layout(["A..B", "0.T1"]))
    with serving(site := serve(path)) as url:
        visit = Visit(browser, site, url, "a", PHONE)
        visit.run(lambda screen: "work" in screen and not screen["work"]["refusal"])
        # The second tap comes before the reply, and the third just after it.
        visit.page.evaluate("""async () => {
            const work = document.querySelector("[name=work]");
            work.click(), work.click();
            while (!work.textContent.startsWith("Drop")) await new Promise((resume) => setTimeout(resume, 5));
            work.click();
        }""")
        settle(visit.page)
        assert [step.actions[0] for step in stored_steps(visit)].count("handle") == 1
        visit.page.wait_for_timeout(800)
        with visit.one_turn():
            visit.page.tap("[name=work]")
        assert "You put" in visit.screen["news"]


def test_enter_waits_its_turn(browser, tmp_path, serve):
    site = serve(write_study(tmp_path, "collection", 'task = "yard.toml"'))
    with serving(site) as url:
        visit = Visit(browser, site, url, "a", LAPTOP)
        visit.run(lambda screen: "lessons" in screen)
        held = []
        visit.page.route("**/api/command*", lambda route: held.append(route), times=1)
        for key in ("Enter", "Enter", "ArrowUp", "Space", "Enter"):
            visit.page.keyboard.press(key)
        held[0].continue_()
        settle(visit.page)
        assert visit.screen["lessons"][0] == 5
