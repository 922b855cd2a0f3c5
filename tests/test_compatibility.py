"""What users stored, and what they trained on, stays as it is. Never regenerate these samples or digests."""

import hashlib

import numpy as np
import pytest

import coach
import teamenvs
from teamenvs.catalog import ENVIRONMENTS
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
    ],
)
def test_stored_models(name, learner, log_likelihood):
    """A pooled model's keys mean something only under its task's contexts, so this pins those too."""
    model = coach.load(SAMPLES / f"{name}_{learner}.npz", SAMPLES / f"{name}.toml")
    episodes = teamenvs.read_episodes(SAMPLES / f"{name}.csv", model.task)
    assert coach.infer(model, episodes, p_accept=1.0).log_likelihood == pytest.approx(log_likelihood, abs=1e-6)
