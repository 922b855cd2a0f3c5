"""The manual's figures are those that the benchmarks saved.

A line `<!-- results: NAME -->` above a table ties it to benchmarks/results/NAME.json. Every number in it, but for those
in its header and first column, must then be a saved one, rounded as it is shown. Figures from elsewhere, such as a
paper's, are set in italics.
"""

import json
import re

import numpy as np
import pytest

from tests.support import ROOT

RESULTS = ROOT / "benchmarks" / "results"
TABLES = [
    pytest.param(names.split(), table, id=f"{page.stem}:{names}")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    for names, table in re.findall(r"<!-- results: (.*) -->\n+((?:\|.*\n)+)", page.read_text(encoding="utf-8"))
]
NUMBER = re.compile(r"(?<![\w.])(-?[\d,]*\d(?:\.(\d+))?|-?\.(\d+))([kM%](?!\w))?")
SCALES = {"": 1, "k": 1e3, "M": 1e6, "%": 0.01}


def saved_numbers(value):
    if isinstance(value, dict | list):
        return [n for each in (value.values() if isinstance(value, dict) else value) for n in saved_numbers(each)]
    if isinstance(value, str):  # A row as it was printed.
        return [float(found[1].replace(",", "")) * SCALES[found[4] or ""] for found in NUMBER.finditer(value)]
    return [value] if isinstance(value, int | float) else []


def unsaved(table, saved):
    cells = " ".join(row.split("|", 2)[2] for row in table.splitlines()[2:])
    cells = re.sub(r"`.*?`|\]\(.*?\)|(?<!\*)\*[^*]+\*(?!\*)", "", cells)
    for found in NUMBER.finditer(cells):
        shown, digits, scale = float(found[1].replace(",", "")), len(found[2] or found[3] or ""), SCALES[found[4] or ""]
        if not (abs(np.array(saved) / scale - shown) <= 0.5001 * 10.0**-digits).any():
            yield found[0]


def test_a_stale_figure_is_found():
    table = "| | 2 |\n|--|--|\n| row 7 | **-1.24** (23.8M), 91%, *5.5*, 1,024 MB, 0.31, 4.0x |\n"
    assert [*unsaved(table, [-1.236, 23_790_000, 0.912, 1024, 0.32, 4.2])] == ["0.31", "4.0"]


@pytest.mark.parametrize(("names", "table"), TABLES)
def test_a_table_shows_saved_figures(names, table):
    saved = [json.loads((RESULTS / f"{name}.json").read_text("utf-8"))["figures"] for name in names]
    assert not [*unsaved(table, saved_numbers(saved))]


def test_saved_figures_name_their_commit_and_processor():
    for path in RESULTS.glob("*.json"):
        saved = json.loads(path.read_text("utf-8"))
        assert saved["commit"], path.name
        assert saved["processor"], path.name
