import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs.catalog import parse_layout
from tests.support import TEAM_TASKS, VILLAGE, hauling_layout, reference, rescue_layout

LONG_ROAD = rescue_layout(3, {1: 1}, [0], road_cells=50, horizon=110)
CROWD = parse_layout(rescue_layout(12, {n: 1 + n % 3 for n in range(1, 11)}, [0, 0, 3, 3, 6, 6, 9, 9], 1, horizon=20))


def played(task, count=300, **options):
    return teamenvs.record(task, agents.scripted_team(task, **options), count, seed=0)


def planning_of(task, **options):
    return agents.scripted_team(task, **options).keeper.begin(1).planning


def test_the_layout_chooses_how_members_plan_unless_it_or_the_caller_says():
    assert {planning_of(name) for name in (*TEAM_TASKS, "warehouse", "wildfire", VILLAGE)} == {"table"}
    assert planning_of(CROWD) == planning_of(parse_layout(LONG_ROAD)) == "distances"
    stubborn = parse_layout('planning = "table"\n' + LONG_ROAD)
    assert (planning_of(stubborn), planning_of(stubborn, planning="distances")) == ("table", "distances")
    assert stubborn.is_same_world(parse_layout(LONG_ROAD))
    with pytest.raises(teamenvs.InputError, match="did you mean 'distances'"):
        agents.scripted_team("flood", planning="distance")
    with pytest.raises(teamenvs.UnsupportedError, match="rescue and hauling"):
        agents.scripted_team("legibility", planning="table")


def test_a_lone_member_near_its_site_has_the_published_policy():
    task = parse_layout(rescue_layout(4, {1: 1, 2: 1, 3: 1}, [0], road_cells=4))
    states = np.zeros((len(task.town.cells), 4), np.int16)
    states[:, 0] = np.arange(len(states))
    policies = []
    for planning in ("table", "distances"):
        team = agents.scripted_team(task, planning=planning)
        team.keeper.begin(len(states)).look(task.observations(states)[0])
        policies.append(team.policy(np.ones((len(states), 1), int)))
    np.testing.assert_allclose(*policies, atol=2e-3)


def test_a_member_finds_a_site_at_the_end_of_a_long_road():
    task = parse_layout(LONG_ROAD)
    assert played(task).returns.mean() > 0.99
    assert played(task, planning="table").returns.mean() < 0.2


@pytest.mark.parametrize("carriers", [1, 2])
def test_carriers_go_round_items_and_put_back_one_that_is_shut_in(carriers):
    rows = ["########.", "A.B.C.0T1", "###......"]  # B shuts A in, and C lies on the shortest way.
    task = parse_layout(hauling_layout(rows, carriers, horizon=1000))
    assert played(task, 100, planning="distances").lengths.max() < 1000


def test_the_ceiling_filter_is_calibrated_on_a_town_with_no_table(monkeypatch):
    episodes = played(CROWD, 200)
    beliefs = agents.ceiling_beliefs(episodes)
    assert coach.accuracy(beliefs, episodes) == pytest.approx(beliefs.max(axis=2).mean(), abs=0.015)
    monkeypatch.setattr("agents.scripted.ceiling._CHUNK_ENTRIES", 5000)
    np.testing.assert_allclose(agents.ceiling_beliefs(episodes[:7]), beliefs[: episodes.offsets[7]])
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", "0.001")
    with pytest.raises(teamenvs.TooBigError):
        agents.ceiling_beliefs(episodes)


@pytest.mark.parametrize(("size", "saved"), [("village", 6.2), ("city", 9.2)])
def test_uncoached_teams_save_as_many_as_in_the_reference_towns(size, saved):
    means = [played(reference(f"towns/{size}_{n}.toml"), 400).returns.mean() for n in (1, 2, 3)]
    assert np.mean(means) == pytest.approx(saved, abs=0.5)
