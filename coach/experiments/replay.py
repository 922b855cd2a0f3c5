"""An episode as an animated GIF, beside what the coach believed, advised and expected."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import coach
from coach.advising.settings import settings_for
from coach.advising.strategies import Strategy, default_strategy, make_decider
from coach.experiments.gif import write_gif
from coach.experiments.replay_frames import Moment, paint_frame
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.filtering import BatchFilter
from coach.model import model_for
from teamenvs import Episodes
from teamenvs.common.errors import check_count
from teamenvs.common.files import PathLike
from teamenvs.data.episodes import check_one_episode
from teamenvs.task import NONE, with_rules

_STEP_MS, _PAUSE_MS = 250, 1800


class _Explanation(NamedTuple):
    beliefs: np.ndarray  # [R, A, X], before advice
    advice: np.ndarray  # [R, A]: what this coach would say, whatever was said
    gains: np.ndarray  # [R]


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
    is_advised = ((episode.advice != NONE) | (episode.advised_actions != NONE)).any(axis=1)
    explanation = None if model is None else _explain(episode, is_advised, model, strategy, p_accept)
    task, rows = with_rules(episode.task, "a replay"), range(len(episode.states))
    of_actions = bool((episode.advised_actions != NONE).any()) if model is None else model.advises == "actions"
    pauses = is_advised & (not of_actions)  # Advised actions are too many to stop for.
    durations = np.where(pauses | (episode.actions[:, 0] == NONE), _PAUSE_MS, _STEP_MS).tolist()

    def frame(row: int) -> Image.Image:
        return paint_frame(task, _moment(episode, row, explanation, of_actions), viewer)

    samples = [frame(row) for row in (0, int(is_advised.argmax()), len(rows) // 2, rows[-1])]
    write_gif(path, map(frame, rows), durations, samples)


def _explain(
    episode: Episodes, is_advised: np.ndarray, model: coach.Model, strategy: Strategy | None, p_accept: PAccept
) -> _Explanation:
    strategy = default_strategy(model) if strategy is None else strategy
    task, steps_in_all = episode.task, max(episode.task.horizon, int(episode.lengths[0]))
    decide = make_decider(model_for(model, task, steps_in_all), strategy, settings_for(model, strategy, p_accept))
    live = BatchFilter(model, 1, acceptance_prior(model, p_accept)) if model.advises == "intents" else None
    steps, known = [], dict[str, Any](belief=np.zeros((1, task.num_agents, 0)))
    for rows in np.arange(len(episode.states))[:, None]:  # A step at a time, as in play: a strategy may remember.
        if live:
            live.observe(episode.states[rows], episode.actions[rows - 1], rows == 0)
            known = {name: getattr(live, name) for name in ("belief", "acceptance", "belief_if_ignored")}
        view = coach.View(
            episode.states[rows], steps_left=steps_in_all - rows, first=rows == 0, task=task,
            interventions=is_advised[: rows[0]].sum(keepdims=True), **known,
        ).copy()  # fmt: skip
        steps.append((view.belief, *decide(view)))
        if live:
            live.advise(episode.advice[rows].astype(np.int64))
    return _Explanation(*map(np.concatenate, zip(*steps, strict=True)))


def _moment(episode: Episodes, row: int, explanation: _Explanation | None, of_actions: bool) -> Moment:
    advice, is_last = (episode.advised_actions if of_actions else episode.advice)[row], row == len(episode.states) - 1
    is_given = bool((advice != NONE).any())
    headline, detail = "The episode is over" if is_last else "The coach advises" if is_given else "No advice", ""
    if explanation is not None and not is_last:
        if not is_given and (explanation.advice[row] != NONE).any():
            headline, advice = "The coach would advise", explanation.advice[row]
        detail = f"best advice would gain {max(explanation.gains[row], 0):.2f}"
    title = f"Step {row}    Reward {episode.rewards[:row].sum():g}"
    beliefs = None if explanation is None else explanation.beliefs[row]
    chosen = (episode.actions if of_actions else episode.intents)[row]
    return Moment(episode.states[row], title, headline, detail, beliefs, chosen, advice, is_given, of_actions)
