"""Forward-backward and the filter against enumeration of every hidden path."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.forward_backward import Evidence, Parameters, expected_counts
from tests.support import SHED, VILLAGE, fitted, scripted_episodes


def paths(first, likelihoods, dynamics, labels, advice, p_accept):
    """Yield (weight, intents before advice, intents after advice) for one member's steps."""
    steps, intents = likelihoods.shape
    for before in itertools.product(range(intents), repeat=steps):
        choices = [
            [(own, 1)] if told < 0 else [(own, 1 - p_accept), (told, p_accept)]
            for own, told in zip(before, advice, strict=True)
        ]
        for chosen in itertools.product(*choices):
            after, weight = [intent for intent, _ in chosen], first[before[0]]
            for step, (intent, chance) in enumerate(chosen):
                weight *= chance * likelihoods[step, intent] * (labels[step] in (-1, intent))
                weight *= dynamics[step - 1][after[step - 1], before[step]] if step else 1
            yield weight, before, after


@pytest.mark.parametrize("seed", range(4))
def test_expected_counts(seed):
    rng, steps = np.random.default_rng(seed), 5
    weights = Parameters(rng.random((1, 3)), rng.random((1, 2, 3, 4)), rng.random((1, 2, 3, 3)))
    contexts, moves, actions = (rng.integers(size, size=steps + 1) for size in (2, 2, 4))
    actions[seed] = -1  # It was not logged.
    labels, advice = (np.where(rng.random(steps + 1) < 0.35, rng.integers(3, size=steps + 1), -1) for _ in range(2))
    columns = (column[None].astype(np.int16) for column in (actions, labels, advice))
    counts = expected_counts(Evidence(np.array([0, steps + 1]), contexts, moves, *columns, np.array([0.6])), weights)

    likelihoods = weights.policy[0, contexts[:steps], :, actions[:steps]]
    likelihoods[seed] = 1
    every = list(paths(weights.first[0], likelihoods, weights.dynamics[0, moves], labels, advice[:steps], 0.6))
    expected, total = Parameters.filled(0, 1, (2, 2), 3, 4), sum(weight for weight, *_ in every)
    for weight, before, after in every:
        expected.first[0, before[0]] += weight / total
        np.add.at(
            expected.policy[0], (contexts[:steps], after, actions[:steps]), weight / total * (actions[:steps] >= 0)
        )
        np.add.at(expected.dynamics[0], (moves[: steps - 1], after[:-1], before[1:]), weight / total)
    for found, wanted in zip(counts, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)


def every_other_step(model, settings):
    return lambda view: (np.where(view.steps_left[:, None] % 2, [[1, -1]], -1), np.zeros(len(view.state)))


@pytest.mark.parametrize("learner", ["btil", "pooled"])
def test_the_filter(learner):
    model, steps = fitted(SHED, learner), 5
    env = coach.CoachWrapper(teamenvs.TeamEnv(SHED, max_cycles=steps), model, every_other_step, p_accept=0.6)
    episode = teamenvs.record(env, agents.scripted_team(SHED, 0.6), 1)
    beliefs = coach.infer(model, episode, 0.6).beliefs
    np.testing.assert_allclose(env.belief, beliefs[-1], atol=1e-12)

    policy = model.policy(episode.states)
    dynamics = model.dynamics(episode.states[:-1], episode.actions[:-1], episode.states[1:])
    for member, step in itertools.product(range(2), range(steps)):
        seen = np.array([*(policy[t, member, :, episode.actions[t, member]] for t in range(step)), np.ones(3)])
        expected, advice = np.zeros(3), episode.advice[: step + 1, member]
        for weight, _, after in paths(
            model.first_intents[member], seen, dynamics[:, member], [-1] * steps, advice, 0.6
        ):
            expected[after[-1]] += weight
        np.testing.assert_allclose(beliefs[step, member], expected / expected.sum(), atol=1e-12)


class Statues(coach.Model):
    """Thinks that members only ever stay."""

    def policy(self, states):
        return np.broadcast_to(np.eye(6)[4], (len(states), 2, 3, 6))

    def dynamics(self, before, actions, after):
        return np.broadcast_to(np.eye(3), (len(after), 2, 3, 3))


def test_impossible_actions_leave_the_belief_alone():
    model = Statues(SHED, [[0.5, 0.5, 0], [0.25, 0.75, 0]])
    env = coach.CoachWrapper(teamenvs.make_vec(SHED, 4), model)
    episodes = teamenvs.record(env, agents.scripted_team(SHED), 4)
    assert (env.belief == model.first_intents).all()
    assert (coach.infer(model, episodes).beliefs == model.first_intents).all()


def test_accuracy_shares_ties_and_averages_over_episodes():
    episodes = teamenvs.record(teamenvs.make_vec(SHED, 2, max_cycles=2), agents.scripted_team(SHED), 2)
    intents = np.array([[0, 1], [0, 2], [-1, -1], [0, -1], [-1, -1], [-1, -1]], np.int16)
    beliefs = np.tile([[0.8, 0.1, 0.1], [0.4, 0.4, 0.2]], (6, 1, 1))
    assert coach.accuracy(beliefs, replace(episodes, intents=intents)) == ((1 + 0.5 + 1 + 0) / 4 + 1) / 2
    assert coach.accuracy(beliefs, episodes.keep_labels(0)) is None


def wandering(steps, count):
    """Nobody is ever rescued, so these episodes never end."""
    rng = np.random.default_rng(0)
    team = teamenvs.policy_team(lambda obs: rng.integers(4, size=len(obs)), batched=True)
    return teamenvs.record(teamenvs.make_vec(VILLAGE, count, max_cycles=steps), team, count, seed=0)


@pytest.mark.parametrize(("learner", "name"), [("pooled", "policy_contexts"), ("relative", "distances")])
def test_long_episodes_take_no_more_calls_than_short_ones(learner, name, monkeypatch):
    model, episodes, calls, method = fitted(VILLAGE, learner), wandering(2000, 2), [], getattr(type(VILLAGE), name)
    monkeypatch.setattr(type(VILLAGE), name, lambda *args: calls.append(1) or method(*args))
    np.testing.assert_allclose(coach.infer(model, episodes).smoothed.sum(axis=2), 1)
    assert 0 < len(calls) < 50


@pytest.mark.parametrize("learner", ["pooled", "relative", "cloning"])
def test_rows_that_are_read_in_runs_give_the_live_filters_beliefs(learner, monkeypatch):
    episodes = teamenvs.Episodes.concatenate([wandering(29, 1), scripted_episodes(VILLAGE)[:6]])
    model = coach.fit(episodes, learner, max_updates=5) if learner == "cloning" else fitted(VILLAGE, learner)
    live, expected, smoothed = coach.Filter(model), [], coach.infer(model, episodes).smoothed
    for row, (state, step) in enumerate(zip(episodes.states, episodes.row_steps, strict=True)):
        expected.append(live.step(episodes.actions[row - 1], state) if step else live.reset(state))
    monkeypatch.setattr("coach.learning.following._CHUNK_ROWS", 10)  # Runs begin within episodes, and with them.
    found = coach.infer(model, episodes)
    np.testing.assert_allclose(found.beliefs, expected, atol=1e-5)
    np.testing.assert_allclose(found.smoothed, smoothed, atol=1e-5)
