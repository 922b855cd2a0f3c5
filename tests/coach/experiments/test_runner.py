import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import agents
import coach
import teamenvs
from coach.experiments import SCENARIOS, Members, Training, cells, run_benchmark
from teamenvs.common.limits import check_memory
from tests.support import ROOT


def run(folder, scenarios, coaches=("pooled+plan",), **options):
    """Return the results, and how many cells had to be scored."""
    counts = []
    results = run_benchmark(folder, scenarios, coaches, progress=lambda done, _: counts.append(done), **options)
    return results, len(results) - counts[0]


def column(results, name, measure="objective"):
    return results[results["coach"] == name][measure].tolist()


def test_the_baselines_are_always_rows_and_the_file_is_the_table(tiny, tmp_path):
    results, _ = run(tmp_path, [tiny], ["pooled+plan", "once", "pooled+plan"])
    assert list(results["coach"].unique()) == ["none", "once", "pooled+plan", "centralized"]
    assert column(results, "once", "interventions") == [1, 1, 1]
    assert column(results, "centralized") == [agents.optimal_value(tiny.task)] * 3
    assert min(column(results, "pooled+plan")) > max(column(results, "none"))
    assert len(set(column(results, "none"))) == 3
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "results.csv").drop(columns="note"), results.drop(columns="note")
    )


def test_a_cell_is_what_the_public_interface_gives(tiny, tmp_path, monkeypatch):
    seeds = {cells.TRAINING: 11, cells.SCORING: 12}
    monkeypatch.setattr(cells.Cell, "seed_for", lambda self, use: seeds[use])
    scenario = replace(
        tiny, cost=0.25, training=Training(Members(0.2, 0.01), 40, 0.5), coached=Members(0.4, 0.1),
        p_accept=0.7, advisable=(1,), first_step=2, seeds=(0,),
    )  # fmt: skip
    task = teamenvs.load_task(tiny.task)
    model = coach.fit(teamenvs.record(task, agents.scripted_team(task, 1, 0.2, 0.01), 40, 11, 0.5), "pooled")
    env = coach.CoachWrapper(
        teamenvs.make_vec(task, 7), model, "plan", cost=0.25, p_accept=0.7, advisable=[1], first_step=2
    )
    expected = coach.evaluate(env, agents.scripted_team(task, 0.7, 0.4, 0.1), 60, 12)
    assert expected.interventions.any()
    assert column(run(tmp_path, [scenario])[0], "pooled+plan") == [expected.objective.mean()]


def test_coaches_meet_the_same_luck(tiny, tmp_path):
    results, _ = run(tmp_path, [tiny], ["btil+none"])
    assert column(results, "btil+none") == column(results, "none")


def test_value_is_tuned_on_the_training_team_and_on_other_episodes(tiny, tmp_path, monkeypatch):
    plays = []

    def spy(env, team, episodes, seed):
        summary = (result := coach.evaluate(env, team, episodes, seed)).summary()
        if getattr(env, "model", None) and env.model.learner == "btil":
            plays.append((seed, team._temperatures[0], env.settings.delta, summary["objective"]))
        return result

    monkeypatch.setattr(cells, "evaluate", spy)
    results, _ = run(tmp_path, [replace(tiny, coached=Members(0.5), seeds=(0,))], ["btil+value"])
    *tuning, (seed, temperature, delta, objective) = plays
    assert [objective, temperature] == [*column(results, "btil+value"), 0.5]
    assert all(play[0] != seed and play[1] == 0.3 for play in tuning)
    assert {play[2]: play[3] for play in tuning}[delta] == max(play[3] for play in tuning)


def test_finished_cells_are_reused_and_damaged_ones_are_not(tiny, tmp_path):
    first, _ = run(tmp_path, [tiny])
    saved = sorted((tmp_path / "cells").iterdir())
    saved[0].write_text('{"reward": ')
    saved[1].unlink()
    whole = json.loads(saved[2].read_text())
    changes = (
        {"reward": whole["reward"] + 1},
        {"objective": "3"},
        {"objective": float("nan")},
        {"delta": []},
        {"note": 0},
    )
    for path, content in zip(saved[2:], [{}, [], None, *(whole | change for change in changes)], strict=False):
        path.write_text(json.dumps(content))
    again, scored = run(tmp_path, [tiny])
    assert scored == 10
    pd.testing.assert_frame_equal(again, first)
    assert run(tmp_path, [replace(tiny, seeds=(0, 1, 2, 3))])[1] == 4


def test_other_settings_never_reuse_cells(tiny, tmp_path):
    tiny = replace(tiny, seeds=(0,))
    run(tmp_path, [tiny])
    changes = {"version": 2, "cost": 0.5, "episodes": 61, "p_accept": 0.9, "training": Training(episodes=61)}
    for name, value in changes.items():
        results, scored = run(tmp_path, [replace(tiny, **{name: value})])
        assert scored == len(results) == 4, name
    assert run(tmp_path, [tiny], seed=1)[1] == 4
    assert run(tmp_path, [tiny])[1] == 0
    Path(tiny.task).write_text(Path(tiny.task).read_text().replace("horizon = 40", "horizon = 41"))
    assert run(tmp_path, [tiny])[1] == 4


def test_a_change_to_the_scripted_members_in_a_layout_is_seen(tiny, tmp_path):
    run(tmp_path, [tiny], [])
    Path(tiny.task).write_text('planning = "distances"' + Path(tiny.task).read_text())
    assert run(tmp_path, [tiny], [])[1] == 9


def test_a_coach_that_cannot_enter_is_noted_and_the_run_goes_on(tiny, tmp_path):
    layout = Path(tiny.task)
    layout.write_text(layout.read_text().replace("carriers = 2", "carriers = 1"))
    unlabelled = replace(tiny, training=Training(episodes=60, labelled=0), seeds=(0,))
    results = run(tmp_path, [unlabelled], ["btil+value", "pooled+rule", "pooled+plan"])[0].set_index("coach")
    assert list(results.index[results["objective"].isna()]) == ["btil+value", "pooled+rule"]
    assert "needs labels" in results.loc["btil+value", "note"]
    assert "compatible intents" in results.loc["pooled+rule", "note"]


def test_a_users_coach_that_needs_too_big_a_table_is_noted_and_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    small = replace(SCENARIOS["village/standard"], training=Training(episodes=10), episodes=2, seeds=(0,))
    results = run(tmp_path, [small], {"own": "pooled+examples.own_coach:three_chances"})[0].set_index("coach")
    assert list(results.index[results["objective"].isna()]) == ["own"] and "too big" in results.loc["own", "note"]


def test_a_users_coach_that_was_too_big_is_tried_again_under_a_higher_limit(tiny, tmp_path, monkeypatch):
    def hungry(model, settings):
        check_memory("its table", 5 * 10**9)
        return coach.strategy("none")(model, settings)

    for limit, is_absent in ("4", True), ("6", False):
        monkeypatch.setenv("TEAMCOACH_MEMORY_GB", limit)
        results = run(tmp_path, [tiny], {"own": hungry}, reuse_own=True)[0].set_index("coach")
        assert results.loc[["own"], "objective"].isna().all() == is_absent


def test_the_example_coach_beats_one_briefing_within_its_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    name = "examples.own_coach:learn+examples.own_coach:three_chances"
    results, _ = run(tmp_path, [replace(SCENARIOS["flood/distracted"], episodes=300, seeds=(0,))], [name])
    assert column(results, name)[0] > column(results, "once")[0] + 0.25
    assert 1 < max(column(results, name, "interventions")) <= 3


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("plan", "", "LEARNER\\+STRATEGY"),
        ("pooled+plam", "", "did you mean 'plan'"),
        ("absent:learn+plan", "", "cannot load absent:learn: ModuleNotFoundError"),
        ("pooled+entry:strategy", "def strategy(:", "cannot load entry:strategy: SyntaxError"),
        ("pooled+entry:strategy", "strategy = 3", "must be a function or a class, not int"),
        ("entry:learn+plan", "def learn(episodes): pass", "failed in tiny: a learner must return a coach.Model"),
        ("pooled+entry:f", "def f(model, settings):\n 1 / 0", r"failed in tiny: ZeroDivisionError.*entry.py, line 2"),
    ],
)
def test_a_bad_coach_is_named(tiny, tmp_path, write_module, name, source, message):
    write_module("entry", source)
    with pytest.raises(teamenvs.InputError, match=message):
        run(tmp_path, [tiny], [name])
    assert not (tmp_path / "results.csv").exists()


@pytest.mark.parametrize(
    "change", [{"cost": -1}, {"seeds": (1, 1)}, {"advisable": (5,)}, {"coached": Members(-1)}, {"coached": abs}]
)
def test_a_bad_scenario_is_refused_before_any_work(tiny, tmp_path, change):
    with pytest.raises(teamenvs.InputError, match="scenario bad: "):
        run(tmp_path, [tiny, replace(tiny, name="bad", **change)])
    assert not (tmp_path / "cells").exists()


def test_names_stay_text_in_a_spreadsheet(tiny, tmp_path):
    run(tmp_path, [replace(tiny, name="=1+1", seeds=(0,))], [])
    assert set(pd.read_csv(tmp_path / "results.csv")["scenario"]) == {"'=1+1"}


def test_one_briefing_is_not_enough_on_a_larger_layout(tmp_path):
    scenario = replace(SCENARIOS["wildfire/standard"], training=Training(episodes=200), episodes=200, seeds=(0,))
    results, _ = run(tmp_path, [scenario])
    assert column(results, "pooled+plan")[0] > column(results, "once")[0] + 1.5
