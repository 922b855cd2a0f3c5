import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.experiments import tune
from coach.experiments.tuning import Candidate, delta_ladder


@pytest.fixture
def model(tiny):
    return coach.fit(teamenvs.record(tiny.task, agents.scripted_team(tiny.task), 200))


def test_the_best_candidate_helps_the_real_team(model, monkeypatch):
    team, batch = agents.scripted_team(model.task), teamenvs.make_vec(model.task, 500)
    with monkeypatch.context() as patch:
        patch.delattr(type(team), "choose")  # Tuning has the model alone.
        tuning = tune(model, deltas=[1000, 1], thetas=[0.6], episodes=200)
    assert len(tuning.tried) == 6
    assert tuning.best.delta == 1
    assert tuning.tried[tuning.best]["objective"] == max(score["objective"] for score in tuning.tried.values())
    assert tuning.score != tuning.tried[tuning.best]
    coached = coach.evaluate(coach.CoachWrapper(batch, model, "value", **tuning.best._asdict()), team, 500)
    assert coached.objective.mean() > coach.evaluate(batch, team, 500).objective.mean() + 3


def test_each_strategy_searches_only_what_it_reads(model):
    assert list(tune(model, "plan", deltas=[0, 2], episodes=5).tried) == [Candidate(delta=0), Candidate(delta=2)]
    assert list(tune(model, "rule", thetas=[0.8], episodes=5).tried) == [
        Candidate("mode"),
        Candidate("expectation"),
        Candidate("confidence", theta=0.8),
    ]


def test_the_learned_team_takes_advice_as_often_as_it_is_told(model):
    tuning = tune(model, deltas=[0], thetas=[0.5], episodes=50, p_accept=0)
    assert tuning.score["interventions"] > 0
    assert tuning.score["reward"] == tuning.uncoached["reward"]


def test_two_processes_tune_as_one_does(model):
    options = {"deltas": [0, 3], "thetas": [0.7], "episodes": 40, "cost": 0.5}
    assert tune(model, jobs=2, **options) == tune(model, **options)


@pytest.mark.parametrize(("spread", "top"), [(2.2, 5), (33, 100), (5, 10), (0, 1), (0.004, 0.01)])
def test_the_ladder_follows_the_scale_of_rewards(spread, top):
    ladder = delta_ladder(np.array([-spread, spread]))
    assert (ladder[0], ladder[-1], len(ladder)) == (0, top, 9)
    assert ladder == sorted(set(ladder))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "once"}, "unknown strategy to tune"),
        ({"thetas": [0.5, 2]}, "theta must be"),
        ({"deltas": [np.nan]}, "delta must be"),
        ({"strategy": "plan", "thetas": [0.5]}, "has no theta"),
        ({"strategy": "rule", "deltas": [1]}, "has no delta"),
    ],
)
def test_bad_settings_are_refused(model, options, message):
    with pytest.raises(teamenvs.InputError, match=message):
        tune(model, **options)
