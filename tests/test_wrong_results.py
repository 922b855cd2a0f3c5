"""Uses that could give a plausible but wrong number give the right one, or are refused."""

import inspect
import math
import warnings

import numpy as np
import pytest
import supersuit
from pettingzoo.utils import BaseParallelWrapper

import agents
import coach
import teamenvs
from coach.cli import coaching
from coach.cli import episodes as episode_commands
from examples.custom_task import WAVE, Rendezvous
from teamenvs import Context, InputError
from teamenvs.catalog import parse_layout
from tests.support import BARN, SHED, VILLAGE, fitted, hauling_layout, same_episodes, scripted_episodes

HURRIED = parse_layout(hauling_layout(["A..B", "0.T1", "...."], carriers=2, horizon=3))


def wander(task, count=40):
    rng = np.random.default_rng(0)
    return teamenvs.record(task, teamenvs.policy_team(lambda obs: rng.integers(3, size=len(obs)), batched=True), count)


@pytest.mark.parametrize("task", [SHED, VILLAGE, "triage", "legibility"])
def test_a_little_noise_changes_nothing_for_scripted_members(task):
    env, rng = teamenvs.make_vec(task, 16), np.random.default_rng(0)
    clean, noisy = agents.scripted_team(task), agents.scripted_team(task)
    clean.reset(0), noisy.reset(0)
    obs, infos = env.reset(seed=0)
    for _ in range(20):
        actions = clean.act(obs, infos)
        np.testing.assert_array_equal(noisy.act((obs + rng.normal(0, 0.01, obs.shape)).clip(0, 1), infos), actions)
        obs, *_, infos = env.step(actions)


@pytest.mark.parametrize("advice", [10**6, 3, -2])
def test_advice_out_of_range_is_refused(advice):
    env = teamenvs.make_vec(SHED, 2)
    obs, infos = env.reset()
    for team in agents.scripted_team(SHED), coach.LearnedTeam(fitted(SHED), env):
        with pytest.raises(InputError, match=f"is {advice}, but must be from -1 to 2"):
            team.act(obs, infos | {"advice": np.full((2, 2), advice)})


def test_a_teams_labels_are_checked_as_they_are_recorded():
    team = teamenvs.policy_team(lambda obs: 0)
    team.intents = np.array([2**16, 0])
    with pytest.raises(InputError, match=r"intents\[0\] is 65536"):
        teamenvs.record(SHED, team, 2)


@pytest.mark.parametrize("state", [[0, 99, 0, 0], [0, -1, 0, 0], [0, 1, 2, 0], [0, 0, 2, 2]])
def test_nothing_answers_for_a_state_that_cannot_exist(state):
    for ask in fitted(SHED).policy, fitted(SHED).values, lambda states: agents.OptimalPotential(SHED)(states, [5]):
        with pytest.raises(InputError, match=r"must be from|cannot occur"):
            ask(np.array([state]))


@pytest.mark.parametrize("task", [SHED, BARN, VILLAGE, "triage"])
def test_no_state_that_play_reaches_is_called_impossible(task):
    table = teamenvs.tabulate(task)
    assert not table.task.impossible_states(table.states).any()


@pytest.mark.parametrize("strategy", ["plan", "value"])
def test_the_coach_plans_for_the_episodes_that_it_is_in(strategy, tmp_path):
    model = coach.fit(scripted_episodes(HURRIED))
    model.save(tmp_path / "m.npz")

    def played(env):
        return coach.evaluate(env, agents.scripted_team(SHED), 50).episodes

    def coached(task, model, **options):
        return coach.CoachWrapper(teamenvs.make_vec(task, 50, **options), model, strategy, cost=0.05)

    expected = played(coached(SHED, coach.load(tmp_path / "m.npz", SHED)))
    extended = coached(HURRIED, model)
    extended.max_cycles = SHED.horizon
    assert expected.interventions.any()
    for env in coached(SHED, model), coached(HURRIED, model, max_cycles=SHED.horizon), extended:
        assert same_episodes(played(env), expected)
    assert model.task.horizon == HURRIED.horizon == 3


def test_the_defaults_score_a_team_on_episodes_that_were_not_recorded():
    team = agents.scripted_team(SHED)
    assert not same_episodes(coach.evaluate(SHED, team, 20).episodes, teamenvs.record(SHED, team, 20))
    seeds = [inspect.signature(f).parameters["seed"].default for f in (episode_commands.record, coaching.evaluate)]
    assert seeds == [0, 1]


def test_one_episode_gives_no_interval():
    summary = coach.evaluate(SHED, agents.scripted_team(SHED), 1).summary()
    assert math.isnan(summary["objective_ci95"]) and math.isfinite(summary["objective"])


def test_an_assignment_takes_effect_or_is_refused():
    coached = coach.CoachWrapper(teamenvs.TeamEnv(SHED), fitted(SHED))
    outer = agents.IntentWrapper(coached)
    fixed = [(coached, "model"), (coached, "delta"), (outer, "model"), (outer, "p_accept")]
    for owner, name in [*fixed, (agents.scripted_team(SHED), "temperature")]:
        with pytest.raises(InputError, match=f"make another with that {name}"):
            setattr(owner, name, 0.5)
    with pytest.raises(AttributeError):
        coached.unwrapped.task = VILLAGE
    outer.render_mode = "ansi"
    outer.reset()
    assert isinstance(outer.render(), str)


def test_a_subclass_may_use_the_name_of_a_fixed_setting():
    class Own(coach.CoachWrapper):
        def __init__(self, env):
            super().__init__(env, fitted(SHED))
            self.delta = 2

    assert Own(teamenvs.TeamEnv(SHED)).delta == 2


@pytest.mark.parametrize("wrap", [lambda env: coach.CoachWrapper(env, fitted(SHED)), agents.IntentWrapper])
def test_frames_are_stacked_or_skipped_outside_the_wrappers_that_write_blocks(wrap):
    with pytest.raises(InputError, match="stack or reshape them outside it"):
        wrap(supersuit.frame_stack_v2(teamenvs.TeamEnv(SHED), 3))

    class Skipping(BaseParallelWrapper):
        def step(self, actions):
            self.env.step(actions)
            return self.env.step(actions)

    env = wrap(Skipping(teamenvs.TeamEnv(SHED)))
    env.reset()
    with pytest.raises(InputError, match="must see every step"):
        env.step({"agent_0": 0, "agent_1": 0})


@pytest.mark.parametrize("method", ["policy_contexts", "dynamics_contexts"])
def test_a_model_is_refused_once_its_tasks_contexts_are_reordered(method, monkeypatch, tmp_path):
    coach.fit(wander(Rendezvous())).save(tmp_path / "m.npz")
    coach.load(tmp_path / "m.npz", Rendezvous())
    original = getattr(Rendezvous, method)
    monkeypatch.setattr(Rendezvous, method, lambda self, *states: original(self, *states)[::-1])
    with pytest.raises(InputError, match="no longer those that the model was learned with"):
        coach.load(tmp_path / "m.npz", Rendezvous())


def test_a_model_file_with_no_probes_warns_of_reordered_contexts(monkeypatch, tmp_path):
    coach.fit(wander(Rendezvous())).save(path := tmp_path / "m.npz")
    entries = {name: value for name, value in np.load(path).items() if not name.startswith("probe")}
    np.savez(path, **entries | {"format_version": 1})
    with warnings.catch_warnings(action="error"):
        coach.load(path, Rendezvous())
    original = Rendezvous.policy_contexts
    monkeypatch.setattr(Rendezvous, "policy_contexts", lambda self, states: original(self, states)[::-1])
    with pytest.warns(UserWarning, match="no longer those"):
        coach.load(path, Rendezvous())


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (Context(2, [np.full((1, 1, 1), 0.5)]), "whole numbers, not 0.5"),
        (Context(2, [np.zeros(7, int)]), "must broadcast"),
        (Context(0, []), "strength"),
    ],
)
def test_a_faulty_context_is_named(context, message, monkeypatch):
    monkeypatch.setattr(Rendezvous, "policy_contexts", lambda self, states: [context])
    with pytest.raises(InputError, match=message):
        coach.fit(wander(Rendezvous()))


def test_rewards_that_are_left_to_chance_survive_a_file(tmp_path):
    class Tolls(Rendezvous):
        max_outcomes = 2

        def write_outcomes(self, states, actions, outcomes):
            super().write_outcomes(states, actions, outcomes)
            outcomes.successors[:, 1], outcomes.finished[:, 1] = outcomes.successors[:, 0], outcomes.finished[:, 0]
            outcomes.chances[:], outcomes.rewards[:] = 0.5, [0, -2 / 3]

    episodes, path = wander(Tolls()), tmp_path / "e.csv"
    teamenvs.write_episodes(episodes, path)
    assert episodes.returns.mean() < -3 and same_episodes(teamenvs.read_episodes(path, Tolls()), episodes)
    path.write_text(path.read_text().replace("task_reward", "notes"))
    with pytest.raises(InputError, match="task_reward must say which"):
        teamenvs.read_episodes(path, Tolls())


@pytest.mark.parametrize("field", ["step", "Episode", "intent_0", "action_5", "Pos 0"])
def test_a_field_that_would_take_anothers_column_is_refused(field, tmp_path):
    task = Rendezvous()
    task.fields = {field if name == "met" else name: values for name, values in task.fields.items()}
    with pytest.raises(InputError, match="rename the field"):
        teamenvs.write_episodes(wander(task, 2), tmp_path / "e.csv")
    assert not list(tmp_path.iterdir())


def test_a_reward_of_nan_is_refused():
    class Faulty(Rendezvous):
        def write_outcomes(self, states, actions, outcomes):
            super().write_outcomes(states, actions, outcomes)
            outcomes.rewards[:] = np.nan

    for job in wander, teamenvs.tabulate:
        with pytest.raises(InputError, match="not a finite number"):
            job(Faulty())


def test_an_ending_that_depends_on_the_action_is_refused_by_the_table():
    class Faulty(Rendezvous):
        def write_outcomes(self, states, actions, outcomes):
            super().write_outcomes(states, actions, outcomes)
            outcomes.finished[:, 0] |= (actions == WAVE).all(axis=1)

    with pytest.raises(InputError, match="must depend on the successor alone"):
        agents.optimal_value(Faulty())
    assert agents.optimal_value(Rendezvous()) == -5
