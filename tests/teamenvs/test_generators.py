import numpy as np
import pytest

import agents
import teamenvs
from coach.cli import main
from teamenvs import InputError, generate_layout, load_task
from teamenvs.families.rescue.rules import NEEDS, PEOPLE


def test_towns_follow_the_recipe():
    towns = [load_task(generate_layout("rescue", seed)).town for seed in range(80)]
    assert {(len(town.starts), len(set(town.starts)), len(town.sites), len(town.places)) for town in towns} == {
        (8, 4, 16, 24)
    }
    assert min(town.distances.min() for town in towns) == 0  # Nothing is cut off.
    assert np.mean([len(town.cells) for town in towns]) == pytest.approx(24 + 3.1 * (23 + 0.6 * 15), rel=0.04)
    needs, people = np.concatenate([town.sites for town in towns])[:, [NEEDS, PEOPLE]].T
    assert np.bincount(needs)[1:] / len(needs) == pytest.approx([0.3, 0.45, 0.25], abs=0.04)
    assert ((needs <= people) & (people <= 2 * needs + 1)).all()


@pytest.mark.parametrize(("team", "sites"), [(1, 1), (2, 3), (3, 64), (32, 1), (32, 64)])
def test_towns_of_every_size_load(team, sites):
    task = load_task(generate_layout("rescue", agents=team, sites=sites))
    assert (len(set(task.agent_names)), len(task.intents)) == (team, sites)


@pytest.mark.parametrize("carriers", [1, 2])
def test_scripted_members_can_clear_generated_floors(carriers):
    for seed in range(8):
        task = load_task(generate_layout("hauling", seed, size=9, items=3, carriers=carriers, walls=0.3, horizon=500))
        assert teamenvs.record(task, agents.scripted_team(task, planning="distances"), 5).lengths.min() < 500


@pytest.mark.parametrize("family", ["rescue", "hauling"])
def test_the_seed_decides_the_layout_in_the_command_too(family, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["layout", family, "--seed", "3", "--horizon", "17", "-o", str(tmp_path / "map.toml")])
    written = load_task(tmp_path / "map.toml")
    assert written.layout == generate_layout(family, np.int64(3), horizon=17)
    assert written.horizon == 17
    assert not written.is_same_world(load_task(generate_layout(family, 4)))


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("rescu", {}, "did you mean 'rescue'"),
        ("rescue", {"site": 3}, "did you mean 'sites'"),
        ("rescue", {"agents": 33}, "from 1 to 32"),
        ("rescue", {"seed": -1}, "seed"),
        ("hauling", {"size": 101}, "from 5 to 100"),
        ("hauling", {"size": 5, "items": 12}, "no room for 12 items"),
    ],
)
def test_impossible_requests_are_named(family, options, message):
    with pytest.raises(InputError, match=message):
        generate_layout(family, **options)
