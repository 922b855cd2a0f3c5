"""The yard's rules and observations, on maps that are small enough to follow by eye."""

import numpy as np
import pytest

import agents
import teamenvs
from teamenvs import InputError, yard_v0
from teamenvs.catalog import parse_layout
from teamenvs.families.yard.observation import CHANNELS, counts


def drawn(*rows, **settings):
    lines = [f"{key} = {value}" for key, value in settings.items()]
    return parse_layout("\n".join(['family = "yard"', *lines, 'map = """', *rows, '"""']))


# The items are a (weight 1), b (2) and c (3), in reading order.
LOT = drawn("1.#...", "@@@@..", ".2..#.", "...3.T")


def state(task, *agents, carrying=None, delivered=()):
    """The map of `task` with agents on (row, column), of whom some carry an item."""
    own = task.starts()[0][0].copy()
    parts = task.parts(own)
    parts.rows[:], parts.columns[:] = zip(*agents, strict=True)
    for agent, item in (carrying or {}).items():
        parts.loads[agent], parts.statuses[item] = item + 1, 1
    parts.statuses[list(delivered)] = 2
    return own


def outcomes(before, actions, task=LOT):
    """A list of (probability, parts of the next state, reward, finished)."""
    found = task.outcomes(before[None], [[task.actions.index(name) for name in actions.split()]])
    columns = found.chances[0], map(task.parts, found.successors[0]), found.rewards[0], found.finished[0]
    return [outcome for outcome in zip(*columns, strict=True) if outcome[0] > 0]


def spots(parts):
    return list(zip(parts.rows.tolist(), parts.columns.tolist(), strict=True))


def test_walls_and_edges_block_but_agents_items_and_the_truck_do_not():
    ((_, after, reward, _),) = outcomes(state(LOT, (1, 2), (1, 0), (1, 1), (2, 5)), "up left down down")
    assert spots(after) == [(1, 2), (1, 0), (2, 1), (3, 5)]
    assert reward == -0.1
    ((_, after, _, _),) = outcomes(state(LOT, (1, 0), (1, 2), (3, 0), (0, 5)), "right left down right")
    assert spots(after) == [(1, 1), (1, 1), (3, 0), (0, 5)]


@pytest.mark.parametrize(
    ("actions", "loads"),
    [
        ("handle handle stay handle", [0, 0, 0, 0]),  # The fourth is elsewhere.
        ("handle handle handle handle", [3, 3, 3, 0]),
    ],
)
def test_an_item_is_lifted_by_as_many_as_it_weighs(actions, loads):
    ((_, after, _, _),) = outcomes(state(LOT, (3, 3), (3, 3), (3, 3), (3, 2)), actions)
    assert after.loads.tolist() == loads
    assert after.statuses.tolist() == [0, 0, any(loads)]


def test_all_who_lift_carry_and_a_carrier_lifts_nothing_more():
    ((_, after, _, _),) = outcomes(state(LOT, *[(2, 1)] * 4), "handle handle handle stay")
    assert after.loads.tolist() == [2, 2, 2, 0]
    ((_, after, _, _),) = outcomes(state(LOT, *[(2, 1)] * 4, carrying={0: 0}), "handle handle stay stay")
    assert after.loads.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("start", "actions", "ends"),
    [
        ((2, 2), "right stay handle", [(2, 3)]),
        ((2, 2), "up down stay", [(2, 2)]),
        ((2, 2), "up down left", [(2, 1)]),
        ((2, 2), "up left left", [(2, 1)]),
        ((2, 2), "up left stay", [(1, 2), (2, 1)]),
        ((2, 3), "right right up", [(1, 3)]),  # A wall takes the stronger pull.
        ((2, 3), "right right right", [(2, 3)]),
    ],
)
def test_a_crew_moves_by_the_sum_of_its_moves(start, actions, ends):
    found = outcomes(state(LOT, *[start] * 4, carrying={0: 2, 1: 2, 2: 2}), f"{actions} stay")
    assert [(chance, spots(after)) for chance, after, _, _ in found] == [
        (1 / len(ends), [end] * 3 + [start]) for end in ends
    ]


def test_a_delivery_pays_its_weight_once_and_the_last_ends_the_episode():
    before = state(LOT, (3, 4), (3, 4), (3, 4), (2, 5), carrying={0: 1, 1: 1, 2: 1, 3: 0})
    ((_, after, reward, finished),) = outcomes(before, "right right stay down")
    assert (reward, finished, after.statuses.tolist(), after.loads.any()) == (2.9, False, [2, 2, 0], False)
    LOT.parts(before).statuses[2] = 2
    assert outcomes(before, "right right stay down")[0][3]
    assert not outcomes(before, "right right stay stay")[0][3]


def test_an_observation():
    own = state(LOT, (1, 1), (1, 1), (2, 2), (2, 2), carrying={3: 0})
    obs = LOT.observations(own[None])[0][0]
    seen = {name: obs[0, block] for name, block in LOT.blocks.items()}
    grid = dict(zip(CHANNELS, seen["grid"].reshape(LOT.grid_shape), strict=True))
    walls = ["".join(".#"[int(cell)] for cell in row) for row in grid.pop("walls")]
    assert walls == ["#####", "#..#.", "#....", "#....", "#...."]
    cells = {name: {tuple(cell): plane[tuple(cell)] for cell in np.argwhere(plane)} for name, plane in grid.items()}
    third = pytest.approx(1 / 3)
    assert cells == {
        "truck": {},
        "weight_1": {},
        "weight_2": {(3, 2): 1},
        "weight_3": {(4, 4): 1},
        "teammates": {(2, 2): third, (3, 3): 0.5},
        "loads": {(3, 3): third},
    }
    assert counts(seen["edges"]).tolist() == [1, 2, 1, 4]
    assert seen["truck"] == pytest.approx([0, 2 / 4, 0, 4 / 6])
    assert seen["items"] == pytest.approx([*[0] * 7, 0, 1 / 3, 0, 0, 0, 1, 0, 0, 0.5, 0, 0.5, 0, 0, 1])
    assert (seen["team_size"], seen["load"].any()) == (0.25, False)
    assert obs[3, LOT.blocks["load"]].tolist() == [1, 0, 0]


def test_the_shape_depends_on_view_and_items_alone():
    tasks = [yard_v0.make_task(agents, size, 3) for agents, size in [(2, 5), (4, 11), (16, 32)]]
    assert all(task.blocks == LOT.blocks for task in tasks)
    wide = yard_v0.make_task(view=9)
    assert wide.grid_shape == (7, 9, 9)
    assert wide.blocks["grid"] == slice(0, 7 * 81)


@pytest.mark.parametrize("batched", [False, True])
def test_an_intent_shows_where_its_target_is(batched):
    env = agents.IntentWrapper(teamenvs.make_vec("yard", 8) if batched else yard_v0.parallel_env())
    task, team = env.task, agents.scripted_team("yard")
    obs, infos = env.reset(seed=0)
    team.reset(0)
    shown = set()
    for _ in range(25):
        rows = obs.reshape(-1, task.observation_size) if batched else obs.values()
        intents = infos["intent"].ravel() if batched else [info["intent"] for info in infos.values()]
        for own, intent in zip(rows, intents, strict=True):
            entries = np.append(own[task.blocks["items"]], [*own[task.blocks["truck"]], 0, 0, 0]).reshape(7, 7)
            assert own[task.blocks["intent"]].tolist() == [*np.eye(7)[intent], *entries[intent]]
            shown.add(int(intent))
        obs, *_, infos = env.step(team.act(obs, infos))
    assert 6 in shown and len(shown) > 2


def test_a_critic_reads_the_walls_as_flags():
    env = yard_v0.parallel_env(layout=LOT)
    env.reset(seed=0)
    assert env.state_space.contains(env.state())
    assert np.argwhere(env.state()[-25:-1].reshape(4, 6)).tolist() == [[0, 2], [2, 4]]


def test_a_viewer_is_shown_only_its_window_and_the_waiting_items():
    task = drawn("1.#...", "@@@@..", ".2..#.", "...3.T", view=3)
    own = state(task, (1, 1), (2, 2), (1, 5), (0, 4), carrying={1: 0})
    assert task.describe(own, viewer=0).splitlines() == [
        *["..#???", ".@.???", ".2@???", "???3?T"],
        *["Hauler 0: b2", "Hauler 1: c3, carrying item_a", "waiting: item_b (2) on b3, item_c (3) on d4"],
    ]
    other = drawn("1.#..#", "@@@@..", ".2....", "#..3.T", view=3)
    elsewhere = state(other, (1, 1), (2, 2), (3, 1), (3, 2), carrying={1: 0})
    assert task.scene(own, 0) == other.scene(elsewhere, 0)
    assert task.scene(own) != other.scene(elsewhere)


def test_a_batch_renders_any_of_its_envs():
    batch, single = agents.IntentWrapper(teamenvs.make_vec("yard", 3)), yard_v0.parallel_env("rgb_array")
    batch.reset(seed=5)
    single.reset(seed=5)
    assert np.array_equal(batch.render(), single.render())
    single.reset(), single.reset()
    assert np.array_equal(batch.render(2), single.render())
    assert "?" in batch.render(1, mode="ansi", viewer="agent_3")
    with pytest.raises(InputError, match="index must be a whole number from 0 to 2"):
        batch.render(3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agents": 1}, "agents must be a whole number from 2 to 16"),
        ({"agents": 17}, "from 2 to 16"),
        ({"agents": "4\nsize = 5"}, "agents must be a whole number"),
        ({"size": 10**9}, "size must be a whole number from 5 to 32"),
        ({"items": 27}, "items must be a whole number from 1 to 26"),
        ({"view": 4}, "view must be odd"),
        ({"size": 5, "agents": 16, "items": 4}, "no room for 16 agents, 4 items and the truck"),
        ({"maps": 1000}, r"such as range\(1000\)"),
        ({"maps": range(5, 5)}, "maps is empty"),
        ({"maps": range(-1, 5)}, "each seed in maps"),
        ({"maps": [1.5]}, "each seed in maps"),
        ({"maps": range(2**64)}, "each seed in maps"),
        ({"maps": iter(int, 1)}, "use a range"),
        ({"layout": "yard", "agents": 8}, "a layout has its own agents"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        yard_v0.parallel_env(**settings)


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (["@@T#1"], {}, "item_a on e1 is cut off from the truck"),
        (["@#@T1"], {}, "the agent on a1 is cut off from the truck"),
        (["@@T.3"], {}, "item_a on e1 needs more carriers than the 2 agents"),
        (["@@T1T"], {}, "trucks"),
        (["@.T.1"], {}, "starts"),
        (["@@T.."], {}, "items"),
        (["@@T.A"], {}, "unknown symbol 'A'"),
        (["@@T.1"], {"agents": 2}, "cannot stand beside a map"),
    ],
)
def test_bad_maps_are_refused(rows, settings, message):
    with pytest.raises(InputError, match=message):
        drawn(*rows, **settings)
