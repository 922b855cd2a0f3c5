"""Every benchmark runs, at a tiny size, and the manual's tables are those that the benchmarks saved."""

import importlib
import re
import runpy
import sys

import pandas as pd
import pytest

from tests.support import ROOT

FOLDER = ROOT / "benchmarks"
MODULES = {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.py"))}
SCRIPTS = [name for name, source in MODULES.items() if "\nif __name__ ==" in source and name != "tables"]


@pytest.fixture(autouse=True)
def as_python_runs_a_script(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    yield
    for name in MODULES:  # They size their constants as they load.
        sys.modules.pop(name, None)


@pytest.fixture
def tables():
    return importlib.import_module("tables")


def written():
    return {
        path: path.stat().st_mtime_ns
        for name in ("benchmarks/results", "docs/images")
        for path in (ROOT / name).iterdir()
    }


@pytest.mark.benchmarks
@pytest.mark.filterwarnings("ignore::UserWarning")  # So little data teaches a coach nothing, and it says so.
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_runs_and_saves_nothing(name, monkeypatch, capsys):
    before, path = written(), str(FOLDER / f"{name}.py")
    monkeypatch.setattr(sys, "argv", [path, "--tiny"])
    runpy.run_path(path, run_name="__main__")
    parts = re.findall(rf"^{name}\.(\w+):", capsys.readouterr().out, re.MULTILINE)
    assert parts
    assert set(sys.modules["harness"].saved(name)) <= set(parts), "a saved table has no part that makes it"
    assert written() == before


def test_the_manuals_tables_are_the_saved_ones(tables):
    stale = [page.name for page in tables.PAGES if tables.rewritten(page) != page.read_text(encoding="utf-8")]
    assert not stale, "run `python benchmarks/tables.py`"


def test_saved_tables_have_a_script_a_commit_and_a_processor(tables):
    for path in (FOLDER / "results").iterdir():
        assert path.stem in SCRIPTS
        assert all(part["commit"] and part["processor"] for part in tables.saved(path.stem).values()), path.name


@pytest.mark.parametrize("shown", ["", "\n| Task | J |\n|---|--:|\n| Flood | 4 |\n| Movers | 7 |\n"])
def test_a_saved_table_replaces_whatever_the_page_shows(shown, tables, tmp_path, monkeypatch):
    harness, page = sys.modules["harness"], tmp_path / "page.md"
    monkeypatch.setattr(harness, "RESULTS", tmp_path)
    harness.save("trial", "scores", {"rows": [["Task", "J"], ["Flood", "7 ± 1"]]})
    harness.save("trial", "times", {"rows": [["Seconds"], ["3"]]})
    page.write_text(
        f"<!-- table: trial.scores -->\n{shown}\n| Another |\n" if shown else "<!-- table: trial.scores -->\n"
    )
    expected = "<!-- table: trial.scores -->\n\n| Task | J |\n|---|--:|\n| Flood | 7 ± 1 |\n"
    assert tables.rewritten(page) == expected + ("\n| Another |\n" if shown else "")
    with pytest.raises(LookupError, match=r"benchmarks/trial\.py gains"):
        tables.rows_of("trial.gains")


def test_the_tic_script_repeats_the_papers_findings_on_flood():
    rows = pd.DataFrame(importlib.import_module("tic").measure("flood", 0))
    means = rows.groupby("label")[["accuracy", "objective"]].mean()
    assert 0.75 < means["accuracy"]["`btil`: 500, 30% labelled"] < means["accuracy"]["Ceiling"]
    assert means["objective"]["none"] + 1 < means["objective"]["value, simulated"] < means["objective"]["centralized"]
