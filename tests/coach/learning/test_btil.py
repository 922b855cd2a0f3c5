import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma

import coach
import teamenvs
from coach.learning.btil import _reweigh
from teamenvs import InputError
from tests.support import SHED, reference, scripted_episodes, state_of


def test_the_policy_is_the_authors():
    model = coach.fit(teamenvs.read_episodes(reference("flood_train.csv.gz"), "flood"), "btil")
    theirs, task = pd.read_csv(reference("flood_btil_policy.csv.gz")), model.task
    states = np.array([state_of(task, *names) for names in theirs[list(task.fields)].to_numpy()])
    ours = model.policy(states)[np.arange(len(states)), 0, theirs.intent_0.map(task.intents.index)]
    np.testing.assert_allclose(ours, theirs[list(task.actions)], atol=1e-5)
    assert model.settings["updates"] == 50


@pytest.mark.parametrize(
    ("name", "labelled_only", "everything"),
    [("movers", 0.805, 0.858), ("cleanup", 0.431, 0.512), ("flood", 0.810, 0.813), ("blackout", 0.682, 0.695)],
)
def test_accuracy_on_the_authors_episodes(name, labelled_only, everything):
    train, test = (teamenvs.read_episodes(reference(f"{name}_{part}.csv.gz"), name) for part in ("train", "test"))
    found = [coach.infer(coach.fit(episodes, "btil"), test).accuracy for episodes in (train[:150], train)]
    assert found == pytest.approx([labelled_only, everything], abs=0.005)


def test_the_weights_are_exp_digamma():
    counts = np.array([[0, 1e-20, 1e-6, 0.03], [0.5, 1, 7, 1e6]])
    weights = np.empty_like(counts)
    _reweigh(counts, np.full_like(counts, np.inf), weights)
    expected = np.exp(digamma(counts + 0.01) - digamma((counts + 0.01).sum(axis=1, keepdims=True)))
    np.testing.assert_allclose(weights, expected, rtol=1e-8)


def test_plain_arrays_give_the_same_model():
    episodes = scripted_episodes(SHED)[:40].keep_labels(0.5)
    each = [episodes[index] for index in range(len(episodes))]
    ids = [teamenvs.tabulate(SHED).index(one.states) for one in each]
    fit = coach.btil(ids, [one.actions[:-1] for one in each], [one.intents[:-1] for one in each], 6, 3)
    states = teamenvs.tabulate(SHED).states[fit.states[:, 0]]
    np.testing.assert_allclose(fit.policy, coach.fit(episodes, "btil").policy(states))


def test_one_labelled_step_is_enough_and_unseen_rows_keep_the_intent():
    fit = coach.btil([[7, 8, 9]], [[1, 0]], [[0, -1]], num_actions=2, num_intents=2)
    np.testing.assert_allclose(fit.policy[0, 0], [[0.01 / 1.02, 1.01 / 1.02], [0.5, 0.5]])
    np.testing.assert_array_equal(fit.dynamics[0, 0], np.eye(2))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([[0, 1]], [[5]], [[0]]), "episode 0, step 0: an action must be from 0 to 1"),
        (([[0]], [[1]], [[0]]), r"expected T \+ 1 states"),
        (([[0.5, 1]], [[1]], [[0]]), "must be integers"),
        (([[0, 1]], [[1]], [[-1]]), "agent_0 has none"),
    ],
)
def test_bad_arrays_are_named(arrays, message):
    with pytest.raises(InputError, match=message):
        coach.btil(*arrays, 2, 2)
