import json

import pytest
from PIL import Image

import agents
import coach
import teamenvs
from coach.cli import main
from coach.experiments import cross_play
from teamenvs import InputError
from tests.support import SHED, fitted


def test_a_cell_is_the_mixed_team_on_the_same_luck():
    teams = dict(list(agents.partners(SHED).items())[:2])
    table = cross_play(SHED, teams, fitted(SHED), episodes=30, seed=4, cost=0.5).set_index(["team_0", "team_1"])
    team, env = teamenvs.mixed_team(list(teams.values())), teamenvs.make_vec(SHED, 7)
    alone, coached = (
        coach.evaluate(each, team, 30, 4) for each in (env, coach.CoachWrapper(env, fitted(SHED), cost=0.5))
    )
    cell = table.loc[tuple(teams)]
    assert (cell["uncoached"], cell["coached"]) == (alone.reward.mean(), coached.objective.mean())
    assert cell["gain_ci95"] == pytest.approx(2.04523 * (coached.objective - alone.reward).std(ddof=1) / 30**0.5)
    assert list(cross_play(SHED, teams, episodes=2)) == ["team_0", "team_1", "uncoached", "uncoached_ci95"]


@pytest.mark.xdist_group("flood")
def test_the_coach_recovers_what_strangers_lose(tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["cross-play", "flood", "--cost", "0.1", "-n", "20", "-o", str(tmp_path / "map.png"), "--json"])
    report = json.loads(capsys.readouterr().out)
    assert report["self_play"] - report["cross_play"] > 1 and report["recovered"] > 0.8
    assert len(report["pairings"]) == 16
    with Image.open(tmp_path / "map.png") as image:
        assert image.width > 500


def test_bad_input_is_named():
    with pytest.raises(InputError, match="at least two agents"):
        cross_play("legibility", agents.partners("legibility"))
    with pytest.raises(InputError, match="teams by name"):
        cross_play(SHED, [agents.scripted_team(SHED)])
    with pytest.raises(InputError, match="no model"):
        cross_play(SHED, agents.partners(SHED), cost=1)
