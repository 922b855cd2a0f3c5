"""Every example runs. Those that train do so briefly, but for long enough to show that they learn."""

import re
import runpy
import sys
from functools import partial

import pytest

import coach
from tests.support import ROOT

NUMBER = r"-?\d+\.\d\d"
EXPECTED = {
    "learned_coach": (
        ["--steps", "150000"],
        rf"none: J 4\.\d\d, 0\.0 .*\nonce: J 6\.\d\d, 1\.0 .*\nplan: J 6.*\nPPO: J ({NUMBER})",
    ),
    "coach_foraging": (["15"], rf"no labels: 0\.\d\d\nuncoached: J 0\.\d\d\ncoached: J {NUMBER}"),
    "coach_sb3": (["1", "20"], rf"alone: J {NUMBER} .* 0% replaced\ncoached: J {NUMBER}"),
    "coach_spread": (["10"], rf"no labels: 0\.\d\d\nuncoached: J {NUMBER}\ncoached: J {NUMBER}"),
    "sb3_self_play": (["--steps", "100000", "--task", "flood"], rf"PPO: ({NUMBER})\noptimal: 7\.00"),
    "scripted_teammate": (
        ["--steps", "100000"],
        rf"two scripted members: 4\.\d\d\nPPO beside a scripted member: ({NUMBER})",
    ),
    "yard_cnn": (["--steps", "1", "--episodes", "8"], rf"uncoached: J {NUMBER} .*\ncoached: J {NUMBER}"),
    "with_supersuit": ([], r"observations: \(16, 172\)\nreward in 200 steps: -200"),
    "with_torchrl": (["--steps", "60000"], rf"score ({NUMBER}) ± "),
    "ippo": (["--steps", "160000"], rf"(?s).*steps: score ({NUMBER}) ± "),
}
# The least that the number in a pattern's brackets may be. After one update the first three are 4.47, 0.10 and 1.09.
LEARNED = {"learned_coach": 5.0, "sb3_self_play": 0.8, "scripted_teammate": 2.0}
LEARNED |= {"ippo": 0.4, "with_torchrl": 0.15}  # Random play scores 0.
TESTED_ELSEWHERE = {"custom_task", "own_coach", "with_benchmarl"}


def run(name, arguments, monkeypatch, capsys):
    path = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.setattr(sys, "argv", [path, *arguments])
    runpy.run_path(path, run_name="__main__")
    return capsys.readouterr().out


def test_no_example_is_left_out():
    assert {path.stem for path in ROOT.glob("examples/*.py")} - TESTED_ELSEWHERE == {*EXPECTED, "coach_neural_team"}


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.filterwarnings("ignore:the trained coach is no better than silence")
def test_it_runs(name, monkeypatch, capsys):
    arguments, pattern = EXPECTED[name]
    if name in ("coach_foraging", "coach_spread"):  # A full fit shows no more on so few episodes.
        monkeypatch.setattr(coach, "fit", partial(coach.fit, max_updates=20))
    assert (found := re.search(pattern, run(name, arguments, monkeypatch, capsys)))
    if name in LEARNED:
        assert float(found[1]) > LEARNED[name]


def test_a_neural_team_learns_its_intents_well_enough_to_gain_from_a_coach(monkeypatch, capsys):
    output = run("coach_neural_team", ["--task", "flood", "--steps", "350000"], monkeypatch, capsys)
    uncoached, uncoached_margin, coached, coached_margin = map(float, re.findall(NUMBER, output))
    assert uncoached > 3.5
    assert coached - coached_margin > uncoached + uncoached_margin + 1
