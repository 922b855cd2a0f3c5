"""An episode as an animated GIF, beside what the coach believed, advised and expected."""

import numpy as np
from PIL import Image

import coach
from coach.advising.settings import make_coach
from coach.advising.strategies import Strategy
from coach.experiments.gif import write_gif
from coach.experiments.replay_frames import Moment, paint_frame
from coach.learning.acceptance import PAccept
from teamenvs import Episodes, World
from teamenvs.common.errors import check_count
from teamenvs.common.files import PathLike
from teamenvs.data.episodes import check_one_episode
from teamenvs.task import NONE, with_rules

_STEP_MS, _PAUSE_MS = 250, 1800


def save_replay(
    episode: Episodes,
    path: PathLike,
    model: coach.Model | None = None,
    strategy: Strategy | None = None,
    p_accept: PAccept = None,
    viewer: int | None = None,
) -> None:
    """Draw an episode as an animated GIF, with the advice, about intents or actions, that it recorded.

    Args:
        episode: one episode, such as `episodes[0]`.
        path: the file to write.
        model: adds the coach's beliefs, the gain that it expected, and the advice that it would have given.
        strategy: that coach's, as for `CoachWrapper`.
        p_accept: likewise.
        viewer: the index of an agent, to draw only what it sees.

    Raises:
        InputError: for more than one episode, or a model of another task.
        UnsupportedError: if the task cannot be drawn.
    """
    check_one_episode("save_replay", episode)
    if viewer is not None:
        check_count("viewer", viewer, 0, episode.task.num_agents - 1)
    task, rows = with_rules(episode.task, "a replay"), range(len(episode.states))
    is_advised = ((episode.advice != NONE) | (episode.advised_actions != NONE)).any(axis=1)
    explanation = None if model is None else _explain(episode, model, strategy, p_accept)
    of_actions = bool((episode.advised_actions != NONE).any()) if model is None else model.advises == "actions"
    pauses = is_advised & (not of_actions)  # Advised actions are too many to stop for.
    durations = np.where(pauses | (episode.actions[:, 0] == NONE), _PAUSE_MS, _STEP_MS).tolist()

    def frame(row: int) -> Image.Image:
        return paint_frame(task, _moment(episode, row, explanation, of_actions), viewer)

    samples = [frame(row) for row in (0, int(is_advised.argmax()), len(rows) // 2, rows[-1])]
    write_gif(path, map(frame, rows), durations, samples)


def _explain(episode: Episodes, model: coach.Model, strategy: Strategy | None, p_accept: PAccept) -> coach.Decision:
    """Take a coach through the episode as in play, but let it say what was recorded. Return each row's decision."""
    world = World(episode.task, episode.states[:1].copy(), max(episode.task.horizon, len(episode.states) - 1), False)
    watcher, steps = make_coach(world, model, strategy, p_accept=p_accept), []
    world.rng.start(1)
    world.is_over = False
    for row, said in enumerate(episode.advice if model.advises == "intents" else episode.advised_actions):
        world.states[:], world.actions[:] = episode.states[row], episode.actions[row - 1]
        world.first[:], world.steps_left[:] = row == 0, world.max_cycles - row
        watcher.see()
        steps.append((watcher.view.belief.copy(), watcher.decide().copy(), watcher.latest[1].copy()))
        watcher.say(said[None].astype(np.int64))
    return coach.Decision(*map(np.concatenate, zip(*steps, strict=True)))


def _moment(episode: Episodes, row: int, explanation: coach.Decision | None, of_actions: bool) -> Moment:
    advice, is_last = (episode.advised_actions if of_actions else episode.advice)[row], row == len(episode.states) - 1
    is_given = bool((advice != NONE).any())
    headline, detail = "The episode is over" if is_last else "The coach advises" if is_given else "No advice", ""
    if explanation is not None and not is_last:
        if not is_given and (explanation.advice[row] != NONE).any():
            headline, advice = "The coach would advise", explanation.advice[row]
        detail = f"best advice would gain {max(explanation.gain[row], 0):.2f}"
    title = f"Step {row}    Reward {episode.rewards[:row].sum():g}"
    beliefs = None if explanation is None else explanation.belief[row]
    chosen = (episode.actions if of_actions else episode.intents)[row]
    return Moment(episode.states[row], title, headline, detail, beliefs, chosen, advice, is_given, of_actions)
