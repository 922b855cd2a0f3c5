"""A task's fingerprint, and the caches and checks that stand on it."""

import copy
import functools
import threading

import numpy as np
import pytest

import agents
import coach
import teamenvs
from examples.custom_task import Rendezvous
from teamenvs import InputError
from teamenvs.catalog import parse_layout
from teamenvs.common.cache import per_object
from teamenvs.common.settings import Section
from tests.support import VILLAGE, fitted, scripted_episodes

FLOOD = teamenvs.load_task("flood")


class Richer(type(FLOOD)):
    def __init__(self, base, factor=2):
        super().__init__(base.layout, Section.parse(base.layout, "layout"))
        self.factor = factor

    def write_outcomes(self, states, actions, outcomes):
        super().write_outcomes(states, actions, outcomes)
        outcomes.rewards[:] *= self.factor


class Holder(Rendezvous):
    def __init__(self, value):
        super().__init__()
        self.value = value


def test_a_subclass_has_its_own_table():
    assert [agents.optimal_value(task) for task in (FLOOD, Richer(FLOOD), Richer(FLOOD, 3), FLOOD)] == [7, 14, 21, 7]


def test_a_shared_table_names_the_task_that_asked():
    short = parse_layout(VILLAGE.layout.replace("horizon = 12", "horizon = 2"))
    assert teamenvs.tabulate(short).successors is teamenvs.tabulate(VILLAGE).successors
    assert [teamenvs.tabulate(task).task.horizon for task in (short, VILLAGE)] == [2, 12]
    assert short.fingerprint() == VILLAGE.fingerprint()
    assert short.fingerprint(with_horizon=True) != VILLAGE.fingerprint(with_horizon=True)


def test_a_subclass_model_never_loads_as_another_task(tmp_path):
    task, path = Richer(VILLAGE), tmp_path / "model.npz"
    model = coach.fit(teamenvs.record(task, agents.scripted_team(task), 20), "pooled")
    model.save(path)
    for other, message in (None, "pass it"), (VILLAGE, "different classes"), (Richer(VILLAGE, 3), "differ in factor"):
        with pytest.raises(InputError, match=message):
            coach.load(path, other)
    np.testing.assert_array_equal(coach.load(path, Richer(VILLAGE)).value_table, model.value_table)


def test_a_model_is_refused_for_other_parameters():
    task = Richer(VILLAGE)
    model = coach.fit(teamenvs.record(task, agents.scripted_team(task), 20), "pooled")
    coach.CoachWrapper(teamenvs.make_vec(Richer(VILLAGE), 2), model)
    with pytest.raises(InputError, match="differ in factor"):
        coach.CoachWrapper(teamenvs.make_vec(Richer(VILLAGE, 3), 2), model)
    with pytest.raises(InputError, match="different classes"):
        coach.infer(model, scripted_episodes(VILLAGE))


@pytest.mark.parametrize(
    "make",
    [
        lambda n: n,
        lambda n: {"deep": [{n}]},
        lambda n: np.arange(5000) * (np.arange(5000) != 2500 + n),
        lambda n: Holder(n),
        lambda n: lambda: n,
        lambda n: functools.partial(max, n),
    ],
)
def test_parameters_are_compared_by_content(make):
    assert Holder(make(1)).is_same_world(Holder(make(1)))
    assert not Holder(make(1)).is_same_world(Holder(make(2)))


def test_names_prices_and_cached_properties_are_no_parameters():
    task = Holder(1)
    other = copy.copy(task)
    other.name, other.advice_cost, other.horizon = "other", 9.0, 3
    assert other.blocks
    assert task.is_same_world(other)


def test_a_model_plans_for_the_horizon_of_the_env():
    short = parse_layout(VILLAGE.layout.replace("horizon = 12", "horizon = 2"))
    own, borrowed = fitted(VILLAGE), copy.copy(fitted(VILLAGE))
    borrowed.task = short
    envs = [coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 8), model, "plan") for model in (own, borrowed)]
    for env in envs:
        env.reset(seed=0)
    np.testing.assert_array_equal(envs[0].decision.gain, envs[1].decision.gain)


def test_threads_share_one_result():
    made, start = [], threading.Barrier(4)
    slow = per_object(lambda owner: made.append(threading.Event().wait(0.05)))
    threads = [threading.Thread(target=lambda: (start.wait(), slow(VILLAGE))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(made) == 1


def test_changing_a_loaded_task_changes_no_other():
    own = teamenvs.load_task("movers")
    own.horizon, own.default_deltas["plan"] = 40, 99
    other = teamenvs.make_vec("movers", 1)
    assert other.max_cycles == 150
    assert other.task.default_deltas["plan"] < 99


BONUS = {"factor": 1}


def bonus():
    return BONUS["factor"]


class Global(Richer):
    def write_outcomes(self, states, actions, outcomes):
        super().write_outcomes(states, actions, outcomes)
        outcomes.rewards[:] *= bonus()


def test_a_global_that_the_rules_read_is_part_of_the_task(monkeypatch):
    assert agents.optimal_value(Global(VILLAGE, 1)) == 5
    monkeypatch.setitem(BONUS, "factor", 3)
    assert agents.optimal_value(Global(VILLAGE, 1)) == 15
    before = Global(VILLAGE).fingerprint()
    monkeypatch.setitem(globals(), "rewards", [1, 2])  # The rules name only an attribute so.
    assert Global(VILLAGE).fingerprint() == before
