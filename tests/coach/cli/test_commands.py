import json
import shlex

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from coach.cli import main
from tests.support import SHED

pytestmark = pytest.mark.xdist_group("flood")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line in a folder that holds shed.toml, e.csv and m.npz. Return its output."""

    def run(line, status=0):
        with pytest.raises(SystemExit) as exit_:
            main(shlex.split(line))
        out, err = capsys.readouterr()
        assert exit_.value.code == status, err
        return err if status else json.loads(out) if "--json" in line else out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "shed.toml").write_text(SHED.layout)
    run("record shed.toml -n 100 -o e.csv")
    run("fit shed.toml e.csv -o m.npz --no-report")
    return run


def test_demo(run):
    report = run("demo flood -n 500 --json")
    objectives = [report[row]["objective"] for row in ("uncoached", "once", "coached", "centralized")]
    assert objectives[0] < objectives[1] < objectives[2] <= objectives[3] and report["accuracy"] > 0.85
    with Image.open("flood.gif") as replay:
        assert replay.n_frames > 20
    assert all(word in run("demo shed.toml -n 50") for word in ("accuracy", "+-", "once", "centralized", "shed.gif"))


def test_demo_and_fit_on_a_town_with_no_table(run):
    run("layout rescue --agents 4 --sites 5 --horizon 20 -o town.toml")
    report = run("demo town.toml -n 60 --json")
    assert "centralized" not in report
    assert report["coached"]["objective"] > report["uncoached"]["objective"] + 2
    run("record town.toml -n 50 -o town.csv")
    assert all(word in run("fit town.toml town.csv -o town.npz") for word in ("Fitted relative", "teammates wait"))


def test_record_and_check(run):
    report, rows = run("check shed.toml e.csv --json"), pd.read_csv("e.csv")
    steps = len(rows) - 100
    assert report == {"episodes": 100, "steps": steps, "labelled": 30, "interventions": 0, "reward": -steps / 100}
    run("record shed.toml -n 100 -o coached.csv.gz --model m.npz --accept 1,0.8")
    coached = run("check shed.toml coached.csv.gz --json")
    assert coached["interventions"] > 0 and coached["reward"] > report["reward"]


def test_fit_and_infer(run):
    assert "Held-out accuracy" in run("fit shed.toml e.csv -o b.npz --learner btil")
    report = run("fit shed.toml e.csv -o m.npz --ignore-labels --json")
    assert report["labelled"] == 0 and list(report["completions"]) == list(SHED.intents)
    assert run("infer m.npz e.csv -o beliefs.csv --json")["accuracy"] > 0.75
    beliefs = pd.read_csv("beliefs.csv")
    np.testing.assert_allclose(beliefs.filter(like="p_1_").sum(axis=1), 1, atol=1e-5)
    assert len(beliefs) == run("check shed.toml e.csv --json")["steps"]


def test_evaluate(run):
    silent, coached = run("evaluate m.npz --strategy none --json"), run("evaluate m.npz --cost 0.5 --json")
    assert coached["objective"] == pytest.approx(coached["reward"] - 0.5 * coached["interventions"])
    assert coached["objective"] - coached["objective_ci95"] > silent["objective"] + silent["objective_ci95"]
    assert run("evaluate m.npz --accept 0 --json")["interventions"] == 0
    ignored = run("evaluate m.npz --accept 0 --assumed-accept 1 --json")
    assert ignored["interventions"] > 0 and ignored["reward"] == silent["reward"]
    assert run("evaluate m.npz --strategy none --distraction 0.3,0 --json")["reward"] < silent["reward"]


def test_replay(run):
    run("replay shed.toml e.csv -o plain.gif --episode 3 --viewer 0")
    run("replay shed.toml e.csv -o explained.gif --episode 3 --model m.npz")
    with Image.open("plain.gif") as plain, Image.open("explained.gif") as explained:
        assert plain.n_frames == explained.n_frames == (pd.read_csv("e.csv").episode == 3).sum()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("demo mover", "did you mean 'movers'"),
        ("check shed.toml missing.csv", "missing.csv: No such file"),
        ("check flood e.csv", "another task"),
        ("check shed.toml m.npz", "not UTF-8"),
        ("record shed.toml -n -5 -o x.csv", "Invalid value for '--episodes'"),
        ("record shed.toml -n 999999999999 -o x.csv", "too big"),
        ("record shed.toml --labelled nan -o x.csv", "--labelled must be a finite number from 0 to 1"),
        ("record shed.toml -o nowhere/x.csv", "no folder nowhere"),
        ("record flood -o x.csv --model m.npz", "layout is not that of"),
        ("fit shed.toml e.csv -o x.npz --learner btil --ignore-labels", "e.csv: btil needs some intents"),
        ("record shed.toml -o x.csv --strategy once", "needs a --model"),
        ("fit shed.toml e.csv -o e.csv", "would overwrite the input"),
        ("infer m.npz e.csv -o e.csv", "would overwrite the input"),
        ("infer e.csv e.csv", "not a teamcoach model"),
        ("evaluate m.npz --accept 1.5", "--accept must be a finite number from 0 to 1"),
        ("evaluate m.npz --accept often", "--accept must be a number"),
        ("evaluate m.npz --delta nan", "delta must be a finite number"),
        ("evaluate m.npz --advisable 2", "advisable member"),
        ("replay shed.toml e.csv -o x.gif --episode 100", "unknown episode '100'"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, message, tmp_path):
    assert message in run(line, status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e.csv", "m.npz", "shed.toml"]
