import itertools

import numpy as np
import pytest

import teamenvs
from teamenvs import InputError, triage_v0
from teamenvs.catalog import parse_layout
from teamenvs.drawing.raster import paint

E, D, TR, TP = range(4)
FAIR, SERIOUS, CRITICAL, CLOSED = range(4)
REWARDS = {
    (E, E): (-2, -2, -2), (E, D): (24, 14, -101), (E, TR): (-11, -6, 4), (E, TP): (-26, 9, 24),
    (D, D): (50, 30, -100), (D, TR): (15, 10, -95), (D, TP): (0, 25, -75),
    (TR, TR): (-20, -10, 10), (TR, TP): (-35, 5, 30), (TP, TP): (-50, 20, 50),
}  # fmt: skip
CHANGES = {
    (E, E): [(1, 0, 0, 0), (0, 0.9, 0.1, 0), (0, 0, 0.75, 0.25)],
    (E, TR): [(1, 0, 0, 0), (0.5, 0.5, 0, 0), (0, 0.5, 0.25, 0.25)],
    (TR, TR): [(1, 0, 0, 0), (0.7, 0.3, 0, 0), (0, 0.7, 0.25, 0.05)],
}
SPECIALIST = [(0.6, 0.35, 0.04, 0.01), (0.02, 0.09, 0.8, 0.09), (0.01, 0.02, 0.07, 0.9)]
GENERALIST = [(0.55, 0.3, 0.1, 0.05), (0.1, 0.4, 0.4, 0.1), (0.05, 0.1, 0.3, 0.55)]
NOVICE = """
family = "triage"
roles = ["specialist", "novice"]
[[new_roles]]
name = "novice"
fair = [1, 0, 0, 0]
serious = [0, 0.5, 0.5, 0]
critical = [0.1, 0.2, 0.3, 0.4]
"""


def outcomes(task, condition, actions):
    """The successors, chances, rewards and endings that can happen."""
    found = task.outcomes(np.array([[condition, 0, 0, 0]]), np.array([actions]))
    return [column[0][found.chances[0] > 0] for column in found]


@pytest.mark.parametrize("actions", list(itertools.product(range(4), repeat=2)))
def test_outcomes_follow_the_published_tables(actions):
    pair = tuple(sorted(actions))
    for condition in (FAIR, SERIOUS, CRITICAL):
        successors, chances, rewards, finished = outcomes(teamenvs.load_task("triage"), condition, actions)
        change = np.array(CHANGES[pair][condition] if pair in CHANGES else (0, 0, 0, 1))
        expected = np.zeros((4, 5, 5))
        expected[:CLOSED, 1:, 1:] = np.einsum("c,cr,cs->crs", change[:CLOSED], SPECIALIST, GENERALIST)
        expected[CLOSED, 0, 0] = change[CLOSED]
        found = np.zeros_like(expected)
        np.add.at(found, tuple(successors[:, :3].T), chances)
        np.testing.assert_allclose(found, expected, atol=1e-12)
        assert (rewards == REWARDS[pair][condition]).all()
        assert (finished == (successors[:, 0] == CLOSED)).all()


@pytest.mark.parametrize(
    ("consult", "expected"), [("any", [(E, E), (E, TR), (TR, E)]), ("both", [(E, E)]), ("never", [])]
)
def test_who_must_evaluate_for_a_consultation(consult, expected):
    task = triage_v0.parallel_env(consult=consult).task
    pairs = itertools.product(range(4), repeat=2)
    assert [actions for actions in pairs if outcomes(task, FAIR, actions)[0][:, 3].any()] == expected


@pytest.mark.parametrize(
    ("state", "readings", "reports"),
    [
        ([CRITICAL, 0, 0, 0], [[], []], [[], []]),
        ([SERIOUS, 3, 2, 0], [[2], [1]], [[], []]),
        ([SERIOUS, 3, 2, 1], [[2], [1]], [[1], [2]]),
    ],
)
def test_an_agent_sees_its_reading_and_a_report_only_in_a_consultation(state, readings, reports):
    task = teamenvs.load_task("triage")
    obs = task.observations(np.array([state]))[0][0]
    assert [np.flatnonzero(own[task.blocks["reading"]]).tolist() for own in obs] == readings
    assert [np.flatnonzero(own[task.blocks["report"]]).tolist() for own in obs] == reports


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (lambda obs, rng: np.full(len(obs), TR), -173.608840),
        (lambda obs, rng: rng.integers(4, size=len(obs)), -9.521515),
    ],
)
def test_fixed_policies_earn_their_exact_values(policy, expected):
    rng = np.random.default_rng(0)
    returns = teamenvs.record(
        "triage", teamenvs.policy_team(lambda obs: policy(obs, rng), batched=True), 30_000
    ).returns
    assert returns.mean() == pytest.approx(expected, abs=4 * returns.std() / len(returns) ** 0.5)


def test_closing_the_case_terminates_and_the_horizon_truncates():
    env = triage_v0.parallel_env(max_cycles=1)
    for action, expected in ((TP, (True, False)), (TR, (False, True))):
        env.reset(seed=0)
        _, _, terminated, truncated, _ = env.step({"agent_0": action, "agent_1": TR})
        assert (terminated["agent_0"], truncated["agent_0"]) == expected


def test_roles_and_consult_make_different_worlds_that_their_layouts_rebuild():
    pairs = itertools.product(("specialist", "generalist"), repeat=2)
    tasks = [
        triage_v0.env(roles=roles, consult=consult).unwrapped.task
        for roles, consult in itertools.product(pairs, ("any", "both", "never"))
    ]
    assert not any(one.is_same_world(other) for one, other in itertools.combinations(tasks, 2))
    assert all(parse_layout(task.layout, "again").is_same_world(task) for task in tasks)
    assert [task.is_same_world(teamenvs.load_task("triage")) for task in tasks].count(True) == 1
    assert all(len(set(task.agent_names)) == 2 for task in tasks)


def test_a_layout_may_define_a_role(tmp_path):
    (tmp_path / "novice.toml").write_text(NOVICE)
    task = triage_v0.parallel_env(layout=tmp_path / "novice.toml").task
    successors, chances, _, _ = outcomes(task, FAIR, (E, E))
    assert task.agent_names == ("Specialist", "Novice")
    assert set(successors[:, 2]) == {1}
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roles": ("specialist", "generalst")}, "unknown role 'generalst'; did you mean 'generalist'"),
        ({"roles": ("specialist", 'a"]\nhorizon = 3')}, "unknown role"),
        ({"roles": ("specialist", "\N{AMBULANCE}")}, "unknown role"),
        ({"roles": ("specialist",)}, "each of the two agents"),
        ({"roles": "specialist"}, "must be a pair"),
        ({"consult": "always"}, "unknown consult 'always'"),
        ({"consult": "never", "layout": "triage"}, "not both"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        triage_v0.parallel_env(**arguments)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.1, 0.2, 0.3, 0.4", "0.5, 0.1, 0.3, 0.55", "entry 1: the chances of critical must sum to 1, not 1.45"),
        ("[1, 0, 0, 0]", "[1, 0, 0]", "fair must be .* not 3 numbers"),
        ("[1, 0, 0, 0]", "[2, -1, 0, 0]", "each of fair must be a finite number from 0 to 1"),
        ("serious =", "grave =", "unknown key 'grave'"),
        ('name = "novice"', 'name = "specialist"', "already a role named 'specialist'"),
    ],
)
def test_bad_roles_are_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_layout(NOVICE.replace(old, new))


def test_one_agents_view_shows_the_condition_never_and_a_report_only_in_a_consultation():
    task = teamenvs.load_task("triage")

    def views(states, viewer):
        pictures = {paint(task.scene(np.array(state), viewer), 200).tobytes() for state in states}
        return len(pictures), len({task.describe(np.array(state), viewer) for state in states})

    apart = [[FAIR, 2, 1, 0], [CRITICAL, 2, 1, 0], [FAIR, 2, 4, 0]]
    consulting = [[*state[:3], 1] for state in apart]
    assert views(apart, None) == (3, 3)
    assert views(apart, 0) == (1, 1)
    assert views(consulting, 0) == (2, 2)
