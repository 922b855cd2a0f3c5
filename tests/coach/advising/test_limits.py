"""A coach with a budget, a price for each member, a delay, or a poor view."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import agents
import coach
import teamenvs
from coach import Sensor
from coach.values.rationing import reserve_price
from teamenvs import InputError
from tests.errands import Errands, Runners, errands_model, trained_model
from tests.support import SHED, VILLAGE, fitted, same_episodes, scripted_episodes

LIMITS = {"budget": 2, "member_cost": 0.05, "delay": 1, "sensor": Sensor(0.1, 0.3)}


@cache
def village():
    return coach.fit(scripted_episodes("village", 100).keep_labels(0))


def score(model, strategy=None, episodes=100, **settings):
    env = coach.CoachWrapper(teamenvs.make_vec(model.task, episodes), model, strategy, **settings)
    return coach.evaluate(env, agents.scripted_team(model.task), episodes)


def counting(model, settings):
    """Advises everybody at every step, by turns of each intent."""
    return lambda view: (np.tile(view.interventions[:, None] % 3, view.belief.shape[1]), np.zeros(len(view.belief)))


def unaware(name):
    """The strategy as it would be with no limits, which the coach then imposes."""
    return lambda model, settings: coach.strategy(name)(model, replace(settings, budget=None, member_cost=0.0))


@pytest.mark.parametrize("size", [None, 2])
def test_delayed_advice_is_paid_for_at_once_and_heard_later(size):
    bare = teamenvs.TeamEnv(SHED, max_cycles=6) if size is None else teamenvs.make_vec(SHED, size, max_cycles=6)
    env = coach.CoachWrapper(bare, fitted(SHED), counting, cost=1, member_cost=0.25, delay=2)
    result = coach.evaluate(env, teamenvs.policy_team(lambda obs: 4), 4)
    assert result.episodes.advice[:, 1].tolist() == [-1, -1, 0, 1, 2, 0, -1] * 4
    assert result.interventions.tolist() == [4] * 4  # None is sent that would come too late.
    assert (result.reward - result.objective).tolist() == [6] * 4


def test_the_limits_hold_in_somebody_elses_env():
    env = coach.CoachWrapper(Errands(), errands_model(), counting, **LIMITS)
    result = coach.evaluate(env, Runners(), 8)
    assert result.interventions.max() == 2 and (result.episodes.advice[result.episodes.offsets[:-1]] == -1).all()
    assert result.objective == pytest.approx(result.reward - 0.1 * result.interventions - 0.05 * result.messages)


@pytest.mark.parametrize("strategy", ["hedge", "search"])
def test_episodes_under_all_limits_do_not_depend_on_the_batch(strategy):
    def play(env):
        coached = coach.CoachWrapper(env, fitted(VILLAGE), strategy, **LIMITS)
        return coach.evaluate(coached, agents.scripted_team(VILLAGE), 10)

    single, batch = play(teamenvs.TeamEnv(VILLAGE)), play(teamenvs.make_vec(VILLAGE, 3))
    assert same_episodes(single.episodes, batch.episodes) and 0 < single.interventions.max() <= 2


def test_a_strategy_is_shown_where_the_team_will_be_and_what_it_will_have_heard():
    views = []

    def first_only(model, settings):
        def decide(view):
            views.append(view)
            return np.array([[2, 2]]) if len(views) == 1 else np.array([[-1, -1]]), np.zeros(1)

        return decide

    env = coach.CoachWrapper(teamenvs.TeamEnv(VILLAGE), fitted(VILLAGE), first_only, delay=2, p_accept=1)
    played = teamenvs.record(env, agents.scripted_team(VILLAGE, temperature=0), 1)
    assert views[1].steps_left == VILLAGE.horizon - 3 and (views[1].belief[0, :, 2] > 0.8).all()
    assert (views[2].state[0] == played.states[4]).all() and (played.states[2] != played.states[4]).any()


def test_a_budget_is_kept_for_when_it_is_worth_most():
    model = fitted("flood")
    gain = coach.compare(score(model, budget=1, episodes=1000), score(model, unaware("hedge"), 1000, budget=1))
    assert gain["objective"] > gain["objective_ci95"]


def test_a_price_for_each_member_is_planned_for():
    aware, naive = (score(village(), strategy, member_cost=1.0) for strategy in (None, unaware("search")))
    assert aware.messages.mean() < naive.messages.mean() and aware.objective.mean() > naive.objective.mean()


@pytest.mark.parametrize("strategy", ["hedge", "search"])
def test_nobody_is_told_to_do_what_it_is_known_to_be_doing(strategy):
    env, team = (
        coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 256), fitted(VILLAGE), strategy),
        agents.scripted_team(VILLAGE),
    )
    (obs, infos), alone = env.reset(seed=0), 0
    team.reset(0)
    for _ in range(12):
        belief, advice, _ = env.decision
        assert (belief[advice >= 0, advice[advice >= 0]] < 0.9).all()
        alone += ((advice >= 0).sum(axis=1) == 1).sum()
        obs, *_, infos = env.step(team.act(obs, infos))
    assert alone


@pytest.mark.parametrize("limit", [{"delay": 3}, {"sensor": Sensor(0.2, 0.5)}, {"budget": 2}], ids=str)
def test_a_limited_coach_still_beats_silence(limit):
    gain = coach.compare(score(village(), **limit), score(village(), "none"))
    assert gain["objective"] > 2 * gain["objective_ci95"]


class Blinking(Sensor):
    """Misses the first member in steps 1 and 2."""

    step = -1

    def read(self, states, actions, num_actions, draws):
        object.__setattr__(self, "step", self.step + 1)
        return np.where([self.step in (1, 2), False], -1, actions)


@pytest.mark.parametrize("strategy", ["hedge", "search"])
def test_decisions_do_not_depend_on_what_is_hidden(strategy):
    def decisions(sensor, detour):
        env = coach.CoachWrapper(teamenvs.TeamEnv(SHED), fitted(SHED), strategy, sensor=sensor)
        env.reset(seed=0)
        found, cells = [], []
        for action in 4, *detour, 4, 4:
            env.step({"agent_0": action, "agent_1": 0})
            found.append(np.concatenate([np.ravel(part) for part in env.decision]))
            cells.append(env.world.states[0, 0])
        return np.array(found), cells

    (up, by_up), (down, by_down) = decisions(Blinking(), (0, 1)), decisions(Blinking(), (1, 0))
    assert by_up[1] != by_down[1] and by_up[2] == by_down[2] and np.array_equal(up, down)
    assert not np.allclose(decisions(Sensor(), (0, 1))[0], decisions(Sensor(), (1, 0))[0])


def test_a_coach_that_misses_everything_learns_nothing_from_how_members_move():
    def beliefs(action):
        env = coach.CoachWrapper(teamenvs.TeamEnv("village"), village(), sensor=Sensor(dropout=1))
        env.reset(seed=0)
        for _ in range(5):
            env.step(dict.fromkeys(env.agents, action))
        return env.belief, env.decision.gain

    assert all(map(np.array_equal, beliefs(0), beliefs(4)))


def test_a_flawless_sensor_changes_nothing():
    assert same_episodes(*(score(fitted(SHED), episodes=20, sensor=sensor).episodes for sensor in (None, Sensor())))


def test_the_filter_allows_for_noise():
    class Lying(Sensor):
        def read(self, states, actions, num_actions, draws):
            return np.zeros_like(actions)

    model = fitted(SHED)
    env = coach.CoachWrapper(teamenvs.TeamEnv(SHED), model, "none", sensor=Lying(noise=0.3))
    env.reset(seed=0)
    start = env.world.states.copy()
    env.step({"agent_0": 0, "agent_1": 0})
    shown = np.where(np.arange(len(SHED.actions)) == 0, 0.7, 0.3 / (len(SHED.actions) - 1))
    weighed = model.first_intents * (model.policy(start)[0] @ shown)
    expected = np.einsum("ax,axy->ay", weighed, model.dynamics(start, np.zeros((1, 2), int), env.world.states)[0])
    assert np.allclose(env.belief, expected / expected.sum(axis=1, keepdims=True))


def test_a_sensor_errs_at_its_rates():
    actions, draws = np.full((20_000, 2), 3), np.random.default_rng(0).random((20_000, 2, 3))
    shown = Sensor(noise=[0.2, 0], dropout=0.5).read(None, actions, 5, draws)
    shares = [np.bincount(column + 1, minlength=6) / len(shown) for column in shown.T]
    assert np.allclose(shares, [[0.5, 0.025, 0.025, 0.025, 0.4, 0.025], [0.5, 0, 0, 0, 0.5, 0]], atol=0.01)


def test_a_named_strategy_acts_as_its_name_does_even_when_wrapped():
    by_name = score(village(), "search", 20).episodes
    for strategy in coach.strategy("search"), lambda model, settings: coach.strategy("search")(model, settings):
        assert same_episodes(score(village(), strategy, 20).episodes, by_name)
    assert not same_episodes(score(village(), coach.strategy("search"), 20, delta=0).episodes, by_name)


@pytest.mark.parametrize(
    "setting",
    [
        {"budget": -1}, {"budget": 1.5}, {"member_cost": -1}, {"delay": SHED.horizon}, {"delay": -1},
        {"sensor": 0.5}, {"sensor": Sensor(noise=[0.1] * 3)},
    ],
    ids=str,
)  # fmt: skip
def test_an_impossible_limit_is_named(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))}|noise"):
        coach.CoachWrapper(teamenvs.TeamEnv(SHED), fitted(SHED), **setting)


def test_a_faulty_sensor_is_refused():
    class Wild(Sensor):
        def read(self, states, actions, num_actions, draws):
            return actions + num_actions

    with pytest.raises(InputError, match="dropout"):
        Sensor(dropout=2)
    with pytest.raises(InputError, match="the sensor's actions"):
        score(fitted(SHED), episodes=2, sensor=Wild())


def test_a_critic_keeps_its_budget_for_gains_as_rare_as_that_is_short():
    sample = {"gains": [9, 8, 5, 4, 1, 1], "steps_left": [10, 10, 6, 3, 6, 3], "episodes": 2}
    assert reserve_price(sample, np.array([11, 10, 10, 4, 3]), np.array([1, 1, 2, 1, 1])).tolist() == [5, 1, 0, 0, 0]
    coached = coach.evaluate(coach.CoachWrapper(Errands(), trained_model(), budget=1), Runners(), 60)
    gain = coach.compare(coached, coach.evaluate(trained_model().task, Runners(), 60))
    assert coached.interventions.max() == 1 and gain["objective"] > gain["objective_ci95"]


@pytest.mark.parametrize("limit", [{"delay": 1}, {"sensor": Sensor(dropout=0.5)}, {"member_cost": 0.2}], ids=str)
def test_a_critic_refuses_by_name_a_limit_that_it_was_not_trained_for(limit):
    with pytest.raises(InputError, match=rf"coach.train\(..., {next(iter(limit))}="):
        coach.CoachWrapper(Errands(), trained_model(), **limit)


def test_a_critic_is_trained_and_tried_under_limits(tmp_path):
    limits = {"delay": 1, "sensor": Sensor(dropout=0.2)}
    model = coach.train(errands_model(), Runners(), 600, cost=0, member_cost=0.05, progress=False, **limits)
    model.save(tmp_path / "m.npz")
    env = coach.CoachWrapper(Errands(), coach.load(tmp_path / "m.npz", model.task), **limits)
    coached = coach.evaluate(env, Runners(), 100)
    gain = coach.compare(coached, coach.evaluate(model.task, Runners(), 100))
    assert gain["objective"] > gain["objective_ci95"] and coached.messages.sum() < 2.5 * coached.interventions.sum()


def test_the_seat_is_held_to_the_limits():
    from coach.gym import CoachEnv

    env = CoachEnv(SHED, model=fitted(SHED), cost=1, member_cost=0.5, budget=2, delay=1, sensor=Sensor(0.1))
    (obs, _), seen = env.reset(seed=0), []
    for _ in range(4):
        left = obs[-1]
        obs, reward, *_, info = env.step(1)
        seen.append((left, info["task_reward"] - reward, env.team_env.world.last.advice.intents[0, 0]))
    assert seen == [(1, 2, -1), (0.5, 2, 0), (0, 0, 0), (0, 0, -1)]


def test_a_batched_seat_ends_on_what_the_sensor_showed():
    from coach.gym import CoachEnv, CoachVectorEnv

    def last(env, action):
        env.reset(seed=0)
        return np.ravel([env.step(action)[0] for _ in range(3)][-1])

    settings = {"max_cycles": 3, "model": fitted(SHED), "sensor": Sensor(dropout=1)}
    single, batch = last(CoachEnv(SHED, **settings), 0), last(CoachVectorEnv(SHED, 1, **settings), np.array([0]))
    assert np.array_equal(single, batch)
    assert not np.array_equal(single, last(CoachEnv(SHED, **settings | {"sensor": None}), 0))


@pytest.mark.filterwarnings("ignore:the trained coach")
def test_a_critic_keeps_to_the_members_and_the_episodes_that_it_tried():
    model = coach.train(fitted(SHED), agents.scripted_team(SHED), 40, advisable=[1], delay=1, progress=False)
    assert model.settings["critic_gains"]["episodes"] == 2
    assert coach.CoachWrapper(teamenvs.TeamEnv(SHED), model).settings.advisable.tolist() == [False, True]
    with pytest.raises(InputError, match="advisable"):
        coach.CoachWrapper(teamenvs.TeamEnv(SHED), model, advisable=[0])


@pytest.mark.parametrize(
    ("name", "limits"), [("movers", {"sensor": Sensor(dropout=1)}), ("cleanup", LIMITS | {"delay": 2})]
)
def test_a_coach_that_guesses_the_state_does_not_strand_members_with_stale_advice(name, limits):
    model = coach.fit(scripted_episodes(name, 200).keep_labels(0))
    gain = coach.compare(score(model, episodes=200, **limits), score(model, "none", 200))
    assert gain["objective"] >= -gain["objective_ci95"]  # Stranded members cost over 10.
    assert name == "cleanup" or gain["objective"] > gain["objective_ci95"]  # There, no advice is both safe and useful.
