import weakref
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageSequence

import agents
import coach
import teamenvs
from coach.experiments import replay
from coach.experiments.gif import write_gif
from coach.experiments.replay_frames import Moment, paint_frame


def test_a_gif_is_written_a_frame_at_a_time_and_reads_back_whole(tmp_path):
    def picture(step):
        pixels = np.zeros((20, 30, 3), np.uint8)
        pixels[5:9, step // 2 : step // 2 + 4] = 255, 0, 0  # Every other frame repeats the one before.
        return pixels

    made = []

    def frames():
        for step in range(12):
            assert sum(frame() is not None for frame in made) <= 2
            made.append(weakref.ref(frame := Image.fromarray(picture(step))))
            yield frame

    write_gif(tmp_path / "a.gif", frames(), range(100, 220, 10), [Image.fromarray(picture(0))])
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["loop"]) == (12, 0)
        for step, frame in enumerate(ImageSequence.Iterator(gif)):
            np.testing.assert_array_equal(frame.convert("RGB"), picture(step))
            assert frame.info["duration"] == 100 + 10 * step


def test_a_large_teams_beliefs_and_advice_show_on_the_board_and_in_each_members_row():
    task, nobody = teamenvs.load_task("county"), np.full(16, -1)
    plain = Moment(task.starts()[0][0], "", "", "", np.full((16, 32), 1 / 32), nobody, nobody, True)

    def changed(viewer=None, **changes):
        one, other = (np.asarray(paint_frame(task, each, viewer)) for each in (plain, plain._replace(**changes)))
        board, panel = np.split((one != other).any(axis=2), [len(one)], axis=1)
        return board.any(), np.flatnonzero(panel.any(axis=1))

    rows = []
    for member in (0, 15):
        beliefs, advice = plain.beliefs.copy(), nobody.copy()
        beliefs[member], advice[member] = np.eye(32)[7], 7
        (has_line, believed), (has_arrow, advised) = changed(beliefs=beliefs), changed(advice=advice)
        assert has_line
        assert has_arrow
        assert abs(believed.mean() - advised.mean()) < 3
        assert np.ptp(advised) >= 18  # Pixels: large enough to read.
        rows.append(advised.mean())
    assert rows[0] < rows[1]
    assert not changed(viewer=0, beliefs=beliefs, advice=advice)[0]


def test_a_replay_shows_what_the_coach_believed_and_expected_in_play(tmp_path, monkeypatch):
    team, moments = agents.scripted_team("flood", p_accept=0.5), []
    model = coach.fit(teamenvs.record("flood", team, 100))
    env, decisions = coach.CoachWrapper(teamenvs.TeamEnv("flood"), model), []
    watching = SimpleNamespace(reset=team.reset, act=lambda *seen: decisions.append(env.decision) or team.act(*seen))
    episode = teamenvs.record(env, watching, 1, seed=3)
    monkeypatch.setattr(replay, "write_gif", lambda path, frames, *_: moments.extend(frames))
    monkeypatch.setattr(replay, "paint_frame", lambda task, moment, viewer: moment)
    replay.save_replay(episode, tmp_path / "flood.gif", model)
    assert episode.interventions[0] > 1 and len(moments) == len(decisions) + 1
    for moment, decision in zip(moments, decisions, strict=False):
        assert np.allclose(moment.beliefs, decision.belief)
        assert moment.detail == f"best advice would gain {max(decision.gain, 0):.2f}"
