"""`Episodes` checks its arrays."""

from dataclasses import replace

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError

COLUMNS = ("offsets", "states", "actions", "intents", "advice", "rewards")


@pytest.fixture
def episodes():
    return teamenvs.record("blackout", agents.scripted_team("blackout"), 5)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("advice", 10**6, r"advice\[1, 0\] is 1000000, but must be from -1 to"),
        ("advice", 2**16, "advice"),  # As int16 it would be 0.
        ("intents", -2, r"intents\[1, 0\] is -2"),
        ("actions", 99, r"actions\[1, 0\] is 99"),
        ("actions", -1, "only an episode's last row"),
        ("states", 999, "is 999"),
        ("rewards", np.nan, r"rewards\[1\] is nan"),
        ("offsets", 0, "offsets must rise"),
    ],
)
def test_a_value_out_of_range_is_named(episodes, column, value, message):
    values = getattr(episodes, column).astype(type(value))
    values[1] = value
    with pytest.raises(InputError, match=message):
        replace(episodes, **{column: values})


def test_offsets_must_fit_the_rows(episodes):
    for offsets in (
        episodes.offsets[:-1],
        episodes.offsets - [0, 0, 0, 0, 0, 1],
        episodes.offsets - [0, 1, 0, 0, 0, 0],
    ):
        with pytest.raises(InputError, match="offsets"):
            replace(episodes, offsets=offsets)


def test_lists_and_padded_last_rows_give_the_same_episodes(episodes):
    columns = {name: getattr(episodes, name).tolist() for name in COLUMNS}
    padded = np.maximum(episodes.actions, 0)
    remade = replace(episodes, **columns | {"actions": padded})
    for name in COLUMNS:
        np.testing.assert_array_equal(getattr(remade, name), getattr(episodes, name), strict=True)
    assert padded.min() == 0


def test_an_edit_in_place_is_caught_before_any_kernel(episodes):
    episodes.advice[0, 0] = 77
    with pytest.raises(InputError, match=r"advice\[0, 0\] is 77"):
        coach.fit(episodes)
