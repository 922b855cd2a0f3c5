import numpy as np
import pytest

import teamenvs
from teamenvs import InputError, legibility_v0
from teamenvs.catalog import parse_layout
from teamenvs.legibility_v0 import gridworld

HALL = "1.2.3\n.....\n.#..."


def cells(task, *names):
    return np.array([[task.fields["pos_0"].index(name)] for name in names], np.int16)


def chances_after(task, cell, action):
    outcomes = task.outcomes(cells(task, cell), [[task.actions.index(action)]])
    totals = np.bincount(outcomes.successors[0, :, 0], outcomes.chances[0])
    return {task.fields["pos_0"][index]: totals[index] for index in np.flatnonzero(totals)}


def random_episodes(task, count=50):
    rng = np.random.default_rng(0)
    return teamenvs.record(task, teamenvs.policy_team(lambda obs: rng.integers(3, size=len(obs)), batched=True), count)


@pytest.mark.parametrize(
    ("cell", "action", "expected"),
    [
        ("e8", "forward", {"e7": 0.8, "d8": 0.1, "f8": 0.1}),
        ("e8", "left", {"d8": 0.8, "e7": 0.1, "e9": 0.1}),
        ("e8", "right", {"f8": 0.8, "e7": 0.1, "e9": 0.1}),
        ("a9", "left", {"a9": 0.9, "a8": 0.1}),
        ("c4", "forward", {"c4": 0.8, "b4": 0.1, "d4": 0.1}),
        ("c2", "right", {"d2": 0.8, "c1": 0.1, "c2": 0.1}),
    ],
)
def test_moves_slip_at_right_angles_and_stop_at_edges_and_obstacles(cell, action, expected):
    assert chances_after(gridworld(), cell, action) == pytest.approx(expected)


def test_slip_is_a_layout_key():
    assert chances_after(gridworld(slip=0), "e8", "left") == {"d8": 1}
    assert chances_after(gridworld(slip=0.25), "e8", "left") == {"d8": 0.5, "e7": 0.25, "e9": 0.25}


@pytest.mark.parametrize(("side", "states"), [(2, 4), (9, 78), (13, 161), (25, 589), (51, 2457), (np.int64(101), 9576)])
def test_squares_start_uniformly_on_every_cell_but_the_corner_goals(side, states):
    task = legibility_v0.parallel_env(layout=side).task
    starts, chances = task.starts()
    assert task.field_sizes == (states,)
    assert set(range(states)) - set(starts[:, 0]) == {0, side - 1}
    assert chances == pytest.approx(1 / (states - 2))


def test_an_episode_pays_minus_one_a_step_and_ends_at_its_first_goal():
    task = gridworld()
    episodes = random_episodes(task, 200)
    on_goal = np.isin(episodes.states[:, 0], cells(task, "a1", "i1"))
    last_rows = episodes.offsets[1:] - 1
    assert (episodes.returns == -episodes.lengths).all()
    assert not on_goal[episodes.action_rows].any()
    assert (on_goal[last_rows] | (episodes.lengths == 200)).all()
    assert set(episodes.states[last_rows, 0]) >= {0, 8}


def test_the_observation_is_the_row_and_the_column():
    task = gridworld(map=HALL)
    obs, masks = task.observations(cells(task, "d2"))
    assert obs[0, 0, task.blocks["row"]].tolist() == [0, 1, 0]
    assert obs[0, 0, task.blocks["column"]].tolist() == [0, 0, 0, 1, 0]
    assert obs.sum() == 2
    assert masks.all()
    assert task.cells_seen(obs) == cells(task, "d2")


def test_every_form_of_legibility_pays_for_the_cell_entered():
    def function(row, column):
        return row + column / 7

    grid = gridworld().grid
    whole = np.where(grid.is_open, np.fromfunction(function, (9, 9)), np.nan)
    tasks = [legibility_v0.parallel_env(legibility=form).task for form in (function, whole, whole[grid.is_open])]
    assert all(task.is_same_world(tasks[0]) for task in tasks)

    episodes = random_episodes(tasks[0])
    entered = episodes.states[episodes.action_rows + 1, 0]
    assert episodes.rewards[episodes.action_rows].tolist() == [function(*grid.spots[cell]) for cell in entered]


def test_the_layout_text_rebuilds_a_task_made_in_code(tmp_path):
    values = np.random.default_rng(0).normal(size=14) * 10.0 ** np.arange(-20, 22, 3)
    task = gridworld(map=HALL, name='the "hall" é', starts=["c3"], horizon=np.int64(7), legibility=values)
    (tmp_path / "hall.toml").write_text(task.layout, encoding="utf-8")
    again = legibility_v0.parallel_env(layout=tmp_path / "hall.toml").task
    assert again.is_same_world(task)
    assert (again.name, again.horizon, again.legibility.tolist()) == ('the "hall" é', 7, values.tolist())
    assert gridworld(again, legibility=-values).legibility.tolist() == (-values).tolist()
    assert len(gridworld(again, starts=None).starts()[0]) == 11


@pytest.mark.parametrize(
    "change", [{"map": "2.1.3\n.....\n.#..."}, {"slip": 0.2}, {"starts": ["c3"]}, {"legibility": np.ones(14)}]
)
def test_any_change_of_the_rules_makes_another_world(change):
    task = gridworld(map=HALL)
    assert task.is_same_world(gridworld(task, name="renamed"))
    assert not task.is_same_world(gridworld(task, **change))


def test_attempts_completions_and_distances():
    task = gridworld(map=HALL)
    assert task.intents == ("goal_1", "goal_2", "goal_3")
    before, actions = cells(task, "b1", "b1", "e2", "c3"), np.array([[1], [2], [1], [0]])
    after = cells(task, "a1", "b1", "e1", "c2")
    assert task.attempts(before, actions)[:, 0].tolist() == [0, 1, -1, -1]
    assert task.completions(before, actions, after)[:, 0].tolist() == [0, -1, 2, -1]
    assert task.distances(cells(task, "b1")).tolist() == [[[1, 1, 3]]]
    assert task.distances(cells(task, "a3")).tolist() == [[[2, 4, 6]]]


def test_drawing():
    env = legibility_v0.parallel_env("ansi", layout=gridworld(map=HALL, starts=["d2"]))
    env.reset(seed=0)
    assert env.render() == "1.2.3\n...@.\n.#...\n@ Walker: d2"
    assert env.task.target(2) == (4.5, 0.5)

    env = legibility_v0.parallel_env("rgb_array", layout=env.task, legibility=lambda row, column: column - 1)
    env.reset(seed=0)
    frame = env.render().astype(int)
    unit = frame.shape[1] / 5
    warmth = [np.subtract(*frame[int(1.1 * unit), int((column + 0.1) * unit), [0, 2]]) for column in range(5)]
    assert warmth[0] < 0 < warmth[1] < warmth[2] < warmth[3] < warmth[4]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"map": "1.#2\n..##"}, "goal 2 on d1 cannot be reached from a1: obstacles"),
        ({"map": "..12"}, "goal 2 on d1 cannot be reached: every way from a start ends at another goal"),
        ({"map": "1..\n.##\n.#."}, "goal 1 on a1 cannot be reached from c3"),
        ({"map": "..\n1.", "slip": 0}, "goal 1 on a2 cannot be reached from a1.*slip is 0"),
        ({"map": "..."}, "no goals"),
        ({"map": "12"}, "no free cell"),
        ({"map": "1.1"}, "more than one goal .'1'.: on a1, c1"),
        ({"map": "1.x"}, "row 1, column 3: unknown symbol 'x'"),
        ({"map": "1" + "." * 181}, "the limit is 181 x 181"),
        ({"starts": ["c3"]}, "unknown free cell 'c3'"),
        ({"starts": []}, "starts is empty"),
        ({"slip": 0.6}, "slip must be a finite number from 0 to 0.5"),
        ({"slip": np.nan}, "slip must be text, a finite number"),
        ({"slips": 0.1}, "did you mean 'slip'"),
        ({"agents": ["A", "B"]}, "the one agent"),
        ({"layout": 1}, "from 2 to 181"),
        ({"layout": 10**9}, "from 2 to 181"),
        ({"layout": 9.5}, "whole number"),
        ({"layout": "flood"}, "legibility family, not the task 'flood'"),
        ({"legibility": np.ones(81)}, r"shape \(78,\).*\(9, 9\).*not \(81,\)"),
        ({"legibility": "high"}, "legibility must be numbers"),
        ({"legibility": lambda row, column: np.inf if row else 0}, "legibility of a2 must be a finite number"),
    ],
)
def test_bad_layouts_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        gridworld(**keys)


@pytest.mark.parametrize(
    ("values", "message"), [("[1, 2]", "1 rows of 2 numbers"), ('[[1, "x"]]', "legibility of b1 must be a finite")]
)
def test_bad_legibility_in_a_file_is_named(values, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        parse_layout(f'family = "legibility"\nmap = "1."\nlegibility = {values}', "mine.toml")
