"""The files that `export` and `report` write. Every participant here is simulated."""

import os
import shutil
import subprocess
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager

from coach.web import report
from tests.coach.web.participants import Simulated, at_step, edit, in_game, table, write_study
from tests.support import needs

SHORT_TASK = 'task = "yard.toml"\ntutorial = false\ntrials = 1'


def contents(folder="results"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("command", ["export", "report"])
def test_another_studys_results_are_never_replaced(collection, trial, run, command):
    Simulated(collection, "a").run()
    Simulated(trial, "b").run(in_game)
    run(f"study {command} collection.toml")
    before = contents()
    for other in ("export", "report"):
        assert "holds another study's results" in run(f"study {other} trial.toml", 2).err
    assert contents() == before


def test_only_files_that_are_as_the_study_wrote_them_are_replaced(collection, run):
    participant = Simulated(collection, "a").run(at_step(1))
    run("study backup collection.toml -o saved.sqlite")
    run("study export saved.sqlite")
    participant.run(at_step(2))
    run("study export collection.toml")
    assert table("results/scores.csv")[0]["steps"] == "2"

    Path("results/wordings.csv").write_text("My notes")
    participant.run(at_step(3))
    before = contents()
    assert "wordings.csv is not known to be this study's" in run("study export collection.toml", 2).err
    assert contents() == before


def test_results_are_as_private_as_the_database(collection, run):
    Simulated(collection, "a").run()
    mask = os.umask(0o022)
    try:
        run("study export collection.toml")
        Path("results/answers.csv").chmod(0o644)
        run("study export collection.toml")
        run("study report collection.toml")
    finally:
        os.umask(mask)
    assert [path.stat().st_mode & 0o777 for path in Path("results").glob("[a-z]*")] == [0o600] * 6
    assert Path("results").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(("p", "shown"), [(0.0496, "0.0496"), (0.050004, "0.050004"), (0.05, "0.05"), (0.123, "0.12")])
def test_a_p_value_stays_on_its_side_of_the_threshold(collection, run, monkeypatch, p, shown):
    Simulated(collection, "a").run()
    test, task = {"difference": 1, "ci95": [0, 2], "t": 2, "df": 9, "p": p}, report._task
    monkeypatch.setattr(report, "_task", lambda *given: task(*given) | {"test": test})
    monkeypatch.setattr("coach.web.charts.draw_charts", lambda *_: [])
    printed = run("study report collection.toml").out
    assert f"p = {shown}\n" in printed and "1.00, n = 1" in printed


@pytest.mark.parametrize("has_font", [True, False])
def test_japanese_in_a_chart_is_never_drawn_as_boxes(tmp_path, serve, run, monkeypatch, has_font):
    if has_font:
        fonts = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=ja"])
        needs(fonts, "a Japanese font (apt install fonts-ipaexfont-gothic)")
    else:
        monkeypatch.setattr(font_manager, "findSystemFonts", list)
    edit(path := write_study(tmp_path, "collection", SHORT_TASK), "Small collection", "チームワークの研究 $1 $2")
    edit(path, "We worked well together.", "私たちはうまく協力できた。" * 6)
    Simulated(serve(path), "a").run()
    with warnings.catch_warnings(action="always"):
        notes = run("study report collection.toml").err
    assert "Glyph" not in notes and ("no installed font has" in notes) != has_font


@pytest.mark.long
def test_a_spreadsheet_opens_every_export_as_it_was_written(tmp_path, serve, run):
    needs(shutil.which("soffice"), "LibreOffice (apt install libreoffice-calc)")
    site = serve(write_study(tmp_path, "collection", SHORT_TASK))
    comments = ["=1+1", '=HYPERLINK("x")', "-2+3", "@SUM(A1)", 'Ça va; "bien",\n私は元気です']
    for number, comment in enumerate(comments):
        Simulated(site, f"+id{number}", comment=comment).run()
    run("study export collection.toml")
    exports = sorted(Path("results").glob("*.csv"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    utf8 = "--infilter=CSV:44,34,76"  # With no window to ask in, it assumes Latin-1.
    subprocess.run(["soffice", profile, "--headless", utf8, "--convert-to", "fods", *exports], check=True, timeout=300)

    sheets = {path.stem: sheet(f"{path.stem}.fods") for path in exports}
    for path in exports:
        rows = table(path)
        assert sheets[path.stem][0] == list(rows[0]) and len(sheets[path.stem]) == 1 + len(rows)
        assert "formula=" not in Path(f"{path.stem}.fods").read_text()
    assert [row[-1].lstrip("'") for row in sheets["answers"][1:]] == comments
    score = sheets["scores"][0].index("score")
    assert [row[score] for row in sheets["scores"][1:]] == [float(row["score"]) for row in table("results/scores.csv")]


def sheet(path):
    """The rows of a flat OpenDocument spreadsheet, as numbers and texts."""

    def cells(element):
        given = {name.partition("}")[2]: value for name, value in element.items()}
        text = "\n".join("".join(line.itertext()) for line in element)
        value = float(given["value"]) if given.get("value-type") == "float" else text
        return [value] * int(given.get("number-columns-repeated", 1))

    return [
        [value for cell in row for value in cells(cell)] for row in ElementTree.parse(path).findall(".//{*}table-row")
    ]
