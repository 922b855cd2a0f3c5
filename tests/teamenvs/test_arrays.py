"""Somebody else's data as episodes."""

import numpy as np
import pytest

import teamenvs
from teamenvs import Episodes, InputError
from tests.support import same_episodes

RNG = np.random.default_rng(0)
GOOD = {
    "observations": [RNG.normal(size=(length, 2, 3)) for length in (3, 2)],
    "actions": [[[0, 1], [2, 0], [1, 1]], np.array([[3.0, 0.0], [0.0, 0.0]])],
    "intents": [[[0, -1], [1, 1], [1, 0]], None],
    "rewards": [[0.1, 0, 2], None],
}


def test_each_episode_gains_a_last_row():
    episodes = Episodes.from_arrays(**GOOD)
    rows, task = episodes.action_rows, episodes.task
    assert episodes.offsets.tolist() == [0, 4, 7] and episodes.returns.tolist() == [2.1, 0]
    assert np.allclose(task.unpack(episodes.states[rows])[0], np.concatenate(GOOD["observations"]))
    assert (episodes.actions[rows] == np.concatenate(GOOD["actions"])).all()
    assert episodes.intents[:, 1].tolist() == [-1, 1, 0, -1, -1, -1, -1]
    assert (len(task.actions), len(task.intents)) == (4, 2)


@pytest.mark.parametrize("actions", [GOOD["actions"], [RNG.normal(size=(length, 2, 4)) for length in (3, 2)]])
def test_a_data_set_is_saved_and_read_back(actions, tmp_path):
    episodes = Episodes.from_arrays(**GOOD | {"actions": actions})
    teamenvs.write_episodes(episodes, tmp_path / "data.npz")
    again = teamenvs.read_episodes(tmp_path / "data.npz")
    assert same_episodes(episodes, again) and again.task.is_same_world(episodes.task)
    assert again.acted.sum() == 10


@pytest.mark.parametrize(
    ("name", "second", "message"),
    [
        ("observations", np.zeros((2, 2, 4)), r"episode 1: a step has shape \(2, 4\)"),
        ("observations", np.zeros((2, 3)), "an array for each episode"),
        ("observations", [[[0, 0, 0], [0, 0]]] * 2, "episode 1: .* ragged"),
        ("observations", np.full((2, 2, 3), np.nan), r"episode 1\[0, 0, 0\] is nan"),
        ("observations", np.full((2, 2, 3), 1e300), "finite"),
        ("actions", [[0, 0]], r"actions of episode 1: expected shape \[2, 2\]"),
        ("actions", [[0, 0], [0, -1]], r"\[1, 1\] is -1, but must be from 0"),
        ("actions", [[0, 0], [0, 0.5]], "whole number"),
        ("actions", [["up", "up"]] * 2, "numbers"),
        ("actions", None, "actions of episode 1"),
        ("intents", [[0, 0], [2, 0]], r"intents of episode 1\[1, 0\] is 2, .* from -1 to 1"),
        ("intents", [[0, 0], [-2, 0]], "is -2"),
        ("rewards", [0, np.inf], "rewards of episode 1.*finite"),
    ],
)
def test_a_bad_array_is_named(name, second, message):
    with pytest.raises(InputError, match=message):
        Episodes.from_arrays(**GOOD | {name: [GOOD[name][0], second]}, num_intents=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"intents": None}, "num_intents"),
        ({"actions": GOOD["actions"][:1]}, "observations of 2 episodes, but actions of 1"),
        ({"observations": []}, "no episode"),
        ({"num_actions": 3}, "from 0 to 2"),
    ],
)
def test_lists_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        Episodes.from_arrays(**GOOD | changes)
