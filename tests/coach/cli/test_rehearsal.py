"""The second process of a first demo, which compiles the coach's kernels."""

import pytest
from numba.core.dispatcher import Dispatcher

import agents
import coach
import teamenvs
from coach.cli import rehearsal
from coach.learning.filtering import _observe
from coach.values.plan import _decide
from teamenvs.common.jit import kernel
from tests.support import fitted


def compile_a_new_kernel(folder):
    (folder / "fresh.py").write_text(source := "def fresh():\n    return 1\n")
    exec(compile(source, folder / "fresh.py", "exec"), scope := {"__name__": __name__})
    assert kernel(scope["fresh"])() == 1


def test_it_asks_for_the_same_machine_code_as_the_demo(monkeypatch):
    asked, compile_for = [], Dispatcher.compile

    def note(dispatcher, signature):
        if dispatcher in (_observe, _decide):
            asked.append((dispatcher, signature))
        return compile_for(dispatcher, signature)

    monkeypatch.setattr(Dispatcher, "compile", note)
    coach.evaluate(coach.CoachWrapper(teamenvs.make_vec("flood", 8), fitted("flood")), agents.scripted_team("flood"), 8)
    in_demo, asked[:] = set(asked), []
    rehearsal.rehearse(teamenvs.load_task("flood"))
    assert len(in_demo) == 2
    assert set(asked) == in_demo


@pytest.mark.parametrize(("cores", "compiles", "processes"), [(2, True, 1), (2, False, 0), (1, True, 0)])
def test_it_starts_only_when_it_can_help_and_ends_with_the_block(monkeypatch, tmp_path, cores, compiles, processes):
    started, start = [], rehearsal.subprocess.Popen
    monkeypatch.setattr(rehearsal, "cores", lambda: cores)
    monkeypatch.setattr(
        rehearsal.subprocess, "Popen", lambda *given, **named: started.append(start(*given, **named)) or started[-1]
    )
    with rehearsal.compiling_ahead("flood"):
        for _ in range(2 * compiles):
            compile_a_new_kernel(tmp_path)
    assert len(started) == processes
    assert all(process.returncode is not None for process in started)
