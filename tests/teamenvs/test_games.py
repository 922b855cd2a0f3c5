"""People's games in the kitchen."""

import ast
from functools import cache

import numpy as np
import pandas as pd
import pytest

import teamenvs
from teamenvs import InputError
from teamenvs.kitchen_v0 import read_games
from tests.support import reference, same_episodes

NORTH, WEST, EAST, STAY = [0, -1], [-1, 0], [1, 0], [0, 0]


def short_game():
    """In the cramped room, seat 0 takes an onion and puts it in the pot, while seat 1 stands by."""
    onion, soup = {"name": "onion"}, {"2,0": {"name": "soup", "position": [2, 0], "state": ["onion", 1, 0]}}
    steps = [
        ([1, 2], NORTH, None, {}, NORTH),
        ([1, 1], NORTH, None, {}, WEST),
        ([1, 1], WEST, None, {}, "INTERACT"),
        ([1, 1], WEST, onion, {}, EAST),
        ([2, 1], EAST, onion, {}, NORTH),
        ([2, 1], NORTH, onion, {}, "INTERACT"),
        ([2, 1], NORTH, None, soup, STAY),
    ]
    rows = []
    for step, (position, facing, held, objects, action) in enumerate(steps):
        cook = {"position": position, "orientation": facing} | ({"held_object": held} if held else {})
        state = {"players": [cook, {"position": [3, 1], "orientation": NORTH}], "objects": objects}
        rows.append(("cramped_room", 7, float(step), repr(state), repr([action, STAY]), 0.0))
    columns = "layout_name", "workerid_num", "cur_gameloop", "state", "joint_action", "reward"
    return pd.DataFrame(rows, columns=columns, index=range(100, 107))


@cache
def people():
    return pd.read_csv(reference("kitchen/people.csv.gz"))


@pytest.mark.parametrize(
    ("layout", "study_name", "reward"),
    [
        ("cramped_room", "cramped_room", 117),
        ("asymmetric_advantages", "asymmetric_advantages", 174),
        ("coordination_ring", "coordination_ring", 101),
        ("forced_coordination", "random0", 113),
        ("counter_circuit", "random3", 80),
    ],
)
def test_every_recorded_step_replays(layout, study_name, reward):
    """The reader refuses any step whose state or reward is not the rules', as the tests below show."""
    games, rows = read_games(people(), layout), people().query("layout_name == @study_name")
    assert games.lengths.tolist() == rows.groupby("workerid_num").size().tolist()
    assert (games.rewards[games.action_rows] == 4 * rows["reward"]).all()
    assert round(400 * games.returns.sum() / games.lengths.sum()) == reward


def test_an_intent_is_where_the_load_next_changes():
    game = read_games(short_game(), "cramped_room")
    assert game.ids == ("7",) and (game.intents[:, 1] == -1).all()
    assert game.to_frame()["intent_0"].tolist()[:6] == ["onions"] * 3 + ["pot_1"] * 3
    assert (game.intents[6:] == -1).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame.sample(frac=1, random_state=0).assign(layout="XXPXX", next_state="", row=3),
        lambda frame: frame.assign(**{key: frame[key].map(ast.literal_eval) for key in ("state", "joint_action")}),
        lambda frame: frame.replace({"INTERACT": "interact", r"\[(-?\d), (-?\d)\]": r"(\1, \2)"}, regex=True),
        lambda frame: pd.concat([frame, frame.assign(layout_name="random0", state=None)]),
        lambda frame: frame.astype({"layout_name": "category", "workerid_num": float}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(str),
    ],
)
def test_the_form_of_the_table_does_not_matter(form):
    assert same_episodes(read_games(form(short_game()), "cramped_room"), read_games(short_game(), "cramped_room"))


@pytest.mark.parametrize(
    ("row", "column", "change", "message"),
    [
        (103, "joint_action", lambda _: "[[0, 0], [0, 0]]", r"row 104 \(pair 7, step 4\): the rules forbid .* pos_0"),
        (106, "state", lambda old: old.replace("'onion', 1", "'onion', 2"), "row 106 .* pot_1 should be one_onion"),
        (106, "state", lambda old: old.replace("'onion', 1", "'tomato', 1"), "row 106 .* a pot cannot hold"),
        (100, "state", lambda old: old.replace("[1, 2]", "[2, 2]"), "row 100 .* starts otherwise"),
        (102, "state", lambda old: old.replace("[1, 1]", "[9, 1]"), r"row 102 .* \(9, 1\) is not a cell"),
        (102, "state", lambda old: old[:-9], "row 102 .* cannot read state"),
        (102, "state", lambda _: "print('ran')", "row 102 .* cannot read state"),
        (102, "state", lambda _: "[" * 5000, "row 102 .* cannot read state"),
        (102, "joint_action", lambda _: None, "row 102 .* cannot read joint_action"),
        (106, "reward", lambda _: 5, "row 106 .* reward should be 0, not 5"),
        (103, "cur_gameloop", lambda _: 2, "row 103 .* missing or repeated"),
        (103, "workerid_num", lambda _: np.nan, "row 103: workerid_num"),
    ],
)
def test_a_fault_is_refused_with_its_row(row, column, change, message):
    frame = short_game().astype(object)
    frame.loc[row, column] = change(frame.loc[row, column])
    with pytest.raises(InputError, match=message):
        read_games(frame, "cramped_room")


@pytest.mark.parametrize(
    ("frame", "layout", "message"),
    [
        ("games.pickle", "cramped_room", "takes a DataFrame"),
        (short_game().drop(columns="state"), "cramped_room", "names: state"),
        (short_game(), "random0", "no game of forced_coordination"),
        (short_game(), "movers", "needs a kitchen"),
    ],
)
def test_other_tables_are_refused(frame, layout, message):
    with pytest.raises(InputError, match=message):
        read_games(frame, layout)


def test_a_whole_game_survives_an_episode_file(tmp_path):
    games = read_games(people().query("workerid_num == 2"), "counter_circuit")
    teamenvs.write_episodes(games, tmp_path / "games.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "games.csv", "counter_circuit"), games)
