import pickle

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import InputError, flood_v0


def arbitrary(states, steps_left):
    return np.cos(states.sum(axis=1)) + steps_left / 10


def play(env, team, seed=0):
    """Return one episode's rewards and infos."""
    obs, infos = env.reset(seed=seed)
    team.reset(seed)
    steps = []
    while env.agents:
        obs, rewards, _, _, infos = env.step(team.act(obs, infos))
        assert rewards["agent_0"] == rewards["agent_1"]
        steps.append((rewards["agent_0"], infos["agent_0"]["task_reward"], infos["agent_0"]["shaping_reward"]))
    return np.array(steps).T


@pytest.mark.parametrize("discount", [1.0, 0.9])
def test_shaping_moves_every_discounted_return_by_the_same_amount(discount):
    env = teamenvs.ShapingWrapper(flood_v0.parallel_env(), arbitrary, discount=discount, scale=2)
    start = arbitrary(env.task.starts()[0], 30)[0]
    lengths = set()
    for seed in range(20):
        rewards, task_rewards, shaping = play(env, agents.scripted_team("flood"), seed)
        assert rewards == pytest.approx(task_rewards + shaping)
        assert shaping @ discount ** np.arange(len(shaping)) == pytest.approx(-2 * start)
        assert shaping.all()
        lengths.add(len(rewards))
    assert min(lengths) < 30 == max(lengths)  # Both kinds of ending were seen.


def test_a_batch_pays_what_single_envs_pay_across_restarts():
    team = agents.scripted_team("flood")
    single = teamenvs.ShapingWrapper(flood_v0.parallel_env(), arbitrary)
    expected = np.concatenate([play(single, team, seed)[0] for seed in (4, None, None)])
    batch = teamenvs.ShapingWrapper(teamenvs.make_vec("flood", 1), arbitrary)
    obs, infos = batch.reset(seed=4)
    team.reset(4)
    for reward in expected:
        obs, rewards, _, _, infos = batch.step(team.act(obs, infos))
        assert rewards.tolist() == [reward]


def test_reports_use_the_unshaped_reward():
    team, bare = agents.scripted_team("flood"), teamenvs.make_vec("flood", 20)
    shaped = coach.evaluate(teamenvs.ShapingWrapper(bare, arbitrary), team, 20)
    assert shaped.objective.tolist() == coach.evaluate(bare, team, 20).objective.tolist()


@pytest.mark.parametrize("name", ["flood", "movers", "triage"])
def test_the_optimal_potential_starts_at_the_optimal_value(name):
    task = teamenvs.load_task(name)
    starts, chances = task.starts()
    values = agents.OptimalPotential(name)(starts, np.full(len(starts), task.horizon))
    assert chances @ values == pytest.approx(agents.optimal_value(task))


def test_the_optimal_potential_charges_exactly_for_mistakes():
    env = pickle.loads(pickle.dumps(teamenvs.ShapingWrapper(flood_v0.parallel_env(), agents.OptimalPotential("flood"))))
    assert not play(env, agents.CentralizedTeam(env))[0].any()
    rewards = play(env, teamenvs.policy_team(lambda obs: 4))[0]  # Standing still loses all seven, bit by bit.
    assert rewards.max() == 0 > rewards.min() > rewards.sum() == -7


@pytest.mark.parametrize(
    ("potential", "settings", "message"),
    [
        (3, {}, "must be a function"),
        (arbitrary, {"discount": 1.5}, "discount must be"),
        (lambda states, steps_left: 0.0, {}, r"shape \(2,\)"),
        (lambda states, steps_left: steps_left * np.inf, {}, "is inf in the state"),
    ],
)
def test_a_bad_potential_is_refused(potential, settings, message):
    with pytest.raises(InputError, match=message):
        teamenvs.ShapingWrapper(teamenvs.make_vec("flood", 2), potential, **settings).reset()


def test_the_optimal_potential_plans_past_the_tasks_horizon_unless_it_is_limited():
    task = teamenvs.load_task("flood")
    task.horizon, start = 3, task.starts()[0]
    assert agents.OptimalPotential(task)(start, 30) == [7]
    assert agents.OptimalPotential(task, max_cycles=3)(start, 30)[0] == agents.optimal_value(task) < 7
