"""The neural learner, smoothed beliefs and the live filter."""

import itertools
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch

import agents
import coach
import teamenvs
from coach.learning.networks import initial_weights
from coach.learning.neural.likelihood import Likelihood
from coach.learning.neural.network import Network
from teamenvs import Episodes, InputError
from tests.errands import Runners, errands_model, errands_task
from tests.support import ROOT, VILLAGE, fitted, scripted_episodes


def logs(count, seed, continuous=False):
    """Two members hold one of two modes. In one they follow a signal, and in the other they go against it."""
    rng, observations, actions, intents = np.random.default_rng(seed), [], [], []
    for length in rng.integers(20, 40, count):
        modes = (rng.integers(2, size=2) + np.cumsum(rng.random((length, 2)) < 0.05, axis=0)) % 2
        signal = rng.normal(size=(length, 2, 2))
        pull = signal[..., :1] * (1 - 2 * modes[..., None]) + 0.2 * rng.normal(size=(length, 2, 1))
        observations.append(300 * signal + 1000)
        actions.append(50 * pull if continuous else (pull[..., 0] > 0).astype(int))
        intents.append(modes)
    return Episodes.from_arrays(observations, actions, intents)


@cache
def model_of_logs(continuous):
    return coach.fit(logs(40, 0, continuous).keep_labels(0.1), max_updates=125)


def test_features_for_each_intent_name_the_intents_with_no_labels():
    episodes = teamenvs.record(errands_task(), Runners(), 60, seed=1)
    result = coach.infer(errands_model(), episodes)
    assert coach.accuracy(result.smoothed, episodes) > result.accuracy + 0.1 > 0.7
    assert -0.85 < result.log_likelihood < -0.5  # Agents that have left do not count.


@pytest.mark.parametrize("continuous", [False, True])
def test_a_few_labels_name_the_intents_of_plain_observations(continuous):
    episodes = logs(20, 1, continuous)
    result = coach.infer(model_of_logs(continuous), episodes)
    assert result.accuracy > 0.85 and coach.accuracy(result.smoothed, episodes) > 0.94
    if continuous:  # A density in the actions' own units. Their noise alone costs 3.72 nats.
        assert -4.3 < result.log_likelihood < -3.72


def test_intents_are_discovered_up_to_their_order():
    episodes = logs(20, 1)
    found = coach.infer(coach.fit(logs(40, 0), ignore_labels=True, max_updates=150), episodes).accuracy
    assert max(found, 1 - found) > 0.85


@pytest.mark.parametrize("kind", ["paired", "plain", "continuous"])
def test_the_gradient_from_forward_backward_is_the_likelihoods(kind):
    episodes = teamenvs.record(errands_task(), Runners(), 4) if kind == "paired" else logs(4, 0, kind == "continuous")
    episodes = episodes.keep_labels(0.5)
    episodes.advice[episodes.offsets[:-1] + 1, 0] = 1
    network, rng = Network(episodes.task), np.random.default_rng(0)
    scalings = {"scaling": network.scaling(episodes.states), "action_scaling": np.array([[0.0], [0.02]])}
    likelihood = Likelihood(network, episodes, np.full(3, 0.6), scalings)
    segments = np.arange(len(likelihood.lengths))
    weights = {
        name: torch.tensor(w).float().requires_grad_() for name, w in initial_weights(network.shapes(), rng).items()
    }
    likelihood(weights, segments)[1].backward()
    for output, gradient in enumerate(weights["output_weight"].grad[:8].sum(axis=0).tolist()):
        nudge = torch.zeros_like(weights["output_weight"])
        nudge[:8, output] = 0.003
        up, down = (
            likelihood(weights | {"output_weight": weights["output_weight"] + n}, segments)[0] for n in (nudge, -nudge)
        )
        assert gradient == pytest.approx((up - down) / 0.006, rel=0.01, abs=0.02)


def test_an_intent_that_is_not_available_is_not_believed():
    task = errands_task(available=lambda env: env.is_unused)
    episodes = teamenvs.record(task, Runners(), 20)
    assert coach.fit(episodes, max_updates=1)  # Runners do keep to such doors, and their labels are not refused.
    available = task.unpack(episodes.states)[1]
    beliefs = coach.infer(coach.fit(episodes, ignore_labels=True, max_updates=25), episodes).beliefs
    assert beliefs[~available & available.any(axis=2, keepdims=True)].max() < 1e-9


@pytest.mark.parametrize("learner", ["neural", "pooled", "btil"])
def test_smoothed_beliefs_are_those_of_every_path(learner):
    episodes = teamenvs.record(teamenvs.TeamEnv(VILLAGE, max_cycles=4), agents.scripted_team(VILLAGE), 3)
    model = coach.fit(scripted_episodes(VILLAGE, 40), learner, **{"max_updates": 25} if learner == "neural" else {})
    episodes.advice[episodes.offsets[1] + 1] = 2, -1
    smoothed, part = coach.infer(model, episodes, 0.6).smoothed[episodes.offsets[1] :], episodes[1]
    states, actions, steps = part.states, part.actions[:-1], part.lengths[0]
    likelihoods, dynamics = (
        model.action_likelihoods(states[:-1], actions),
        model.dynamics(states[:-1], actions, states[1:]),
    )
    dynamics[0, 0] = 0.4 * dynamics[0, 0] + 0.6 * np.eye(3)[2]
    expected, times = np.zeros((steps + 1, 2, 3)), np.arange(steps)
    for member, path in itertools.product(range(2), itertools.product(range(3), repeat=steps + 1)):
        moves = likelihoods[times, member, path[:-1]] * dynamics[times, member, path[:-1], path[1:]]
        expected[np.arange(steps + 1), member, path] += (
            model.initial_beliefs(states[:1])[0, member, path[0]] * moves.prod()
        )
    assert np.allclose(smoothed[: steps + 1], expected / expected.sum(axis=2, keepdims=True))


@pytest.mark.parametrize("kind", ["external", "discrete", "continuous", "built-in"])
def test_the_live_filter_agrees_with_infer(kind):
    if kind == "external":
        model, episode = errands_model(), teamenvs.record(errands_task(), Runners(), 1, seed=2)
    elif kind == "built-in":
        model, episode = fitted(VILLAGE), scripted_episodes(VILLAGE)[0]
    else:
        model, episode = model_of_logs(kind == "continuous"), logs(1, 2, kind == "continuous")
    episode.advice[1, 0] = 1
    seen = (
        [(state,) for state in episode.states]
        if kind == "built-in"
        else [*zip(*episode.task.unpack(episode.states), strict=True)]
    )
    actions = episode.actions + (episode.acted * [0, 0, 10] if kind == "external" else 0)  # The env's own.
    live, batch = coach.Filter(model), coach.Filter(model)
    live.reset(*seen[0]), batch.reset(episode.states[[0, 0]])
    for row, expected in enumerate(coach.infer(model, episode).beliefs):
        if row:
            live.step(actions[row - 1], *seen[row])
            batch.step(actions[[row - 1] * 2], episode.states[[row, 0]], first=[False, True])
        assert np.allclose(live.advise(episode.advice[row]), expected)
        assert np.allclose(
            batch.advise(episode.advice[[row, 0]]), [expected, model.initial_beliefs(episode.states[:1])[0]]
        )


def test_smoothing_reads_a_model_with_a_memory_as_the_filter_does():
    episodes = scripted_episodes(VILLAGE, 40)
    model = coach.fit(episodes, "relative")
    result, last = coach.infer(model, episodes), episodes.offsets[1:] - 2
    # Only its own action is still to be learned from at an episode's last step.
    weighed = result.beliefs[last] * model.action_likelihoods(episodes.states[last], episodes.actions[last])
    assert np.allclose(result.smoothed[last], weighed / weighed.sum(axis=2, keepdims=True))


def test_the_live_filter_checks_what_it_is_given():
    live, seen = coach.Filter(model_of_logs(False)), np.ones((2, 2))
    with pytest.raises(InputError, match="call reset"):
        live.step([0, 0], seen)
    belief = live.reset(seen)
    for actions, observations, message in [
        ([0, 2], seen, "from 0 to 1"),
        ([0], seen, r"actions: .*shape \[2\]"),
        ([0, 0], seen * np.nan, "NaN"),
        ([0, 0], np.ones((2, 3)), r"reads shape \(2, 2\)"),
        ([0, 0], [seen], "batch shape"),
    ]:
        with pytest.raises(InputError, match=message):
            live.step(actions, observations)
    assert (live.belief == belief).all()


@pytest.mark.parametrize("continuous", [False, True])
def test_a_model_of_a_data_set_loads_with_no_task(continuous, tmp_path):
    model, episodes = model_of_logs(continuous), logs(2, 3, continuous)
    model.save(tmp_path / "model.npz")
    for task in None, episodes.task:
        loaded = coach.load(tmp_path / "model.npz", task)
        assert (coach.infer(loaded, episodes).beliefs == coach.infer(model, episodes).beliefs).all()


def test_other_features_and_unseen_actions_are_refused():
    def data(features, action):
        return Episodes.from_arrays([np.ones((3, 2, features))], [np.full((3, 2), action)], num_intents=2)

    model = model_of_logs(False)
    assert coach.infer(model, data(2, 0)).log_likelihood < 0  # Not every action need occur.
    with pytest.raises(InputError, match="the shape of the features"):
        coach.infer(model, data(3, 0))
    with pytest.raises(InputError, match=r"is 2, .* num_actions"):
        coach.infer(model, data(2, 2))
    for learner in "pooled", "btil":
        with pytest.raises(InputError, match="neural"):
            coach.fit(data(2, 0), learner)


def test_only_learning_needs_torch(tmp_path):
    model_of_logs(False).save(tmp_path / "model.npz")
    script = f"""
import sys; sys.modules["torch"] = None
import numpy, coach, teamenvs
print(coach.Filter(coach.load({str(tmp_path / "model.npz")!r})).reset(numpy.ones((2, 2))).shape)
coach.fit(teamenvs.Episodes.from_arrays([numpy.ones((3, 2, 2))], [numpy.ones((3, 2), int)], num_intents=2))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "(2, 2)\n" and "pip install 'teamcoach[neural]'" in done.stderr
