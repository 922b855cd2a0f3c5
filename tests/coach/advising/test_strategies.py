import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.advising.settings import make_settings
from coach.advising.strategies import make_decider
from teamenvs import UnsupportedError
from tests.support import SHED, TEAM_TASKS, fitted, grouped, reference

VALUES = np.array([[10, 2, 0], [1, 10, 0], [0, 4, 0]], float)


class GivenValues:
    advises = "intents"
    task, first_intents, value_table = SHED, np.full((2, 3), 1 / 3), VALUES.reshape(1, -1)


def decide(strategy, belief, interventions=0, state=None, **options):
    decider = make_decider(GivenValues, strategy, make_settings(SHED, strategy, **options))
    states = SHED.starts()[0] if state is None else np.array([state], np.int16)
    advice, gain = decider(
        coach.View(states, np.array([belief], float), np.array([9]), np.array([interventions]), np.array([0]))
    )
    return advice[0].tolist(), gain[0]


SILENT = [-1, -1]
APART = [[0.6, 0.4, 0], [0.3, 0.7, 0]]  # Likeliest (0, 1), with probability 0.42; apart with 0.54.
TOGETHER = [[0.4, 0.3, 0.3], [0.4, 0.3, 0.3]]  # Likeliest (0, 0), yet badly off with probability 0.75.


@pytest.mark.parametrize(
    ("belief", "options", "advice"),
    [
        (APART, {}, [0, 0]),
        (APART, {"cost": 1, "delta": 6.9}, [0, 0]),
        (APART, {"cost": 1, "delta": 7}, SILENT),
        (APART, {"certainty": "confidence"}, SILENT),
        (APART, {"certainty": "confidence", "theta": 0.4}, [0, 0]),
        (APART, {"certainty": "expectation"}, [0, 0]),
        (APART, {"certainty": "expectation", "delta": 7.5}, SILENT),
        (APART, {"advisable": ["agent_0"]}, [1, -1]),
        (APART, {"advisable": [1], "p_accept": 0.01}, [-1, 0]),
        (TOGETHER, {}, SILENT),
        (TOGETHER, {"certainty": "expectation"}, [0, 0]),
    ],
)
def test_value(belief, options, advice):
    assert decide("value", belief, **options)[0] == advice


def test_the_baselines():
    assert decide("none", APART) == (SILENT, 0)
    assert decide("always", TOGETHER, interventions=5) == ([0, 0], 0)
    assert decide("once", APART) == ([0, 0], 8)
    assert decide("once", APART, interventions=1)[0] == SILENT


def test_rule():
    assert decide("rule", APART)[0] == [1, 1]
    assert decide("rule", TOGETHER)[0] == SILENT
    assert decide("rule", APART, certainty="confidence")[0] == SILENT
    assert decide("rule", TOGETHER, certainty="expectation")[0] == [0, 0]
    assert decide("rule", APART, state=[4, 7, 0, 1])[0] == [0, 0]  # Box B is delivered.
    assert decide("rule", APART, state=[0, 0, 2, 0])[0] == [2, 2]  # They carry box A.


def test_a_rule_of_ones_own():
    assert decide(coach.rule(lambda states: np.tile(~np.eye(3, dtype=bool), (len(states), 1, 1))), APART)[0] == SILENT
    assert decide(coach.rule(lambda states: np.zeros((len(states), 3, 3), bool)), APART)[0] == SILENT
    with pytest.raises(UnsupportedError, match="compatible intents"):
        coach.CoachWrapper(teamenvs.make_vec("flood", 1), fitted("flood"), "rule")


def score(model, strategy="plan", p_accept=1.0, **options):
    env = coach.CoachWrapper(teamenvs.make_vec(model.task), model, strategy, p_accept=p_accept, **options)
    return coach.evaluate(env, agents.scripted_team(model.task, p_accept), 4000, seed=9).summary()


# The least objective and most interventions, and the least objective when advice is taken 70% of the time.
PLAN = {
    "movers": (-56.2, 2.2, -58.3),
    "cleanup": (-27.3, 2.6, -29.4),
    "flood": (6.95, 1.6, 6.6),
    "blackout": (4.84, 1.7, 4.45),
}


@pytest.mark.parametrize("name", grouped(TEAM_TASKS))
def test_the_default_coach(name):
    objective, interventions, with_refusals = PLAN[name]
    result = score(fitted(name))
    assert result["objective"] >= objective and result["interventions"] <= interventions
    assert score(fitted(name), p_accept=0.7)["objective"] >= with_refusals


@pytest.mark.parametrize(("name", "least"), [("movers", -61), ("flood", 5.9)])
@pytest.mark.parametrize(("learner", "strategy"), [("pooled", "plan"), ("btil", "value")])
def test_a_coach_from_the_published_episodes(name, least, learner, strategy):
    model = coach.fit(teamenvs.read_episodes(reference(f"{name}_published.csv"), name), learner)
    assert score(model, strategy)["objective"] >= least
