import io
import sys

import pytest

import agents
import teamenvs
from coach.cli import main
from tests.support import ROOT


def test_every_command_that_reads_episodes_can_read_long_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    team = agents.scripted_team("flood", temperature=100)
    teamenvs.write_episodes(teamenvs.record(teamenvs.make_vec("flood", 5, max_cycles=32), team, 5), "long.csv")
    for command in (
        "check flood long.csv",
        "fit flood long.csv -o model.npz",
        "infer model.npz long.csv",
        "replay flood long.csv -o long.gif --model model.npz",
    ):
        for option, status in ([], 2), (["--max-cycles", "32"], 0):
            with pytest.raises(SystemExit) as ending:
                main([*command.split(), *option])
            output = capsys.readouterr()
            assert (ending.value.code, "--max-cycles" in output.err) == (status, bool(status)), output.err
        assert "160 steps" in output.out or not command.startswith("check")


def test_a_report_survives_a_pipe_that_cannot_carry_a_name(tmp_path, monkeypatch):
    layout = (ROOT / "teamenvs/layouts/flood.toml").read_text(encoding="utf-8")
    (tmp_path / "town.toml").write_text(layout.replace('name = "flood"', 'name = "洪水"'), encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit):
        main(["check", "--help"])
    print(teamenvs.load_task(tmp_path / "town.toml").name, flush=True)
    assert pipe.buffer.getvalue().rstrip().endswith(rb"\u6d2a\u6c34")
