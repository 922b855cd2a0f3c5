import os
import random
import secrets
import sys

import numpy as np
import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _fixed_luck(request, monkeypatch):
    """Whatever is left unseeded draws the same entropy in every run of a test. LUCK=1, 2, ... tries other draws."""
    entropy = random.Random(f"{os.environ.get('LUCK', 0)} {request.node.nodeid.partition('@')[0]}")
    monkeypatch.setattr(secrets, "randbits", entropy.getrandbits)  # Our envs, teams and studies.
    monkeypatch.setattr(np.random.bit_generator, "randbits", entropy.getrandbits)  # Generators and Gymnasium's spaces.
    random.seed(entropy.getrandbits(32))
    np.random.seed(entropy.getrandbits(32))  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(entropy.getrandbits(32))


@pytest.fixture(autouse=True)
def _brief_fitting(monkeypatch):
    """The `fitted` strategy takes ten seconds for each model and price. Tests of how well it coaches ask for more."""
    monkeypatch.setattr("coach.values.fitted.training.ENVS", 32)
    monkeypatch.setattr("coach.values.fitted.training.ROUNDS", 4)
