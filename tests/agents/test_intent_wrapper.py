import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError, UnsupportedError, flood_v0, movers_v0
from tests.support import fitted

STAY = 4
STANDING = teamenvs.policy_team(lambda obs: np.full(len(obs), STAY), batched=True)


def advised(env, name, intents):
    """Wrap `env` in a coach that always advises `intents`, for free."""

    def decide(view):
        return np.tile(intents, (len(view.state), 1)), np.zeros(len(view.state))

    return coach.CoachWrapper(env, fitted(name), lambda model, settings: decide, cost=0)


@pytest.mark.parametrize("name", ["movers", "flood", "triage", "legibility"])
@pytest.mark.parametrize("is_coached", [False, True])
def test_it_keeps_the_intents_that_scripted_members_have(name, is_coached):
    settings = {"p_accept": 0.7, "distraction": 0.05}
    env, team = teamenvs.make_vec(name, 16, max_cycles=20), agents.scripted_team(name, **settings)
    env = agents.IntentWrapper(coach.CoachWrapper(env, fitted(name), "once") if is_coached else env, **settings)
    obs, infos = env.reset(seed=0)
    team.reset(0)
    for _ in range(50):
        actions = team.act(obs, infos)
        assert infos["intent"].tolist() == team.intents.tolist()
        assert (obs[..., env.task.blocks["intent"]] == np.eye(len(env.task.intents))[team.intents]).all()
        obs, _, _, _, infos = env.step(actions)


def test_each_member_takes_advice_with_its_own_probability():
    env = agents.IntentWrapper(advised(teamenvs.make_vec("movers", 2000), "movers", [3, 3]), p_accept=[0.2, 0.9])
    # Nobody starts out wanting the truck.
    assert (env.reset(seed=0)[1]["intent"] == 3).mean(axis=0) == pytest.approx([0.2, 0.9], abs=0.03)


def test_single_and_batched_envs_agree_to_the_final_observation():
    single = agents.IntentWrapper(flood_v0.parallel_env(max_cycles=9), progress_reward=0.5)
    batch = agents.IntentWrapper(teamenvs.make_vec("flood", 1, max_cycles=9), progress_reward=0.5)
    single.reset(seed=0)
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(6, size=(27, 1, 2)):
        obs, rewards, _, _, infos = batch.step(actions)
        own_obs, own_rewards, _, _, own_infos = single.step(dict(zip(single.agents, actions[0], strict=True)))
        assert np.array_equal(list(own_obs.values()), (obs if single.agents else infos["final_obs"])[0])
        assert list(own_rewards.values()) == [rewards[0]] * 2
        assert [info["intent_reward"] for info in own_infos.values()] == infos["intent_reward"][0].tolist()
        if not single.agents:
            assert np.array_equal(list(single.reset()[0].values()), obs[0])


def earnings(env, *joint_actions):
    """Play joint actions, given by name, and return each agent's earnings in each step."""
    env.reset(seed=0)
    earned = []
    for names in joint_actions:
        actions = dict(zip(env.agents, map(env.task.actions.index, names.split()), strict=True))
        _, rewards, _, _, infos = env.step(actions)
        earned.append([info["intent_reward"] for info in infos.values()])
        assert rewards["agent_0"] == infos["agent_0"]["task_reward"] + np.mean(earned[-1])
    return earned


def test_progress_pays_for_steps_toward_the_target_and_for_attempts_there():
    env = agents.IntentWrapper(advised(flood_v0.parallel_env(), "flood", [1, 1]), progress_reward=0.5)
    walk = ["exit_2 exit_3", *["exit_0 stay"] * 5]  # Agent 0 goes to bridge_1, and agent 1 a step away.
    earned = earnings(env, *walk, "stay rescue", "rescue stay", "rescue stay", "exit_0 stay")
    assert earned == [[0.5, -0.5], *[[0.5, 0]] * 5, [0, 0], [0.5, 0], [0.5, 0], [-0.5, 0]]


def test_completing_another_sub_task_costs():
    env = agents.IntentWrapper(advised(movers_v0.parallel_env(), "movers", [1, 0]), progress_reward=1)
    to_box_b = ["down right", "right down", "down down", "down left", "left left", "stay down", "stay left"]
    assert earnings(env, *to_box_b, "handle handle")[-1] == [1, -1]


def test_without_a_progress_reward_the_teams_reward_is_untouched():
    env = agents.IntentWrapper(movers_v0.parallel_env())
    assert earnings(env, "up up", "left right") == [[0, 0], [0, 0]]


def test_record_keeps_its_intents_as_labels():
    episodes = teamenvs.record(agents.IntentWrapper(teamenvs.make_vec("flood", 50)), STANDING, 50)
    assert set(episodes.intents[episodes.action_rows].ravel()) == {0, 1, 2, 3}


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="progress_reward"):
        agents.IntentWrapper(teamenvs.make_vec("flood", 1), progress_reward=-1)
    with pytest.raises(UnsupportedError, match="progress"):
        agents.IntentWrapper(teamenvs.make_vec("triage", 1), progress_reward=1)
