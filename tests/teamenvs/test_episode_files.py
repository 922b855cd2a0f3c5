import errno
import random
import unicodedata
from dataclasses import replace

import pytest

import teamenvs
from teamenvs import InputError
from teamenvs.data.sheet import Sheet
from tests.support import same_episodes, scripted_episodes

EPISODES = scripted_episodes("flood")[:12].keep_labels(0.5)


@pytest.fixture
def lines(tmp_path):
    teamenvs.write_episodes(EPISODES, tmp_path / "clean.csv")
    return (tmp_path / "clean.csv").read_text().splitlines()


def read(tmp_path, lines, task="flood", **how):
    (tmp_path / "edited.csv").write_text("\n".join(lines) + "\n", **how)
    return teamenvs.read_episodes(tmp_path / "edited.csv", task)


def with_cell(lines, row, column, value):
    """Change a cell, with `row` numbered as a spreadsheet does."""
    cells = lines[row - 1].split(",")
    cells[lines[0].split(",").index(column)] = value
    return [*lines[: row - 1], ",".join(cells), *lines[row:]]


EDITS = {
    "semicolons": lambda lines: [line.replace(",", ";") for line in lines],
    "tabs": lambda lines: [line.replace(",", "\t") for line in lines],
    "headers as words": lambda lines: [lines[0].replace("_", " ").title(), *lines[1:]],
    "upper case": lambda lines: [line.upper() for line in lines],
    "stray spaces": lambda lines: [" " + line.replace(",", " , ") + "\u00a0" for line in lines],
    "quotes": lambda lines: ['"' + line.replace(",", '","') + '"' for line in lines],
    "reordered columns": lambda lines: [",".join(line.split(",")[::-1]) for line in lines],
    "extra columns": lambda lines: [lines[0] + ",note,,", *(line + ',"a, b\nc",,' for line in lines[1:])],
    "shuffled rows": lambda lines: [lines[0], *random.Random(0).sample(lines[1:], len(lines) - 1)],
    "blank rows": lambda lines: [extra for line in lines for extra in (line, "", ",,,,,,,,,,,")],
    "a title": lambda lines: ['Week 3; "episode by episode, one step a row', "", *lines],
    "decimal steps": lambda lines: [lines[0], *("{},{}.0,{}".format(*line.split(",", 2)) for line in lines[1:])],
    "trailing blanks left out": lambda lines: [line.rstrip(",") for line in lines],
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_from_a_spreadsheet_gives_the_clean_result(edit, lines, tmp_path):
    assert same_episodes(read(tmp_path, EDITS[edit](lines), encoding="utf-8-sig", newline="\r\n"), EPISODES)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (3, "intent_1", "campsight", "row 3, column intent_1: unknown intent 'campsight'; did you mean 'campsite'"),
        (4, "action_0", "", "row 4, column action_0: the cell is blank"),
        (4, "campsite", "", "row 4, column campsite: the cell is blank"),
        (4, "episode", "", "row 4, column episode: the cell is blank"),
        (4, "step", "1", "row 4, column step: episode 0 repeats step 1, which is also in row 3"),
        (4, "step", "99", "row 5, column step: episode 0 is missing step 2"),
        (4, "step", "2.5", "row 4, column step: expected a whole number from 0, found '2.5'"),
        (3, "pos_0", "campsite", "row 3, column pos_0: episode 0, step 1: the rules forbid.*found 'campsite'"),
        (2, "pos_1", "campsite", "row 2, column pos_1: .*does not start like this: expected 'fire_station'"),
        (1, "intent_1", "intent_0", "row 1: the column intent_0 appears more than once"),
        (1, "intent_1", "intent_2", "column intent_2: flood has only 2 agents"),
        (1, "step", "time", "found no header"),
        (5, "intent_1", "campsite,extra", "Expected 12 fields in line 5, saw 13"),
    ],
)
def test_a_bad_cell_is_located(row, column, value, message, lines, tmp_path):
    with pytest.raises(InputError, match=f"edited.csv.*{message}"):
        read(tmp_path, with_cell(lines, row, column, value))


def test_rows_are_numbered_as_in_the_file(lines, tmp_path):
    edited = with_cell(lines, 3, "action_0", "fly")
    with pytest.raises(InputError, match="row 6, column action_0"):
        read(tmp_path, ["Title", "", *edited[:2], "", *edited[2:]])


def test_files_that_are_not_episodes_of_the_task(lines, tmp_path):
    with pytest.raises(InputError, match=r"no column box_a.*another task"):
        read(tmp_path, lines, "movers")
    with pytest.raises(InputError, match="is empty"):
        read(tmp_path, [])
    with pytest.raises(InputError, match="no rows below the header"):
        read(tmp_path, lines[:1])
    for encoding in "utf-16", "utf-16-le", "cp1252":
        with pytest.raises(InputError, match="not UTF-8"):
            read(tmp_path, ["Équipe", *lines], encoding=encoding)
    teamenvs.write_episodes(EPISODES, path := tmp_path / "cut.csv.gz")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a whole gzip file"):
        teamenvs.read_episodes(path, "flood")


def test_an_episode_may_stop_early_but_not_run_late(lines, tmp_path):
    with pytest.warns(UserWarning, match="row 6: .* not used"):
        assert read(tmp_path, lines[:6]).lengths.tolist() == [4]
    long = teamenvs.record(teamenvs.make_vec("flood", 1, max_cycles=31), teamenvs.policy_team(lambda obs: 4), 1)
    teamenvs.write_episodes(long, tmp_path / "long.csv")
    with pytest.raises(InputError, match=r"row 33, column step: .*ends after 30 steps"):
        teamenvs.read_episodes(tmp_path / "long.csv", "flood")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "long.csv", "flood", max_cycles=31), long)


def test_ids_are_free_text_and_stay_text(tmp_path):
    episodes = replace(EPISODES[:5], ids=("'=x", "007", "=SUM(A1)", "NA", 'pilot, "é"'))
    teamenvs.write_episodes(episodes, tmp_path / "ids.csv")
    assert "\n=" not in (tmp_path / "ids.csv").read_text()
    read_back = teamenvs.read_episodes(tmp_path / "ids.csv", "flood")
    assert same_episodes(read_back[[read_back.ids.index(name) for name in episodes.ids]], episodes)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_keeps_the_old_file(failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (path := tmp_path / "episodes.csv").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(failure)):
        teamenvs.write_episodes(EPISODES, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("header", ["intnet_1", "intent1", "intent_medic"])
def test_a_misspelt_intent_column_is_not_dropped_silently(lines, tmp_path, header):
    with pytest.raises(InputError, match=f"{header}.*did you mean 'intent_1'"):
        read(tmp_path, [lines[0].replace("intent_1", header), *lines[1:]])


def test_repeated_ids_are_not_written(tmp_path):
    with pytest.raises(InputError, match="episode 3 appears more than once"):
        teamenvs.write_episodes(EPISODES[[3, 1, 3]], tmp_path / "e.csv")


def test_a_rewritten_file_stays_private(lines, tmp_path):
    (tmp_path / "clean.csv").chmod(0o600)
    teamenvs.write_episodes(EPISODES, tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("missing", ["NA", "NaN", "nan", "<NA>", "None", "NULL", "#N/A"])
def test_missing_values_are_blanks(tmp_path, lines, missing):
    rows = [*lines, "," * lines[0].count(",")]
    filled = [",".join(cell or missing for cell in line.split(",")) for line in rows]
    numbered = [f"{number or ''},{line}" for number, line in enumerate(filled)]
    assert same_episodes(read(tmp_path, numbered), EPISODES)
    with pytest.raises(InputError, match="row 3, column action_0: the cell is blank"):
        read(tmp_path, with_cell(lines, 3, "action_0", missing))


@pytest.mark.parametrize("apart", [1, int(EPISODES.lengths[1]) + 1])
def test_stray_quotes_never_swallow_rows(tmp_path, lines, apart):
    row, noted = int(EPISODES.offsets[1]) + 1, [lines[0] + ",note", *(line + "," for line in lines[1:])]
    with pytest.raises(InputError, match=f"row {row}, column note: the cell begins with a quote"):
        read(tmp_path, with_cell(with_cell(noted, row, "note", '"ditto'), row + apart, "note", '"ditto'))


@pytest.mark.parametrize("name", ["intent_{} (coded)", "coded.intent.of.member.{}", "goal {}"])
def test_labels_are_never_dropped_in_silence(tmp_path, lines, name):
    header = lines[0].replace("intent_1", name.format(1))
    is_clear = "intent" in name
    with (pytest.raises if is_clear else pytest.warns)(
        InputError if is_clear else UserWarning, match="column .*intent_1"
    ):
        read(tmp_path, [header, *lines[1:]])


@pytest.mark.parametrize("content", [b"PK\x03\x04\x14\x00\xff", "episode,step".encode("utf-16-le")])
def test_a_workbook_is_to_be_saved_as_csv(tmp_path, content):
    (tmp_path / "book.xlsx").write_bytes(content)
    with pytest.raises(InputError, match="a workbook as CSV"):
        teamenvs.read_episodes(tmp_path / "book.xlsx", "flood")


def test_accents_may_be_stored_apart(tmp_path):
    (tmp_path / "names.csv").write_text(unicodedata.normalize("NFD", "episode,step,café\n0,0,Forêt"), encoding="utf-8")
    assert Sheet(tmp_path / "names.csv", ["step"]).codes("café", "value", ["lac", "forêt"]).tolist() == [1]
