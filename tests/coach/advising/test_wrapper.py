import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError
from tests.support import SHED, fitted


def wrap(strategy="plan", env=None, **options):
    return coach.CoachWrapper(env or teamenvs.TeamEnv(SHED, max_cycles=3), fitted(SHED), strategy, **options)


def test_advice_is_shown_and_charged_with_the_next_reward():
    env = wrap("always", cost=2.5, first_step=1, advisable=[1], p_accept=0.8)
    obs, infos = env.reset(seed=0)
    seen = []
    while env.agents:
        before = env.decision.belief
        advice = [infos[agent]["advice"] for agent in env.agents]
        shown = [obs[agent][SHED.blocks["advice"]] for agent in env.agents]
        np.testing.assert_array_equal(shown, np.eye(4)[advice, :3])
        np.testing.assert_allclose(
            env.belief, [before[0], before[1] if advice[1] < 0 else 0.2 * before[1] + 0.8 * shown[1].astype(float)]
        )
        obs, rewards, *_, infos = env.step(dict.fromkeys(env.agents, 4))
        seen.append((advice[0], advice[1] >= 0, rewards["agent_0"], infos["agent_0"]["task_reward"]))
    assert seen == [(-1, False, -1, -1), (-1, True, -3.5, -1), (-1, True, -3.5, -1)]
    assert infos["agent_1"]["advice"] == -1


def test_the_objective_is_what_the_wrapper_pays():
    env, team = wrap(env=teamenvs.TeamEnv(SHED), cost=0.25), agents.scripted_team(SHED)
    result, totals = coach.evaluate(env, team, 5, seed=0), []
    for seed in 0, None, None, None, None:
        obs, infos = env.reset(seed=seed)
        team.reset(seed)
        totals.append(0)
        while env.agents:
            obs, rewards, *_, infos = env.step(team.act(obs, infos))
            totals[-1] += rewards["agent_0"]
    assert result.objective.tolist() == totals and result.interventions.sum() > 0
    assert result.summary()["objective_ci95"] == pytest.approx(2.776445 * np.std(totals, ddof=1) / 5**0.5)


def test_a_strategy_of_ones_own_sees_copies():
    views = []

    def vandal(model, settings):
        def decide(view):
            views.append((view.steps_left.item(), view.interventions.item()))
            view.state[:] = view.belief[:] = 99
            return [[0, 0]], [settings.cost]

        return decide

    env = wrap(vandal)
    teamenvs.record(env, agents.scripted_team(SHED), 1)
    assert views == [(3, 0), (2, 1), (1, 2)]
    np.testing.assert_allclose(env.belief.sum(axis=1), 1)


@pytest.mark.parametrize("answer", [None, ([[3, 0]], [0]), ([[0.0, 0.0]], [0]), ([0, 0], [0]), ([[0, 0]], 0)])
def test_a_strategys_bad_answer_is_refused(answer):
    with pytest.raises(InputError, match=r"decide\(view\).*(advice|gain)"):
        wrap(lambda model, settings: lambda view: answer).reset()


@pytest.mark.parametrize(
    "options",
    [
        {"strategy": "plans"}, {"cost": -1}, {"p_accept": 1.1}, {"delta": np.nan}, {"theta": 2},
        {"certainty": "sure"}, {"first_step": -1}, {"advisable": [2]}, {"advisable": []},
    ],
)  # fmt: skip
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        wrap(**options)


def test_the_aec_form_is_refused_with_the_fix():
    with pytest.raises(InputError, match=r"parallel_env\(\)"):
        wrap(env=teamenvs.TeamAECEnv(teamenvs.TeamEnv(SHED)))


def test_advice_is_charged_through_other_libraries_wrappers():
    class Opaque:
        def __init__(self, env):
            self.unwrapped, self.reset, self.step = env.unwrapped, env.reset, env.step

    result = coach.evaluate(Opaque(wrap("always", cost=2)), agents.scripted_team(SHED), 2)
    np.testing.assert_array_equal(result.objective, result.reward - 2 * 3)
