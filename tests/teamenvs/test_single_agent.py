import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import teamenvs
from teamenvs import InputError, flood_v0, legibility_v0
from teamenvs.single_agent import SingleAgentEnv, SingleAgentVectorEnv

ID = "teamenvs/Legibility-v0"
SHORT = {"layout": 3, "max_cycles": 4}  # Episodes often end either way, some in their first step.


def random_actions(steps, envs):
    return np.random.default_rng(0).integers(3, size=(steps, envs))


@pytest.mark.parametrize("options", [{}, {"layout": 13, "legibility": lambda row, column: row}])
def test_gymnasiums_checker_passes_without_warnings(options):
    env = gymnasium.make(ID, **options)
    check_env(env.unwrapped)
    assert env.unwrapped.task.is_same_world(legibility_v0.gridworld(**options))


def test_the_single_env_plays_the_parallel_envs_episode():
    env, parallel = gymnasium.make(ID), legibility_v0.parallel_env()
    assert (env.reset(seed=3)[0] == parallel.reset(seed=3)[0]["agent_0"]).all()
    for action in random_actions(200, 1)[:, 0]:
        obs, *results, _ = env.step(action)
        expected_obs, *expected, _ = (each["agent_0"] for each in parallel.step({"agent_0": action}))
        assert (obs == expected_obs).all()
        assert results == expected
        if not parallel.agents:
            break
    assert any(results[1:])


def test_one_vector_env_equals_gymnasiums_own_over_many_episodes():
    native, sync = gymnasium.make_vec(ID, 1, **SHORT), gymnasium.make_vec(ID, 1, "sync", **SHORT)
    assert isinstance(native, SingleAgentVectorEnv)
    assert native.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert (native.reset(seed=5)[0] == sync.reset(seed=5)[0]).all()
    endings = np.zeros(2)
    for actions in random_actions(300, 1):
        (*ours, our_infos), (*theirs, their_infos) = native.step(actions), sync.step(actions)
        for found, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)
        for key in our_infos:
            np.testing.assert_array_equal(our_infos[key], their_infos[key])
        endings += ours[2][0], ours[3][0]
    assert endings.min() > 10


def test_a_vector_env_plays_the_episodes_that_a_batch_records():
    env = RecordEpisodeStatistics(gymnasium.make_vec(ID, 8, **SHORT))
    env.reset(seed=1)
    returns = [[] for _ in range(8)]
    for _ in range(50):
        infos = env.step(np.ones(8, int))[-1]
        for slot in np.flatnonzero(infos.get("_episode", [])):
            returns[slot].append(infos["episode"]["r"][slot])
    batch = teamenvs.make_vec(legibility_v0.gridworld(3), 5, max_cycles=4)
    recorded = teamenvs.record(batch, teamenvs.policy_team(lambda obs: 1), 80, seed=1)
    assert np.transpose([each[:10] for each in returns]).ravel().tolist() == recorded.returns.tolist()


def test_the_action_after_an_ending_is_ignored_and_a_refused_step_changes_nothing():
    env = gymnasium.make_vec(ID, 16, **SHORT)
    env.reset(seed=0)
    _, _, ended, _, _ = env.step(np.ones(16, int))
    assert 0 < ended.sum() < 16
    twin = pickle.loads(pickle.dumps(env))
    with pytest.raises(InputError, match="from 0 to 2"):
        env.step(np.full(16, 7))
    actions = np.where(ended, 7, 0)
    assert (env.step(actions)[0] == twin.step(np.zeros(16, int))[0]).all()
    assert (actions[ended] == 7).all()


def test_infos_unpack_for_each_env():
    _, infos = DictInfoToList(gymnasium.make_vec(ID, 3)).reset(seed=0)
    assert [info["action_mask"].tolist() for info in infos] == [[1, 1, 1]] * 3


def test_a_vector_env_renders_the_end_of_an_episode_before_the_next_start():
    corridor = legibility_v0.gridworld(map="1.", slip=0)
    env = gymnasium.make_vec(ID, 2, layout=corridor, render_mode="ansi")
    env.reset(seed=0)
    env.step([1, 2])
    assert [frame[:2] for frame in env.render()] == ["@.", "1@"]
    env.step([1, 2])
    assert [frame[:2] for frame in env.render()] == ["1@", "1@"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SingleAgentEnv(flood_v0.parallel_env()), "for one agent, but flood has 2"),
        (lambda: SingleAgentEnv(legibility_v0.env()), r"expected a parallel_env\(\)"),
        (lambda: SingleAgentEnv(teamenvs.make_vec("legibility", 2)), r"expected a parallel_env\(\)"),
        (lambda: SingleAgentVectorEnv(legibility_v0.parallel_env()), r"expected a make_vec\(\) batch"),
        (lambda: gymnasium.make_vec(ID, 2).step([0, 0]), r"call reset\(\)"),
        (lambda: gymnasium.make_vec(ID, 2).step([[0], [0]]), r"shape \(2,\)"),
        (lambda: gymnasium.make_vec(ID, 2).render(), "with a render_mode"),
        (lambda: gymnasium.make_vec(ID, 2, render_mode="human"), "unknown render_mode"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
