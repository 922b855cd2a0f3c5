import numpy as np
import pytest

import agents
import coach
import teamenvs
from teamenvs.legibility_v0 import gridworld
from teamenvs.single_agent import SingleAgentVectorEnv
from tests.support import fitted, scripted_episodes


def objective(model, strategy="plan"):
    batch = coach.CoachWrapper(teamenvs.make_vec(model.task), model, strategy)
    return coach.evaluate(batch, agents.scripted_team(model.task), episodes=10_000, seed=1).objective.mean()


def test_a_learned_coach_lifts_the_objective():
    assert objective(fitted("legibility"), "none") == pytest.approx(-10.66, abs=0.15)
    assert objective(fitted("legibility")) >= -9.1


def test_the_coach_needs_no_labels():
    assert objective(coach.fit(scripted_episodes("legibility").keep_labels(0))) >= -9.1


def test_a_saved_model_keeps_a_map_and_a_function_made_in_code(tmp_path):
    task = gridworld(map="1.2.3\n.....", legibility=lambda row, column: -column / 3)
    coach.fit(teamenvs.record(task, agents.scripted_team(task), 50)).save(tmp_path / "model.npz")
    assert coach.load(tmp_path / "model.npz").task.is_same_world(task)


def test_a_gymnasium_vector_env_charges_each_briefing_once():
    batch = coach.CoachWrapper(teamenvs.make_vec("legibility", 8, max_cycles=3), fitted("legibility"), "once")
    env = SingleAgentVectorEnv(batch)
    _, infos = env.reset(seed=0)
    is_first, was_over = np.ones(8, bool), np.zeros(8, bool)
    for _ in range(20):
        assert ((infos["advice"] >= 0) == is_first).all()
        _, rewards, terminated, truncated, infos = env.step(np.zeros(8, int))
        assert (rewards == np.where(was_over, 0, -1 - is_first)).all()
        is_first, was_over = was_over, terminated | truncated
