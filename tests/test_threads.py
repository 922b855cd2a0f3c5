"""Results do not depend on how many cores there are."""

import threading

import numba
import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.values import backup
from teamenvs.data import recording, sharing

COLUMNS = ("offsets", "states", "actions", "intents", "advice", "rewards")


@pytest.fixture
def use_cores(monkeypatch):
    """Sets the number of cores, and makes even small jobs worth sharing out. Returns each `record`'s shares."""
    shares = []
    monkeypatch.setattr(sharing, "_LEAST_WORK", 1)
    monkeypatch.setattr(sharing, "_BEST_WORK", 14)
    monkeypatch.setattr(backup, "_LEAST_PART", 1)
    monkeypatch.setattr(recording, "shares_of", lambda *given: shares.append(sharing.shares_of(*given)) or shares[-1])
    return lambda count: monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", count) or shares


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("flood", {}),
        ("flood", {"strategy": "value", "p_accept": [0.5, None], "cost": 0.2, "first_step": 2, "advisable": [1]}),
        ("triage", {}),
        ("legibility", {}),
        ("village", {}),
        ("yard", {}),
    ],
)
def test_fitting_planning_and_evaluating_give_the_same_on_one_core_as_on_three(name, settings, use_cores):
    found = []
    for count in (1, 3):
        shares = use_cores(count)
        team = agents.scripted_team(name, p_accept=0.7, distraction=0.02)
        model = coach.fit(teamenvs.record(name, team, 21, labelled=0.5))
        env = coach.CoachWrapper(teamenvs.make_vec(name, 8, max_cycles=25), model, **settings)
        found.append(coach.evaluate(env, team, 32))
    assert [len(each) for each in shares] == [0, 0, 3, 3]
    assert found[0].interventions.any() and np.array_equal(found[0].objective, found[1].objective)
    for column in COLUMNS:
        assert np.array_equal(getattr(found[0].episodes, column), getattr(found[1].episodes, column))


def test_threads_plan_for_a_deadline_that_was_moved_after_the_coach_was_made(use_cores):
    use_cores(3)
    team = agents.scripted_team("flood")
    model = coach.fit(teamenvs.record("flood", team, 50))
    moved, made_so = (coach.CoachWrapper(teamenvs.make_vec("flood", 8, steps), model, cost=0.1) for steps in (None, 60))
    moved.max_cycles = 60
    one, other = (coach.evaluate(env, team, 64).episodes for env in (moved, made_so))
    assert one.interventions.any() and np.array_equal(one.advice, other.advice)


def test_a_users_code_runs_only_in_the_callers_thread(use_cores):
    shares, threads, ended = use_cores(3), set(), []
    team = agents.scripted_team("flood")

    def progress(count):
        threads.add(threading.current_thread())
        ended.append(count)

    def silent(model, settings):
        def decide(view):
            threads.add(threading.current_thread())
            return np.full(view.belief.shape[:2], -1), np.zeros(len(view.belief))

        return decide

    model = coach.fit(teamenvs.record("flood", team, 60, progress=progress))
    coach.evaluate(coach.CoachWrapper(teamenvs.make_vec("flood", 8), model, silent), team, 60)
    teamenvs.record("flood", teamenvs.policy_team(lambda obs: threads.add(threading.current_thread()) or 4), 60)
    assert [len(each) for each in shares] == [3, 0]
    assert threads == {threading.current_thread()} and sum(ended) == 60


def test_an_interruption_stops_every_thread(use_cores, monkeypatch):
    use_cores(3)
    monkeypatch.setattr(sharing, "_BEST_WORK", 8)
    before = threading.active_count()

    def interrupt(count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):  # Played to the end, in batches of one, this would take minutes.
        teamenvs.record(teamenvs.make_vec("flood", 3), agents.scripted_team("flood"), 100_000, progress=interrupt)
    assert threading.active_count() == before


def test_a_wrapper_that_plays_steps_by_itself_is_refused():
    class Twice(teamenvs.Wrapper):
        def step(self, actions):
            self.env.step(actions)
            return self.env.step(actions)

    with pytest.raises(teamenvs.InputError, match="must see every step"):
        teamenvs.record(Twice(teamenvs.make_vec("movers", 4)), agents.scripted_team("movers"), 8)


def test_a_users_team_gets_the_final_observations_that_the_scripted_team_is_spared():
    scripted, seen = agents.scripted_team("flood"), []

    class Own:
        reset = scripted.reset

        def act(self, obs, infos):
            seen.append(infos["final_obs"].any())
            return scripted.act(obs, infos)

    own, spared = (teamenvs.record("flood", team, sharing.BATCH_SIZE + 1) for team in (Own(), scripted))
    assert np.array_equal(own.states, spared.states)
    assert any(seen)
