"""An action of -1 was not seen, and is no evidence."""

import numpy as np
import pytest

import coach
from coach.learning.acceptance import acceptance_prior
from coach.learning.filtering import BatchFilter
from coach.learning.fitting import LEARNERS
from tests.coach.learning.test_one_filter import Fickle
from tests.support import VILLAGE, fitted, scripted_episodes


class Careless(Fickle):
    """Takes -1 for the last action."""

    def action_likelihoods(self, states, actions):
        return np.take_along_axis(self.policy(states), actions[:, :, None, None], axis=3)[..., 0]


@pytest.mark.parametrize("learner", ["pooled", "relative", "btil", Fickle, Careless])
def test_the_filter_only_predicts(learner):
    model = learner(VILLAGE) if callable(learner) else fitted(VILLAGE, learner)
    episode = scripted_episodes(VILLAGE)[0]
    before, after, actions = episode.states[:1], episode.states[1:2], np.array([[-1, episode.actions[0, 1]]])
    live = BatchFilter(model, 1, acceptance_prior(model, None))
    live.observe(before, actions, np.array([True]))
    first = live.belief.copy()
    live.observe(after, actions, np.array([False]))
    np.testing.assert_allclose(live.belief[0, 0], first[0, 0] @ model.dynamics(before, actions, after)[0, 0])


@pytest.mark.parametrize("learner", ["guided", "pooled", "relative", "btil"])
def test_gaps_in_the_actions_teach_a_learner_nothing_false(learner):
    gappy, test = scripted_episodes(VILLAGE)[:], scripted_episodes(VILLAGE, 100, 9)
    gappy.actions[np.random.default_rng(0).random(gappy.actions.shape) < 0.4] = -1
    rows, model = test.action_rows, LEARNERS[learner].learn(gappy, np.ones(gappy.task.num_agents))

    def mean_probs(model):
        policy = model.policy(test.states[rows])
        return np.take_along_axis(policy, test.intents[rows, :, None, None], axis=2).mean(axis=(0, 1, 2))

    np.testing.assert_allclose(mean_probs(model), mean_probs(fitted(VILLAGE, learner)), atol=0.02)
    assert coach.infer(model, test).accuracy > coach.infer(fitted(VILLAGE, learner), test).accuracy - 0.06
