import pytest

import agents
from agents import triage
from teamenvs import InputError, triage_v0

G, S = "generalist", "specialist"
TEAMS = [(G, G), (S, G), (S, S)]
JOINT = {
    1: (6.666667, 6.666667, 6.666667),
    2: (30.256250, 34.309583, 36.229300),
    3: (33.290343, 37.168633, 38.077230),
    4: (34.495105, 37.878206, 38.806260),
    5: (34.879054, 38.187001, 39.108057),
    10: (35.063096, 38.474126, 39.428481),
}


def task_of(roles):
    return triage_v0.parallel_env(roles=roles).task


@pytest.mark.parametrize(
    ("horizon", "observed", "blind"),
    [
        (1, 43.333333, 6.666667),
        (2, 44.666667, 23.333333),
        (3, 45.333333, 26.266667),
        (4, 45.666667, 26.266667),
        (10, 45.994792, 26.266667),
        (1000, 46, 26.266667),
    ],
)
def test_observed_and_blind_values(horizon, observed, blind):
    assert triage.observed_value(horizon=horizon) == pytest.approx(observed, abs=1e-6)
    assert triage.blind_value(horizon=horizon) == pytest.approx(blind, abs=1e-6)


def test_the_best_blind_plan():
    assert triage.blind_plan() == [("treat", "treat"), ("evaluate", "treat"), ("direct", "direct")]


def test_the_observed_value_is_the_optimum_of_the_environment():
    assert triage.observed_value() == pytest.approx(agents.optimal_value("triage"), abs=1e-6)


@pytest.mark.parametrize("horizon", [1, 2, 3, 4])
def test_joint_values_are_exact_up_to_four_steps(horizon):
    for roles, expected in zip(TEAMS, JOINT[horizon], strict=True):
        assert triage.joint_value(task_of(roles), horizon) == pytest.approx((expected, expected), abs=1e-6)


@pytest.mark.parametrize("horizon", [5, 10])
def test_longer_joint_values_are_bracketed(horizon):
    for roles, expected in zip(TEAMS, JOINT[horizon], strict=True):
        lower, upper = triage.joint_value(task_of(roles), horizon)
        assert lower <= expected <= upper < lower + 0.005


def test_flawless_readings_leave_only_the_first_step_blind(tmp_path):
    (tmp_path / "seers.toml").write_text(
        'family = "triage"\nroles = ["seer", "seer"]\n'
        'new_roles = [{name = "seer", fair = [1, 0, 0, 0], serious = [0, 0, 1, 0], critical = [0, 0, 0, 1]}]'
    )
    # Both evaluate, for -2. Seen with five steps left, the three conditions are worth 50, 37.5 and 50.
    expected = -2 + (50 + (0.9 * 37.5 + 0.1 * 50) + 0.75 * 50) / 3
    assert triage.joint_value(tmp_path / "seers.toml", 6) == pytest.approx((expected, expected), abs=1e-9)


@pytest.mark.parametrize(("horizon", "values"), [(1, [6.666667] * 3), (2, [24.979167, 28.462500, 32.966667])])
def test_decentralized_values(horizon, values):
    assert [triage.decentralized_value(task_of(roles), horizon) for roles in TEAMS] == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize(
    ("solve", "arguments", "message"),
    [
        (triage.decentralized_value, ("triage", 3), "up to a horizon of 2, not 3"),
        (triage.joint_value, ("triage", 0), "horizon must be a whole number"),
        (triage.blind_value, ("flood",), "triage family, not 'flood'"),
    ],
)
def test_what_cannot_be_solved_is_refused(solve, arguments, message):
    with pytest.raises(InputError, match=message):
        solve(*arguments)
