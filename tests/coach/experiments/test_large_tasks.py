from dataclasses import replace

import teamenvs
from coach.experiments import SCENARIOS, Training, leaderboard, run_benchmark
from coach.experiments.scenarios import select

TOWN = replace(SCENARIOS["village/standard"], training=Training(episodes=40), episodes=16, seeds=(0,))


def test_a_town_has_its_own_baselines(tmp_path, tiny):
    results = run_benchmark(tmp_path, [replace(tiny, seeds=(0,)), TOWN])
    scores = results[results["task"] == "village"].set_index("coach")["objective"]
    assert list(scores.index) == ["none", "once", "dispatcher", "relative+search", "flawless"]
    assert scores.is_monotonic_increasing
    small, large = leaderboard.overview(leaderboard.summarise(results)).split("\n\n")
    assert "`guided+hedge` over `once`" in small and "`relative+search` over `once`" in large


def test_a_coach_that_needs_the_table_does_not_enter(tmp_path):
    notes = run_benchmark(tmp_path, [TOWN], ["btil+value"]).set_index("coach")["note"]
    assert "needs a table" in notes["btil+value"]


def test_a_layout_file_is_a_scenario(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(teamenvs.generate_layout("rescue", agents=4))
    (scenario,) = select([str(path)])
    assert (scenario.task, scenario.cost) == (str(path), 1)
