"""What users stored, and what they trained on, stays as it is. Never regenerate these samples or digests."""

import hashlib

import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs import yard_v0
from teamenvs.catalog import ENVIRONMENTS
from tests.errands import Errands, Runners, errands_task
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"
# A change to one of these needs a new NAME_v1 module beside the old one.
V0_DIGESTS = {
    "movers": "2113a0e04405ef63",
    "cleanup": "db297cb60f74041f",
    "flood": "4dbfa60b4ad58a89",
    "blackout": "ffbba7da3004ff0a",
    "triage": "c722061d1a7dcd59",
    "legibility": "442d89245371ea69",
    "yard": "10f70cb869d6378c",
    "kitchen": "62ff86850960d36e",
}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_v0_behaves_as_released(name):
    env = teamenvs.make_vec(name, 64)
    digest = hashlib.sha256(env.reset(seed=2024)[0].tobytes())
    # Only the legacy generator promises the same stream in every NumPy.
    for actions in np.random.RandomState(0).randint(len(env.task.actions), size=(1000, 64, env.task.num_agents)):
        *results, infos = env.step(actions)
        for array in *results, env.state(), infos["action_mask"]:
            digest.update(np.rint(array.astype(float) * 1000).astype("<i4").tobytes())
    assert digest.hexdigest()[:16] == V0_DIGESTS[name]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((2, 5, 1), "989612c6c72857aa"),
        ((4, 11, 6), "e38631860e38cef8"),
        ((7, 20, 9), "85948aa5493714d1"),
        ((16, 32, 26), "08454cd014bff7aa"),
    ],
)
def test_a_yards_seed_makes_the_map_that_it_did(shape, expected):
    digest = hashlib.sha256()
    for seed in 0, 1, 999, 10**6, 2**31 + 5:
        env = teamenvs.make_vec(yard_v0.make_task(*shape, maps=[seed]), 1)
        env.reset(seed=0)
        digest.update(np.rint(env.state().astype(float) * 1000).astype("<i4").tobytes())
    assert digest.hexdigest()[:16] == expected


@pytest.mark.parametrize(("name", "totals"), [("depot", [45, 2, 4, -45]), ("valley", [37, 2, 3, 16])])
def test_stored_layouts_and_episodes(name, totals):
    episodes = teamenvs.read_episodes(SAMPLES / f"{name}.csv", SAMPLES / f"{name}.toml")
    found = episodes.lengths, episodes.labelled, episodes.interventions, episodes.returns
    assert [values.sum() for values in found] == totals


@pytest.mark.parametrize(
    ("name", "learner", "log_likelihood"),
    [
        ("depot", "btil", -1.029623),
        ("depot", "pooled", -0.807575),
        ("valley", "btil", -0.737990),
        ("valley", "pooled", -0.384748),
        ("valley", "btil_v2", -0.600002),
        ("valley", "pooled_v2", -0.404917),
        ("valley", "guided_v2", -0.344192),
        ("valley", "relative_v2", -0.322657),
        ("valley", "neural_v2", -0.545825),
        ("valley", "trained_v2", -0.322657),
        ("yard", "relative_v2", -0.448252),
    ],
)
def test_stored_models(name, learner, log_likelihood):
    """A pooled model's keys mean something only under its task's contexts, so this pins those too."""
    model = coach.load(SAMPLES / f"{name}_{learner}.npz")
    episodes = teamenvs.read_episodes(SAMPLES / f"{name}.csv", model.task)
    assert coach.infer(model, episodes, p_accept=1.0).log_likelihood == pytest.approx(log_likelihood, abs=2e-6)


def test_a_stored_critic_still_coaches_and_its_model_knows_who_listens():
    """It was trained at a cost of 0.05, on a team whose second member is deaf. Uncoached, J is 2.68."""
    model = coach.load(SAMPLES / "valley_trained_v2.npz", SAMPLES / "valley.toml")
    rates, weights = np.array(model.settings["acceptance_prior"])
    assert (rates * weights).sum(axis=1) == pytest.approx([0.997, 0.030], abs=1e-3)
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, 50), model, cost=0.05, p_accept=[1.0, 0.0])
    summary = coach.evaluate(env, agents.scripted_team(model.task, p_accept=[1.0, 0.0]), 200).summary()
    assert [summary["objective"], summary["interventions"]] == pytest.approx([3.78, 1.62], abs=0.1)


def test_the_stored_episodes_and_trained_model_of_an_outside_env():
    """Uncoached, J is 2.1."""
    task = errands_task()
    model = coach.load(SAMPLES / "errands_trained_v2.npz", task)
    episodes = teamenvs.read_episodes(SAMPLES / "errands.npz", task)
    assert [values.sum() for values in (episodes.lengths, episodes.labelled, episodes.returns)] == [22, 3, 6]
    assert coach.infer(model, episodes, p_accept=1.0).log_likelihood == pytest.approx(-0.801575, abs=1e-5)
    summary = coach.evaluate(coach.CoachWrapper(Errands(), model, p_accept=1.0), Runners(), 100).summary()
    assert [summary["objective"], summary["interventions"]] == pytest.approx([2.76, 1.13], abs=0.1)


@pytest.mark.parametrize("name", ["logs_discrete", "logs_continuous"])
def test_a_stored_data_set_and_its_model_give_the_same_beliefs(name):
    model, episodes = coach.load(SAMPLES / f"{name}_neural.npz"), teamenvs.read_episodes(SAMPLES / f"{name}.npz")
    with np.load(SAMPLES / "logs_beliefs.npz") as stored:
        assert np.allclose(coach.infer(model, episodes).beliefs, stored[name], rtol=0, atol=1e-9)
