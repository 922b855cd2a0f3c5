import copy
import itertools
import pickle
from functools import cache

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach.advising.settings import make_settings
from coach.advising.strategies import default_strategy, make_decider
from coach.values.search.motion import motion_of
from teamenvs import InputError, UnsupportedError
from tests.support import BARN, SHED, VILLAGE, fitted, hauling_layout, rescue_layout, same_episodes, state_of


@cache
def model_of(task, **habits):
    return coach.fit(teamenvs.record(task, agents.scripted_team(task, **habits), 150, labelled=0))


def play(model, strategy=None, episodes=32, size=None, team=None, **settings):
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, size or episodes), model, strategy, **settings)
    return coach.evaluate(env, team or agents.scripted_team(model.task), episodes)


def decide(model, state, intents, strategy="search", steps_left=None, **settings):
    """Return the advice and gain for members who are known to hold `intents`."""
    task = model.task
    belief = np.eye(len(task.intents))[[intents]]
    view = coach.View(state[None], belief, np.array([steps_left or task.horizon]), np.zeros(1, int))
    advice, gain = make_decider(model, strategy, make_settings(task, strategy, **settings))(view)
    return advice[0].tolist(), gain[0]


def test_the_default_is_a_rule_of_the_task():
    def default(task):
        return default_strategy(coach.fit(teamenvs.record(task, agents.scripted_team(task), 2), rounds=1))

    many_intents = teamenvs.load_task(rescue_layout(6, dict.fromkeys(range(6), 1), [0, 0, 0]))
    assert [default(task) for task in (SHED, VILLAGE, many_intents, "village")] == [
        "hedge",
        "hedge",
        "search",
        "search",
    ]


@pytest.mark.parametrize("task", ["village", "yard"])
def test_search_beats_the_baselines_with_no_table(task):
    results = [play(model_of(task), strategy, 64) for strategy in ("none", "once", "dispatcher", None)]
    nobody, once, dispatcher, search = (result.objective.mean() for result in results)
    assert nobody < once < search > dispatcher > nobody
    assert (results[1].interventions == 1).all()


@pytest.mark.parametrize(("task", "tolerance"), [(VILLAGE, 0.15), (SHED, 1), (BARN, 1)])
def test_search_is_close_to_exact_planning(task, tolerance):
    search, plan = (play(fitted(task), strategy, 300).objective.mean() for strategy in ("search", "plan"))
    assert search > plan - tolerance


def test_the_schedule_is_the_best_tour_for_a_lone_member():
    places, sites, horizon = 14, (2, 3, 5, 9, 12, 13), 12
    task = teamenvs.load_task(rescue_layout(places, dict.fromkeys(sites, 1), [0], horizon=horizon))

    def saved(tour):
        gaps = np.abs(np.diff((0, *tour)))
        return (np.cumsum(np.minimum(gaps, places - gaps) + 1) <= horizon).sum()

    team = agents.scripted_team(task, temperature=0.01)
    reward = play(model_of(task, temperature=0.01), "search", 2, team=team).reward
    assert (reward == max(map(saved, itertools.permutations(sites)))).all()


def test_it_leaves_a_team_that_agrees_alone_and_gathers_one_that_does_not():
    model, start = fitted(SHED), SHED.starts()[0][0]
    assert [decide(model, start, agreed)[0] for agreed in ([0, 0], [1, 1])] == [[-1, -1]] * 2
    apart = state_of(SHED, "a1", "d1", "home", "home")  # Each waits at its own box, so every step is lost.
    advice, gain = decide(model, apart, [0, 1])
    assert advice in ([-1, 0], [1, -1]) and gain > 1  # One is sent to the other, who is left alone.
    assert decide(model, apart, [0, 1], cost=100)[0] == decide(model, apart, [0, 1], delta=100)[0] == [-1, -1]
    assert decide(model, apart, [0, 1], p_accept=0) == ([-1, -1], 0)


def test_advice_waits_while_the_ways_are_one(monkeypatch):
    """Only a task with `distances_after` lets the coach see that."""
    task = teamenvs.load_task(rescue_layout(20, {6: 2, 8: 2}, [0, 0], horizon=8))
    model, start = model_of(task), task.starts()[0][0]
    _, on_the_way = decide(model, start, [0, 1], cost=0.2)
    monkeypatch.delattr(type(task), "distances_after")
    _, unsure = decide(model, start, [0, 1], cost=0.2)
    assert on_the_way <= 0.3 + 1e-6 < unsure


def test_a_member_who_cannot_be_advised_is_joined():
    for own, cells in enumerate([("d1", "a1"), ("a1", "d1")]):
        apart = state_of(SHED, *cells, "home", "home")
        assert decide(fitted(SHED), apart, [1 - own, own], advisable=[0])[0] == [own, -1]


def test_a_carrier_is_sent_to_the_truck():
    state = state_of(BARN, "b1", "d2", "agent_0", "home", "delivered")
    for strategy in "search", "dispatcher":
        assert decide(fitted(BARN), state, [0, 0], strategy, cost=0)[0] == [BARN.intents.index("truck"), 1]


def test_one_site_of_a_group_is_enough():
    task = teamenvs.load_task("flood")
    subtasks = task.describe_subtasks(state_of(task, "bridge_1", "bridge_1", "open", "done", "open", "open")[None])
    assert subtasks.needs.tolist() == [[1, 0, 1, 0]] and subtasks.same_as.tolist() == [0, 1, 2, 1]
    assert play(model_of(task), "search").reward.mean() > 6.8


def test_an_item_behind_another_waits_its_turn():
    task = teamenvs.load_task(hauling_layout(["A.B..0", "####T1"], carriers=2, horizon=60))
    assert task.describe_subtasks(task.starts()[0]).is_blocked.tolist() == [[True, False, False]]
    assert decide(model_of(task), state_of(task, "c1", "c1", "home", "home"), [0, 0])[0] == [1, 1]
    assert play(model_of(task), "search").episodes.lengths.max() < task.horizon


def test_settings_are_honoured():
    model = model_of("village")
    cheap, dear = (play(model, cost=cost).interventions.mean() for cost in (0.2, 10))
    assert cheap > dear + 1
    episodes = play(model, first_step=4, advisable=[0, 2]).episodes
    is_advised = episodes.advice != -1
    assert is_advised.any(axis=0).tolist() == [True, False, True, False]
    assert not is_advised[episodes.offsets[:-1, None] + np.arange(4)].any()
    reluctant = agents.scripted_team("village", p_accept=0.6)
    told, deaf = (play(model, strategy, 96, team=reluctant, p_accept=0.6) for strategy in ("search", "dispatcher"))
    assert told.objective.mean() > deaf.objective.mean() + 1


def test_a_users_model_is_enough():
    learned = model_of("village")

    class Steadfast(coach.Model):
        def policy(self, states):
            return learned.policy(states)

        def dynamics(self, before, actions, after):
            done = after[:, None, 4:, None]
            return np.broadcast_to(np.where(done, 1 / 8, 0.92 * np.eye(8) + 0.01), (len(after), 4, 8, 8))

    mine = Steadfast(learned.task, np.full((4, 8), 1 / 8))
    assert play(mine).objective.mean() > play(mine, "dispatcher").objective.mean()


def test_pace_and_drift_come_from_the_model():
    brisk, erratic = motion_of(model_of("village")), motion_of(model_of("village", temperature=1.5, distraction=0.1))
    assert brisk.pace < 1.1 and erratic.pace > 1.3
    assert erratic.variance > 3 * brisk.variance and erratic.drift > brisk.drift + 0.03


@pytest.mark.parametrize(("task", "strategy"), [("village", "search"), ("village", "once"), ("yard", "search")])
def test_results_do_not_depend_on_the_batch(task, strategy):
    assert same_episodes(*(play(model_of(task), strategy, 5, size).episodes for size in (2, 5)))


@pytest.mark.parametrize("strategy", ["search", "once", "dispatcher"])
def test_a_wrapper_is_copied_and_pickled_mid_episode(strategy):
    env = coach.CoachWrapper(teamenvs.make_vec("village", 3), model_of("village"), strategy)
    actions = np.random.default_rng(0).integers(6, size=(12, 3, 4))
    env.reset(seed=0)
    for joint in actions[:6]:
        env.step(joint)
    outcomes = []
    for each in copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env:
        outcomes.append(
            [(each.step(joint)[4]["advice"].tolist(), each.decision.gain.tolist()) for joint in actions[6:]]
        )
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"needs": 1.5}, "needs must be integers"),
        ({"approach": np.ones(7)}, r"approach must be numbers that broadcast to \[N, A, X\]"),
        ({"onward": np.inf}, "onward must be finite"),
        ({"holds": 3}, "holds must be -1, or an intent from 0 to 2"),
        ({"carry": -1}, "carry must not be negative"),
        ({"step_reward": 1}, "step_reward"),
    ],
)
def test_a_wrong_description_is_refused(change, message, monkeypatch):
    model, describe = fitted(VILLAGE), type(VILLAGE).describe_subtasks
    monkeypatch.setattr(type(VILLAGE), "describe_subtasks", lambda *given: describe(*given)._replace(**change))
    with pytest.raises(InputError, match=message):
        coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 2), model, "search")


def test_a_task_with_no_description_is_refused(monkeypatch):
    model = fitted(VILLAGE)
    monkeypatch.delattr(type(VILLAGE), "describe_subtasks")
    with pytest.raises(UnsupportedError, match="no description of its sub-tasks"):
        coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 2), model, "search")
