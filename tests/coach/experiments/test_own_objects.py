"""Functions, teams and tasks in a benchmark, as a notebook would give them."""

import importlib
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agents
import teamenvs
from coach.experiments import Members, Training, run_benchmark
from coach.experiments.entrants import list_entrants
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


def notebook(source=NOTEBOOK):
    exec(source, names := {"__name__": "__main__"})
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
    results, _ = run(
        tmp_path, tiny, [names["nag"], names["learn"], "btil+hedge", names["nag"], (names["learn"], "none")]
    )
    assert list(results.loc[["guided+nag", "btil+nag"], "interventions"]) == [40, 40]
    assert results.loc["learn+hedge", "objective"] == results.loc["btil+hedge", "objective"]
    assert results.loc["learn+none", "objective"] == results.loc["none", "objective"]


def test_coaches_with_one_name_must_be_named(tiny, tmp_path):
    coaches = {"=1+1": partial(notebook()["learn"], learner="pooled"), "b": partial(notebook()["learn"])}
    with pytest.raises(teamenvs.InputError, match=r"two coaches are called 'learn\+hedge'"):
        run(tmp_path, tiny, list(coaches.values()))
    run(tmp_path, tiny, coaches)
    assert list(pd.read_csv(tmp_path / "results.csv")["coach"]) == ["none", "once", "'=1+1", "b", "centralized"]


def test_a_team_scores_as_the_members_that_it_equals(tiny, tmp_path):
    def with_teams(temperature):
        team = agents.scripted_team(tiny.task, temperature=temperature)
        return replace(tiny, training=Training(team, 60), coached=team)

    tiny = replace(tiny, p_accept=1.0)
    expected, _ = run(tmp_path, replace(tiny, training=Training(Members(0.5), 60), coached=Members(0.5)), [])
    pd.testing.assert_frame_equal(run(tmp_path, with_teams(0.5), [])[0], expected)
    with pytest.raises(teamenvs.InputError, match="scenario tiny: the team was made for 'flood'"):
        run(tmp_path, replace(tiny, coached=agents.scripted_team("flood")), [])


def test_the_coach_is_not_told_that_a_users_team_listens(tiny, tmp_path):
    deaf = replace(tiny, coached=agents.scripted_team(tiny.task, p_accept=0.0))
    inferred, told = (run(tmp_path, each, ["guided+hedge"])[0] for each in (deaf, replace(deaf, p_accept=1.0)))
    assert inferred.loc["guided+hedge", "interventions"] < told.loc["guided+hedge", "interventions"] - 0.5


def test_a_subclass_is_not_run_as_its_layout_here_or_in_workers(tiny, tmp_path):
    names = notebook()
    plain, _ = run(tmp_path, tiny, [names["nag"]])
    for jobs in (1, 2):
        results, scored = run(
            tmp_path if jobs == 1 else tmp_path / "two", doubled(names, tiny), names["nag"], jobs=jobs
        )
        assert scored == 4
        rows = ["none", "guided+nag", "centralized"]
        assert list(results.loc[rows, "reward"]) == list(2 * plain.loc[rows, "reward"])


def test_once_has_the_default_coachs_learner(tiny, tmp_path):
    entrants = {each.name: each for each in list_entrants(None, teamenvs.load_task(tiny.task))}
    assert list(entrants)[1:3] == ["once", "guided+hedge"]
    assert entrants["once"].learner == "guided"


TEAM = """
import numpy as np

def act(obs):
    return int(np.load("weights.npy"))
"""


def test_a_team_is_scored_again_when_its_weights_change(tiny, tmp_path, write_module):
    write_module("trained", TEAM)
    team = teamenvs.policy_team(importlib.import_module("trained").act)
    scenario = replace(tiny, task="triage", training=Training(episodes=20), coached=team, episodes=4)

    def reward(action, **options):
        np.save("weights.npy", action)
        return run(tmp_path, scenario, [], **options)[0].loc["none", "reward"]

    first = reward(0)
    assert (second := reward(1)) != first
    assert reward(0, reuse_own=True) == second


def test_a_stopped_run_leaves_no_older_scores_of_a_users_coach_to_resume_from(tiny, tmp_path):
    run(tmp_path, tiny, [notebook()["nag"]])
    with pytest.raises(teamenvs.InputError, match="failed"):
        run(tmp_path, tiny, [notebook(NOTEBOOK.replace("INTENT = 0", ""))["nag"]])
    assert [run(tmp_path, tiny, [notebook()["nag"]], reuse_own=True)[1] for _ in range(2)] == [1, 0]


def test_what_cannot_be_pickled_runs_here(tiny, tmp_path):
    names = notebook(NOTEBOOK.replace("    return lambda", "    with LOCK: return lambda"))
    names["LOCK"] = threading.Lock()
    assert [run(tmp_path, tiny, [names["nag"]])[1] for _ in range(2)] == [4, 1]
    with pytest.raises(teamenvs.InputError, match="run it with jobs=1"):
        run(tmp_path / "two", tiny, [names["nag"]], jobs=2)


def test_scenarios_may_be_named(tmp_path):
    with pytest.raises(teamenvs.InputError, match="did you mean 'flood/paper'"):
        run_benchmark(tmp_path, ["flood/papr"])
