"""One model, fitted on training maps, coaches others."""

import numpy as np
import pytest
from PIL import Image

import agents
import coach
import teamenvs
from coach.experiments.replay import save_replay
from teamenvs import InputError, yard_v0
from tests.support import fitted, same_episodes

pytestmark = pytest.mark.xdist_group("yard")
UNSEEN = yard_v0.make_task(maps=range(10**6, 10**12))


def coached(model, strategy=None, episodes=80, task=UNSEEN):
    env = coach.CoachWrapper(teamenvs.make_vec(task, episodes), model, strategy)
    return teamenvs.record(env, agents.scripted_team("yard"), episodes, seed=1)


def test_the_coach_beats_the_baselines_on_unseen_maps():
    played = [coached(fitted("yard"), strategy) for strategy in (None, "dispatcher", "once", "none")]
    best, *others = (each.returns - 0.2 * each.interventions for each in played)
    for other in others:
        assert (best - other).mean() > 3 * (best - other).std() / len(best) ** 0.5
    assert same_episodes(played[-1], teamenvs.record(UNSEEN, agents.scripted_team(UNSEEN), 80, seed=1))
    assert coach.infer(fitted("yard"), played[-1]).accuracy > 0.8


def test_a_saved_model_keeps_its_maps_and_serves_a_drawn_one(tmp_path):
    fitted("yard").save(tmp_path / "model.npz")
    model, drawn = coach.load(tmp_path / "model.npz"), teamenvs.generate_layout("yard", 10**9)
    assert model.task.maps == range(1000)
    assert same_episodes(*(coached(each, episodes=3, task=drawn) for each in (model, fitted("yard"))))
    with pytest.raises(InputError, match="they differ in num_agents"):
        coach.CoachWrapper(yard_v0.parallel_env(agents=5), model)


def test_results_that_are_kept_tell_sets_of_maps_apart():
    tasks = [yard_v0.make_task(maps=maps) for maps in (range(1000), range(1001), [0, 1], [0, 2])]
    tasks += [teamenvs.load_task(teamenvs.generate_layout("yard", seed)) for seed in (0, 1)]
    assert len({task.fingerprint() for task in tasks}) == 1
    assert len({task.fingerprint(with_horizon=True) for task in tasks}) == len(tasks)
    assert teamenvs.load_task("yard").fingerprint(with_horizon=True) == tasks[0].fingerprint(with_horizon=True)


def test_a_replay_draws_the_map_in_its_file(tmp_path):
    teamenvs.write_episodes(coached(fitted("yard"), episodes=2), tmp_path / "play.csv")
    episodes, frames = teamenvs.read_episodes(tmp_path / "play.csv", "yard"), []
    for index in range(2):
        episode = episodes[index]
        columns = [getattr(episode, name)[:2].copy() for name in ("states", "actions", "intents", "advice", "rewards")]
        for column in columns[1:4]:
            column[-1] = -1
        start = teamenvs.Episodes(episode.task, ("0",), np.array([0, 2]), *columns)
        save_replay(start, tmp_path / "replay.gif", fitted("yard"))
        with Image.open(tmp_path / "replay.gif") as image:
            frames.append(np.asarray(image.convert("L"))[:, : image.height])
        corners = (np.arange(11) + 0.12) * len(frames[-1]) / 11
        is_dark = frames[-1][np.ix_(*[corners.astype(int)] * 2)] < 128
        walls = np.array([list(row) for row in episode.task.describe(episode.states[0]).splitlines()[:11]]) == "#"
        assert (is_dark == walls).mean() > 0.93  # Arrows cross a few cells.
    assert not np.array_equal(*frames)
