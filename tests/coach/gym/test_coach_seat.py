import gymnasium
import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.gym import LearnedStrategy
from teamenvs import InputError
from tests.support import fitted


def fussy_coach(obs):
    """A policy whose choice depends on every part of the observation, and is silence half the time."""
    choice = (obs @ np.random.default_rng(0).uniform(0, 100, obs.shape[-1])).astype(int) % 32
    return np.where(choice > 16, 0, choice)


@pytest.mark.parametrize(("p_accept", "steps"), [(1.0, None), (0.6, None), (1.0, 16), (0.6, 45)])
def test_the_seat_pays_the_j_that_the_same_policy_earns_as_a_strategy(p_accept, steps):
    team, model = agents.scripted_team("flood", p_accept=p_accept), fitted("flood")
    settings = {"cost": 0.25, "p_accept": p_accept}
    wrapped = coach.CoachWrapper(teamenvs.make_vec("flood", 8, steps), model, LearnedStrategy(fussy_coach), **settings)
    expected = coach.evaluate(wrapped, team, 8, seed=5)

    env = gymnasium.make("coach/FloodCoach-v0", max_cycles=steps, team=team, model=model, **settings)
    objectives = np.zeros(8)
    for episode in range(8):
        obs, is_over = env.reset(seed=None if episode else 5)[0], False
        while not is_over:
            obs, reward, terminated, truncated, info = env.step(int(fussy_coach(obs)))
            assert reward == info["task_reward"] - info["advice_cost"]
            objectives[episode] += reward
            is_over = terminated or truncated
    assert 0 < expected.interventions.sum() < expected.episodes.lengths.sum()
    assert objectives.tolist() == expected.objective.tolist()


def test_with_a_delay_the_policy_sees_the_time_that_will_be_left():
    shares, model = [], fitted("flood")
    column = -1 - model.task.num_agents * len(model.task.intents)
    strategy = LearnedStrategy(lambda obs: shares.append(obs[0, column]) or [0])
    coach.CoachWrapper(teamenvs.TeamEnv("flood", max_cycles=8), model, strategy, delay=2).reset(seed=0)
    assert shares == [0.75]


def test_the_observation_is_the_state_and_the_filters_belief():
    model = fitted("flood")
    episode = teamenvs.record("flood", agents.scripted_team("flood"), 1, seed=2)
    env = gymnasium.make("coach/FloodCoach-v0", model=model)
    seen = [env.reset(seed=2)[0], *(env.step(0)[0] for _ in episode.action_rows)]
    beliefs = np.array(seen)[:, -8:].reshape(-1, 2, 4)
    assert beliefs[:-1] == pytest.approx(coach.infer(model, episode).beliefs[:-1], abs=1e-5)
    assert not beliefs[-1].any()
    assert seen[-1][:-8].tolist() == env.unwrapped.team_env.state().tolist()


def test_the_coach_cannot_see_intents():
    env = gymnasium.make_vec("coach/FloodCoach-v0", 50, model=fitted("flood"))
    env.reset(seed=0)
    obs = env.step(np.zeros(50, int))[0]
    actions, intents = env.batch.world.actions, env.batch.team.intents
    pairs = [(a, b) for a in range(50) for b in range(a) if (actions[a] == actions[b]).all()]
    assert any((intents[a] != intents[b]).any() for a, b in pairs)
    assert all((obs[a] == obs[b]).all() for a, b in pairs)


def test_each_action_gives_its_advice():
    env = gymnasium.make_vec("coach/FloodCoach-v0", 16)
    env.reset(seed=0)
    env.step(np.arange(1, 17))
    expected = [[first, second] for first in range(4) for second in range(4)]
    assert env.batch.team.intents.tolist() == env.advice_of[1:].tolist() == expected


def test_a_model_of_another_task_is_refused():
    with pytest.raises(InputError, match="flood"):
        gymnasium.make("coach/MoversCoach-v0", model=fitted("flood"))


def test_a_policy_that_leaves_the_action_space_is_refused():
    strategy = LearnedStrategy(lambda obs: np.full(len(obs), -1))
    with pytest.raises(InputError, match="an integer from 0 to 16"):
        coach.CoachWrapper(teamenvs.make_vec("flood", 2), fitted("flood"), strategy).reset()


def test_a_town_has_a_factored_action_and_its_policy_is_a_strategy():
    team = agents.scripted_team("village")
    model = coach.fit(teamenvs.record("village", team, 30))

    def policy(obs):
        return (obs @ np.random.default_rng(0).uniform(0, 100, (obs.shape[-1], 5))).astype(int) % [2, 8, 8, 8, 8]

    wrapped = coach.CoachWrapper(teamenvs.make_vec("village", 3), model, LearnedStrategy(policy))
    expected = coach.evaluate(wrapped, team, 3, seed=5)
    envs = gymnasium.make_vec("coach/VillageCoach-v0", 3, model=model)
    assert envs.single_action_space == gymnasium.spaces.MultiDiscrete([2, 8, 8, 8, 8])
    obs, objectives = envs.reset(seed=5)[0], np.zeros(3)
    for step in range(expected.episodes.lengths.max()):
        obs, rewards, *_ = envs.step(policy(obs))
        objectives += rewards * (step < expected.episodes.lengths)
    assert 0 < expected.interventions.sum() < expected.episodes.lengths.sum()
    assert objectives.tolist() == expected.objective.tolist()

    env = gymnasium.make("coach/VillageCoach-v0", model=model).unwrapped
    env.reset(seed=0)
    assert env.advice_of[[[1, 7, 0, 2, 2], [0, 7, 0, 2, 2]]].tolist() == [[7, 0, 2, 2], [-1] * 4]
    assert env.step(np.array([1, 7, 0, 2, 2]))[4]["advice_cost"] == 1
    with pytest.raises(InputError, match=r"integers from 0 to \[1, 7, 7, 7, 7\], not \[1, 8, 0, 0, 0\]"):
        env.step([1, 8, 0, 0, 0])
