import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import RewardSum, StepCounter, TransformedEnv, check_env_specs
from torchrl.modules import QValueModule

import agents
import coach
import teamenvs
from teamenvs import InputError
from teamenvs.torchrl import TorchRLEnv, torchrl_team
from tests.support import fitted


def dense_yard(size=5, max_cycles=7):
    return teamenvs.DenseWrapper(teamenvs.make_vec("small_yard", size, max_cycles))


@pytest.mark.parametrize(
    "make", [dense_yard, lambda: coach.CoachWrapper(teamenvs.make_vec("flood", 3), fitted("flood"))]
)
def test_it_meets_its_specs(make):
    env = TorchRLEnv(make(), seed=0)
    check_env_specs(env)
    assert env.batch_size == (env.batch.num_envs,)


@pytest.mark.parametrize("bootstraps", [False, True])
def test_a_rollout_is_the_batchs_own_play_with_final_observations_at_the_ends(bootstraps):
    steps = TorchRLEnv(dense_yard(), 3, bootstraps).rollout(16, break_when_any_done=False).numpy()
    twin = dense_yard()
    obs, infos = twin.reset(seed=3)
    for step in range(16):
        assert np.array_equal(steps["agents"]["observation"][:, step], obs)
        assert np.array_equal(steps["state"][:, step], twin.state())
        obs, _, terminated, _, infos = twin.step(steps["agents"]["action"][:, step])
        after, ended = steps["next"], infos["first"]
        assert np.array_equal(
            after["agents"]["observation"][:, step], np.where(ended[:, None, None], infos["final_obs"], obs)
        )
        assert np.array_equal(after["state"][:, step], np.where(ended[:, None], infos["final_state"], twin.state()))
        assert np.allclose(
            after["agents"]["reward"][:, step, :, 0], infos["task_reward"][:, None] + infos["dense_reward"]
        )
        assert np.allclose(after["task_reward"][:, step, 0], infos["task_reward"])
        assert np.array_equal(after["done"][:, step, 0], ended)
        assert np.array_equal(after["terminated"][:, step, 0], terminated if bootstraps else ended)
    assert steps["next"]["done"].sum() == 10


def test_envs_that_end_apart_restart_apart():
    team, batch = agents.scripted_team("small_yard"), teamenvs.make_vec("small_yard", 8)
    env = TransformedEnv(TorchRLEnv(batch, seed=0), RewardSum())
    team.reset(0)

    def policy(tensordict):
        actions = team.act(tensordict["agents", "observation"].numpy(), {"first": batch.world.first})
        return tensordict.set(("agents", "action"), torch.from_numpy(actions))

    after = env.rollout(20, policy, break_when_any_done=False)["next"]
    ends = after["done"][..., 0].int().argmax(1)
    expected = teamenvs.record("small_yard", team, 8, seed=0)
    assert len(set(ends.tolist())) > 1 and np.array_equal(ends + 1, expected.lengths)
    assert np.allclose(after["agents", "episode_reward"][range(8), ends, 1, 0], expected.returns, atol=1e-5)


def test_a_seed_repeats_and_a_plain_reset_moves_on():
    env = TorchRLEnv(dense_yard(), seed=1)
    first, second = env.reset()["state"], env.reset()["state"]
    env.set_seed(1)
    assert torch.equal(env.reset()["state"], first) and not torch.equal(first, second)


def test_a_reset_of_some_envs_in_mid_episode_is_refused():
    env = TransformedEnv(TorchRLEnv(dense_yard(), seed=0), StepCounter())
    now = env.step_mdp(env.rand_step(env.reset()))
    with pytest.raises(InputError, match="env 2 cannot be reset in mid-episode"):
        env.reset(now.set("_reset", (torch.arange(5) == 2)[:, None]))
    with pytest.raises(InputError, match="make_vec"):
        TorchRLEnv(teamenvs.TeamEnv("flood"))


def test_a_team_takes_the_best_legal_action_of_a_value_policy():
    task, keys = teamenvs.load_task("flood"), [("agents", name) for name in ("action", "action_value", "chosen")]
    ranked = TensorDictModule(
        lambda obs: torch.tensor([1.0, 2, 3, 4, 0, 0]).expand(*obs.shape[:2], 6), [("agents", "observation")], keys[1:2]
    )
    best = QValueModule("categorical", keys[1], ("agents", "action_mask"), keys)
    played = teamenvs.record(task, torchrl_team(TensorDictSequential(ranked, best)), 2)
    masks = task.observations(played.states[played.action_rows])[1]
    assert np.array_equal(played.actions[played.action_rows], masks[..., :4].sum(axis=2) - 1)
