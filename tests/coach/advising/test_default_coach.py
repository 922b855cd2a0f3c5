"""The default coach, on teams that its model knows little about."""

import numpy as np
import pytest

import agents
import coach
import teamenvs
from agents.scripted.conventions import Conventions
from agents.scripted.population import PartnerTeam
from coach.learning.guided import Guided
from tests.support import SHED, fitted, scripted_episodes

pytestmark = pytest.mark.xdist_group("flood")


def objective(model, team, strategy=None, **told):
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, 300), model, strategy, cost=0.1, **told)
    return coach.evaluate(env, team, 300).objective.mean()


def pair():
    """They clear the city hall and the campsite, and then each waits at its own bridge."""
    ranks = np.array([[0, 1, 3, 2], [3, 2, 0, 1]])
    habits = Conventions(ranks, np.zeros(2), np.full(2, np.inf), np.ones(2, bool), np.ones(2))
    return PartnerTeam(teamenvs.load_task("flood"), habits, np.array([[0, 1]]), 1.0, 0.3)


@pytest.mark.parametrize("labelled", [0, 0.3])
def test_a_pair_that_always_splits_up_is_brought_together(labelled, tmp_path):
    episodes = teamenvs.record("flood", pair(), 500, labelled=labelled)
    coach.fit(episodes).save(tmp_path / "model.npz")
    assert episodes.returns.mean() < 3.1
    assert objective(coach.load(tmp_path / "model.npz"), pair()) >= 6.8


def test_where_there_is_no_data_a_member_is_expected_to_head_for_its_target():
    episodes = scripted_episodes("flood")[:1]
    task, states = episodes.task, teamenvs.tabulate("flood").states[::50]
    is_closer = (task.distances_after(states) == task.distances(states)[:, :, None] - 1).swapaxes(2, 3)
    is_away = task.distances(states) > 0
    guided, pooled = (
        (coach.fit(episodes, name).policy(states) * is_closer).sum(axis=3) for name in ("guided", "pooled")
    )
    assert guided[is_away].mean() > 0.8 and pooled[is_away].mean() < 0.4


def test_an_intent_that_does_not_suit_the_load_is_not_expected_to_lead_anywhere():
    """Otherwise a planner sends empty-handed haulers to the truck, as a way to move them."""
    prior = Guided.prior_policy(SHED, SHED.starts()[0])[0]
    np.testing.assert_allclose(prior[:, -1], 1 / 6)
    assert (prior[:, :-1].max(axis=2) > 0.4).all()


def test_hedging_pays_with_a_slower_team_and_costs_nothing_with_the_usual_one():
    model, usual, slower = (
        fitted("flood", "guided"),
        *(agents.scripted_team("flood", 1, *each) for each in [(), (0.6, 0.05)]),
    )
    hedged, planned = ([objective(model, team, name) for team in (usual, slower)] for name in (None, "plan"))
    assert hedged[0] > planned[0] - 0.03
    assert hedged[1] > planned[1] + 0.3
