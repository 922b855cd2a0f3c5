import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError
from tests.support import BARN, SHED, VILLAGE, fitted, same_episodes


@pytest.mark.parametrize("task", [SHED, BARN, VILLAGE], ids=["shed", "yard", "village"])
def test_episodes_do_not_depend_on_batch_size(task):
    def play(env):
        team = agents.scripted_team(task, p_accept=0.7, distraction=0.05)
        return teamenvs.record(coach.CoachWrapper(env, fitted(task), p_accept=0.7), team, 25, seed=3)

    single = play(teamenvs.TeamEnv(task))
    assert single.interventions.sum() > 0
    assert all(same_episodes(play(teamenvs.make_vec(task, size)), single) for size in (1, 7, 64))


def test_seeds_matter_and_the_first_share_keeps_its_labels():
    one, other = (teamenvs.record(SHED, agents.scripted_team(SHED), 10, seed, labelled=0.3) for seed in (0, 1))
    assert one.labelled.tolist() == [True] * 3 + [False] * 7
    assert not same_episodes(one, other)


def counting(obs, count):
    return count % 4, count + 1


@pytest.mark.parametrize("env", [lambda: teamenvs.TeamEnv(SHED), lambda: teamenvs.make_vec(SHED, 2)])
@pytest.mark.parametrize("batched", [False, True])
def test_a_policys_memory_starts_afresh_each_episode(env, batched):
    episodes = teamenvs.record(env(), teamenvs.policy_team(counting, batched=batched, memory=0), 5)
    rows = episodes.action_rows
    np.testing.assert_array_equal(episodes.actions[rows].T, [episodes.row_steps[rows] % 4] * 2)
    assert not episodes.labelled.any()


def test_each_agent_can_have_its_own_policy():
    for policies in [lambda obs: 1, lambda obs: 4], {"agent_1": lambda obs: 4, "agent_0": lambda obs: 1}:
        episodes = teamenvs.record(SHED, teamenvs.policy_team(policies), 2)
        assert (episodes.actions[episodes.action_rows] == [1, 4]).all()


@pytest.mark.parametrize(
    ("team", "message"),
    [
        (lambda: teamenvs.policy_team([lambda obs: 0]), "1 policies, but the task has 2 agents"),
        (lambda: teamenvs.policy_team(lambda obs: 0, batched=True), "gave 1 actions for 2 observations"),
        (lambda: teamenvs.policy_team(lambda obs: 0.5), "actions: expected integers"),
        (lambda: teamenvs.policy_team("left"), "expected a callable"),
    ],
)
def test_bad_policies_are_named(team, message):
    with pytest.raises(InputError, match=message):
        teamenvs.record(SHED, team(), 2)
