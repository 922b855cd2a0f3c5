import numpy as np
import pytest

import agents
import coach
import teamenvs
from agents.planning.solvers import solo_action_values
from teamenvs.tabular import tabulate_everything
from tests.support import BARN, SHED, TEAM_TASKS, VILLAGE, fitted, grouped, scripted_episodes

PUBLISHED = {  # Optimal value; the scripted team's mean, its tolerance and its spread; the ceiling's accuracy.
    "movers": (-43, -96.3, 1.5, 33, 0.933),
    "cleanup": (-21, -33.4, 0.5, 5.2, 0.876),
    "flood": (7, 4.45, 0.1, 2.1, 0.877),
    "blackout": (5, 3.37, 0.1, 1.4, 0.800),
}


@pytest.mark.parametrize("name", grouped(TEAM_TASKS))
def test_the_teams_score_as_the_authors_do(name):
    optimum, mean, tolerance, spread, ceiling = PUBLISHED[name]
    episodes = teamenvs.record(name, agents.scripted_team(name), 20_000, seed=1)
    assert episodes.returns.mean() == pytest.approx(mean, abs=tolerance)
    assert episodes.returns.std() == pytest.approx(spread, rel=0.05)
    assert coach.accuracy(agents.ceiling_beliefs(episodes[:2000]), episodes[:2000]) == pytest.approx(ceiling, abs=0.01)

    env = teamenvs.make_vec(name, 8)
    assert agents.optimal_value(name) == optimum
    assert (teamenvs.record(env, agents.CentralizedTeam(env), 8).returns == optimum).all()


def test_the_centralized_team_does_not_dawdle_when_time_is_free():
    env = teamenvs.make_vec("flood", 1)
    (steps,) = teamenvs.record(env, agents.CentralizedTeam(env), 1).lengths
    hurried = teamenvs.make_vec("flood", 1, max_cycles=int(steps) - 1)
    assert teamenvs.record(hurried, agents.CentralizedTeam(hurried), 1).returns[0] < 7


def test_value_iteration_matches_a_closed_form_and_reports_failure():
    table = teamenvs.tabulate(SHED)
    steps = -agents.optimal_value(SHED)
    solution = agents.value_iteration(table, 0.9)
    assert table.start_chances() @ solution.values == pytest.approx(-(1 - 0.9**steps) / 0.1)
    np.testing.assert_allclose(solution.action_values.max(axis=1), solution.values, atol=1e-8)
    with pytest.raises(RuntimeError, match="after 3 sweeps"):
        agents.value_iteration(table, 0.9, max_sweeps=3)


@pytest.mark.parametrize("task", [BARN, VILLAGE], ids=["yard", "village"])
def test_a_members_plan_solves_its_bellman_equation(task):
    table = tabulate_everything(task)
    payoffs = agents.scripted_team(task).keeper.begin(1).payoffs(table.states, 1)
    solved = solo_action_values(table, 1, payoffs)
    onward = (table.transitions() @ solved.max(axis=2).T).reshape(len(table.states), 6, 6, -1).mean(axis=1)
    live = ~table.finished
    np.testing.assert_allclose(solved[:, live], (payoffs + 0.95 * onward.transpose(2, 0, 1))[:, live], atol=1e-3)


def test_each_member_takes_advice_with_its_own_probability():
    def nag(model, settings):
        return lambda view: (np.full((len(view.state), 2), 2), np.zeros(len(view.state)))

    env = coach.CoachWrapper(teamenvs.make_vec(SHED, 1000, max_cycles=1), fitted(SHED), nag)
    episodes = teamenvs.record(env, agents.scripted_team(SHED, p_accept=[0.7, 0.2]), 4000)
    assert (episodes.intents[episodes.action_rows] == 2).mean(axis=0) == pytest.approx([0.7, 0.2], abs=0.025)


def test_distraction_changes_one_members_intent_at_its_rate():
    episodes = teamenvs.record(
        teamenvs.make_vec("flood", max_cycles=2), agents.scripted_team("flood", distraction=[0, 0.3]), 4000
    )
    first, second = episodes.intents[0::3], episodes.intents[1::3]
    assert (first != second).mean(axis=0) == pytest.approx([0, 0.3], abs=0.025)


def test_a_hotter_team_does_worse():
    cold, hot = (teamenvs.record(BARN, agents.scripted_team(BARN, temperature=t), 500).returns.mean() for t in (0, 2))
    assert cold > scripted_episodes(BARN).returns.mean() > hot + 3


@pytest.mark.parametrize(
    "options", [{"p_accept": 1.5}, {"p_accept": [1, 1, 1]}, {"temperature": -1}, {"distraction": np.nan}]
)
def test_bad_habits_are_named(options):
    with pytest.raises(teamenvs.InputError, match=next(iter(options))):
        agents.scripted_team(SHED, **options)
