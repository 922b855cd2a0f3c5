import json

import numpy as np
import pytest
from scipy import stats

import agents
import coach
import teamenvs
from coach.cli import main
from coach.experiments import Scenario, Training, frontier, plot_frontier, run_benchmark, tune
from teamenvs import InputError
from tests.support import SHED, fitted

SMALL = {"episodes": 40, "training_episodes": 60}


def test_a_frontier_is_the_pipeline_for_each_seed(tmp_path):
    team = agents.scripted_team(SHED)
    table = frontier(SHED, team, costs=[0, 1, 50], seeds=3, **SMALL)
    by_hand = [
        coach.evaluate(coach.CoachWrapper(teamenvs.make_vec(SHED, 40), model, cost=1), team, 40, 2 * seed + 1)
        for seed in range(3)
        for model in [coach.fit(teamenvs.record(SHED, team, 60, 2 * seed, labelled=0))]
    ]
    means, rows = [each.objective.mean() for each in by_hand], table.set_index(["coach", "cost"])
    assert rows.loc[("coach", 1), "objective"] == pytest.approx(np.mean(means))
    assert rows.loc[("coach", 1), "objective_ci95"] == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(means))
    assert rows.loc["coach", "interventions"].is_monotonic_decreasing and rows.loc[("coach", 50), "gain"] == 0
    assert (rows.loc["once", "interventions"] == 1).all() and not rows.loc["none", "gain"].any()
    plot_frontier(table).savefig(tmp_path / "frontier.pdf")


def test_the_command_traces_budgets_under_other_limits(tmp_path, capsys):
    (layout := tmp_path / "shed.toml").write_text(SHED.layout)
    options = "--budgets", "0,2", "--member-cost", "0.1", "--seeds", "1", "-n", "20", "--json"
    with pytest.raises(SystemExit, match="0"):
        main(["frontier", str(layout), *options, "-o", str(tmp_path / "frontier.svg")])
    points = {row["budget"]: row for row in json.loads(capsys.readouterr().out)["points"] if row["coach"] == "coach"}
    assert points[0]["interventions"] == 0 < points[2]["interventions"] <= 2 and points[2]["objective_ci95"] is None
    paid = points[2]["interventions"] * SHED.advice_cost + 0.1 * points[2]["messages"]
    assert points[2]["reward"] - points[2]["objective"] == pytest.approx(paid)
    assert (tmp_path / "frontier.svg").stat().st_size


@pytest.mark.parametrize(
    "given", [{}, {"costs": [1], "budgets": [1]}, {"costs": [1, 1]}, {"costs": 1}, {"costs": [-1]}, {"budgets": [0.5]}]
)
def test_a_frontier_that_cannot_be_traced_is_refused(given):
    with pytest.raises(InputError, match=r"cost|budget"):
        frontier(SHED, None, **given)


def test_a_scenario_holds_its_coaches_to_its_limits(tmp_path):
    scenario = Scenario("short", SHED, 0.0, Training(episodes=30), episodes=10, seeds=(0,), limits={"budget": 2})
    scores = run_benchmark(tmp_path, [scenario], ["pooled+always"]).set_index("coach")
    assert scores.loc["pooled+always", "interventions"] == 2


def test_tune_simulates_the_listeners_that_the_model_knows():
    def promised(model, **settings):
        found = tune(model, "hedge", deltas=[0], episodes=100, **settings)
        return found.score["reward"] - found.uncoached["reward"]

    deaf = coach.fit(teamenvs.record(SHED, agents.scripted_team(SHED), 100), p_accept=0)
    assert promised(deaf) == pytest.approx(0, abs=0.3) and promised(fitted(SHED), p_accept=None) > 1


@pytest.mark.filterwarnings("ignore:the trained coach")
def test_tune_takes_a_trained_model_at_its_own_cost():
    model = coach.train(fitted(SHED), agents.scripted_team(SHED), 40, cost=0.25, progress=False)
    score = tune(model, deltas=[0, 1], episodes=10).score
    assert score["reward"] - score["objective"] == pytest.approx(0.25 * score["interventions"])
