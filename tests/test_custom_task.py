"""A task from outside the package, with none of the optional parts that it does not need."""

import numpy as np
import pytest
from pettingzoo.utils import ParallelEnv

import agents
import coach
import teamenvs
from examples.custom_task import Rendezvous, main
from teamenvs import InputError, UnsupportedError
from tests.support import same_episodes

TASK = Rendezvous()


def random_episodes(task=TASK):
    rng = np.random.default_rng(0)
    return teamenvs.record(task, teamenvs.policy_team(lambda obs: rng.integers(3)), 20)


def test_the_example_is_recorded_fitted_and_coached():
    scores = main()
    assert scores["coached"] > scores["uncoached"] + 3


def test_its_episodes_and_models_are_stored(tmp_path):
    episodes = random_episodes()
    teamenvs.write_episodes(episodes, tmp_path / "e.csv")
    assert same_episodes(teamenvs.read_episodes(tmp_path / "e.csv", TASK), episodes)
    model = coach.fit(episodes)
    model.save(tmp_path / "m.npz")
    np.testing.assert_array_equal(coach.load(tmp_path / "m.npz", Rendezvous()).value_table, model.value_table)
    with pytest.raises(InputError, match="pass it"):
        coach.load(tmp_path / "m.npz")


def test_missing_optional_parts_are_named():
    env = teamenvs.TeamEnv(TASK, "rgb_array")
    env.reset()
    assert isinstance(env, ParallelEnv)
    with pytest.raises(UnsupportedError, match="no drawing"):
        env.render()
    with pytest.raises(UnsupportedError, match="register_mind"):
        agents.scripted_team(TASK)


class Walker(agents.Mind):
    def perceive(self, obs, actions, first):
        self.cells = obs[..., self.task.blocks["cell"]].argmax(axis=2)

    def intent_chances(self, intents, first):
        return np.where(first[:, None, None], 1.0, np.eye(2)[intents])

    def sensible_intents(self):
        return np.ones((self.size, 2, 2), bool)

    def action_values(self, intents):
        return np.where(np.eye(3)[np.where(self.cells == 6 * intents, 2, intents)], 0, -np.inf)


def test_a_registered_mind_gives_scripted_members():
    class Scripted(Rendezvous):
        pass

    agents.register_mind(Scripted, Walker)
    task = Scripted()
    episodes = teamenvs.record(task, agents.scripted_team(task), 100)
    agree = np.equal(*episodes.intents[episodes.offsets[:-1]].T)
    np.testing.assert_array_equal(episodes.returns, np.where(agree, -5, -20))


@pytest.mark.parametrize(
    ("field", "value", "message"), [("successors", 7, "pos_0 is 7"), ("chances", 0.5, "chances that do not sum to 1")]
)
def test_faulty_rules_are_caught_before_a_kernel_reads_them(field, value, message):
    class Faulty(Rendezvous):
        def write_outcomes(self, states, actions, outcomes):
            super().write_outcomes(states, actions, outcomes)
            getattr(outcomes, field)[:] = value

    for job in teamenvs.tabulate, random_episodes:
        with pytest.raises(InputError, match=message):
            job(Faulty())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("horizon", None, "must set horizon"),
        ("horizon", 0, "horizon must be a whole number"),
        ("actions", "left", "actions must be a tuple of names"),
        ("intents", ("west", "West"), "intents repeats a name"),
        ("fields", {"pos_0": range(7)}, "the field pos_0 must be a tuple of names"),
        ("sight", {"advice": 7}, "adds the block 'advice' itself"),
        ("starts", lambda: ([[2, 4]], [1]), r"shape \[N, 3\]"),
        ("starts", lambda: ([[2, 9, 0]], [1]), "pos_1 is 9"),
        ("starts", lambda: ([[2, 4, 0]], [0.5]), "sum to 1"),
    ],
)
def test_a_faulty_declaration_is_named(name, value, message):
    task = Rendezvous()
    delattr(task, name) if value is None else setattr(task, name, value)
    for job in teamenvs.TeamEnv, teamenvs.make_vec, teamenvs.tabulate:
        with pytest.raises(InputError, match=f"Rendezvous: .*{message}"):
            job(task)
