import math

import pandas as pd
import pytest
from scipy import stats

from coach.experiments.leaderboard import overview, page, summarise

OBJECTIVES = {
    "none": [1.0, 11.0, 21.0],
    "once": [2.0, 12.5, 23.0],
    "pooled+plan": [3.0, 13.0, 23.0],
    "a+b": [4.0, 14.5, 25.0],
    "btil+value": [math.nan] * 3,
    "centralized": [30.0] * 3,
}


def results(scenario="toy"):
    return pd.DataFrame(
        {
            "scenario": scenario, "version": 1, "task": "toy", "coach": name, "seed": 0, "training_set": number,
            "episodes": 10, "reward": value + 2, "interventions": 2.0, "objective": value,
            "note": "needs <b>labels</b>" if math.isnan(value) else "",
        }
        for name, values in OBJECTIVES.items()
        for number, value in enumerate(values)
    )  # fmt: skip


def test_differences_are_paired_by_training_set():
    shuffled = results().sample(frac=1, random_state=0)
    row = summarise(shuffled).set_index("coach").loc["pooled+plan"]
    low, high = stats.ttest_rel(OBJECTIVES["pooled+plan"], OBJECTIVES["once"]).confidence_interval()
    assert (row["over_once"], row["over_once_ci95"]) == pytest.approx(((low + high) / 2, (high - low) / 2))
    assert (row["over_none"], row["over_none_ci95"]) == (2, 0)
    assert row["objective_ci95"] == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(OBJECTIVES["pooled+plan"]))


def test_the_overview_shows_a_loss_and_marks_the_best_coach():
    line = overview(summarise(results())).splitlines()[-1]
    assert line == "| toy | 11.00 | 12.50 | 13.00 (2.0) | **14.50** (2.0) | n/a | 30.00 | +0.50 ± 1.24 | -1.50 ± 1.24 |"


def test_one_training_set_has_no_interval():
    assert "±" not in page(results().query("training_set == 0"))


def test_the_page_ranks_coaches_and_keeps_users_text_as_text():
    text = page(results("a|b"))
    ranking = [line.split("`")[1] for line in text.split("## a\\|b")[1].splitlines() if line.startswith("| `")]
    assert ranking == ["centralized", "a+b", "pooled+plan", "once", "none", "btil+value"]
    assert "`btil+value` did not enter: needs \\<b\\>labels\\</b\\>" in text


def test_a_best_score_halfway_between_two_hundredths_is_still_marked():
    cells = results().query("training_set == 0").replace({"objective": {4.0: 6.835}})
    assert "**6.83**" in overview(summarise(cells))
