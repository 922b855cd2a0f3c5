"""The large towns on a phone."""

from contextlib import closing

import numpy as np
import pytest

import teamenvs
from coach.web.arena import Arena, Coaching
from coach.web.site import Site
from coach.web.store import Store
from coach.web.study_file import Block, Study
from teamenvs.drawing.scene import INK
from teamenvs.families.rescue.rules import CELL, NEEDS
from tests.coach.web.browsing import PHONE, Visit, serving
from tests.coach.web.participants import at_step

_COVERED = """() => {
    const boxes = (selector) => [...document.querySelectorAll(selector)].map((each) => each.getBoundingClientRect());
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 4
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
    const any = (these, those) => boxes(these).some((one) => boxes(those).some((other) => overlap(one, other)));
    return { zoom: any(".zoom", ".board"), arrows: any(".move", ".figures > :is(rect, text)") };
}"""


def test_nothing_covers_the_figures_and_a_long_list_says_that_it_scrolls(browser):
    study = Study("collection", "Test", (Block("county", 0, False, 0, 1, "", Coaching()),), id_parameter="participant")
    site = Site(study, [Arena(teamenvs.load_task("county"), 0, Coaching())], Store(), "secret", 0)
    with closing(site.store), serving(site) as url:
        visit = Visit(browser, site, url, "a", PHONE)
        for step in range(5):
            visit.run(at_step(step))
            assert visit.page.is_visible(".zoom")
            assert visit.page.evaluate(_COVERED) == {"zoom": False, "arrows": False}
        cue = "getComputedStyle(document.querySelector('.choices'), '::after').content"
        assert "more" in visit.page.evaluate(cue)
        visit.page.evaluate("document.querySelector('.choices').scrollTop = 9999")
        visit.page.locator(".choices:not(.more)").wait_for()


@pytest.mark.parametrize("crowd", [1, 2, 3, 5, 9, 16])
def test_a_badge_covers_no_vehicle_and_no_person(crowd):
    task = teamenvs.load_task("county")
    for site in task.town.sites[task.town.sites[:, NEEDS] > 1]:
        state = task.starts()[0][0].copy()
        state[:crowd] = site[CELL]
        shapes = [shape for shape in task.scene(state, 0).figures if shape.kind != "text"]
        low, high = (np.array([end(shape.points, axis=0) for shape in shapes]) for end in (np.min, np.max))
        badges = [n for n, shape in enumerate(shapes) if shape.fill == INK and np.allclose(high[n] - low[n], 0.48)]
        badge = min(badges, key=lambda n: np.linalg.norm(low[n] - task.position(state, 0)))
        assert ((low < high[badge]) & (high > low[badge])).all(axis=1).sum() == 1
