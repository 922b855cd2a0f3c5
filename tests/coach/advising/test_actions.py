"""Advice about actions: training, coaching, and what is kept of it."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import agents
import coach
import teamenvs
from coach.experiments import plot_actions, save_replay
from teamenvs import InputError
from tests.errands import Errands, Runners, errands_task, trained_model
from tests.support import VILLAGE, fitted, same_episodes

BACK, ON, JUMP = range(3)


class Ridge(ParallelEnv):
    """Two climbers are paid at every step on the summit, at 6. Jumping would get them there, but is masked."""

    def __init__(self):
        self.possible_agents, self.metadata = ["b", "a"], {"name": "ridge"}

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents[:]
        self.heights = dict(zip(self.agents, np.random.default_rng(seed).integers(0, 4, 2).tolist(), strict=True))
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert JUMP not in actions.values()
        self.heights = {agent: min(max(at + 2 * actions[agent] - 1, 0), 6) for agent, at in self.heights.items()}
        rewards, over = {agent: at // 6 for agent, at in self.heights.items()}, dict.fromkeys(self.agents, False)
        return self.observe(), rewards, over, over, {agent: {} for agent in self.agents}

    def observe(self):
        return {agent: {"at": at, "action_mask": np.int8([1, 1, 0])} for agent, at in self.heights.items()}


class Climbers:
    """They lose heart half way, so that a single nudge is undone."""

    def reset(self, seed=None):
        pass

    def act(self, obs, infos):
        assert not any(infos.values())
        return {agent: BACK if 2 <= seen["at"] <= 3 else ON for agent, seen in obs.items()}


RIDGE = teamenvs.ExternalTask(Ridge, horizon=12)


@cache
def ridge_model():
    return coach.train(RIDGE, agents.heeding(Climbers(), RIDGE), 200, member_cost=0.5, progress=False)


def wanderers(task):
    return teamenvs.policy_team(lambda obs: obs.argmax(axis=1) % 2, batched=True)


def every_third_step(model, settings):
    def decide(view):
        advice = np.full(view.belief.shape[:2], -1)
        advice[view.steps_left % 3 == 0, 1] = 2
        return advice, np.zeros(len(advice))

    return decide


@cache
def village_model():
    with pytest.warns(UserWarning, match="stay silent"):
        return coach.train(VILLAGE, agents.heeding(wanderers(VILLAGE), VILLAGE), 30, cost=100, progress=False)


def nudged(env, episodes=3, **options):
    team = agents.heeding(wanderers(VILLAGE), VILLAGE, **options)
    return coach.evaluate(coach.CoachWrapper(env, village_model(), every_third_step), team, episodes)


def test_it_finds_the_run_of_nudges_that_pays_and_no_more():
    team = agents.heeding(Climbers(), RIDGE)
    alone, coached = (coach.evaluate(env, team, 50) for env in (RIDGE, coach.CoachWrapper(Ridge(), ridge_model())))
    assert not alone.reward.any() and not alone.replaced.any()
    assert coach.compare(coached, alone)["objective"] > 11 and 2 <= coached.messages.mean() <= 5
    assert np.allclose(coached.objective, coached.reward - 0.5 * coached.messages)
    assert np.allclose(coached.replaced, coached.messages / 24)


def test_it_learns_from_a_tasks_rules_and_who_listens():
    inner = wanderers(VILLAGE)  # They never score.
    team = agents.heeding(inner, VILLAGE, p_accept=[0.7, 0])
    model = coach.train(VILLAGE, team, 250, advice="actions", cost=0.02, progress=False)
    assert model.settings["p_accept"] == pytest.approx([0.7, 0], abs=0.12)
    coached = coach.evaluate(coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 300), model), team, 300)
    assert coach.compare(coached, coach.evaluate(VILLAGE, inner, 300))["objective"] > 0.3
    told = (coached.episodes.advised_actions >= 0).sum(axis=0)
    assert told[1] < 0.05 * told[0]


def test_the_saved_model_coaches_without_torch(tmp_path):
    ridge_model().save(path := tmp_path / "ridge.npz")
    team, loaded = agents.heeding(Climbers(), RIDGE), coach.load(path, RIDGE)
    assert same_episodes(*(teamenvs.record(coach.CoachWrapper(Ridge(), m), team, 5) for m in (loaded, ridge_model())))
    assert loaded.settings == ridge_model().settings
    village_model().save(path)
    program = (
        "import sys; sys.modules['torch'] = None; import coach, teamenvs; model = coach.load(sys.argv[1]); "
        "print(model, coach.CoachWrapper(teamenvs.TeamEnv(model.task), model).reset()[1]['agent_0']['advised_action'])"
    )
    said = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True).stdout
    assert "stays silent" in said and said.endswith(" -1\n")


def test_a_coach_that_is_not_clearly_better_stays_silent():
    env = coach.CoachWrapper(teamenvs.make_vec(VILLAGE, 5), village_model(), delta=-200)
    assert village_model().settings["training"]["is_silent"]
    assert not coach.evaluate(env, wanderers(VILLAGE), 5).messages.any()


def test_a_team_that_never_follows_advice_is_refused_early():
    steps = []
    team = teamenvs.policy_team(lambda obs: steps.append(len(obs)) or obs.argmax(axis=1) % 2, batched=True)
    with pytest.raises(InputError, match=r"agents\.heeding"):
        coach.train(VILLAGE, team, 100_000, progress=False)
    assert sum(steps) < 2 * VILLAGE.horizon * 3000


def test_members_who_leave_and_actions_that_they_lack_are_not_advised(tmp_path):
    task = errands_task()
    team = agents.heeding(Runners(listens=False), task)
    with pytest.warns(UserWarning, match="stay silent"):
        model = coach.train(task, team, 40, advice="actions", cost=50, progress=False)
    model.save(tmp_path / "model.npz")
    model = coach.load(tmp_path / "model.npz", task)
    model.trained_critic.is_silent = False
    result = coach.evaluate(coach.CoachWrapper(Errands(), model, delta=-99), team, 20)
    played = result.episodes
    is_told = played.advised_actions >= 0
    assert is_told.any(axis=0).all() and (played.actions == played.advised_actions)[is_told].all()
    assert (played.advised_actions[:, [0, 2]] < 4).all() and not played.acted[played.action_rows].all()
    assert coach.compare(result, coach.evaluate(task, team, 20))["messages"] > 0


def test_heeding_plays_advice_at_its_rate_whatever_the_batch():
    single, batch = (
        nudged(env, 40, p_accept=0.5) for env in (teamenvs.TeamEnv(VILLAGE), teamenvs.make_vec(VILLAGE, 7))
    )
    assert same_episodes(single.episodes, batch.episodes)
    assert batch.replaced.mean() == pytest.approx(0.5 / 3 / 2, rel=0.25)


def test_a_controller_plays_out_an_intent_in_somebody_elses_env():
    task, calls = errands_task(), []

    def controller(seen, intent):
        calls.append(intent)
        return None if len(calls) % 3 == 0 else 1

    env = coach.CoachWrapper(Errands(), trained_model(), advisable=["zoe"])
    result = coach.evaluate(env, agents.heeding(Runners(listens=False), task, controller=controller), 20)
    played = result.episodes
    assert round(result.replaced @ played.totals(played.acted.sum(axis=1))) >= len(calls) - len(calls) // 3 > 0
    assert (played.actions[played.advice >= 0] == 1).mean() > 0.6
    with pytest.raises(InputError, match="controller"):
        teamenvs.record(env, agents.heeding(Runners(listens=False), task), 1)


def test_the_share_replaced_is_what_the_script_played():
    team, env = agents.heeding(wanderers(VILLAGE), VILLAGE), teamenvs.make_vec(VILLAGE, 10)
    result = coach.evaluate(coach.CoachWrapper(env, fitted(VILLAGE)), team, 10)
    assert result.replaced.any()
    assert np.allclose(result.replaced, team.steps_taken_over(10).mean(axis=1) / result.episodes.lengths)
    assert np.isnan(coach.evaluate(coach.CoachWrapper(env, fitted(VILLAGE)), wanderers(VILLAGE), 10).replaced).any()


@pytest.mark.parametrize("name", ["village.csv", "ridge.npz"])
def test_files_keep_advised_actions(name, tmp_path):
    if name.endswith("csv"):
        played = nudged(teamenvs.make_vec(VILLAGE, 3)).episodes
    else:
        played = teamenvs.record(coach.CoachWrapper(Ridge(), ridge_model()), agents.heeding(Climbers(), RIDGE), 3)
    teamenvs.write_episodes(played, tmp_path / name)
    again = teamenvs.Episodes.concatenate([teamenvs.read_episodes(tmp_path / name, played.task)[i] for i in range(3)])
    assert np.array_equal(again.advised_actions, played.advised_actions) and again.interventions.all()
    assert again.to_frame()["advised_action_1"].count() == (played.advised_actions[:, 1] >= 0).sum()


def test_replays_and_plots_show_advised_actions(tmp_path):
    episode = nudged(teamenvs.TeamEnv(VILLAGE), 1).episodes
    marks = plot_actions(episode).axes[1].collections[0].get_offsets()
    assert marks.tolist() == [[step, 2] for step in np.flatnonzero(episode.advised_actions[:, 1] >= 0)]
    save_replay(episode, tmp_path / "told.gif", village_model())
    episode.advised_actions[:] = -1
    save_replay(episode, tmp_path / "untold.gif", village_model())
    assert (tmp_path / "told.gif").read_bytes() != (tmp_path / "untold.gif").read_bytes()


def test_the_coach_reads_the_state_or_else_observations_with_images_shrunk():
    class Pictured(Ridge):
        def observe(self):
            return {agent: (np.full((80, 60, 3), at, np.uint8), "go up") for agent, at in self.heights.items()}

    class Stated(Pictured):
        def state(self):
            return np.array([*self.heights.values()]) + 0.5

    still = type("Still", (), {"reset": lambda *_: None, "act": lambda _, obs, infos: dict.fromkeys(obs, BACK)})()
    pictured, stated = (teamenvs.record(teamenvs.ExternalTask(env, horizon=3), still, 4) for env in (Pictured, Stated))
    assert stated.states.shape[1] == 2 + 6 and pictured.states.shape[1] == 2 * 20 * 15 * 3 + 6
    rows = stated.action_rows
    assert (
        np.array_equal(pictured.states[rows][:, [0, 900]] + 0.5, stated.states[rows, :2])
        and pictured.states[:, 0].any()
    )


def test_misuse_is_named():
    played, team = nudged(teamenvs.TeamEnv(VILLAGE)).episodes, agents.heeding(Climbers(), RIDGE)
    for call, message in [
        (lambda: coach.CoachWrapper(Ridge(), ridge_model(), member_cost=0.1), "trained at a member_cost of 0.5"),
        (lambda: coach.CoachWrapper(teamenvs.TeamEnv(VILLAGE), village_model(), "plan"), "advises intents"),
        (lambda: coach.CoachWrapper(Ridge(), ridge_model(), delay=2), "cannot value a delay"),
        (lambda: coach.infer(village_model(), played), "advises actions"),
        (lambda: coach.fit(played), "were advised"),
        (lambda: coach.fit(teamenvs.record(RIDGE, team, 2)), "names none"),
        (lambda: coach.train(RIDGE, team, advice="intents"), "coach.fit"),
        (lambda: coach.train(RIDGE, team, advice="action"), "actions"),
        (lambda: agents.heeding(team, RIDGE, controller=3), "controller"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
