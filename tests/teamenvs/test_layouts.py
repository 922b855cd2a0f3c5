import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError, TooBigError
from teamenvs.catalog import parse_layout
from tests.support import hauling_layout, rescue_layout, same_episodes

MOVERS, FLOOD = (teamenvs.load_task(name).layout for name in ("movers", "flood"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "'family' is missing"),
        ("family = hauling", r"not valid TOML.*line 1"),
        (MOVERS.replace("hauling", "haulin"), "did you mean 'hauling'"),
        (MOVERS.replace("carriers", "carrier"), "unknown key 'carrier'; did you mean 'carriers'"),
        (MOVERS.replace("150", "-1"), "horizon must be a whole number"),
        (MOVERS.replace("advice_cost = 1", "advice_cost = nan"), "advice_cost must be a finite number"),
        (MOVERS.replace('"Rob"', '"Rob", "Eve"'), "two agents, not 3"),
        (hauling_layout(["A0T", "1."]), "row 2 has 2 cells, but row 1 has 3"),
        (hauling_layout(["A0.1"]), "no truck"),
        (hauling_layout(["A0T1T"]), "more than one truck.*c1, e1"),
        (hauling_layout(["0T1"]), "no items"),
        (hauling_layout(["A0T1x"]), "row 1, column 5: unknown symbol 'x'"),
        (hauling_layout(["A#0T1"]), "item A on a1 cannot be reached by either agent"),
        (hauling_layout(["A0T1"], carriers=2), "cannot be reached by agent_1"),
        (hauling_layout(["A01#T"]), "truck cannot be reached from item A"),
        (hauling_layout(["A01T" + "." * 100]), "the limit is 100 x 100"),
        (FLOOD.replace('to = "campsite"', 'to = "camp"'), "roads entry 4.*did you mean 'campsite'"),
        (FLOOD.replace('to = "bridge_1"', 'to = "campsite"'), "road leads nowhere"),
        (FLOOD.replace('exits = ["police_station"]', 'exits = ["police"]'), "none back|leads nowhere"),
        (FLOOD.replace('"bridge_2", "campsite"]', '"bridge_2", "campsite", "bridge_1"]'), "5 exits.*at most 4"),
        (FLOOD.replace("needs = 1, people = 1", "need = 1, people = 1"), "sites entry 1.*did you mean 'needs'"),
        (FLOOD.replace("needs = 1, people = 1", "needs = 3, people = 1"), "needs 3 agent.*only 2"),
        (FLOOD.replace("cells = 6", "cells = 999999999"), "limit of 5000 cells"),
        (FLOOD.replace("campsite", "=camp"), "must be lower-case letters"),
        (FLOOD.replace("campsite", "step"), "episode files use that column"),
    ],
)
def test_a_bad_layout_is_named(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*(?:{message})"):
        teamenvs.load_task(tmp_path / "mine.toml")


def test_a_layout_saved_on_windows_is_the_same_world(tmp_path):
    (tmp_path / "mine.toml").write_text(MOVERS.replace("\n..", "\n    .."), encoding="utf-8-sig", newline="\r\n")
    assert teamenvs.load_task(tmp_path / "mine.toml").is_same_world(teamenvs.load_task("movers"))


def test_an_unknown_task_gets_the_nearest_name():
    with pytest.raises(InputError, match="did you mean 'movers'"):
        teamenvs.load_task("mover")


def random_layout(seed):
    rng = np.random.default_rng(seed)
    if seed % 2:
        places, members = rng.integers(3, 6), rng.integers(1, 4)
        sites = {place: rng.integers(1, members + 1) for place in rng.permutation(places)[: rng.integers(1, 4)]}
        return parse_layout(rescue_layout(places, sites, rng.integers(places, size=members), rng.integers(2)))
    while True:
        symbols = rng.permutation(list("01T" + "ABC"[: rng.integers(1, 4)] + "#" * rng.integers(4) + "." * 12)[:12])
        try:
            return parse_layout(hauling_layout(map("".join, symbols.reshape(3, 4)), rng.integers(1, 3)))
        except InputError:
            continue


@pytest.mark.parametrize("seed", range(24))
def test_random_layouts_are_sound(seed, tmp_path):
    task = random_layout(seed)
    table = teamenvs.tabulate(task)
    np.testing.assert_allclose(
        table.transitions().sum(axis=1).reshape(table.rewards.shape).T,
        np.broadcast_to(~table.finished, table.rewards.T.shape),
    )
    assert ((table.states >= 0) & (table.states < task.field_sizes)).all()
    if seed % 2 == 0:
        loaded = task.loaded(table.states)[..., 0]
        assert not ((table.states[:, :2] == task.floor.truck) & ~loaded).any()
        assert ((table.states[:, 0] == table.states[:, 1]) == task.joint)[loaded.all(axis=1)].all()

    episodes = teamenvs.record(task, agents.scripted_team(task), 30, seed, labelled=0.5)
    teamenvs.write_episodes(episodes, tmp_path / "episodes.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "episodes.csv", task), episodes)
    for learner in "btil", "pooled":
        model = coach.fit(episodes, learner)
        model.save(tmp_path / "model.npz")
        np.testing.assert_array_equal(coach.load(tmp_path / "model.npz").value_table, model.value_table)


WAREHOUSE = hauling_layout(["A0" + "." * 28 + "B", *["." * 31] * 29, "C1T" + "." * 27 + "D"])
CITY = rescue_layout(20, {3: 1, 9: 4, 15: 8}, range(8), road_cells=9)


@pytest.mark.parametrize("layout", [WAREHOUSE, CITY], ids=["31 x 31", "8 agents, 200 cells"])
def test_big_layouts_play_but_are_not_tabulated(layout, tmp_path):
    task, rng = parse_layout(layout), np.random.default_rng(0)
    episodes = teamenvs.record(task, teamenvs.policy_team(lambda obs: rng.integers(6)), 3)
    teamenvs.write_episodes(episodes, tmp_path / "episodes.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "episodes.csv", task), episodes)
    env = teamenvs.TeamEnv(task, "rgb_array")
    env.reset()
    assert env.render().ndim == 3

    model = coach.fit(episodes)
    for job in (
        lambda: agents.optimal_value(task),
        lambda: teamenvs.record(task, agents.scripted_team(task, planning="table"), 1),
        lambda: coach.CoachWrapper(env, model, "plan"),
    ):
        with pytest.raises(TooBigError, match=r"tabular model .* states, .* joint actions.*TEAMCOACH_MEMORY_GB"):
            job()


def test_the_memory_limit_is_adjustable(monkeypatch):
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", "0.001")
    with pytest.raises(TooBigError, match=r"limit is 0\.001 GB"):
        teamenvs.tabulate(teamenvs.load_task("flood"))
