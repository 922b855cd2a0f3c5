import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError, generate_layout, load_task
from tests.support import VILLAGE, fitted, scripted_episodes

TOWN = load_task(generate_layout("rescue", 5, agents=6))
FLOOR = load_task(generate_layout("hauling", 1, size=15, items=4, carriers=1))
HEAVY_FLOOR = load_task(generate_layout("hauling", 2, size=15, items=4, carriers=2))


@cache
def unlabelled_fit(task):
    return coach.fit(scripted_episodes(task, 150).keep_labels(0))


def shortfall(model):
    episodes = scripted_episodes(model.task, 100, 1)
    # With nothing left for it to begin, a member wanders, and no action shows its intent.
    subtasks = model.task.describe_subtasks(episodes.states)
    has_work = (subtasks.needs > 0).sum(axis=1) > np.sum(np.atleast_2d(subtasks.holds) >= 0, axis=1)
    episodes = replace(episodes, intents=np.where(has_work[:, None], episodes.intents, -1))
    return coach.accuracy(agents.ceiling_beliefs(episodes), episodes) - coach.infer(model, episodes).accuracy


def test_the_task_chooses_the_learner():
    assert unlabelled_fit(TOWN).learner == "relative"
    assert coach.fit(scripted_episodes(VILLAGE, 20)).learner == "guided"


@pytest.mark.parametrize("task", [TOWN, FLOOR, HEAVY_FLOOR], ids=["town", "bags", "boxes"])
def test_with_no_labels_it_is_nearly_as_accurate_as_the_exact_filter(task):
    assert -0.01 < shortfall(unlabelled_fit(task)) < 0.03


def test_it_finds_the_members_chance_of_joining_a_teammate_who_waits():
    task = load_task("join_chance = 0.25\n" + TOWN.layout)
    model = coach.fit(scripted_episodes(task, 150).keep_labels(0))
    site = int(task.town.sites[:, 1].argmax())
    state = task.starts()[0].copy()
    state[0, 0] = task.town.sites[site, 0]
    dynamics = model.dynamics(state, np.full((1, 6), 4), state)[0, 5]
    assert np.delete(dynamics[:, site], site) == pytest.approx(0.25, abs=0.05)


def test_it_knows_how_members_would_pursue_targets_from_cells_where_they_never_were():
    episodes = teamenvs.record(teamenvs.make_vec(TOWN, 200, max_cycles=6), agents.scripted_team(TOWN), 200)
    cells = np.setdiff1d(np.arange(len(TOWN.town.cells)), episodes.states[:, :6])
    states = TOWN.starts()[0].repeat(len(cells), axis=0)
    states[:, 0] = cells
    policy = coach.fit(episodes.keep_labels(0)).policy(states)[:, 0]
    after = TOWN.town.distances[TOWN.town.cells[cells, :6]].swapaxes(1, 2)
    now = TOWN.town.distances[cells]
    assert len(cells) > 10
    assert (policy * (after < now[..., None])).sum(axis=2)[now > 0].min() > 0.75


def test_each_members_own_habits_are_learned_where_there_are_any():
    assert np.ptp(unlabelled_fit(TOWN).first_intents) < 0.06
    episodes = scripted_episodes(TOWN, 1500)
    model = coach.fit(episodes[episodes.intents[episodes.offsets[:-1], 0] == 3])
    assert model.first_intents[0, 3] > 0.8
    assert model.first_intents[1:].max() < 0.25


def test_the_live_filter_agrees_with_infer_whatever_the_batch():
    model, team = unlabelled_fit(TOWN), agents.scripted_team(TOWN)
    env = coach.CoachWrapper(teamenvs.make_vec(TOWN, 1), model, "none")
    obs, infos = env.reset(seed=0)
    team.reset(0)
    live = []
    for step in range(2 * TOWN.horizon):
        live.append(env.belief[0])
        env = copy.deepcopy(env) if step == 10 else env
        obs, _, _, _, infos = env.step(team.act(obs, infos))
    episodes = scripted_episodes(TOWN, 150)[:2]
    np.testing.assert_allclose(live, coach.infer(model, episodes).beliefs[episodes.action_rows])


def test_a_model_carries_over_to_a_town_and_a_team_of_another_size(tmp_path):
    model = coach.transfer([unlabelled_fit(TOWN), fitted(VILLAGE, "relative")], "city")
    assert shortfall(model) < 0.03
    model.save(tmp_path / "city.npz")
    assert shortfall(coach.load(tmp_path / "city.npz")) == shortfall(model)
    for models, message in ((fitted(VILLAGE), "relative"), (unlabelled_fit(FLOOR), "actions"), ([], "at least one")):
        with pytest.raises(InputError, match=message):
            coach.transfer(models, "city")


def test_a_label_that_contradicts_certain_advice_is_located():
    episodes = scripted_episodes(TOWN, 150)
    advice, row = episodes.advice.copy(), episodes.offsets[140] + 2
    advice[row, 4] = (episodes.intents[row, 4] + 1) % 12
    with pytest.raises(InputError, match="episode 140, step 2: the intent of agent_4"):
        coach.fit(replace(episodes, advice=advice), p_accept=1)


def test_a_task_that_describes_no_sub_tasks_is_told_so():
    with pytest.raises(teamenvs.UnsupportedError, match="sub-tasks"):
        coach.fit(scripted_episodes("legibility", 5), "relative")


def test_the_report_of_a_large_team_gives_its_habits_in_place_of_simulations():
    report = coach.report(unlabelled_fit(TOWN), scripted_episodes(TOWN, 150).keep_labels(0))
    episodes = scripted_episodes(TOWN, 150)
    rows = episodes.action_rows
    now, then = (
        np.take_along_axis(TOWN.distances(episodes.states[each]), episodes.intents[rows, :, None], axis=2)
        for each in (rows, rows + 1)
    )
    assert report.completions == {}
    assert report.habits["pursues"] == pytest.approx(((then < now) | (then == 0)).mean(), abs=0.015)
    assert report.habits["gives_up"] < 0.01
    assert report.habits["joins"] == pytest.approx(TOWN.join_chance, abs=0.02)
