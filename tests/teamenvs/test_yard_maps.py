"""Properties that hold on every generated yard, checked on thousands of them."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import ndimage, stats

import agents
import teamenvs
from teamenvs import InputError, yard_v0
from teamenvs.families.yard.observation import CHANNELS
from teamenvs.families.yard.state import CARRIED, DELIVERED, WAITING, wall_flags
from tests.support import same_episodes

ANY = range(2**63)
# Agents, size and items: the default, the most crowded, the smallest team, and rows of several strips.
SHAPES = {(4, 11, 6): 2000, (16, 5, 3): 500, (2, 6, 4): 500, (7, 26, 2): 30}
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


@cache
def played(shape):
    """Erratic members carry, tie and deliver, which random ones hardly do."""
    task = yard_v0.make_task(*shape, maps=ANY)
    return teamenvs.record(task, agents.scripted_team(task, temperature=0.6), SHAPES[shape], seed=3)


def fixed_map(seed, **options):
    return teamenvs.load_task(teamenvs.generate_layout("yard", seed, **options))


def first_states(task, count, seed=0):
    env = teamenvs.make_vec(task, count)
    env.reset(seed=seed)
    return env.world.states


def maps_of(task, states):
    """Each state's walls, truck and items, as bytes."""
    parts = task.parts(states)
    return [row.tobytes() for row in np.hstack([parts.weights, parts.target_rows, parts.target_columns, parts.walls])]


@pytest.mark.parametrize("shape", [*SHAPES, (16, 32, 26)], ids=str)
def test_every_map_is_connected_and_has_its_places(shape):
    (members, size, items), task = shape, yard_v0.make_task(*shape, maps=ANY)
    states = first_states(task, 3000 if size < 20 else 200)
    walls, parts = wall_flags(states, task.sizes), task.parts(states)
    assert all(ndimage.label(~each)[1] == 1 for each in walls)
    assert walls.sum(axis=(1, 2)).max() == np.quantile(walls.sum(axis=(1, 2)), 0.01) == size**2 // 5
    cells = np.hstack([parts.rows * size + parts.columns, parts.target_rows * size + parts.target_columns])
    assert np.diff(np.sort(cells)).all()
    assert not np.take_along_axis(walls.reshape(len(walls), -1), cells, axis=1).any()
    assert (np.sort(parts.weights) == sorted(min(1 + item % 3, members) for item in range(items))).all()
    assert len(set(maps_of(task, states))) == len(states)


def test_a_team_that_sticks_together_solves_every_map():
    env = teamenvs.make_vec(yard_v0.make_task(3, 7, 3, maps=ANY), 2000, max_cycles=10**4)
    env.reset(seed=0)
    task, is_solved, slots = env.task, np.zeros(2000, bool), np.arange(2000)
    for _ in range(150):
        parts = task.parts(env.world.states)
        aims = np.where(parts.loads.any(axis=1), 3, (parts.statuses == WAITING).argmax(axis=1))
        steps = task.distances_after(env.world.states)[slots, :, :, aims]
        is_solved |= env.step(np.where(steps[..., 4].any(axis=1, keepdims=True), steps.argmin(axis=2), 5))[2]
        if is_solved.all():
            break
    assert is_solved.all()


@each_shape
def test_play_keeps_every_state_valid(shape):
    episodes = played(shape)
    task, states = episodes.task, episodes.task.checked_states(episodes.states)
    parts, rows = task.parts(states), np.arange(len(states))[:, None]
    assert not wall_flags(states, task.sizes)[rows, parts.rows, parts.columns].any()
    carriers = (parts.loads[..., None] == 1 + np.arange(shape[2])).sum(axis=1)
    assert np.where(parts.statuses == CARRIED, carriers >= parts.weights, carriers == 0).all()
    cells = parts.rows * shape[1] + parts.columns
    is_crew = (parts.loads[:, :, None] == parts.loads[:, None]) & (parts.loads[:, None] > 0)
    assert (cells[:, :, None] == cells[:, None])[is_crew].all()

    before, after = task.parts(states[episodes.action_rows]), task.parts(states[episodes.action_rows + 1])
    assert (abs(after.rows - before.rows) + abs(after.columns - before.columns)).max() == 1
    assert set(np.unique(after.statuses - before.statuses)) == {0, 1}
    assert all(np.array_equal(before[part], after[part]) for part in range(4, 8))
    last = task.parts(states[episodes.offsets[1:] - 1])
    delivered = (last.weights * (last.statuses == DELIVERED)).sum(axis=1)
    assert episodes.returns == pytest.approx(delivered - 0.1 * episodes.lengths)
    assert ((episodes.lengths == task.horizon) | (last.statuses == DELIVERED).all(axis=1)).all()


@each_shape
def test_permuting_the_seats_permutes_what_follows_and_what_is_seen(shape):
    episodes, rng = played(shape), np.random.default_rng(0)
    task, rows = episodes.task, rng.choice(episodes.action_rows, 4000)
    orders = rng.permuted(np.tile(np.arange(shape[0]), (len(rows), 1)), axis=1)

    def reseated(states):
        states = states.copy()
        for part in task.parts(states)[:3]:
            part[:] = np.take_along_axis(part, orders, axis=1)
        return states

    states, actions = episodes.states[rows], episodes.actions[rows]
    plain = task.outcomes(states, actions)
    permuted = task.outcomes(reseated(states), np.take_along_axis(actions, orders, axis=1))
    assert all(map(np.array_equal, plain[1:], permuted[1:]))
    assert plain.chances[:, 1].any()
    for outcome in range(2):
        assert np.array_equal(reseated(plain.successors[:, outcome]), permuted.successors[:, outcome])
    seen = task.observations(states[:500])[0]
    assert np.array_equal(seen[np.arange(500)[:, None], orders[:500]], task.observations(reseated(states)[:500])[0])


@pytest.mark.parametrize("view", [3, 5, 31])
@pytest.mark.parametrize("shape", [(4, 11, 6), (7, 26, 2)], ids=str)
def test_the_grid_is_a_window_on_the_map(shape, view):
    task, reach = yard_v0.make_task(*shape, view), view // 2
    states = played(shape).states[:: len(played(shape).states) // 40]
    for state, obs in zip(states, task.observations(states)[0], strict=True):
        now, planes = task.parts(state), np.zeros((len(CHANNELS), shape[1], shape[1]))
        is_waiting = now.statuses == WAITING
        planes[1, now.target_rows[-1], now.target_columns[-1]] = 1
        planes[1 + now.weights[is_waiting], now.target_rows[:-1][is_waiting], now.target_columns[:-1][is_waiting]] = 1
        np.add.at(planes[5], (now.rows[1:], now.columns[1:]), 1)
        np.add.at(planes[6], (now.rows[1:], now.columns[1:]), now.loads[1:] > 0)
        planes[5:] /= planes[5:] + 2
        planes = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)))
        planes[0] = np.pad(wall_flags(state, task.sizes), reach, constant_values=True)
        window = planes[:, now.rows[0] :, now.columns[0] :][:, :view, :view]
        assert np.allclose(obs[0, task.blocks["grid"]].reshape(task.grid_shape), window)


def test_distances_are_the_fewest_steps():
    episodes = played((7, 26, 2))
    task, states = episodes.task, episodes.states[::37]
    for state, distances in zip(states, task.distances(states), strict=True):
        now, is_open = task.parts(state), ~wall_flags(state, task.sizes)
        reached, steps = np.zeros_like(is_open), np.zeros(is_open.shape, int)
        reached[now.rows[0], now.columns[0]] = True
        while (is_open & ~reached).any():
            steps += ~reached
            reached = ndimage.binary_dilation(reached, mask=is_open)
        assert distances[0].tolist() == steps[now.target_rows, now.target_columns].tolist()


def test_no_seat_keeps_a_start():
    task = fixed_map(0)
    parts = task.parts(first_states(task, 4800))
    orders = np.unique(parts.rows * 11 + parts.columns, axis=0, return_counts=True)[1]
    assert len(orders) == 24
    assert stats.chisquare(orders).pvalue > 0.001


@pytest.mark.parametrize("seeds", [range(3), range(2**63 - 1, 0, -(2**61)), [7, 10**15], {4}, np.arange(2)], ids=str)
def test_episodes_draw_evenly_from_their_own_maps(seeds):
    task = yard_v0.make_task(maps=seeds)
    assert task.is_same_world(teamenvs.load_task("yard"))
    env, drawn = teamenvs.make_vec(task, 200, max_cycles=1), []
    env.reset(seed=0)
    for _ in range(5):
        drawn += maps_of(task, env.world.states)
        env.step(np.zeros((200, 4), int))
    fixed = [maps_of(task, fixed_map(seed).starts()[0])[0] for seed in seeds]
    assert set(drawn) == set(fixed)
    assert all(drawn.count(each) == pytest.approx(1000 / len(fixed), rel=0.2) for each in fixed)


def test_a_seed_makes_the_same_map_for_every_team_of_three_or_more():
    small, large = yard_v0.make_task(3), yard_v0.make_task(16)
    assert maps_of(small, first_states(small, 50)) == maps_of(large, first_states(large, 50))


def test_episodes_do_not_depend_on_the_batch():
    team = agents.scripted_team("yard")
    envs = yard_v0.parallel_env(), teamenvs.make_vec("yard", 2), teamenvs.make_vec("yard", 5)
    first, *others = (teamenvs.record(env, team, 5, seed=8) for env in envs)
    assert all(same_episodes(first, other) for other in others)


def test_layout_files_round_trip():
    for seed in range(1000):
        fixed, seeded = fixed_map(seed, agents=3, size=7, items=4), yard_v0.make_task(3, 7, 4, maps=[seed])
        assert np.array_equal(fixed.draw_starts(1, np.arange(2)), seeded.draw_starts(1, np.arange(2)))


@each_shape
def test_episode_files_carry_their_maps(shape, tmp_path):
    episodes = played(shape)[:1000]
    teamenvs.write_episodes(episodes, tmp_path / "yard.csv")
    assert same_episodes(episodes, teamenvs.read_episodes(tmp_path / "yard.csv", yard_v0.make_task(*shape, maps=[0])))


def test_rows_and_weights_may_be_saved_with_a_decimal_point(tmp_path):
    episode, path = played((4, 11, 6))[0], tmp_path / "yard.csv"
    teamenvs.write_episodes(episode, path)
    path.write_text(re.sub(r"(?<=,)(\d+)(?=,)", r"\1.0", path.read_text()))
    assert same_episodes(episode, teamenvs.read_episodes(path, "yard"))


@pytest.mark.parametrize(
    ("field", "rows", "value", "message"),
    [
        ("item_b", slice(None), DELIVERED, "row 2, column item_b: .* must begin as waiting"),
        ("item_b_weight", slice(None), 0, "column item_b_weight: .* weighs nothing"),
        ("walls_a6", slice(None), 2047, "is in a wall|is cut off"),
        ("walls_a6", 3, 2047, "row 5, column walls_a6: .* the rules forbid this"),
    ],
)
def test_a_file_with_an_impossible_map_is_refused(field, rows, value, message, tmp_path):
    episode = played((4, 11, 6))[0]
    episode.states[rows, list(episode.task.fields).index(field)] = value
    teamenvs.write_episodes(episode, tmp_path / "yard.csv")
    with pytest.raises(InputError, match=message):
        teamenvs.read_episodes(tmp_path / "yard.csv", "yard")
