"""Functions, teams and tasks in a benchmark, as a notebook would give them."""

import importlib
import sys
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import agents
import teamenvs
from coach.experiments import Members, Training, run_benchmark
from coach.experiments.identity import identify
from teamenvs.common.settings import Section

NOTEBOOK = """
import numpy as np
import coach
from teamenvs.families.hauling.task import HaulingTask

INTENT = 0

def learn(episodes, learner="btil"):
    return coach.fit(episodes, learner)

def nag(model, settings):
    return lambda view: (np.full(view.belief.shape[:2], INTENT), np.ones(len(view.belief)))

class Doubled(HaulingTask):
    def write_outcomes(self, states, actions, outcomes):
        super().write_outcomes(states, actions, outcomes)
        outcomes.rewards[:] *= 2
"""


def notebook(source=NOTEBOOK, file="<cell 1>"):
    exec(compile(source, file, "exec"), names := {"__name__": "__main__"})
    return names


def run(folder, scenario, coaches, **options):
    """Return the results by coach, and how many cells had to be scored."""
    counts = []
    scenario = replace(scenario, seeds=(0,))
    results = run_benchmark(folder, scenario, coaches, progress=lambda done, _: counts.append(done), **options)
    return results.set_index("coach"), len(results) - counts[0]


def doubled(names, scenario):
    text = Path(scenario.task).read_text()
    return replace(scenario, task=names["Doubled"](text, Section.parse(text, "tiny")))


def test_a_function_is_a_strategy_or_a_learner_by_its_arguments(tiny, tmp_path):
    names = notebook()
    results, _ = run(tmp_path, tiny, [names["nag"], names["learn"], "btil+plan", (names["learn"], "none")])
    assert results.loc["pooled+nag", "interventions"] == 40
    assert results.loc["learn+plan", "objective"] == results.loc["btil+plan", "objective"]
    assert results.loc["learn+none", "objective"] == results.loc["none", "objective"]


def test_coaches_with_one_name_must_be_named(tiny, tmp_path):
    coaches = {"=1+1": partial(notebook()["learn"], learner="pooled"), "b": partial(notebook()["learn"])}
    with pytest.raises(teamenvs.InputError, match=r"two coaches are called 'learn\+plan'"):
        run(tmp_path, tiny, list(coaches.values()))
    run(tmp_path, tiny, coaches)
    assert list(pd.read_csv(tmp_path / "results.csv")["coach"]) == ["none", "once", "'=1+1", "b", "centralized"]


def test_a_team_scores_as_the_members_that_it_equals_and_resumes(tiny, tmp_path):
    def with_teams(temperature):
        team = agents.scripted_team(tiny.task, temperature=temperature)
        return replace(tiny, training=Training(team, 60), coached=team)

    expected, _ = run(tmp_path, replace(tiny, training=Training(Members(0.5), 60), coached=Members(0.5)), [])
    pd.testing.assert_frame_equal(run(tmp_path, scenario := with_teams(0.5), [])[0], expected)
    assert [run(tmp_path, each, [])[1] for each in (scenario, with_teams(0.5), with_teams(0.6))] == [0, 0, 3]
    with pytest.raises(teamenvs.InputError, match="scenario tiny: the team was made for 'flood'"):
        run(tmp_path, replace(tiny, coached=agents.scripted_team("flood")), [])


def test_a_subclass_is_not_run_as_its_layout_here_or_in_workers(tiny, tmp_path):
    names = notebook()
    plain, _ = run(tmp_path, tiny, [names["nag"]])
    for jobs in (1, 2):
        results, scored = run(
            tmp_path if jobs == 1 else tmp_path / "two", doubled(names, tiny), names["nag"], jobs=jobs
        )
        assert scored == 4
        rows = ["none", "pooled+nag", "centralized"]
        assert list(results.loc[rows, "reward"]) == list(2 * plain.loc[rows, "reward"])


@pytest.mark.parametrize(
    ("old", "new"), [("INTENT = 0", "INTENT = 1"), ("np.ones", "np.zeros"), ("*= 2", "+= 2"), ('"btil"', '"pooled"')]
)
def test_an_edit_in_a_notebook_is_seen_and_running_it_again_is_not(tiny, old, new):
    def identity(names):
        return identify([names["nag"], names["learn"], doubled(names, tiny)])

    assert identity(notebook()) == identity(notebook("\n" + NOTEBOOK, "<cell 2>"))
    assert identity(notebook()) != identity(notebook(NOTEBOOK.replace(old, new)))


def test_an_edited_module_counts_from_when_it_is_reloaded(write_module):
    write_module("parts", "SIZE = 1")
    write_module("entry", "import parts\ndef size(): return parts.SIZE")
    before = identify(size := importlib.import_module("entry").size)
    Path("parts.py").write_text("SIZE = 22")
    assert identify(size) == before
    importlib.reload(sys.modules["parts"])
    assert identify(size) != before


def test_what_cannot_be_pickled_runs_here_and_is_never_reused(tiny, tmp_path):
    names = notebook(NOTEBOOK.replace("    return lambda", "    with LOCK: return lambda"))
    names["LOCK"] = threading.Lock()
    assert [run(tmp_path, tiny, [names["nag"]])[1] for _ in range(2)] == [4, 1]
    with pytest.raises(teamenvs.InputError, match="run it with jobs=1"):
        run(tmp_path / "two", tiny, [names["nag"]], jobs=2)


def test_scenarios_may_be_named(tmp_path):
    with pytest.raises(teamenvs.InputError, match="did you mean 'flood/paper'"):
        run_benchmark(tmp_path, ["flood/papr"])
