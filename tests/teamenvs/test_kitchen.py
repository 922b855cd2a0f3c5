"""The kitchen's rules, planes, events and layouts."""

import numpy as np
import pytest

import agents
import teamenvs
from teamenvs import InputError, kitchen_v0
from teamenvs.families.kitchen.observation import PLANES
from tests.support import KITCHENS, kitchen_layout, same_episodes

ROOM = teamenvs.load_task("cramped_room")
GALLEY = teamenvs.load_task(kitchen_layout("XXXPX", "O1X2S", "XDXXX"))  # They share a counter.


def state(task=ROOM, **values):
    found = task.starts()[0][0].copy()
    for field, (name, names) in enumerate(task.fields.items()):
        found[field] = names.index(values.pop(name)) if name in values else found[field]
    assert not values
    return found


def step(before, actions, task=ROOM):
    """Return the fields that changed, the reward, and each cook's events."""
    joint = np.array([[task.actions.index(action) for action in actions.split()]])
    outcomes = task.outcomes(before[None], joint)
    after = outcomes.successors[0, 0]
    changed = {name: names[after[n]] for n, (name, names) in enumerate(task.fields.items()) if after[n] != before[n]}
    events = ["".join(np.array(task.event_names)[own]) for own in task.events(before[None], joint, after[None])[0]]
    return changed, outcomes.rewards[0, 0], events


@pytest.mark.parametrize(
    ("before", "changed", "event"),
    [
        ({"pos_0": "b2", "facing_0": "west"}, {"load_0": "onion"}, "onion_taken"),
        ({"pos_0": "b2", "facing_0": "west", "load_0": "dish"}, {}, ""),
        ({"facing_0": "south"}, {"load_0": "dish"}, "dish_taken"),
        ({"facing_0": "west", "load_0": "soup"}, {"load_0": "nothing", "counter_a3": "soup"}, "put_on_counter"),
        ({"facing_0": "west", "counter_a3": "dish"}, {"load_0": "dish", "counter_a3": "nothing"}, "taken_from_counter"),
        ({"facing_0": "west", "load_0": "onion", "counter_a3": "dish"}, {}, ""),
        ({"pos_0": "c2", "load_0": "onion"}, {"load_0": "nothing", "pot_1": "one_onion"}, "onion_potted"),
        (
            {"pos_0": "c2", "load_0": "onion", "pot_1": "two_onions"},
            {"load_0": "nothing", "pot_1": "cooking_1"},
            "onion_potted",
        ),
        ({"pos_0": "c2", "load_0": "onion", "pot_1": "ready"}, {}, ""),
        ({"pos_0": "c2", "load_0": "dish", "pot_1": "cooking_19"}, {"pot_1": "ready"}, ""),
        ({"pos_0": "c2", "load_0": "dish", "pot_1": "ready"}, {"load_0": "soup", "pot_1": "empty"}, "soup_taken"),
        ({"pos_0": "d3", "facing_0": "south", "load_0": "soup"}, {"load_0": "nothing"}, "soup_delivered"),
        ({"pos_0": "d3", "facing_0": "south", "load_0": "dish"}, {}, ""),
        ({"load_0": "onion"}, {}, ""),
    ],
)
def test_interactions(before, changed, event):
    assert step(state(**before), "interact stay") == (changed, 20 * (event == "soup_delivered"), [event, ""])


def test_seat_0_interacts_first():
    facing = {"facing_0": "east", "facing_1": "west"}
    handed = step(state(GALLEY, **facing, load_0="onion"), "interact interact", GALLEY)
    assert handed == ({"load_0": "nothing", "load_1": "onion"}, 0, ["put_on_counter", "taken_from_counter"])
    too_soon = step(state(GALLEY, **facing, load_1="onion"), "interact interact", GALLEY)
    assert too_soon == ({"load_1": "nothing", "counter_c2": "onion"}, 0, ["", "put_on_counter"])


@pytest.mark.parametrize(
    ("cells", "actions", "changed"),
    [
        ("b2 d2", "east west", {"facing_0": "east", "facing_1": "west"}),
        ("b2 c2", "east west", {"facing_0": "east", "facing_1": "west"}),
        ("b2 c2", "east stay", {"facing_0": "east"}),
        ("b2 c2", "east east", {"pos_0": "c2", "pos_1": "d2", "facing_0": "east", "facing_1": "east"}),
        ("b2 c2", "west south", {"pos_1": "c3", "facing_0": "west", "facing_1": "south"}),
    ],
    ids=["one cell", "swap", "taken", "following", "wall"],
)
def test_moves(cells, actions, changed):
    assert step(state(**dict(zip(("pos_0", "pos_1"), cells.split(), strict=True))), actions)[0] == changed


def test_the_planes():
    shown = state(facing_1="west", load_1="soup", pot_1="cooking_5", counter_a3="onion", counter_b1="dish")
    own, others = ROOM.observations(shown[None])[0][0, :, ROOM.blocks["grid"]].reshape(2, *ROOM.grid_shape)
    found = {name: np.argwhere(plane).tolist() for name, plane in zip(PLANES, own, strict=True) if plane.any()}
    assert len(found.pop("counters")) == 9
    assert found == {
        "cook": [[2, 1]], "other": [[1, 3]], "cook_north": [[2, 1]], "other_west": [[1, 3]],
        "pots": [[0, 2]], "onions": [[1, 0], [1, 4]], "dishes": [[3, 1]], "hatches": [[3, 3]],
        "pot_onions": [[0, 2]], "pot_ticks": [[0, 2]], "soup": [[1, 3]], "dish": [[0, 1]], "onion": [[2, 0]],
    }  # fmt: skip
    assert own[15:17, 0, 2].tolist() == [1, 0.25]
    assert np.array_equal(others, own[[1, 0, 6, 7, 8, 9, 2, 3, 4, 5, *range(10, 20)]])


@pytest.mark.parametrize("name", KITCHENS)
def test_the_planes_hold_the_whole_state(name):
    task = teamenvs.load_task(name)
    states = np.random.default_rng(0).integers(task.field_sizes, size=(300, len(task.fields)))
    states = states[~task.impossible_states(states)]
    assert np.array_equal(task.planes.read(task.observations(states)[0], 0.5)[::2], states)


def test_distances_count_turns_and_mark_what_is_out_of_reach():
    assert ROOM.distances(state()[None])[0].tolist() == [[2, 1, 3, 1, 2], [1, 3, 1, 0, 2]]
    forced = teamenvs.load_task("forced_coordination")
    assert (forced.distances(forced.starts()[0])[0] == 999).tolist() == [[1, 1, 0, 0, 0, 0], [0, 0, 1, 0, 1, 1]]


def test_the_text_view():
    env = kitchen_v0.parallel_env("ansi", layout="coordination_ring")
    env.reset()
    assert env.render().splitlines() == [
        "XXXPX", "X 1 P", "D2X X", "O   X", "XOSXX",
        "Cook 1: c2, facing north", "Cook 2: b3, facing north", "pot_1 on d1: empty", "pot_2 on e2: empty",
    ]  # fmt: skip


def test_episode_files(tmp_path):
    episodes = teamenvs.record("forced_coordination", agents.scripted_team("forced_coordination"), 2, seed=0)
    teamenvs.write_episodes(episodes, tmp_path / "soup.csv")
    assert same_episodes(episodes, teamenvs.read_episodes(tmp_path / "soup.csv", "forced_coordination"))


def test_only_the_map_makes_another_world():
    assert ROOM.is_same_world(teamenvs.load_task(kitchen_layout("XXPXX", "O..2O", "X1..X", "XDXSX")))
    assert not ROOM.is_same_world(teamenvs.load_task(kitchen_layout("XXPXX", "O..1O", "X2..X", "XDXSX")))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (("XPXX", "O12.", "XDSX"), "edge must be counters or stations, but d2 is floor"),
        (("XPXX", "O11X", "XDSX"), "needs one 1, where seat 0 starts, but has 2"),
        (("XPXX", "O1 X", "XDSX"), "needs one 2"),
        (("PXXX", "O12X", "XDSX"), r"no pot \(P\) that a cook can reach"),
        (("XPXX", "O12T", "XDSX"), "unknown symbol 'T'"),
        (("XPPPPPPPPPX", "O12       X", "XDSXXXXXXXX"), "9 pots; the limit is 8"),
        (("X" * 21, "X" * 21), "the limit is 20 x 20"),
    ],
)
def test_a_wrong_map_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        teamenvs.load_task(kitchen_layout(*rows))
