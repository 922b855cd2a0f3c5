"""Parts that do not belong together are refused, rather than giving nonsense."""

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.learning.simulation import LearnedTeam
from teamenvs import InputError, TooBigError
from teamenvs.catalog import parse_layout
from tests.support import SHED, VILLAGE, fitted, hauling_layout, scripted_episodes

MIRRORED = parse_layout(hauling_layout(["B..A", "0.T1", "...."], carriers=2))


def batch(task=SHED):
    return teamenvs.make_vec(task, 4)


def coached(env):
    return coach.CoachWrapper(env, fitted(SHED))


MISUSES = {
    "the team was made for": lambda: teamenvs.record(MIRRORED, agents.scripted_team(SHED)),
    "take observations of shape": lambda: agents.scripted_team(SHED).act(*batch(VILLAGE).reset()),
    "policy_team makes one": lambda: teamenvs.record(SHED, lambda obs: 0),
    "takes the env that it will play in": lambda: agents.CentralizedTeam(SHED),
    "CentralizedTeam was made for another env": lambda: teamenvs.record(batch(), agents.CentralizedTeam(batch())),
    "LearnedTeam was made for another env": lambda: LearnedTeam(fitted(SHED), batch()).act(*batch().reset()),
    "put it outside the CoachWrapper": lambda: coached(agents.IntentWrapper(batch())),
    "would also write the advice block": lambda: coached(coached(batch())),
    "would also write the intent block": lambda: agents.IntentWrapper(agents.IntentWrapper(batch())),
    "infer takes the result of": lambda: coach.infer(fitted(SHED), "episodes.csv"),
    "nothing for report": lambda: coach.report(fitted(SHED), scripted_episodes(SHED)[:0]),
    "layout is not that of": lambda: coach.report(fitted(SHED), scripted_episodes(VILLAGE)),
    "did you mean 'rounds'": lambda: coach.fit(scripted_episodes(SHED), round=3),
    "pos_0 is 99": lambda: fitted(SHED).values([[99, 0, 0, 0]]),
    r"shape \[N, 4\]": lambda: fitted(SHED).values(SHED.starts()[0][0]),
    "the action of agent_1 is -1": lambda: SHED.outcomes(SHED.starts()[0][:1], [[0, -1]]),
    "1 states, but 2 joint actions": lambda: SHED.outcomes(SHED.starts()[0][:1], [[0, 0], [0, 0]]),
    "pos_1 is -1": lambda: SHED.observations([[0, -1, 0, 0]]),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_named(message):
    with pytest.raises(InputError, match=message):
        MISUSES[message]()


def test_numpy_integers_serve_as_settings(tmp_path):
    coach.fit(scripted_episodes(SHED), rounds=np.int64(2)).save(tmp_path / "m.npz")
    env = coach.CoachWrapper(batch(), coach.load(tmp_path / "m.npz"), advisable=np.int64(1))
    assert env.model.settings["rounds"] == 2 and env.settings.advisable.tolist() == [False, True]


def test_the_centralized_team_plans_again_for_a_later_deadline():
    env = teamenvs.make_vec(SHED, 4, max_cycles=2)
    team = agents.CentralizedTeam(env)
    teamenvs.record(env, team, 4)
    env.max_cycles = SHED.horizon
    assert teamenvs.record(env, team, 4).returns.mean() == agents.optimal_value(SHED)


def test_the_scripted_plan_keeps_to_the_memory_limit(monkeypatch):
    task = parse_layout(hauling_layout(["ABCDEFGH", "0..T...1"]))
    table_size = np.prod(task.field_sizes) * len(task.actions) ** 2 * (12 * task.max_outcomes + 4)
    monkeypatch.setenv("TEAMCOACH_MEMORY_GB", str(1.01 * table_size / 1e9))
    with pytest.raises(TooBigError, match="scripted members' plan"):
        teamenvs.record(task, agents.scripted_team(task, planning="table"), 1)
