"""The yard's scripted members and partners."""

import numpy as np
import pytest

import agents
import teamenvs
from teamenvs import yard_v0


def layout(*rows, view=3):
    return "\n".join(['family = "yard"', f"view = {view}", "horizon = 60", 'map = """', *rows, '"""'])


def test_a_member_learns_of_a_dead_end_only_by_seeing_it_and_then_remembers():
    rows = ["........", ".######.", "@@....#1", "#######.", "T......."]
    lengths = {}
    for view in 3, 15:
        task = teamenvs.load_task(layout(*rows, view=view))
        episodes = teamenvs.record(task, agents.scripted_team(task, temperature=0), 10)
        assert (task.parts(episodes.states[episodes.offsets[1:] - 1]).statuses == 2).all()
        lengths[view] = episodes.lengths
    assert (lengths[15] == 11 + 1 + 9).all()  # To the item, a lift, and to the truck.
    assert (lengths[3] >= lengths[15] + 6).all()


def test_larger_teams_finish_sooner_and_hardly_ever_get_stuck():
    lengths = []
    for members in 3, 6, 16:
        env = teamenvs.make_vec(yard_v0.make_task(members), 100, max_cycles=400)
        lengths.append(teamenvs.record(env, agents.scripted_team(env.task), 100).lengths)
    assert lengths[0].mean() > 1.5 * lengths[1].mean() > 2.25 * lengths[2].mean()
    assert (np.array(lengths) < 400).mean() > 0.97


def test_members_go_where_they_are_advised():
    task = teamenvs.load_task(layout("1....@@T..1"))
    env, team = teamenvs.make_vec(task, 1), agents.scripted_team(task, temperature=0)
    obs, infos = env.reset(seed=0)
    team.reset(0)
    infos["advice"] = np.array([[1, 0]])
    for _ in range(3):
        before = task.parts(env.world.states).columns.copy()
        obs, *_, infos = env.step(team.act(obs, infos))
        assert (task.parts(env.world.states).columns - before).tolist() == [[1, -1]]


def test_partners_play_and_differ():
    teams = agents.partners("yard", "test")
    played = [teamenvs.record("yard", team, 20) for team in teams.values()]
    assert len({each.actions.tobytes() for each in played}) == len(teams) > 1
    assert all((each.returns + 0.1 * each.lengths).mean() > 3 for each in played)


def test_progress_pays_a_crew_for_each_step_to_the_truck():
    env = agents.IntentWrapper(teamenvs.make_vec(layout("@2@", "T.."), 1), progress_reward=1)
    env.reset(seed=0)
    inward = np.where(env.task.parts(env.world.states).columns == 0, 3, 2)
    earned = [
        env.step(actions)[4]["intent_reward"][0]
        for actions in (inward, [[5, 5]], [[3, 3]], [[2, 2]], [[1, 1]], [[2, 2]])
    ]
    assert pytest.approx(np.tile([1, 1, -1, 1, 1, 1], (2, 1))) == np.array(earned).T
