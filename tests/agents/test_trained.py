import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import agents
import teamenvs
from agents.trained import FOLDER
from teamenvs import InputError
from tests.support import ROOT, same_episodes


@pytest.mark.parametrize("name", teamenvs.ladder()[:6])
def test_pretrained_teams_score_as_the_manual_says(name):
    header, *rows = json.loads((ROOT / "benchmarks/results/ladder.json").read_text(encoding="utf-8"))["ippo"]["rows"]
    stated = next(row for row in rows if row[0] == f"`{name}`")[header.index("By seed")].split(", ")
    scores = [teamenvs.rung(name).score(agents.pretrained(name, seed))["score"] for seed in range(3)]
    assert scores == pytest.approx(list(map(float, stated)), abs=0.011)


def test_they_fit_in_3_megabytes():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 3e6


def test_the_demo_coaches_strangers_without_torch(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from coach.cli import main; main()"
    command = [sys.executable, "-c", program, "demo", "strangers", "-n", "20", "--json"]
    report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout)
    apart = np.mean([report[f"seed {seed} with itself"]["objective"] for seed in range(2)])
    together, coached = report["uncoached"]["objective"], report["coached"]["objective"]
    assert together < apart - 20 and coached > (apart + together) / 2
    assert report["random pair, coached"]["objective"] < 20 and (tmp_path / "strangers.gif").exists()


def test_a_team_draws_legal_actions_as_torch_would_whatever_the_batch():
    task = teamenvs.load_task("blackout")
    network = torch.nn.Sequential(torch.nn.Linear(task.observation_size, 9), torch.nn.ReLU(), torch.nn.Linear(9, 6))
    network[2].weight.data *= 10
    team = agents.mlp_team(task, [each.detach().numpy() for each in network.parameters()])
    obs, infos = teamenvs.make_vec(task, 20_000).reset(seed=0)
    team.reset(0)
    shares = np.bincount(team.act(obs, infos)[:, 1], minlength=6) / len(obs)
    logits = network(torch.tensor(obs[0, 1])).masked_fill(torch.tensor(infos["action_mask"][0, 1] == 0), -np.inf)
    assert not infos["action_mask"][0, 1].all() and shares == pytest.approx(logits.softmax(0).tolist(), abs=0.015)
    assert same_episodes(*(teamenvs.record(env, team, 5) for env in (task, teamenvs.TeamEnv(task))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: agents.pretrained("city"), "small_yard"),
        (lambda: agents.pretrained("cramped_room", 3), "seed"),
        (lambda: agents.mlp_team("flood", [np.zeros((6, 3)), np.zeros(6)]), "weight of layer 1"),
        (lambda: agents.mlp_team("flood", [np.zeros((6, 3))]), "a weight and a bias"),
        (lambda: teamenvs.record("coordination_ring", agents.pretrained("cramped_room"), 1), "made for"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
