"""The linear program, and the demonstrations that feed it."""

import numpy as np
import pytest
from scipy.optimize import linprog

import teamenvs
from agents import legibility as irl
from teamenvs import InputError
from teamenvs.legibility_v0 import gridworld

OBJECTIVES = [
    ("plain", 0, 46.209643, 99.006720),
    ("plain", 0.5, 33.804673, 75.971138),
    ("plain", 1, 24.188413, 58.923967),
    ("plain", 2, 11.629122, 32.986337),
    ("plain", 5, 0.062286, 4.587255),
    ("signed", 1, 35.075162, 83.131935),
    ("capped", 1, 19.855311, 41.486610),
]


def dense_moves(rows):
    """Transitions [K, S, S] and goals [S] from the map's text, with none of the package's rules."""
    spots = [(r, c) for r, row in enumerate(rows) for c, symbol in enumerate(row) if symbol != "#"]
    is_goal = np.array([rows[r][c].isdigit() for r, c in spots])
    moves = np.zeros((3, len(spots), len(spots)))
    for action, (down, right) in enumerate([(-1, 0), (0, -1), (0, 1)]):
        for state, (r, c) in enumerate(spots):
            for dr, dc, chance in [(down, right, 0.8), (right, down, 0.1), (-right, -down, 0.1)]:
                stays = is_goal[state] or (r + dr, c + dc) not in spots
                moves[action, state, state if stays else spots.index((r + dr, c + dc))] += chance
    return moves, is_goal


def dense_leads(task, policy, discount):
    """[2, D, S]: times L, how far each demonstrated action leads the other two."""
    moves, is_goal = dense_moves(task.grid.rows)
    followed = moves[policy.clip(0), np.arange(len(policy))]
    shown = np.flatnonzero((policy >= 0) & ~is_goal)
    gaps = np.array([followed[shown] - moves[(policy[shown] + shift) % 3, shown] for shift in (1, 2)])
    return gaps @ np.linalg.inv(np.eye(len(policy)) - discount * followed), is_goal


def dense_objective(leads, least, most, penalty, margin):
    """The variables are L, t and a bound on |L|."""
    _, shown, size = leads.shape
    one, none = np.eye(size), np.zeros((size, shown))
    rows = [[-lead, np.eye(shown), none.T] for lead in leads] + [[one, none, -one], [-one, none, -one]]
    bounds = [(least, top) for top in most] + [(margin, None)] * shown + [(0, None)] * size
    costs = [0] * size + [-1] * shown + [penalty] * size
    return -linprog(costs, np.block(rows), np.zeros(2 * shown + 2 * size), bounds=bounds).fun


def expert_episodes(task, count, seed=0):
    return teamenvs.record(task, irl.walker(task, irl.expert_policy(task)), count, seed)


class Ladder(teamenvs.Task):
    """A task of another family: climb to the top, or step down where there is a rung below."""

    name, agent_names, actions, intents = "ladder", ("climber",), ("down", "rest", "up"), ("top",)
    horizon, advice_cost = 20, 1.0

    def __init__(self):
        self.fields, self.sight = {"rung": ("0", "1", "2", "3")}, {}

    def starts(self):
        return np.zeros((1, 1), np.int16), np.ones(1)

    def write_outcomes(self, states, actions, outcomes):
        outcomes.successors[:, 0] = np.clip(states + actions - 1, 0, 3)
        outcomes.chances[:], outcomes.rewards[:], outcomes.finished[:] = 1, -1, outcomes.successors[..., 0] == 3

    def write_observations(self, states, obs, masks):
        masks[states[:, 0] == 0, 0, 0] = 0


@pytest.mark.parametrize(("variant", "penalty", "small", "large"), OBJECTIVES)
def test_objectives_match_the_reference(variant, penalty, small, large):
    found = [irl.learn_legibility(n, irl.expert_policy(n), variant, penalty=penalty).objective for n in (9, 13)]
    assert found == pytest.approx([small, large], abs=1e-5)


@pytest.mark.parametrize(("side", "objective"), [(25, 210.313238), (51, 599.747026)])
def test_large_objectives_match_the_reference(side, objective):
    assert irl.learn_legibility(side, irl.expert_policy(side)).objective == pytest.approx(objective, abs=1e-5)


@pytest.mark.parametrize("variant", ["plain", "capped", "signed"])
@pytest.mark.parametrize(
    ("side", "trajectories", "discount", "penalty", "margin"),
    [(9, None, 0.9, 1, 0), (13, None, 0.9, 1, 0), (9, 10, 0.8, 0.3, 0.01)],
)
def test_the_dense_form_agrees(variant, side, trajectories, discount, penalty, margin):
    task = gridworld(side)
    policy = irl.estimate_policy(task, expert_episodes(task, trajectories)) if trajectories else irl.expert_policy(task)
    learned = irl.learn_legibility(task, policy, variant, discount=discount, penalty=penalty, margin=margin)

    leads, is_goal = dense_leads(task, policy, discount)
    least, most = -1 if variant == "signed" else 0, np.where(is_goal | (variant != "capped"), 1, 0.5)
    assert learned.objective == pytest.approx(dense_objective(leads, least, most, penalty, margin), abs=1e-6)
    # The function itself must earn that objective, within its bounds.
    margins = (leads @ learned.values).min(axis=0)
    assert margins.sum() - penalty * np.abs(learned.values).sum() == pytest.approx(learned.objective, abs=1e-6)
    assert margins.min() > margin - 1e-7
    assert ((least <= learned.values) & (learned.values <= most)).all()


@pytest.mark.parametrize(("side", "limit"), [(9, "5.018"), (13, "6.126")])
def test_a_penalty_that_zeroes_the_function_is_named_with_its_limit(side, limit):
    with pytest.raises(InputError, match=f"penalty 7 is so large that L is all zero; use one below {limit}"):
        irl.learn_legibility(side, irl.expert_policy(side), penalty=7)


def test_a_policy_that_no_function_favours_is_named():
    # With a slip of a half, left and right are the same move, so neither can lead.
    with pytest.raises(InputError, match="all zero at any penalty"):
        irl.learn_legibility(gridworld(slip=0.5), np.ones(78, int))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": 1}, "infeasible.*the margin 1"),
        ({"variant": "caped"}, "did you mean 'capped'"),
        ({"discount": 1}, "discount must be"),
        ({"penalty": -1}, "penalty must be"),
        ({"policy": np.zeros(77, int)}, r"integers of shape \[78\]"),
        ({"policy": np.zeros(78)}, "not float64"),
        ({"policy": np.full(78, 3)}, r"action in a1 must be 0 \(forward\).*not 3"),
        ({"policy": np.full(78, -1)}, "no choice to learn from"),
        ({"task": "flood"}, "for one agent, but flood has 2"),
    ],
)
def test_bad_programs_are_named(options, message):
    with pytest.raises(InputError, match=message):
        irl.learn_legibility(**{"task": 9, "policy": irl.expert_policy(9), **options})


def test_any_one_agent_task_can_be_learned():
    task = Ladder()
    policy = irl.estimate_policy(task, [[(0, "up"), (1, "up"), (2, "up"), (3, None)]])
    learned = irl.learn_legibility(task, policy, penalty=0.5)
    # Paying only the top gives values 7.29, 8.1, 9 and 10, so climbing leads resting by 2.71 in all.
    assert learned.values == pytest.approx([0, 0, 0, 1])
    assert learned.objective == pytest.approx(2.71 - 0.5)
    assert irl.best_policy(learned)[:3].tolist() == irl.q_learning(learned, 500)[:3].tolist() == [2, 2, 2]
    assert irl.assess(learned, policy) == pytest.approx((1, 1, 3, 7.29))


def test_actions_that_do_not_exist_are_neither_rivals_nor_chosen():
    task = Ladder()
    # On the lowest rung, down would tie with rest.
    learned = irl.learn_legibility(task, [1, 0, 0, -1], margin=0.1)
    assert irl.best_policy(learned)[0] == irl.q_learning(learned, 500)[0] == 1
    with pytest.raises(InputError, match=r"in 0 must be 1 \(rest\), 2 \(up\)"):
        irl.learn_legibility(task, [0, 0, 0, 0])


def test_the_estimate_is_the_most_frequent_action_and_the_first_on_ties():
    trajectories = [
        [("e9", "right"), ("e9", "left"), ("d9", "right"), ("e9", "right"), ("f9", None)],
        [((8, 3), 1), ((8, 2), np.int64(0))],
        [("b1", "left"), ("a1", "left")],
    ]
    policy = irl.estimate_policy(9, trajectories)
    names = gridworld().grid.names
    assert {names[cell]: policy[cell] for cell in np.flatnonzero(policy >= 0)} == {"b1": 1, "c9": 0, "d9": 1, "e9": 2}


def test_episodes_from_other_starts_show_part_of_the_experts_policy(tmp_path):
    bottom = gridworld(starts=[f"{column}9" for column in "abcdefghi"])
    teamenvs.write_episodes(expert_episodes(bottom, 100), tmp_path / "walks.csv")
    policy = irl.estimate_policy(9, teamenvs.read_episodes(tmp_path / "walks.csv", "legibility"))
    assert (policy >= 0).mean() == pytest.approx(0.59, abs=0.08)
    assert (policy == irl.expert_policy(9))[policy >= 0].all()


def test_fewer_trajectories_give_worse_policies():
    task = gridworld()
    full = irl.learn_legibility(task, irl.expert_policy(task))

    def value(count, seed):
        shown = irl.estimate_policy(task, expert_episodes(task, count, seed))
        return irl.assess(full, irl.best_policy(irl.learn_legibility(task, shown))).value

    for count, expected, allowed in [(5, 6.020, 0.5), (20, 6.896, 0.25), (100, 7.284, 0.02), (1000, 7.294, 0.001)]:
        assert np.mean([value(count, seed) for seed in range(10)]) == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize(
    ("trajectory", "message"),
    [
        ([((8, 0), "left"), ((8, -1), "left")], r"trajectory 1, step 1: \(8, -1\) leaves the map"),
        ([((9, 0), "left")], r"\(9, 0\) leaves the map, which has rows 0 to 8"),
        ([("j1", "left")], "leaves the map.*unknown cell 'j1'"),
        ([((2, 2), "left")], r"\(2, 2\) is an obstacle"),
        ([((2.5, 2), "left")], "whole numbers"),
        ([("e9", "left"), ("f9", "left")], "f9 cannot follow left in e9"),
        ([("b1", "left"), ("a1", "right"), ("b1", None)], "step 2: the trajectory already ended in a1"),
        ([("e9", "up")], "unknown action 'up'"),
        ([("e9", 3)], "from 0 to 2"),
        ([(8, 4, 1)], r"expected a \(state, action\) pair"),
        (5, "trajectory 1 must be"),
        ([], "no actions"),
    ],
)
def test_bad_trajectories_are_named(trajectory, message):
    with pytest.raises(InputError, match=message):
        irl.estimate_policy(9, [[], trajectory])


def test_episodes_of_another_map_are_refused():
    with pytest.raises(InputError, match="episodes are of legibility_13"):
        irl.estimate_policy(9, expert_episodes(gridworld(13), 2))
