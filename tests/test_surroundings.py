"""The packages in other people's processes."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT


def run(source, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_importing_loads_nothing_heavy(tmp_path):
    source = "import sys, agents, coach, coach.cli, teamenvs; print(*sys.modules)"
    heavy = {"torch", "pandas", "matplotlib", "flask", "dask", "pygame", "PIL", "scipy.optimize"}
    assert not heavy & set(run(source, tmp_path))


def test_envs_and_the_coach_work_beside_another_agents_package(tmp_path):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents" / "__init__.py").write_text("OWNER = 'theirs'")
    source = f"""
import agents, coach, teamenvs
task, team = coach.load({str(ROOT / "tests/samples/valley_pooled.npz")!r}).task, teamenvs.policy_team(lambda obs: 0)
model = coach.fit(teamenvs.record(task, team, 5))
env = coach.CoachWrapper(teamenvs.TeamEnv(model.task), model)
print(agents.OWNER, len(coach.evaluate(env, team, 3).reward))
"""
    assert run(source, tmp_path) == ["theirs", "3"]


@pytest.mark.parametrize("layout", ["depot", "valley"])
def test_kernels_stay_in_bounds_and_mean_what_their_python_says(layout, tmp_path):
    """Run as plain Python, the same source has NumPy's bounds checks."""
    source = f"""
import numpy, agents, coach, teamenvs
from teamenvs.catalog import parse_layout
numpy.seterr(over="ignore")  # The random bits wrap around on purpose.
text = open({str(ROOT / "tests/samples" / layout)!r} + ".toml").read()
text = text.replace("A.#B\\n0.T1\\n..C.", "A0\\nT1")
task = parse_layout(text.replace("= 40", "= 8").replace("cells = 2", "cells = 0"))
team = agents.scripted_team(task, 0.8, distraction=0.1)
episodes = teamenvs.record(task, team, 6)
for learner, strategy in ("pooled", "plan"), ("btil", "value"):
    env = coach.CoachWrapper(teamenvs.make_vec(task, 3), coach.fit(episodes, learner), strategy, p_accept=0.8)
    print(*coach.evaluate(env, team, 5).objective, f"{{env.belief.var():.5f}}")
"""
    assert run(source, tmp_path, NUMBA_DISABLE_JIT="1") == run(source, tmp_path)
