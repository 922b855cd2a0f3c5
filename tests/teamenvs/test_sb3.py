import copy
import multiprocessing
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import agents
import coach
import coach.gym
import teamenvs
from teamenvs import InputError, flood_v0
from teamenvs.catalog import ENVIRONMENTS
from teamenvs.sb3 import SB3VecEnv, sb3_team
from tests.support import fitted

STEPS = 6
BRIEF = {"n_steps": 8, "batch_size": 32, "n_epochs": 1}


def time_potential(states, steps_left):
    return steps_left


def batch(kind, size=4):
    env = teamenvs.make_vec(kind if kind in ENVIRONMENTS else "flood", size, STEPS)
    if "coached" in kind:
        env = coach.CoachWrapper(env, fitted("flood"), "once", cost=1)
    if "intent" in kind:
        env = agents.IntentWrapper(env, progress_reward=0.5)
    return teamenvs.ShapingWrapper(env, time_potential) if "shaped" in kind else env


every_kind = pytest.mark.parametrize("kind", [*ENVIRONMENTS, "coached", "intent", "coached intent shaped"])


def started(kind, seed=0):
    env = SB3VecEnv(batch(kind))
    env.seed(seed)
    env.reset()
    return env


def play(env, steps=3 * STEPS, keep=lambda result: result):
    results = []
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(steps, env.num_envs)):
        obs, rewards, dones, infos = env.step(actions)
        for info in infos:
            info.get("episode", {}).pop("t", None)
        results.append(keep((obs, rewards, dones, tuple(infos), env.action_masks())))
    return tuple(results)


def same(left, right):
    return data_equivalence(left, right, exact=True)


@every_kind
def test_rows_are_the_batchs_agents(kind):
    env, source = started(kind), batch(kind)
    source.reset(seed=0)
    members, endings = source.task.num_agents, 0
    for actions in np.random.default_rng(0).integers(env.action_space.n, size=(3 * STEPS, 4, members)):
        obs, rewards, dones, infos = env.step(actions.ravel())
        whole_obs, team_rewards, terminated, truncated, whole_infos = source.step(actions)
        assert rewards.reshape(4, members).mean(axis=1) == pytest.approx(team_rewards)
        for row, (slot, member) in enumerate(np.ndindex(4, members)):
            assert obs[row] in env.observation_space
            assert np.array_equal(obs[row], whole_obs[slot, member])
            assert np.array_equal(env.action_masks()[row], whole_infos["action_mask"][slot, member])
            assert infos[row]["task_reward"] == whole_infos["task_reward"][slot]
            assert dones[row] == (terminated[slot] or truncated[slot]) == ("terminal_observation" in infos[row])
            if dones[row]:
                assert np.array_equal(infos[row]["terminal_observation"], whole_infos["final_obs"][slot, member])
                endings += 1
    assert endings >= 3 * env.num_envs


@every_kind
def test_what_was_handed_out_never_changes(kind):
    assert same(*zip(*play(started(kind), keep=lambda result: (result, copy.deepcopy(result))), strict=True))


@every_kind
def test_a_used_env_reseeded_equals_a_fresh_one(kind):
    used = started(kind, seed=1)
    play(used, STEPS + 2)
    used.seed(0)
    used.reset()
    assert same(play(used), play(started(kind)))


@pytest.mark.parametrize("kind", ["triage", "legibility", "intent"])
def test_unseeded_copies_diverge_and_a_seed_is_used_once(kind):
    twins = [SB3VecEnv(batch(kind, 16))]
    twins.append(copy.deepcopy(twins[0]))
    assert not same(*[(env.reset(), play(env)) for env in twins])
    twins[0].seed(0)
    assert not same(*[(twins[0].reset(), play(twins[0])) for _ in range(2)])


@every_kind
def test_a_copy_continues_identically(kind):
    env = started(kind)
    play(env, 2)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert same(tuple(map(play, copies)), (play(env),) * 2)


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_worker_continues_identically(method):
    env = started("coached intent")
    play(env, 2)
    actions = np.zeros(env.num_envs, int)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert same(pool.apply(SB3VecEnv.step, (env, actions))[:3], env.step(actions)[:3])


@every_kind
def test_bad_actions_are_refused_and_change_nothing(kind):
    env = SB3VecEnv(batch(kind))
    rows = env.num_envs
    with pytest.raises(InputError, match="call reset"):
        env.step(np.zeros(rows, int))
    env.seed(0)
    env.reset()
    for bad in ([0] * (rows - 1), [-1] * rows, [0] * (rows - 1) + [6], [0.5] * rows, [None] * rows):
        with pytest.raises(InputError, match="action"):
            env.step(bad)
    with pytest.raises(InputError, match="step_async"):
        env.step_wait()
    assert same(play(env), play(started(kind)))


def test_each_agent_is_credited_with_its_own_progress():
    env = started("intent")
    rewards = env.step([0, 4] * 4)[1]  # Agent 1 stays.
    assert rewards.tolist() == env.batch_infos["intent_reward"].ravel().tolist()
    assert rewards[::2].all() and not rewards[1::2].any()


@pytest.mark.parametrize("bootstrap", [False, True])
def test_only_a_deadline_is_bootstrapped_and_only_on_request(bootstrap):
    env = SB3VecEnv(teamenvs.make_vec("triage", 2, max_cycles=1), **({"bootstrap_timeouts": True} if bootstrap else {}))
    env.seed(0)
    env.reset()
    infos = env.step([0, 0, 1, 1])[3]  # The first victim lives on after `evaluate`; `direct` ends an episode.
    assert [info["TimeLimit.truncated"] for info in infos] == [bootstrap, bootstrap, False, False]


def test_sb3_reports_the_unshaped_return():
    env = SB3VecEnv(teamenvs.ShapingWrapper(teamenvs.make_vec("movers", 4, STEPS), time_potential))
    model = PPO("MlpPolicy", env, **BRIEF).learn(128)
    assert {(info["r"], info["l"]) for info in model.ep_info_buffer} == {(-STEPS, STEPS)}
    assert evaluate_policy(model, env) == (-STEPS, 0)


@pytest.mark.parametrize(("task", "envs", "asked"), [("county", 1, 10), ("county", 3, 10), ("flood", 2, 7)])
def test_sb3_counts_each_episode_once(task, envs, asked):
    class Numbered(teamenvs.Wrapper):
        """Pays each episode its own number."""

        count = 0

        def after_step(self, obs, infos):
            infos["task_reward"] = self.count + np.arange(envs, dtype=float)
            self.count += envs

    env = SB3VecEnv(Numbered(teamenvs.make_vec(task, envs, max_cycles=1)))
    model = PPO("MlpPolicy", env, n_steps=4, batch_size=4 * env.num_envs, n_epochs=1).learn(1)
    assert [info["r"] for info in model.ep_info_buffer] == list(range(4 * envs))
    returns, _ = evaluate_policy(model, env, asked, return_episode_rewards=True)
    assert len(set(returns)) == len(returns) == asked


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_plays_on_the_normalised_observations_that_it_knows(algorithm, tmp_path):
    settings, scaled = {"buffer_size": 100} if algorithm is DQN else BRIEF, VecNormalize(SB3VecEnv(batch("flood")))
    model = algorithm("MlpPolicy", scaled, seed=0, **settings).learn(64)
    obs, infos = batch("flood").reset(seed=0)
    obs += np.random.default_rng(0).random(obs.shape, np.float32)
    expected = model.predict(scaled.normalize_obs(obs.reshape(8, -1)), deterministic=True)[0].tolist()
    assert expected != model.predict(obs.reshape(8, -1), deterministic=True)[0].tolist()
    model.save(tmp_path / "model.zip")
    loaded = algorithm.load(tmp_path / "model.zip")
    for team in sb3_team(model, deterministic=True), sb3_team(loaded, deterministic=True, vec_normalize=scaled):
        assert copy.deepcopy(copy.deepcopy(team)).act(obs, infos).ravel().tolist() == expected
    with pytest.raises(InputError, match="trained inside a VecNormalize"):
        sb3_team(loaded)

    only_rewards = VecNormalize(SB3VecEnv(batch("flood")), norm_obs=False)
    algorithm("MlpPolicy", only_rewards, **settings).learn(64).save(tmp_path / "raw.zip")
    assert sb3_team(algorithm.load(tmp_path / "raw.zip")).act(obs, infos).shape == (4, 2)


def test_it_takes_the_gymnasium_vector_envs_and_reports_j_in_the_coachs_seat():
    env = SB3VecEnv(gymnasium.make_vec("coach/FloodCoach-v0", 2, max_cycles=2, cost=3, model=fitted("flood")))
    env.reset()
    assert env.step([0, 5])[1].tolist() == [0, -3]
    assert [info["episode"]["r"] for info in env.step([0, 5])[3]] == [0, -6]


def test_sb3s_own_wrappers_and_attribute_calls_work():
    env = VecNormalize(VecFrameStack(SB3VecEnv(batch("coached intent")), 2))
    env.set_attr("max_cycles", 3)
    assert env.get_attr("max_cycles", [0, 5]) == [3, 3]
    assert {info["l"] for info in PPO("MlpPolicy", env, **BRIEF).learn(64).ep_info_buffer} == {3}
    assert env.env_method("state")[0].shape == (4, env.get_attr("state_space")[0].shape[0])
    with pytest.raises(InputError, match="only some envs"):
        env.set_attr("max_cycles", 5, indices=0)


def test_the_same_seed_gives_the_same_weights():
    def weights(seed):
        model = PPO("MlpPolicy", SB3VecEnv(batch("coached intent")), seed=seed, **BRIEF).learn(256)
        return model.policy.parameters_to_vector()

    assert np.array_equal(weights(0), weights(0))
    assert not np.array_equal(weights(0), weights(1))


def test_only_a_batch_is_taken():
    with pytest.raises(InputError, match="make_vec"):
        SB3VecEnv(flood_v0.parallel_env())


def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['stable_baselines3'] = None; import teamenvs.sb3"
    assert "teamcoach[sb3]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr


def always(action):
    """A Flood model with one habit."""
    model = PPO("MlpPolicy", SB3VecEnv(batch("flood")), seed=0, **BRIEF)
    with torch.no_grad():
        model.policy.action_net.bias[action] = 50
    return model


def actions_of(team, env="flood", episodes=8):
    played = teamenvs.record(env, team, episodes)
    return played.actions[played.action_rows]


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, RecurrentPPO, DQN])
def test_a_deterministic_team_plays_as_its_model_predicts(algorithm):
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    settings = {"buffer_size": 1000} if algorithm is DQN else BRIEF
    model = algorithm(policy, SB3VecEnv(batch("flood")), seed=0, **settings).learn(128)
    env, team, memory = batch("intent"), sb3_team(model, deterministic=True), None
    obs, infos = env.reset(seed=0)
    for _ in range(3 * STEPS):
        masks = {"action_masks": infos["action_mask"].reshape(8, -1)} if algorithm is MaskablePPO else {}
        expected, memory = model.predict(obs.reshape(8, -1), memory, infos["first"].repeat(2), True, **masks)
        actions = team.act(obs, infos)
        assert actions.ravel().tolist() == expected.tolist()
        obs, _, _, _, infos = env.step(actions)


def test_a_team_samples_its_models_policy_from_its_own_seed():
    model = always(0)
    with torch.no_grad():
        model.policy.action_net.bias[4] = 50 + np.log(3)
    team = sb3_team(model)
    actions = actions_of(team, episodes=50)
    assert np.bincount(actions.ravel()) / actions.size == pytest.approx([0.25, 0, 0, 0, 0.75], abs=0.03)
    assert np.array_equal(actions_of(team, flood_v0.parallel_env(), 2), actions[:60])


def test_a_masked_model_never_takes_an_exit_that_is_not_there():
    model = MaskablePPO("MlpPolicy", SB3VecEnv(batch("flood")), seed=0, **BRIEF).learn(64)
    played = teamenvs.record("flood", sb3_team(model), 20)
    masks = played.task.observations(played.states)[1][played.action_rows]
    assert np.take_along_axis(masks, played.actions[played.action_rows, :, None], axis=2).all()


def test_each_agent_can_have_its_own_model():
    assert np.unique(actions_of(sb3_team([always(4), always(5)])), axis=0).tolist() == [[4, 5]]


def test_a_model_takes_one_seat_beside_teammates_who_keep_their_labels():
    played = teamenvs.record("flood", sb3_team(always(4), teammates=agents.scripted_team("flood"), seat=1), 20)
    rows = played.action_rows
    assert (played.actions[rows, 1] == 4).all() and played.returns.mean() > 0.5
    assert (played.intents[rows, 0] >= 0).all() and (played.intents[rows, 1] == -1).all()


def test_a_model_that_does_not_fit_is_refused():
    model = always(0)
    for make_team, task, message in [
        (lambda: sb3_team("model.zip"), "flood", "PPO.load"),
        (lambda: sb3_team(model, seat=1), "flood", "needs teammates"),
        (lambda: sb3_team(model), "movers", "observations of shape"),
        (lambda: sb3_team([model]), "flood", "has 2 agents"),
        (lambda: sb3_team(model, teammates=agents.scripted_team("flood"), seat=2), "flood", "has 2 agents"),
    ]:
        with pytest.raises(InputError, match=message):
            teamenvs.record(task, make_team(), 1)
