"""Training a critic, and coaching somebody else's env with it."""

import copy
import itertools

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.networks import initial_weights
from coach.values import critic
from coach.values.critic_inputs import CriticInputs
from teamenvs import InputError
from tests.errands import Errands, Runners, errands_model, errands_task, features, trained_model
from tests.support import VILLAGE, fitted, same_episodes, scripted_episodes


def coached(model=None, **options):
    return coach.CoachWrapper(Errands(), model or trained_model(), **options)


def test_the_trained_coach_beats_silence_and_says_by_how_much():
    silent, advised = (coach.evaluate(env, Runners(), 100, seed=1) for env in (errands_task(), coached()))
    assert advised.objective.mean() > silent.objective.mean() + 0.3
    assert np.allclose(advised.objective, advised.reward - 0.1 * advised.interventions)
    assert trained_model().settings["training"]["gain"] > 0.3
    assert errands_model().trained_critic is None and "training" not in errands_model().settings


def test_it_keeps_to_its_budget_and_stays_silent_when_advice_is_useless(capsys):
    resets = []

    class Counted(Errands):
        def reset(self, seed=None, options=None):
            resets.append(seed)
            return super().reset(seed, options)

    model = coach.fit(teamenvs.record(errands_task(make_env=Counted), Runners(), 10), max_updates=1)
    resets.clear()
    with pytest.warns(UserWarning, match="no better than silence"):
        silent = coach.train(model, Runners(), episodes=75, cost=20)
    assert len(resets) == 75 and "75 episodes" in capsys.readouterr().err
    assert not coach.evaluate(coach.CoachWrapper(Counted(), silent, delta=-99), Runners(), 3).messages.any()
    resets.clear()
    with pytest.raises(InputError, match="heeding"):
        coach.train(model, Runners(listens=False))
    assert len(resets) < 50


def test_it_works_on_a_task_with_rules():
    team = agents.scripted_team(VILLAGE)
    model = coach.train(fitted(VILLAGE), team, episodes=600, cost=0.2)
    silent, advised, best = (
        coach.evaluate(
            coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 300), model, *named, cost=0.2), team, 300
        ).objective.mean()
        for named in (["none"], [], ["plan"])
    )
    assert advised - silent > 0.7 * (best - silent) > 0.2


@pytest.mark.filterwarnings("ignore:The old environment creation API")
def test_the_wrapped_env_is_the_users_with_advice_in_infos():
    from pettingzoo.test import parallel_api_test

    parallel_api_test(coached(), num_cycles=8)
    env, bare, team = coached(), Errands(), Runners()
    assert isinstance(env.unwrapped, Errands) and env.action_space(7) is env.unwrapped.action_space(7)
    (obs, infos), _ = env.reset(seed=5), bare.reset(seed=5)
    team.reset(0)
    charged = interventions = 0
    while env.agents:
        assert [infos[agent]["advice"] for agent in env.agents] == [a for a in env.decision.advice if a >= 0] or (
            env.decision.advice < 0
        ).all()
        interventions += (env.decision.advice >= 0).any()
        actions = team.act({agent: obs[agent] for agent in env.agents}, infos)
        (obs, rewards, _, _, infos), own = env.step(actions), bare.step(actions)
        assert str(obs) == str(own[0]) and all(info["intent"] == "none of yours" for info in infos.values())
        charged += sum(own[1].values()) - sum(rewards.values())
    assert interventions and charged == pytest.approx(0.1 * interventions)
    assert env.unwrapped.info["advice"] == [1, 2]


def test_only_members_in_play_who_can_be_advised_are_and_only_to_what_is_available():
    task = errands_task(available=lambda env: env.is_unused)
    model = copy.copy(trained_model())
    model.task = task
    played = teamenvs.record(coached(model, delta=-9, advisable=["zoe", 2]), Runners(), 10)
    available = task.unpack(played.states)[1]
    is_open = available.any(axis=2) & [True, False, True]
    assert ((played.advice >= 0) <= is_open).all() and (played.advice[played.offsets[:-1]] >= 0)[:, ::2].all()
    assert np.take_along_axis(available, played.advice[..., None], axis=2)[played.advice >= 0].all()


def test_the_critic_is_saved_with_the_model(tmp_path):
    path = tmp_path / "model.npz"
    trained_model().save(path)
    loaded = coach.load(path, errands_task())
    assert loaded.settings == trained_model().settings
    assert same_episodes(*(teamenvs.record(coached(model), Runners(), 5) for model in (loaded, trained_model())))
    assert coach.load(path, errands_task(make_env=lambda: Errands(size=9))).trained_critic
    for other in lambda env: features(env)[..., :4], lambda env: features(env)[..., ::-1]:
        with pytest.raises(InputError, match="features"):
            coach.load(path, errands_task(features=other))
    with pytest.raises(InputError, match=r"coach.load\(path, task\)"):
        coach.load(path)


@pytest.mark.parametrize("members", [4, 8])
def test_the_best_joint_advice_is_found_without_trying_all(members):
    rng, size, intents = np.random.default_rng(0), 6, 3
    weights = initial_weights(critic.shapes(members, intents, 2, 1), rng)
    available = rng.random((size, members, intents)) < [1, 0.7, 0.7]
    encoding = critic.encode(
        weights, CriticInputs(rng.normal(size=(*available.shape, 3)), np.ones((size, 1)), available)
    )
    belief, if_ignored = rng.dirichlet(np.ones(intents), (2, size, members))
    accept = rng.uniform(0.5, 1, (size, members, 1))
    advice, after = critic.best_joint(
        weights, encoding, available, critic.Listeners(belief, accept[..., 0], if_ignored)
    )
    assert np.allclose(after, accept * np.eye(intents)[advice] + (1 - accept) * if_ignored)
    joints = np.eye(intents)[list(itertools.product(range(intents), repeat=members))]
    for env, found in enumerate(critic.value(weights, encoding, after)):
        allowed = joints[(joints <= available[env]).all(axis=(1, 2))]
        own = critic.Encoding(*(each[env, None] for each in encoding))
        values = critic.value(weights, own, accept[env] * allowed + (1 - accept[env]) * if_ignored[env])
        assert (values > found + 1e-9).mean() <= (0 if members <= critic.BLOCK else 0.01)


def test_noisy_features_are_still_the_same_features():
    rng = np.random.default_rng(0)
    one, other = (errands_task(features=lambda env: features(env) + rng.random()) for _ in range(2))
    assert one.is_same_world(other)


def test_misuse_points_the_way():
    data = teamenvs.Episodes.from_arrays([np.ones((3, 3, 2))], [np.ones((3, 3), int)], num_intents=2)
    of_data = coach.fit(data, max_updates=1)
    for call, message in [
        (lambda: coached(errands_model()), r"coach\.train"),
        (lambda: coached(fitted(VILLAGE)), "ExternalTask"),
        (lambda: coached(of_data), "ExternalTask"),
        (lambda: coached(strategy="plan"), "needs rules"),
        (lambda: coach.CoachWrapper(coached(), trained_model()), "advice"),
        (lambda: coach.CoachWrapper(teamenvs.TeamEnv("flood"), trained_model()), "errands"),
        (lambda: agents.IntentWrapper(coached()), "IntentWrapper wraps"),
        (lambda: coach.fit(scripted_episodes(VILLAGE, 40), "neural", ignore_labels=True), "needs some labels"),
        (lambda: coach.train(of_data, Runners()), "data set has none"),
        (lambda: coach.train(errands_model(), Runners(), episodes=3), "episodes"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
