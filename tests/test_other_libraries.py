"""The envs beside Gymnasium's, PettingZoo's, SuperSuit's and SB3's own parts."""

import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.utils import OrderEnforcingWrapper, parallel_to_aec
from stable_baselines3 import PPO

import agents
import coach.gym  # noqa: F401
import teamenvs
from teamenvs import InputError, flood_v0
from teamenvs.sb3 import SB3VecEnv, sb3_team
from tests.support import same_episodes


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("coach/FloodSeat-v0", {"seat": 1}),
        ("coach/FloodSeat-v0", {"max_episode_steps": 7}),
        ("coach/FloodSeat-v0", {"max_episode_steps": 30, "coached": True}),
        ("coach/FloodCoach-v0", {"max_episode_steps": 30}),
        ("coach/FloodSeat-v0", {"max_episode_steps": 3, "coached": True, "strategy": "always"}),
        ("coach/FloodCoach-v0", {"max_episode_steps": 7}),
        ("teamenvs/Legibility-v0", {"max_episode_steps": 5}),
    ],
)
def test_the_vector_env_plays_as_gymnasiums_own(name, settings):
    ours, theirs = (gymnasium.make_vec(name, 1, mode, **settings) for mode in ("vector_entry_point", "sync"))
    for attribute in ("num_envs", "action_space", "observation_space", "single_action_space", "render_mode"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    results, endings = [env.reset(seed=3) for env in (ours, theirs)], 0
    ours.action_space.seed(0)
    for _ in range(100):
        (*arrays, infos), (*expected, expected_infos) = results
        for array, other in zip(arrays, expected, strict=True):
            np.testing.assert_allclose(array, other, atol=1e-6)
            assert array.dtype == other.dtype
        for key in expected_infos.keys() - {"first", "_first"}:
            np.testing.assert_allclose(infos[key], expected_infos[key], err_msg=key)
        actions = ours.action_space.sample()
        results = [env.step(actions) for env in (ours, theirs)]
        endings += results[0][2][0] or results[0][3][0]
    assert endings >= 3


@pytest.mark.parametrize("arguments", [{"seed": [1, 2]}, {"options": {"reset_mask": np.array([True, False])}}])
def test_the_vector_env_refuses_a_reset_of_single_envs(arguments):
    with pytest.raises(InputError, match='vectorization_mode="sync"'):
        gymnasium.make_vec("coach/FloodSeat-v0", 2).reset(**arguments)


MISUSES = {
    "step first": lambda env: env.step(0),
    "observe first": lambda env: env.observe("agent_0"),
    "last first": lambda env: env.last(),
    "iterate first": lambda env: env.agent_iter(),
    "state first": lambda env: env.state(),
    "observe a stranger": lambda env: (env.reset(), env.observe("agent_9")),
    "iterate without stepping": lambda env: (env.reset(), list(env.agent_iter(5))),
    "act when done": lambda env: (env.reset(), [env.step(0) for _ in env.agent_iter()]),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_the_aec_form_refuses_what_pettingzoos_envs_refuse(misuse):
    with pytest.raises((AssertionError, AttributeError, KeyError, ValueError)):
        MISUSES[misuse](OrderEnforcingWrapper(parallel_to_aec(flood_v0.parallel_env())))
    with pytest.raises(InputError):
        MISUSES[misuse](flood_v0.env())


SUPERSUIT = {
    "agent_indicator_v0": (), "black_death_v3": (), "clip_reward_v0": (), "delay_observations_v0": (2,),
    "dtype_v0": (np.float64,), "flatten_v0": (), "frame_skip_v0": ((1, 3),), "frame_stack_v1": (2,),
    "frame_stack_v2": (2,), "max_observation_v0": (2,), "normalize_obs_v0": (), "pad_action_space_v0": (),
    "pad_observations_v0": (), "sticky_actions_v0": (0.5,), "reward_lambda_v0": (abs,),
}  # fmt: skip


@pytest.mark.parametrize("name", [name for name in SUPERSUIT if name in vars(supersuit)])
def test_episodes_under_a_supersuit_wrapper_follow_the_rules_and_the_seed(name, tmp_path):
    env = getattr(supersuit, name)(flood_v0.parallel_env(), *SUPERSUIT[name])
    team = teamenvs.policy_team(lambda obs: int(100 * obs.sum()) % 3)
    episodes = teamenvs.record(env, team, 2, seed=4)
    teamenvs.write_episodes(episodes, tmp_path / "played.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "played.csv", "flood"), episodes)
    seeded = 1 if name == "sticky_actions_v0" else 2  # It draws a new seed at each reset that has none.
    assert same_episodes(teamenvs.record(env, team, seeded, seed=4), episodes[:seeded])


@pytest.mark.parametrize(
    "wrap", [lambda env: env, lambda env: supersuit.frame_stack_v2(env, 2), supersuit.agent_indicator_v0]
)
def test_supersuits_vector_env_keeps_the_last_steps_rewards(wrap):
    def made():
        env = agents.IntentWrapper(teamenvs.TeamEnv("movers", max_cycles=1), progress_reward=0.5)
        return teamenvs.ShapingWrapper(env, lambda states, steps_left: 3.0 * steps_left)

    plain, vector = made(), supersuit.pettingzoo_env_to_vec_env_v1(wrap(made()))
    fresh, keys, seen = plain.reset(seed=0)[1], ("task_reward", "intent_reward", "shaping_reward"), set()
    vector.reset(seed=0)
    for action in range(4):
        expected = plain.step(dict.fromkeys(plain.agents, action))[4].values()
        for info, other in zip(vector.step(np.full(2, action))[4], expected, strict=True):
            assert [info[key] for key in keys] == [other[key] for key in keys]
            seen |= {key for key in keys if info[key]}
        assert not any(info[key] for info in plain.reset()[1].values() for key in keys)
    assert seen == set(keys)
    for info in vector.reset()[1]:
        assert info.keys() == fresh["agent_0"].keys() and not any(info[key] for key in keys)


def _beside_a_model(team):
    return sb3_team(PPO("MlpPolicy", SB3VecEnv(teamenvs.make_vec("flood", 1)), seed=0), teammates=team)


@pytest.mark.parametrize(
    "nest",
    [lambda team: teamenvs.mixed_team([team, team]), lambda team: agents.heeding(team, "flood"), _beside_a_model],
)
def test_nested_teammates_play_a_vector_seat_as_they_play_a_single_one(nest):
    settings = {"teammates": nest(agents.scripted_team("flood", temperature=3.0)), "max_cycles": 5}
    vector, single = (
        gymnasium.make_vec("coach/FloodSeat-v0", 2, **settings),
        gymnasium.make("coach/FloodSeat-v0", **settings),
    )
    played = np.array([vector.reset(seed=1)[0], *(vector.step([4, 4])[0] for _ in range(17))]).reshape(3, 6, 2, -1)
    for episode in range(6):
        expected = [single.reset(seed=None if episode else 1)[0], *(single.step(4)[0] for _ in range(5))]
        np.testing.assert_array_equal(played[episode // 2, :, episode % 2], expected)


def test_a_frame_skip_is_recorded_step_by_step():
    env = supersuit.frame_skip_v0(flood_v0.parallel_env(), 3)
    played = teamenvs.record(env, agents.scripted_team("flood"), 1)
    assert np.array_equal(played.actions[:-1], played.actions[:-1:3].repeat(3, axis=0)[: played.lengths[0]])


def test_a_model_that_has_just_trained_can_be_a_teammate():
    model = PPO("MlpPolicy", SB3VecEnv(teamenvs.make_vec("flood", 2)), n_steps=4, batch_size=16, n_epochs=1).learn(1)
    seat = gymnasium.make("coach/FloodSeat-v0", teammates=sb3_team(model)).unwrapped
    copied = seat.team_env.team
    assert same_episodes(teamenvs.record("flood", copied, 3), teamenvs.record("flood", sb3_team(model), 3))


def test_sb3_renders_and_sets_attributes_through_wrappers():
    env = SB3VecEnv(gymnasium.make_vec("coach/FloodSeat-v0", 1, render_mode="rgb_array"))
    env.seed(0)
    env.reset()
    single = flood_v0.parallel_env("rgb_array")
    single.reset(seed=0)
    assert env.render_mode == "rgb_array"
    assert np.array_equal(env.render(), single.render())

    inner = teamenvs.Wrapper(teamenvs.make_vec("flood", 1))
    inner.strength = 1
    SB3VecEnv(teamenvs.Wrapper(inner)).set_attr("strength", 2)
    assert inner.strength == 2
