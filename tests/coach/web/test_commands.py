"""`teamcoach play` and `teamcoach study`, from collection to report. Every participant here is simulated."""

import codecs
import json
import re
import resource
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import teamenvs
from coach.web.server import connection_limit, listen
from tests.coach.web.participants import TINY_MOVERS, Simulated, at_step, in_game, table, write_study


@contextmanager
def server_process(folder, *command):
    """Yield the process and its address. It is killed, with no chance to tidy up."""
    command = [sys.executable, "-m", "coach", *command, "--port", "0"]
    heed_hangup = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=heed_hangup) as process:
        try:
            yield process, next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
        finally:
            process.kill()


def http_caller():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

    def call(url, command=None):
        body = command and json.dumps(command).encode()
        address = url + ("api/command" if command else "api/screen") + "?participant=a"
        with opener.open(urllib.request.Request(address, body, {"Content-Type": "application/json"})) as response:
            return json.load(response)

    return call


@pytest.mark.filterwarnings("ignore:Precision loss")  # Everybody who is coached may score the same.
def test_collect_export_fit_coach_report(tmp_path, serve, run):
    site = serve(write_study(tmp_path, "collection", 'task = "flood"\ntutorial = false'))
    for number in range(8):
        Simulated(site, f"c{number}", seed=number).run()
    assert "32 simulated episodes" in run("study export collection.toml -o collected").err
    episodes = teamenvs.read_episodes("collected/flood_episodes.csv", "flood")
    assert (episodes.intents[episodes.action_rows] >= 0).all()
    assert episodes.ids[0] == "simulated-p1-test1"
    run("fit flood collected/flood_episodes.csv -o flood.npz")

    site = serve(write_study(tmp_path, "trial", 'task = "flood"\ntutorial = false\nmodel = "flood.npz"'))
    for number in range(16):
        Simulated(site, f"t{number}", seed=number).run()
    Simulated(site, "dropout").run(at_step(2))
    run("study export trial.toml")
    run("fit flood results/flood_episodes.csv -o again.npz")
    report = json.loads(run("study report trial.toml --json").out)

    rows = [row for row in table("results/scores.csv") if row["role"] == "test"]
    episodes = teamenvs.read_episodes("results/flood_episodes.csv", "flood")
    returns = dict(zip(episodes.ids, episodes.returns, strict=True))
    assert [float(row["score"]) for row in rows] == [returns[row["episode"]] for row in rows]
    control, coached = (
        np.reshape([float(row["score"]) for row in rows if row["group"] == group], (8, 3)).mean(axis=1)
        for group in ("control", "coached")
    )
    flood, expected = report["tasks"]["flood"], stats.ttest_ind(coached, control, equal_var=False)
    assert (report["simulated"], report["participants"], report["completed"], flood["left_out"]) == (True, 17, 16, 1)
    spread = {"n": 8, "mean": coached.mean(), "sd": coached.std(ddof=1)}
    assert flood["groups"]["coached"]["score"] == pytest.approx(spread)
    assert [flood["test"][key] for key in ("t", "df", "p")] == pytest.approx([expected[0], expected.df, expected[1]])
    assert flood["test"]["ci95"] == pytest.approx(expected.confidence_interval())
    assert coached.mean() > control.mean()
    assert (
        flood["groups"]["control"]["interventions"]["mean"] == 0 < flood["groups"]["coached"]["interventions"]["mean"]
    )
    assert {name: list(each["groups"]) for name, each in report["statements"].items()} == {
        "fluent": ["control", "coached"],
        "trusted": ["coached"],
    }
    for chart in ("scores", "answers"):
        with Image.open(f"results/{chart}.png") as image:
            assert len(image.getcolors(1 << 20)) > 5
    assert "17 simulated participants began" in run("study report trial.toml").out


def test_free_text_stays_text_in_the_export(collection, run):
    Simulated(collection, "@sum", comment='=1+1\r=2, "ça va" \ud800').run()
    run("study export collection.toml")
    (row,) = table("results/answers.csv")
    assert Path("results/answers.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert (row["link_id"], row["comments"], row["age"]) == ("'@sum", '\'=1+1\n=2, "ça va" ?', "30")


def test_a_study_that_has_hardly_begun_exports_and_reports(trial, run):
    assert "nobody has taken part yet" in run("study report trial.toml", 2).err
    participant = Simulated(trial, "a").run(in_game)
    assert "No test" in run("study report trial.toml").out
    participant.run(at_step(2))
    run("study export trial.sqlite")
    assert [(row["finished"], row["steps"], row["score"]) for row in table("results/scores.csv")] == [
        ("false", "2", "")
    ]
    assert teamenvs.read_episodes("results/yard_episodes.csv", "yard.toml").lengths.tolist() == [2]


def test_a_study_has_one_server_and_is_all_in_one_file_however_that_ends(tmp_path, run):
    write_study(tmp_path, "collection", 'task = "yard.toml"\ntutorial = false')
    call, up = http_caller(), {"do": "step", "action": 0}
    commands = [{"do": "consent"}, {"do": "answer", "answers": {"age": 40}}, {"do": "report", "intent": 0}, up]
    with server_process(tmp_path, "study", "serve", "collection.toml") as (_, url):
        call(url)
        screens = [call(url, command | {"turn": turn}) for turn, command in enumerate(commands)]
    (moved := tmp_path / "moved").mkdir()
    for name in ("collection.sqlite", "collection.toml", "yard.toml"):
        (tmp_path / name).rename(moved / name)
    with server_process(moved, "study", "serve", "collection.toml") as (process, url):
        assert "already being served" in run("study serve moved/collection.toml --port 0", 2).err
        assert call(url) == screens[-1] | {"scenery": screens[1]["scenery"]}
        assert call(url, up | {"turn": 4})["step"] == 2
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 0
    assert [path.name for path in moved.glob("*.sqlite*")] == ["collection.sqlite"]


def test_serving_says_that_an_edit_needs_a_restart(collection, run, monkeypatch):
    monkeypatch.setattr("coach.web.server.serve", lambda site, _, announce, public: (announce(""), site.store.close()))
    assert "only when the server is restarted" in run("study serve collection.sqlite --port 0").err


def test_play_serves_a_game_at_once_and_writes_no_file(tmp_path):
    (tmp_path / "yard.toml").write_text(TINY_MOVERS)
    with server_process(tmp_path, "play", "yard.toml", "--no-browser", "--seat", "1") as (_, url):
        screen = http_caller()(url)
    assert (screen["kind"], screen["step"], screen["scenery"]["seat"]) == ("game", 0, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["yard.toml"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play triage", "cannot be played in the browser"),
        ("play --seat 2", "seat must be a whole number from 0 to 1"),
        ("play --accept nan", "accept must be a finite number from 0 to 1"),
        ("play --strategy vlaue", "did you mean 'value'"),
        ("play --model none.npz", "none.npz: No such file"),
        ("study init --template trail", "did you mean 'trial'"),
        ("study serve --port 0", "study.toml: No such file"),
        ("study export", "there is no study database study.sqlite"),
    ],
)
def test_bad_input_is_named(run, command, message):
    assert message in run(command, 2).err


def test_a_busy_port_is_named(run):
    with listen(0) as taken:
        assert "Choose another with --port" in run(f"play --port {taken.getsockname()[1]}", 2).err


@pytest.mark.parametrize(("most", "connections"), [(256, 96), (4096, 500)])
def test_connections_fit_the_limit_on_open_files(monkeypatch, most, connections):
    limits = [256, most]
    monkeypatch.setattr(resource, "getrlimit", lambda _: tuple(limits))
    monkeypatch.setattr(resource, "setrlimit", lambda _, new: limits.__setitem__(slice(None), new))
    assert connection_limit() == connections
    assert 2 * connections < limits[0] <= most


def test_a_core_install_is_told_of_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "flask", None)
    assert "teamcoach[web]" in run("play", 2).err
