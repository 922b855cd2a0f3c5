"""Every registered environment, bare and wrapped, against PettingZoo's own tests."""

import importlib
import warnings

import pettingzoo
import pytest

import coach
import teamenvs
from teamenvs.catalog import ENVIRONMENTS
from tests.support import fitted, grouped, quick_strategy

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It imports an old-style env of its own.
    from pettingzoo import test as official


class Module:
    """Stands in for `NAME_v0`, with or without a coach."""

    def __init__(self, name, coached):
        self.name, self.coached = name, coached
        self.real = importlib.import_module(f"teamenvs.{name}_v0")

    def parallel_env(self, **options):
        env = self.real.parallel_env(**options)
        return coach.CoachWrapper(env, fitted(self.name), quick_strategy(self.name)) if self.coached else env

    def env(self, **options):
        return teamenvs.TeamAECEnv(self.parallel_env(**options)) if self.coached else self.real.env(**options)


@pytest.fixture(params=grouped(ENVIRONMENTS))
def name(request):
    return request.param


@pytest.mark.parametrize("coached", [False, True], ids=["bare", "coached"])
def test_pettingzoos_tests(name, coached, monkeypatch):
    module = Module(name, coached)
    monkeypatch.setattr("teamenvs.envs.renderer.Renderer.FRAMES_PER_SECOND", 1000)
    official.parallel_api_test(module.parallel_env(), num_cycles=200)
    official.api_test(module.env(), num_cycles=200)
    official.parallel_seed_test(module.parallel_env)
    official.seed_test(module.env, num_cycles=50)
    official.state_test(module.env(), module.parallel_env())
    official.render_test(module.env)
    # This one needs an unseeded episode to last four random steps. Most Triage actions close the case at once,
    # and a gridworld start must not be near a goal.
    monkeypatch.setattr("teamenvs.common.rng.secrets.randbits", lambda bits: 0)
    if name != "triage":
        official.max_cycles_test(module)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has a registry from 1.27")
def test_the_registry_makes_both_forms(name):
    assert pettingzoo.make("parallel", f"teamenvs/{name}-v0", max_cycles=7).max_cycles == 7
    assert isinstance(pettingzoo.make("aec", f"teamenvs/{name}-v0"), pettingzoo.AECEnv)
