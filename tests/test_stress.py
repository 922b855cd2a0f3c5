"""Input that is huge, deep or damaged is refused quickly and briefly, and Ctrl-C leaves nothing behind."""

import gzip
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import agents
import coach
import teamenvs
from coach.cli import main
from coach.experiments.workers import run_all
from coach.values.search.values import SearchValues
from teamenvs import InputError, TooBigError
from teamenvs.catalog import parse_layout
from teamenvs.data.spreadsheets import write_sheet
from teamenvs.families.yard import paths
from tests.support import SHED, VILLAGE, fitted, hauling_layout, same_episodes, scripted_episodes

HUGE_LAYOUTS = {
    "nested more than 20 deep": ["x = " + "[" * 600 + "]" * 600, "name" + ".a" * 1500 + " = 1"],
    "more than 100 digits": ["horizon = " + "9" * 5000, "advice_cost = 0x" + "f" * 5000, "advice_cost = 1" + "0" * 400],
    "the limit is 5,000,000": ["#" * 5_000_000],
    "unknown key": ["k" * 1_500_000 + " = 1"],
    "name must be text": ["name = [" + "1, " * 20_000 + "]"],
}


@pytest.mark.parametrize("message", HUGE_LAYOUTS)
def test_a_huge_layout_gets_a_short_message(message):
    for line in HUGE_LAYOUTS[message]:
        with pytest.raises(InputError, match=message) as caught:
            teamenvs.load_task(f"{line}\n{SHED.layout}")
        assert len(str(caught.value)) <= 2000


@pytest.mark.parametrize(
    "call",
    [
        lambda: teamenvs.load_task("x" * 1_000_000),
        lambda: teamenvs.make_vec(SHED, -(10**5000)),
        lambda: scripted_episodes(SHED).keep_labels(10**5000),
    ],
)
def test_so_does_a_huge_argument(call):
    with pytest.raises(InputError) as caught:
        call()
    assert len(str(caught.value)) <= 2000


def flipped(path, stride):
    """Flip one bit after another: every `stride`th, and then the first of every other byte of the archive's list."""
    whole = path.read_bytes()
    for bit in *range(0, 8 * len(whole), stride), *range(8 * whole.index(b"PK\x01\x02"), 8 * len(whole), 16):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        yield bit


def test_a_model_with_a_flipped_bit_is_refused_or_unharmed(tmp_path):
    model, path = coach.fit(scripted_episodes(VILLAGE)[:2], "pooled", rounds=1), tmp_path / "model.npz"
    model.save(path)
    refusals = 0
    for bit in flipped(path, 499):
        try:
            found = coach.load(path).arrays
        except InputError:
            refusals += 1
        else:
            assert all(np.array_equal(found[name], array) for name, array in model.arrays.items()), bit
    assert refusals > 100


def test_so_are_episodes(tmp_path):
    episodes = teamenvs.Episodes.from_arrays([np.arange(6.0).reshape(3, 2, 1)], [np.eye(3, 2, dtype=int)], None, 2)
    teamenvs.write_episodes(episodes, path := tmp_path / "episodes.npz")
    refusals = 0
    for bit in flipped(path, 37):
        try:
            assert same_episodes(teamenvs.read_episodes(path), episodes), bit
        except InputError:
            refusals += 1
    assert refusals > 100


@pytest.mark.parametrize("name", ["long.csv", "long.csv.gz", "wide.csv", "zeros.npz"])
def test_a_file_past_the_memory_limit_is_refused_before_it_is_parsed(name, tmp_path, monkeypatch):
    path, header = tmp_path / name, "episode,step"
    if name == "zeros.npz":
        np.savez_compressed(path, header=np.zeros(10**6))
    else:  # The short rows of the wide file would be filled up.
        text = header + ",x" * 1000 + "\n0" * 5000 if name == "wide.csv" else header + "\n0,0" * 10**6
        path.write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", "0.005")
    monkeypatch.delattr(pd, "read_csv")
    with pytest.raises(TooBigError, match=f"reading .*{name}"):
        teamenvs.read_episodes(path, None if name.endswith("npz") else SHED)


def test_a_plan_that_cannot_fit_is_refused_before_its_table_is_built(monkeypatch):
    task = parse_layout(hauling_layout(["A..B", "0.T1", "C..."]))
    model = coach.fit(scripted_episodes(task, 5), "pooled", rounds=1)
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", "0.0095")  # The table alone would fit.
    monkeypatch.delattr("teamenvs.tabular._explore")
    with pytest.raises(TooBigError, match="table of values"):
        model.values(task.starts()[0])


def test_beliefs_are_written_as_pandas_would_but_not_by_it(tmp_path, monkeypatch):
    part, files = scripted_episodes(VILLAGE)[:4], [str(tmp_path / name) for name in ("m.npz", "e.csv", "b.csv.gz")]
    episodes = teamenvs.Episodes(**vars(part) | {"ids": ('a "b"', "c,d", "e\nf", "g%s")})
    fitted(VILLAGE).save(files[0])
    teamenvs.write_episodes(episodes, files[1])
    expected = coach.infer(fitted(VILLAGE), episodes).to_frame().to_csv(index=False, float_format="%.6g")
    monkeypatch.delattr(pd.core.generic.NDFrame, "to_csv")  # It makes a call for each cell.
    with pytest.raises(SystemExit, match="0"):
        main(["infer", files[0], files[1], "-o", files[2]])
    assert gzip.decompress((tmp_path / "b.csv.gz").read_bytes()).decode().splitlines() == expected.splitlines()


def test_probabilities_get_six_digits(tmp_path):
    edges = [0, 1, 0.5, 1e-4, 1e-5, 0.00009999996, 0.9999996, 0.9999994, 1 + 1e-12, 1.2e-7, 3e-100]
    probs = np.concatenate([edges, 10 ** np.random.default_rng(0).uniform(-12, 0, 2000)])
    write_sheet({"p": probs}, tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text().split()[1:] == [f"{prob:.6g}" for prob in probs]


# Each sends the signal at an awkward moment, as the command writes a layout.
INTERRUPTIONS = {
    "in an import": "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'typer' and press())",
    "twice": "sys.addaudithook(lambda event, args: event in ('os.rename', 'os.remove') and is_draft(args) and press())",
    "in a finalizer": """
def pause():
    for _ in range(500):
        time.sleep(0.01)
class Late:
    def __del__(self):
        press()
sys.addaudithook(lambda event, args: event == 'os.rename' and is_draft(args) and (bool(Late()), pause()))""",
}


@pytest.mark.skipif(os.name != "posix", reason="signals")
@pytest.mark.parametrize(
    ("moment", "number"), [*((moment, signal.SIGINT) for moment in INTERRUPTIONS), ("twice", signal.SIGTERM)]
)
def test_an_interrupted_command_leaves_no_traceback_and_no_draft(moment, number, tmp_path):
    program = f"""
import signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
press, is_draft = lambda: signal.raise_signal({number}), lambda args: str(args[0]).endswith('.toml')
{INTERRUPTIONS[moment]}
from coach.cli import main
main(['layout', 'hauling', '-o', {str(tmp_path / "new.toml")!r}])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert (done.returncode, list(tmp_path.iterdir())) == (128 + number, [])


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_workers_are_deaf_to_ctrl_c_from_their_start():
    blocked = partial(signal.pthread_sigmask, signal.SIG_BLOCK)
    assert all(signal.SIGINT in mask for _, mask in run_all(blocked, [[], []], 2, None))
    assert signal.SIGINT not in blocked([])


def test_no_plan_is_sought_for_episodes_that_nobody_reads(monkeypatch):
    model, opened, opening = coach.fit(scripted_episodes("yard", 4), rounds=1), [], SearchValues._opening
    monkeypatch.setattr(SearchValues, "_opening", lambda *args: opened.append(1) or opening(*args))
    few, many = (
        teamenvs.record(coach.CoachWrapper(teamenvs.make_vec("yard", size), model), agents.scripted_team("yard"), 3)
        for size in (2, 8)
    )
    assert len(opened) == 6 and same_episodes(few, many)


def test_a_yard_is_searched_once_in_a_coached_step(monkeypatch):
    model = coach.fit(scripted_episodes("yard", 4), rounds=1)
    env, searches, search = coach.CoachWrapper(teamenvs.make_vec("yard", 2), model), [], paths._write_walks
    env.reset(seed=0)
    monkeypatch.setattr(paths, "_write_walks", lambda *args: searches.append(1) or search(*args))
    for action in range(4):
        env.step(np.full((2, 4), action))
    assert 0 < len(searches) <= 4
