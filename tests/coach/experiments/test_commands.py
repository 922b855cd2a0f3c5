"""`teamcoach bench` and `teamcoach tune`."""

import json
import sys

import pandas as pd
import pytest
from PIL import Image

import agents
import coach
import teamenvs
from coach.cli import main
from tests.support import VILLAGE, fitted


@pytest.fixture
def teamcoach(capsys):
    def run(*args, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        assert stop.value.code == status
        return capsys.readouterr()

    return run


def test_bench_writes_its_files_and_does_without_matplotlib(teamcoach, tmp_path, monkeypatch):
    command = "bench", "-o", tmp_path, "--quick", "--scenario", "flood/paper", "--coach", "pooled+plan", "--jobs", 1
    report = json.loads(teamcoach(*command, "--json").out)
    plan = next(row for row in report["leaderboard"] if row["coach"] == "pooled+plan")
    assert plan["over_once"] > plan["over_once_ci95"] > 0
    assert report["cells"] == len(pd.read_csv(tmp_path / "results.csv")) == 12
    with Image.open(tmp_path / "leaderboard.png") as image:
        assert (0, 114, 178) in {colour for _, colour in image.convert("RGB").getcolors(1 << 16)}

    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    again = teamcoach(*command)
    assert again.out in (tmp_path / "leaderboard.md").read_text(encoding="utf-8")
    assert "teamcoach[plot]" in again.err
    assert not (tmp_path / "leaderboard.png").exists()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--scenario", "nowhere"], "unknown scenario 'nowhere'"),
        (["--coach", "mine:strategy"], "LEARNER+STRATEGY"),
        (["--jobs", 2, "--scheduler", "tcp://127.0.0.1:0"], "give only one"),
    ],
)
def test_bench_refuses_bad_options(teamcoach, tmp_path, args, message):
    assert message in teamcoach("bench", "-o", tmp_path / "out", *args, status=2).err
    assert not (tmp_path / "out").exists()


def test_tune_gives_options_that_evaluate_takes(teamcoach, tmp_path):
    fitted("flood").save(path := tmp_path / "model.npz")
    command = "tune", path, "-n", 100, "--jobs", 1, "--delta", 0.5, "--delta", 50, "--theta", 0.5
    report = json.loads(teamcoach(*command, "--json").out)
    assert (report["delta"], len(report["tried"])) == (0.5, 6)
    options = teamcoach(*command).out.split("Use: ")[1].split()
    evaluated = json.loads(teamcoach("evaluate", path, *options, "--json").out)
    assert evaluated["objective"] == pytest.approx(report["objective"], abs=0.5)


def test_tune_simulates_the_listeners_that_the_model_learned(teamcoach, tmp_path):
    deaf = agents.scripted_team(VILLAGE, p_accept=0.0)
    played = teamenvs.record(coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 100), fitted(VILLAGE), "always"), deaf, 100)
    coach.fit(played).save(path := tmp_path / "model.npz")
    command = "tune", path, "-n", 300, "--jobs", 1, "--strategy", "plan", "--delta", 0, "--json"
    learned, told = (json.loads(teamcoach(*command, *more).out) for more in ([], ["--accept", 1]))
    assert learned["reward"] < learned["uncoached"]["reward"] + 0.2 < told["reward"]
