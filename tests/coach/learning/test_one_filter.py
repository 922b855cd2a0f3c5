"""The live filter and `infer` are one, with or without the table behind them."""

from dataclasses import replace

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.beliefs import unfactored
from coach.learning.forward_backward import Evidence, Parameters, expected_counts
from teamenvs.catalog import parse_layout
from tests.support import SHED, fitted, reference, rescue_layout, scripted_episodes

TOWN = rescue_layout(16, dict.fromkeys(range(1, 16, 2), 2), [0, 4, 8, 12], road_cells=2)


class Fickle(coach.Model):
    """Its dynamics read the actions and the earlier state, and it does not say so."""

    def __init__(self, task):
        self.shape = task.num_agents, len(task.intents)
        super().__init__(task, np.full(self.shape, 1 / self.shape[1]))

    def policy(self, states):
        habits = np.random.default_rng(0).dirichlet(np.ones(6), (3, *self.shape))
        return habits[states[:, 0] % 3]

    def dynamics(self, before, actions, after):
        shifts = np.arange(self.shape[1]) + (actions + before[:, :1])[..., None]
        return 0.9 * np.eye(self.shape[1])[shifts % self.shape[1]] + 0.1 / self.shape[1]


class Promising(Fickle):
    """The same, with every action declared."""

    def action_contexts(self):
        states, joints = teamenvs.tabulate(self.task).states, np.indices((6, 6)).reshape(2, -1).T
        return np.tile(joints, (len(states), 1)), states.repeat(len(joints), axis=0)


def now_and_then(model, settings):
    return lambda view: (np.where(view.steps_left[:, None] % 5, -1, view.belief.argmin(axis=2)), view.steps_left)


class Spy:
    """Plays at random, and notes what the coach believes."""

    def __init__(self, env):
        self.env, self.rng, self.beliefs = env, np.random.default_rng(0), []

    def reset(self, seed=None):
        pass

    def act(self, obs, infos):
        self.beliefs.append(self.env.belief)
        return self.rng.integers(6, size=obs.shape[:2])


def assert_live_equals_offline(task, model, strategy):
    env = coach.CoachWrapper(teamenvs.make_vec(task, 3, max_cycles=12), model, strategy, p_accept=0.7)
    spy = Spy(env)
    episodes = teamenvs.record(env, spy, 6)
    assert (episodes.lengths == 12).all()
    live = np.reshape(spy.beliefs, (2, 12, *env.belief.shape)).swapaxes(1, 2).reshape(-1, *model.first_intents.shape)
    np.testing.assert_allclose(live, coach.infer(model, episodes, 0.7).beliefs[episodes.action_rows], atol=1e-12)
    assert live.std() > 0.01


@pytest.mark.parametrize("strategy", ["none", "plan", now_and_then])
@pytest.mark.parametrize("kind", [Fickle, Promising])
def test_dynamics_may_read_anything(kind, strategy):
    assert_live_equals_offline(SHED, kind(SHED), strategy)


def test_values_need_no_promise():
    np.testing.assert_allclose(Fickle(SHED).value_table, Promising(SHED).value_table, rtol=1e-5)


@pytest.mark.parametrize("strategy", ["none", now_and_then])
@pytest.mark.parametrize("layout", ["ring", "city_1"])
def test_the_wrapper_needs_no_table(layout, strategy):
    task = parse_layout(TOWN) if layout == "ring" else teamenvs.load_task(reference(f"towns/{layout}.toml"))
    rng = np.random.default_rng(1)
    team = teamenvs.policy_team(lambda obs: rng.integers(6, size=len(obs)), batched=True)
    assert_live_equals_offline(task, coach.fit(teamenvs.record(task, team, 10), "pooled", rounds=1), strategy)


def test_the_row_is_worked_out_only_when_asked_for():
    def by_row(model, settings):
        def decide(view):
            state, belief, row = view.state, view.belief, view.row
            np.testing.assert_array_equal(teamenvs.tabulate(model.task).states[row], state)
            return np.full(belief.shape[:2], -1), row

        return decide

    for model in Fickle(SHED), fitted(SHED):
        teamenvs.record(coach.CoachWrapper(teamenvs.make_vec(SHED, 2), model, by_row), agents.scripted_team(SHED), 2)
    town = parse_layout(TOWN)
    with pytest.raises(teamenvs.TooBigError):
        coach.CoachWrapper(teamenvs.make_vec(town, 2), Fickle(town), by_row).reset()


class Described(teamenvs.Features):
    """The shed's team and states, without its rules."""

    name, agent_names, actions, intents = "described", SHED.agent_names, SHED.actions, SHED.intents
    fields, horizon, advice_cost = SHED.fields, SHED.horizon, 1.0


def test_episodes_and_models_need_no_simulator(tmp_path):
    episodes = scripted_episodes(SHED)[:50]
    bare = replace(episodes, task=Described())
    coach.fit(bare, "btil").save(tmp_path / "model.npz")
    model = coach.load(tmp_path / "model.npz", Described())
    expected = coach.infer(coach.fit(episodes, "btil"), episodes)
    np.testing.assert_array_equal(coach.infer(model, bare).beliefs, expected.beliefs)
    with pytest.raises(teamenvs.UnsupportedError, match="needs rules"):
        model.values(episodes.states[:1])


def test_factored_dynamics_give_the_posterior_of_their_matrices():
    rng, rows, intents = np.random.default_rng(0), 12, 4
    leave, enter = rng.random((1, rows, 2, intents)) / 2, rng.dirichlet(np.ones(intents), (1, rows, 2))
    factored, advice = np.stack([leave, enter], axis=2), rng.choice([-1, -1, 2], (rows, 1))
    evidence = Evidence.by_row(np.array([0, 5, rows]), np.full((rows, 1), -1), advice, np.array([0.6]))
    first, likelihoods = rng.dirichlet(np.ones(intents), (1, 2)), rng.random((1, rows, intents, 1))
    found, expected = (
        expected_counts(evidence, Parameters(first, likelihoods, each)) for each in (factored, unfactored(factored))
    )
    np.testing.assert_allclose(found.first, expected.first)
    np.testing.assert_allclose(found.policy, expected.policy)
    # Each change of intent is shared among its reasons in proportion to their probabilities.
    shares = (expected.dynamics / unfactored(factored))[:, :, None] * leave[..., None] * enter[..., None, :]
    np.testing.assert_allclose(found.dynamics, np.stack([shares.sum(axis=4), shares.sum(axis=3)], axis=2))
