"""Policies of the gridworld, the measures of them, and the scripted member."""

from functools import cache

import numpy as np
import pytest

import agents
import teamenvs
from agents import legibility as irl
from agents.legibility.steps import goal_values
from teamenvs import InputError
from teamenvs.legibility_v0 import gridworld

MIDDLE = {9: "e9", 13: "g13"}


@cache
def learned(side, variant="plain"):
    return irl.learn_legibility(side, irl.expert_policy(side), variant)


def test_the_expert_turns_first_and_goes_forward_where_blocked():
    assert irl.arrows(9, irl.expert_policy(9)).split() == [
        "1<<<<>>>2", "^<<<<>>>^", "^<#^<>>>^", "^<<<<>>>^", "^<<<<^#>^", "^<<#^>>>^", *["^<<<<>>>^"] * 3
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("side", "variant", "score", "steps", "value"),
    [
        (9, "plain", 5.4294, 8.0334, 7.294267),
        (9, "capped", 3.2491, 8.0334, 5.9392),
        (13, "plain", 8.2340, 12.0036, 6.792681),
        (13, "capped", 4.7107, 12.0036, 5.0802),
    ],
)
def test_value_iteration_equals_the_expert_and_cannot_beat_it(side, variant, score, steps, value):
    function = learned(side, variant)
    expert, best = (irl.assess(function, policy) for policy in (irl.expert_policy(side), irl.best_policy(function)))
    assert expert == pytest.approx((score, 1, steps, value), abs=1e-4)
    assert (best.value, best.reach) == pytest.approx((expert.value, 1), abs=1e-6)


@pytest.mark.parametrize("side", [9, 13])
def test_q_learning_on_the_capped_function_always_arrives_legibly(side):
    function = learned(side, "capped")
    expert = irl.assess(function, irl.expert_policy(side))
    for seed in range(3):
        policy = irl.q_learning(function, seed=seed)
        assert irl.assess(function, policy) == pytest.approx(expert, abs=0.06)
        assert irl.assess(function, policy).reach == pytest.approx(1, abs=1e-9)
        verdict = irl.judge_policy(side, policy, 4000)
        assert verdict.reach == 1
        assert verdict.legibility >= {9: 0.88, 13: 0.91}[side]


def test_q_learning_on_the_plain_function_loiters_at_the_same_value():
    found = [irl.assess(learned(9), irl.q_learning(learned(9), seed=seed)) for seed in range(5)]
    assert [each.value for each in found] == pytest.approx([7.294267] * 5, abs=0.005)
    assert np.mean([each.steps for each in found]) > 16


def test_q_learning_follows_its_seed():
    first, again, other = (irl.q_learning(learned(9), 200, seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_the_score_is_the_return_of_an_env_that_pays_the_function():
    function, policy = learned(9), irl.shortest_path_policy(9)
    task = gridworld(legibility=function.values, horizon=6)
    episodes = teamenvs.record(task, irl.walker(task, policy), 20_000)
    exact = irl.assess(irl.Legibility(task, function.values), policy)
    assert episodes.returns.mean() == pytest.approx(exact.score, abs=0.03)
    assert episodes.lengths.mean() == pytest.approx(exact.steps, abs=0.03)
    assert irl.judge_episodes(episodes).reach == pytest.approx(exact.reach, abs=0.01)


def test_an_env_must_pay_a_goals_whole_future_or_its_best_policy_loiters():
    function = learned(9, "capped")

    def best_in_env(rewards):
        table = teamenvs.tabular.tabulate_everything(gridworld(legibility=rewards))
        return irl.assess(function, agents.value_iteration(table, function.discount).action_values.argmax(axis=1))

    assert best_in_env(function.rewards).value == pytest.approx(5.9392, abs=1e-4)
    assert best_in_env(function.values).reach < 0.8


@pytest.mark.parametrize(
    ("side", "make", "uniform", "middle", "no_slip", "steps"),
    [
        (9, irl.shortest_path_policy, 0.781, 0.682, 0.582521, 7.567069),
        (9, irl.expert_policy, 0.898, 0.979, 0.973956, 8.033397),
        (9, lambda side: irl.best_policy(learned(side)), 0.896, 0.979, 0.973956, 8.026277),
        (13, irl.shortest_path_policy, 0.803, 0.681, 0.580193, 11.270935),
        (13, irl.expert_policy, 0.926, 0.986, 0.981865, 12.003599),
        (13, lambda side: irl.best_policy(learned(side)), 0.924, 0.986, 0.981859, 11.982455),
    ],
)
def test_the_observer_matches_the_reference(side, make, uniform, middle, no_slip, steps):
    policy, from_middle = make(side), gridworld(side, starts=[MIDDLE[side]])
    assert irl.judge_policy(side, policy, 5000).legibility == pytest.approx(uniform, abs=0.01)
    assert irl.judge_policy(from_middle, policy, 5000).legibility == pytest.approx(middle, abs=0.01)
    steady = irl.judge_policy(gridworld(from_middle, slip=0), policy, 2, assumed=side)
    assert steady.legibility == pytest.approx(no_slip, abs=1e-6)
    assert irl.assess(learned(side), policy).steps == pytest.approx(steps, abs=1e-6)


@pytest.mark.parametrize(("action", "belief"), [(0, 0.485880), (1, 0.861649), (2, 0.146712)])
def test_one_step_from_the_middle(action, belief):
    task = gridworld(starts=["e9"], horizon=1)
    episodes = teamenvs.record(task, irl.walker(task, np.full(78, action)), 3)
    assert irl.goal_posteriors(episodes) == pytest.approx(np.array([[belief, 1 - belief]] * 6), abs=1e-6)
    verdict = irl.judge_episodes(episodes)
    assert np.isnan(verdict.legibility)
    assert (verdict.reach, verdict.steps) == (0, 1)


def test_a_goal_far_behind_has_the_expected_steps_of_a_random_walk():
    # In a shaft, left and right slip up or down at 0.1 each: n cells above the goal take 5 n (n + 1) steps.
    assert goal_values(gridworld(map=".\n" * 150 + "1"))[0, 0].max() == pytest.approx(-5 * 150 * 151)


def test_the_scripted_member_keeps_a_uniformly_drawn_goal():
    episodes = teamenvs.record("legibility", agents.scripted_team("legibility"), 20_000)
    goals, rows = episodes.intents[episodes.offsets[:-1], 0], episodes.action_rows
    assert goals.mean() == pytest.approx(0.5, abs=0.015)
    assert (episodes.intents[rows, 0] == goals[episodes.row_episodes[rows]]).all()
    assert episodes.returns.mean() == pytest.approx(-10.66, abs=0.12)


def test_drawing_shows_only_known_actions():
    task = gridworld(map="1..2")
    assert irl.arrows(task, [0, 1, -1, 0]) == "1<.2"
    bare, drawn = (np.asarray(irl.draw(task, policy=policy, size=200)) for policy in (None, [0, 1, -1, 0]))
    assert set(np.flatnonzero((bare != drawn).any(axis=(0, 2))) // 50) == {1}
    assert irl.draw(9, learned(9)) == irl.draw(9, learned(9).values) != irl.draw(9)


def test_misuse_is_named():
    with pytest.raises(InputError, match=r"Legibility\(task, values\)"):
        irl.best_policy(np.ones(78))
    with pytest.raises(InputError, match="epsilon"):
        irl.q_learning(learned(9), epsilon=2)
    with pytest.raises(InputError, match="assumes the map of legibility_13"):
        irl.judge_policy(9, irl.expert_policy(9), 2, assumed=13)
