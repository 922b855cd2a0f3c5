"""The fitted strategy, beside exact values and as the kitchen's default. benchmarks/kitchen.py scores it there."""

import pickle

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.advising.settings import make_settings
from coach.advising.strategies import default_strategy
from coach.values.fitted import training
from coach.values.fitted.values import FittedValues
from tests.support import fitted, kitchen_layout, scripted_episodes


def score(model, team, *strategy, episodes=48, **settings):
    env = teamenvs.make_vec(model.task, episodes, min(model.task.horizon, 60))
    return coach.evaluate(coach.CoachWrapper(env, model, *strategy, **settings), team, episodes, seed=1)


def unrehearsed(model, settings):
    """A model of so few episodes loses its rehearsal, and the strategy is then silent."""
    return FittedValues(model, settings).best_advice


def test_it_is_the_default_only_where_no_table_fits():
    galley = teamenvs.load_task(kitchen_layout("XPXX", "O12S", "XDXX"))
    assert default_strategy(coach.fit(teamenvs.record(galley, agents.scripted_team(galley), 1), rounds=1)) == "hedge"
    assert default_strategy(fitted("kitchen")) == "fitted"


def test_it_gains_most_of_what_exact_values_do(monkeypatch):
    monkeypatch.setattr(training, "ENVS", 256)
    monkeypatch.setattr(training, "ROUNDS", 24)
    model, team = fitted("flood"), agents.scripted_team("flood")
    alone, ours, exact = (
        score(model, team, each, episodes=400, cost=0.1).objective.mean() for each in ("none", "fitted", "plan")
    )
    assert ours - alone > 0.6 * (exact - alone) > 1


def test_once_needs_no_table():
    assert score(fitted("kitchen"), agents.scripted_team("kitchen"), "once", episodes=2).interventions.tolist() == [
        1,
        1,
    ]


def test_a_budget_raises_the_bar_by_how_rare_a_gain_must_be():
    model = fitted("kitchen")
    states = scripted_episodes("kitchen", 20).states[:50]
    view = coach.View(states, model.initial_beliefs(states), np.full(50, 300), np.zeros(50, int))
    free, ample, short, scarce = (
        unrehearsed(model, make_settings(model.task, "fitted", cost=0, budget=budget))(view)[1]
        for budget in (None, 300, 30, 3)
    )
    assert np.allclose(free, ample) and (scarce < short).all() and (short < free).all()


def test_those_who_cannot_listen_are_left_alone():
    model, team = fitted("kitchen"), agents.scripted_team("kitchen")
    assert not score(model, team, unrehearsed, episodes=2, p_accept=0).interventions.any()
    advice = score(model, team, unrehearsed, episodes=2, advisable=[1], cost=0).episodes.advice
    assert (advice[:, 0] == -1).all() and (advice[:, 1] != -1).any()


def test_a_copy_is_not_fitted_again(monkeypatch):
    env = coach.CoachWrapper(teamenvs.make_vec("kitchen", 2), fitted("kitchen"))
    env.reset(seed=0)
    monkeypatch.setattr("coach.values.fitted.values.fit_values", None)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).reset(seed=0)[0], env.reset(seed=0)[0])


def test_too_many_joint_intents_are_refused():
    model = coach.fit(scripted_episodes("city", 2), rounds=1)
    with pytest.raises(teamenvs.InputError, match="at most 1,024"):
        coach.CoachWrapper(teamenvs.make_vec("city", 1), model, "fitted")
