"""The cloning learner, and its clones."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

import agents
import coach
import teamenvs
from coach.learning.fitting import learner_for
from teamenvs import Episodes, InputError, kitchen_v0
from teamenvs.data.hindsight import hindsight_labels
from tests.support import ROOT, VILLAGE, reference, scripted_episodes


@cache
def games():
    return kitchen_v0.read_games(pd.read_csv(reference("kitchen/people.csv.gz")), "forced_coordination")


@cache
def model():
    return coach.fit(games()[:4], max_updates=400)


def test_only_labels_by_hindsight_make_it_the_default():
    for task in "cramped_room", VILLAGE:
        episodes = teamenvs.record(task, agents.scripted_team(task), 4)
        assert learner_for(episodes) == learner_for(episodes.keep_labels(0)) != "cloning"
    episodes = teamenvs.record("cramped_room", agents.scripted_team("cramped_room"), 4)
    episodes.intents[episodes.row_steps > 300] = -1
    assert learner_for(episodes) != "cloning"
    episodes.intents[:] = hindsight_labels(episodes)
    assert learner_for(episodes) == learner_for(episodes.keep_labels(0.5)) == "cloning"


def test_it_reads_pairs_that_it_never_saw():
    """A lookup table of loads and pots has 0.6."""
    result = coach.infer(model(), games()[4:])
    assert result.accuracy > 0.9 and result.log_likelihood > -1
    assert coach.accuracy(result.smoothed, games()[4:]) > result.accuracy


def test_it_remembers_what_no_state_shows():
    """A member's intent is its action of three steps ago."""

    def log(seed):
        actions = np.random.default_rng(seed).integers(3, size=(10, 50, 2))
        return Episodes.from_arrays(np.zeros((10, 50, 2, 1)), actions, np.roll(actions, 3, axis=1))

    assert coach.infer(coach.fit(log(0), "cloning"), log(1)).accuracy > 0.93


def test_the_filter_believes_what_the_network_predicts_live_or_not():
    game, behaviour = games()[5], model().behaviour
    expected = behaviour.predict(game.states, behaviour.network.history.of(game)).intents
    assert np.allclose(coach.infer(model(), game).beliefs, expected, atol=1e-6)
    live = coach.Filter(model())
    found = [live.reset(game.states[0])] + [live.step(game.actions[row], game.states[row + 1]) for row in range(150)]
    assert np.allclose(found, expected[:151], atol=1e-6)


def test_clones_cook_keep_their_intents_and_play_alike_in_any_batch():
    def play(size):
        env = teamenvs.make_vec(model().task, size, max_cycles=250)
        return teamenvs.record(env, coach.LearnedTeam(model(), env), 16, seed=3)

    played = play(16)
    assert played.returns.mean() > 8  # Random cooks serve nothing here.
    assert (played.actions == play(8).actions).all()
    assert (played.intents == hindsight_labels(played))[hindsight_labels(played) >= 0].mean() > 0.75


def test_a_clone_takes_advice():
    """Seat 0 fills the two pots. Told which, it goes there."""
    env = teamenvs.make_vec(task := model().task, 32, max_cycles=300)
    pots, team, shares = [task.intents.index("pot_1"), task.intents.index("pot_2")], coach.LearnedTeam(model(), env), []
    for pot in pots:
        team.reset(0)
        (obs, infos), filled = env.reset(seed=0), []
        while len(filled) < 120:
            before = env.world.states.copy()
            holds_onion = before[:, list(task.fields).index("load_0")] == 1
            actions = team.act(obs, {**infos, "advice": np.where(holds_onion[:, None], [pot, -1], -1)})
            obs, *_, infos = env.step(actions)
            filled.append(task.completions(before, actions, env.world.states)[:, 0])
        shares.append(np.sum(np.equal(filled, pot)) / np.isin(filled, pots).sum())
    assert min(shares) > 0.75


def test_a_clone_plays_beside_a_published_agent():
    env = teamenvs.make_vec(model().task, 16)
    agent = agents.overcooked_team(reference("kitchen/ppo_bc_forced_coordination_agent"), model().task)
    assert teamenvs.record(env, teamenvs.mixed_team([agent, coach.LearnedTeam(model(), env)]), 16).returns.mean() > 20


def test_the_commands_work_on_whole_games_and_only_fitting_needs_torch(tmp_path):
    teamenvs.write_episodes(games()[5], tmp_path / "games.csv")
    model().save(tmp_path / "model.npz")
    script = "import sys; sys.modules['torch'] = None; import runpy; runpy.run_module('coach', run_name='__main__')"
    command = [sys.executable, "-c", script, "infer", tmp_path / "model.npz", tmp_path / "games.csv", "--json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert json.loads(done.stdout)["accuracy"] == coach.infer(model(), games()[5]).accuracy


def test_it_needs_labels_or_completions_and_discrete_actions():
    assert coach.fit(scripted_episodes(VILLAGE, 40), "cloning", ignore_labels=True, max_updates=1).learner == "cloning"
    seen = np.zeros((1, 5, 2, 1))
    with pytest.raises(InputError, match="needs labels"):
        coach.fit(Episodes.from_arrays(seen, np.ones((1, 5, 2), int), num_intents=2), "cloning")
    with pytest.raises(InputError, match="discrete actions"):
        coach.fit(Episodes.from_arrays(seen, seen + 0.5, num_intents=2), "cloning")
