"""Tables, comparisons, plots and what a notebook shows."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import agents
import coach
import teamenvs
from coach.experiments import plot_beliefs, plot_policy, save_replay
from teamenvs import InputError
from tests.support import ROOT, SHED, VILLAGE, fitted


@pytest.fixture(scope="module")
def scores():
    env, team = teamenvs.make_vec(SHED, 200), agents.scripted_team(SHED)
    return [coach.evaluate(each, team, 200) for each in (coach.CoachWrapper(env, fitted(SHED), "once", cost=0.5), env)]


def test_a_frame_of_episodes_is_their_file_with_rewards(scores, tmp_path):
    episodes = scores[0].episodes
    frame = episodes.to_frame()
    teamenvs.write_episodes(episodes, tmp_path / "all.csv")
    assert frame.drop(columns="reward").to_csv(index=False, lineterminator="\n") == (tmp_path / "all.csv").read_text()
    np.testing.assert_array_equal(frame.groupby("episode", sort=False).reward.sum(), episodes.returns)


def test_a_frame_of_a_data_set_has_its_continuous_actions():
    actions = np.arange(12.0).reshape(3, 2, 2)
    frame = teamenvs.Episodes.from_arrays([np.ones((3, 2, 5))], [actions], num_intents=2).to_frame()
    assert frame.action_1_0[:3].tolist() == [2, 6, 10]


def test_frames_of_results(scores):
    coached = scores[0]
    frame = coached.to_frame()
    pd.testing.assert_series_equal(frame.objective, frame.reward - 0.5 * frame.interventions, check_names=False)
    inference = coach.infer(fitted(SHED), coached.episodes)
    joined = inference.to_frame().merge(coached.episodes.to_frame(), on=["episode", "step"])
    assert len(joined) == frame.steps.sum()
    np.testing.assert_array_equal(joined.p_1_truck, inference.beliefs[coached.episodes.action_rows, 1, 2])
    assert (joined.likeliest_0 == joined.intent_0).mean() > 0.8


def test_a_comparison_is_paired(scores):
    coached, uncoached = scores
    shifted = coach.Evaluation(coached.reward + 2, coached.interventions, coached.objective + 2, coached.episodes)
    assert [coach.compare(shifted, coached)[name] for name in ("objective", "objective_ci95")] == [2, 0]
    gains, found = coached.objective - uncoached.objective, coach.compare(coached, uncoached)
    assert found["objective"] == pytest.approx(gains.mean())
    assert found["objective_ci95"] == pytest.approx(stats.t.ppf(0.975, len(gains) - 1) * pd.Series(gains).sem())
    for other in coach.evaluate(SHED, agents.scripted_team(SHED), 3), coached.summary():
        with pytest.raises(InputError, match="compare"):
            coach.compare(coached, other)


def test_the_plot_of_beliefs_shows_the_filter_the_advice_and_the_truth(scores):
    episode = scores[0].episodes[0]
    axes = plot_beliefs(fitted(SHED), episode).axes[1]
    beliefs = coach.infer(fitted(SHED), episode).beliefs_before_advice
    np.testing.assert_array_equal(axes.images[0].get_array(), beliefs[:-1, 1].T)
    advice, truth = (points.get_offsets() for points in axes.collections)
    assert advice.tolist() == [[0, episode.advice[0, 1]]]
    assert truth[:, 1].tolist() == episode.intents[:-1, 1].tolist()
    with pytest.raises(InputError, match="one episode"):
        plot_beliefs(fitted(SHED), scores[0].episodes)


@pytest.mark.parametrize("task", [SHED, VILLAGE], ids=["shed", "village"])
def test_the_arrows_of_a_policy_point_to_the_target(task):
    figure = plot_policy(fitted(task))
    arrows = figure.axes[0].collections[0]
    steps, way = np.column_stack([arrows.U, arrows.V]), task.target(0) - arrows.get_offsets()
    lengths = np.linalg.norm(steps, axis=1)
    assert lengths[(steps * way).sum(axis=1) > 0].sum() > 0.7 * lengths.sum()
    assert Image.open(io.BytesIO(figure._repr_png_())).width > 500


def test_a_replay_has_a_frame_for_each_row(scores, tmp_path):
    episode = scores[0].episodes[0]
    save_replay(episode, tmp_path / "replay.gif", fitted(SHED))
    with Image.open(tmp_path / "replay.gif") as replay:
        assert replay.n_frames == len(episode.states)


def test_what_a_notebook_shows(scores):
    assert "2 agent(s)" in repr(SHED)
    assert Image.open(io.BytesIO(SHED._repr_png_())).width >= 448
    assert "pooled" in repr(fitted(SHED))
    assert f"objective {scores[0].objective.mean():.3f} +- " in repr(scores[0])
    assert "accuracy 0." in repr(coach.infer(fitted(SHED), scores[0].episodes))


def test_the_version_is_one():
    version = teamenvs.__version__
    done = subprocess.run([sys.executable, "-m", "coach", "--version"], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["teamcoach", version] == ["teamcoach", coach.__version__]
    assert agents.__version__ == version
    assert f"version: {version}\n" in (ROOT / "CITATION.cff").read_text()


def test_help_loads_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "coach", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "cross-play" in done.stdout
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr
