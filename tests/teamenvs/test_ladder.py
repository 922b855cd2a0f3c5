"""The ladder's protocol, its dense rewards, and the env that EPyMARL takes."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import agents
import teamenvs
from teamenvs import DenseWrapper, InputError, UnsupportedError
from teamenvs.sb3 import SB3VecEnv
from tests.support import SHED

LADDER = teamenvs.ladder()


def random_team(task):
    task = teamenvs.load_task(task)
    return agents.mlp_team(task, [np.zeros((6, task.observation_size)), np.zeros(6)])


@pytest.mark.parametrize("name", ["small_yard", "cramped_room", "medium_yard", "village"])
def test_random_play_scores_0_and_the_reference_1(name):
    rung = teamenvs.rung(name)
    assert rung.score(random_team(name))["score"] == pytest.approx(0, abs=0.002)
    assert rung.normalized(rung.reference_reward) == 1


@pytest.mark.parametrize("name", [name for name in LADDER if "yard" in name])
def test_no_test_map_is_a_training_map(name):
    task, tested = teamenvs.load_task(name), teamenvs.rung(name).test_task
    assert task.is_same_world(tested) and task.horizon == tested.horizon and task.maps.stop <= tested.maps.start


def test_a_task_off_the_ladder_is_named():
    with pytest.raises(InputError, match="did you mean 'small_yard'"):
        teamenvs.rung("smallyard")


def dense_play(task, team, steps, size=16):
    """Yield the world and the dense rewards after each step."""
    env = DenseWrapper(teamenvs.make_vec(task, size))
    obs, infos = env.reset(seed=0)
    team.reset(0)
    for _ in range(steps):
        obs, rewards, _, _, infos = env.step(team.act(obs, infos))
        assert np.allclose(rewards, infos["task_reward"] + infos["dense_reward"].mean(axis=1))
        yield env.world, infos["dense_reward"]


@pytest.mark.parametrize("task", [*LADDER, SHED], ids=str)
def test_no_way_back_to_a_state_earns_anything(task):
    """Erratic members lift, drop, and take dishes. What has been earned must hang on the state alone."""
    team = (
        agents.scripted_team(task, temperature=1.5)
        if task != "cleanup"
        else agents.scripted_team(task, 1, 1.5, planning="distances")
    )
    totals, seen, returns, moved = 0, [{} for _ in range(16)], 0, 0
    for world, earned in dense_play(task, team, 120):
        totals, moved = totals + earned, moved + np.count_nonzero(earned)
        for env, state in enumerate(world.next_states):
            if world.rewards[env] > 0:
                seen[env].clear()
            returns += state.tobytes() in seen[env]
            assert np.allclose(seen[env].setdefault(state.tobytes(), totals[env]), totals[env])
            if world.first[env]:
                seen[env].clear()
    assert moved > 20 and (returns > 0 or world.task.num_agents > 3)


@pytest.mark.parametrize("name", [name for name in LADDER if name != "cleanup"])
def test_sensible_play_earns_more_than_random_play(name):
    scripted, random = (
        sum(earned.mean() for _, earned in dense_play(name, team, 30))
        for team in (agents.scripted_team(name), random_team(name))
    )
    assert scripted > max(2 * random, 0)


def test_each_agent_is_paid_for_its_own_steps_and_the_scale_anneals():
    env = DenseWrapper(
        teamenvs.TeamEnv('family = "yard"\nhorizon = 9\nmap = """\n@.1.T\n.....\n.....\n.....\n....@\n"""\n'), 2.0
    )
    env.reset(seed=0)
    near, far = sorted(env.agents, key=lambda agent: env.task.parts(env.world.states).rows[0, int(agent[-1])])
    paid = []
    for action in 3, 2, 3, 3, 5, 3:  # Right, back, twice right, lift, and right with the load.
        _, rewards, _, _, infos = env.step({near: action, far: 4})
        assert rewards[near] == pytest.approx(infos[near]["task_reward"] + infos[near]["dense_reward"])
        assert rewards[far] == pytest.approx(-0.1)
        paid.append(infos[near]["dense_reward"])
        env.scale = 1.0
    assert paid == pytest.approx([0.2, -0.1, 0.1, 0.1, 0.5, 0.1])
    with pytest.raises(InputError, match="scale"):
        env.scale = float("nan")


def test_a_dish_counts_only_while_a_pot_has_onions():
    task = teamenvs.load_task("cramped_room")
    states = np.tile(task.starts()[0], (3, 1))
    states[:, 4:7] = [2, 0, 0], [2, 0, 1], [2, 2, 1]  # The loads, and the pot.
    assert task.potentials(states).tolist() == [[0, 0], [3, 0], [1.5, 1.5]]


def test_no_score_holds_any_dense_reward_and_sb3_learns_from_each_agents_own():
    team, batch = agents.scripted_team("small_yard"), teamenvs.make_vec("small_yard", 4)
    assert np.array_equal(
        teamenvs.record(DenseWrapper(batch), team, 9).returns, teamenvs.record(batch, team, 9).returns
    )
    env = SB3VecEnv(DenseWrapper(batch))
    env.reset()
    rewards = env.step(np.arange(8) % 4)[1]
    assert np.ptp(rewards) > 0 and np.allclose(rewards, env.batch_infos["dense_reward"].ravel() - 0.1)


def test_a_task_with_no_measure_of_progress_and_a_second_wrapper_are_refused():
    with pytest.raises(UnsupportedError, match="sub-tasks"):
        DenseWrapper(teamenvs.make_vec("triage", 2))
    with pytest.raises(InputError, match="dense_reward"):
        DenseWrapper(DenseWrapper(teamenvs.make_vec("flood", 2)))


@pytest.mark.parametrize("name", LADDER[:2])
def test_the_tuple_env_is_what_epymarl_expects(name):
    """Its gymma wrapper makes the env, adds a TimeLimit, reads these, passes a list of ints, and may sum rewards."""
    env = gymnasium.wrappers.TimeLimit(gymnasium.make(f"teamenvs:teamenvs/{name}-v0"), 500)
    assert env.unwrapped.n_agents == len(env.action_space) == len(env.observation_space) == 2
    assert isinstance(env.action_space, gymnasium.spaces.Tuple) and not hasattr(env.unwrapped, "state_size")
    expected, rewards = teamenvs.record(name, agents.scripted_team(name), 1, seed=4), []
    assert env.reset(seed=4)[0] in env.observation_space
    for actions in expected.actions[:-1].tolist():
        _, reward, terminated, truncated, infos = env.step(actions)
        rewards.append(reward)
    assert terminated or truncated
    assert rewards == pytest.approx(expected.rewards[:-1].tolist()) and infos == {
        "task_return": pytest.approx(sum(rewards))
    }
    check_env(env.unwrapped, skip_render_check=True)


def test_the_tuple_env_takes_a_wrapped_env_and_refuses_too_few_actions():
    env = gymnasium.make("teamenvs/Team-v0", task=DenseWrapper(teamenvs.TeamEnv("small_yard", max_cycles=3)))
    env.reset(seed=0)
    steps = [
        env.step(actions)
        for actions in teamenvs.record("small_yard", agents.scripted_team("small_yard"), 1).actions[:3]
    ]
    assert steps[-1][4]["task_return"] == pytest.approx(-0.3) != sum(step[1] for step in steps)
    with pytest.raises(InputError, match="each of 2 agents"):
        env.step([0])
