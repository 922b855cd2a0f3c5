import pytest

import agents
import coach
import teamenvs
from tests.support import scripted_episodes


def objective(model, strategy):
    env = coach.CoachWrapper(teamenvs.make_vec("triage"), model, strategy)
    return coach.evaluate(env, agents.scripted_team("triage"), 5000, seed=1).objective.mean()


@pytest.mark.parametrize("labelled", [0.3, 0])
def test_coaching_with_a_learned_model_lifts_the_objective(labelled):
    model = coach.fit(scripted_episodes("triage").keep_labels(labelled))
    assert objective(model, "none") < 33
    assert objective(model, "plan") >= 39


def test_the_coach_infers_diagnoses():
    model = coach.fit(scripted_episodes("triage").keep_labels(0.3))
    assert coach.infer(model, scripted_episodes("triage", seed=1)).accuracy > 0.97
