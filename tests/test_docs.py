"""The manual's code runs and does what its page says, and its links lead somewhere.

A page with code needs a line in `CLAIMS`, unless the code has an `assert` of its own.
"""

import re

import numpy as np
import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]

# What must hold once a page's code has run. `printed` has the arguments of each call of print.
CLAIMS = {
    "README.md": ["-57 < printed[0][0]['objective'] < -54", "'advice' in infos['agent_0']"],
    "docs/guides/coach.md": ["6.5 < printed[0][0]['objective'] < 7"],
    "docs/guides/custom.md": ["printed[0][0] == -20", "printed[1][0] == 4"],
    "docs/guides/environments.md": [
        "obs.shape[:2] == (1024, 2)",
        "episodes.labelled.sum() == 60",
        "printed[-1][1] == 7",
    ],
    "docs/guides/training.md": ["printed[-1][0]['objective'] <= 7"],
    "docs/guides/gymnasium.md": ["seat.observation_space.contains(obs)", "printed[-1][0]['objective'] <= 7"],
    "docs/tasks/legibility.md": ["len(walks) == 500", "irl.assess(function, policy).reach > 0.99"],
    "docs/tasks/triage.md": ["len(episodes) == 100", "len(ward.members[0].credibility) == 2"],
}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)], ids=page_id)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, claims = [], CLAIMS.get(page_id(page), [])
    namespace = {"print": lambda *values, **_: printed.append(values)}
    for number, block in enumerate(python_blocks(page), 1):
        exec(compile(block, f"{page_id(page)}, block {number}", "exec"), namespace)
    assert claims or re.search(r"^\s*assert ", "".join(python_blocks(page)), re.MULTILINE), "nothing is checked"
    for claim in claims:
        assert eval(claim, namespace | {"np": np, "printed": printed}), f"{claim}, but it printed {printed}"
    assert not re.search(r"\b(nan|inf)\b", str(printed))


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert not [page_id(page) for page in PAGES[1:] if f"]({page_id(page)}" not in readme]
