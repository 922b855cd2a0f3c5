"""An episode as an animated GIF, beside what the coach believed, advised and expected."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

import coach
from coach.advising.contract import Strategy
from coach.advising.strategies import make_decider, make_settings
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.inference import follow
from coach.model import model_for
from teamenvs import Episodes, Task
from teamenvs._core.errors import check_count
from teamenvs._core.files import PathLike, replacing
from teamenvs.drawing.raster import paint
from teamenvs.drawing.scene import GREY, INK, WHITE, YELLOW, Scene, Shape, agent_colour, circle, label, placed, rect
from teamenvs.task import NONE, with_rules

_BOARD, _PANEL, _PIXELS = 10.0, 6.0, 720
_MIDDLE, _BAR_LEFT, _BAR_RIGHT = _BOARD + _PANEL / 2, _BOARD + 2.5, _BOARD + 5.2
_ROWS_TOP, _ROWS_BOTTOM = 2.7, 9.3
_TRACK = "#eceef1"
_STEP_MS, _PAUSE_MS = 250, 1800


class _Explanation(NamedTuple):
    beliefs: np.ndarray  # [R, A, X], before advice
    advice: np.ndarray  # [R, A]: what this coach would say, whatever was said
    gains: np.ndarray  # [R]


def save_replay(
    episode: Episodes,
    path: PathLike,
    model: coach.Model | None = None,
    strategy: Strategy = "plan",
    p_accept: PAccept = None,
    viewer: int | None = None,
) -> None:
    """Draw one episode with the advice and intents that it recorded and, given a model, the coach's view of it."""
    if viewer is not None:
        check_count("viewer", viewer, 0, episode.task.num_agents - 1)
    explanation = None if model is None else _explain(episode, model, strategy, p_accept)
    frames = [paint(_frame(episode, row, explanation, viewer), _PIXELS) for row in range(len(episode.states))]
    is_advised = (episode.advice != NONE).any(axis=1)
    durations = np.where(is_advised | (episode.actions[:, 0] == NONE), _PAUSE_MS, _STEP_MS).tolist()

    # One palette for all frames is quick, and lets the file store only what changes.
    samples = [np.asarray(frames[row]) for row in (0, int(is_advised.argmax()), len(frames) // 2, -1)]
    palette = Image.fromarray(np.vstack(samples)).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with replacing(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)


def _explain(episode: Episodes, model: coach.Model, strategy: Strategy, p_accept: PAccept) -> _Explanation:
    task, prior = episode.task, acceptance_prior(model, p_accept)
    decide = make_decider(
        model_for(model, task), strategy, make_settings(task, strategy, None, prior.likeliest.tolist())
    )
    steps = []
    for rows, live in follow(model, episode, prior):  # A step at a time, as in play: a strategy may remember.
        view = coach.View(
            episode.states[rows], live.belief, task.horizon - rows, live.interventions, first=rows == 0, task=task,
            acceptance=live.acceptance, belief_if_ignored=live.belief_if_ignored,
        ).copy()  # fmt: skip
        steps.append((view.belief, *decide(view)))
        live.advise(episode.advice[rows].astype(np.int64))
    return _Explanation(*map(np.concatenate, zip(*steps, strict=True)))


def _frame(episode: Episodes, row: int, explanation: _Explanation | None, viewer: int | None) -> Scene:
    task, advice = with_rules(episode.task, "a replay"), episode.advice[row]
    board = task.scene(episode.states[row], viewer)
    rings = [
        circle(*target, 0.055 * max(board.width, board.height) + 0.08 * (member + 1), "", agent_colour(member), 0.06)
        for member, intent in enumerate(advice)
        if intent != NONE and (target := task.target(intent))
    ]
    figures = _fitted([*board.figures, *rings], board.width, board.height)
    figures.append(label(_MIDDLE, 0.55, f"Step {row}    Reward {episode.rewards[:row].sum():g}", 0.44))

    is_advised, is_last = (advice != NONE).any(), row == len(episode.states) - 1
    figures.append(rect(_BOARD + 0.4, 1.1, _BOARD + _PANEL - 0.4, 2.4, YELLOW if is_advised else _TRACK, 0.25))
    headline = "The episode is over" if is_last else "The coach advises" if is_advised else "No advice"
    if explanation is None or is_last:
        figures.append(label(_MIDDLE, 1.75, headline, 0.42))
    else:
        if not is_advised and (explanation.advice[row] != NONE).any():
            headline, advice = "The coach would advise", explanation.advice[row]
        gain = f"best advice would gain {max(explanation.gains[row], 0):.2f}"
        figures += [label(_MIDDLE, 1.5, headline, 0.42), label(_MIDDLE, 2.02, gain, 0.33)]

    heights, size = _rows(task)
    for member, ys in enumerate(heights):
        for intent, y in enumerate(ys[1:]):
            if explanation is not None and (belief := explanation.beliefs[row, member, intent]) > 0.005:
                right = _BAR_LEFT + belief * (_BAR_RIGHT - _BAR_LEFT)
                figures.append(rect(_BAR_LEFT, y - 0.3 * size, right, y + 0.3 * size, agent_colour(member)))
            if intent == advice[member]:
                fill = YELLOW + "70" if is_advised else ""
                figures.append(rect(_BOARD + 0.4, y - size / 2, _BAR_RIGHT + 0.1, y + size / 2, fill, 0.1, INK))
            if intent == episode.intents[row, member]:
                figures.append(circle(_BAR_RIGHT + 0.35, y, 0.2 * size, INK))
    backdrop = _backdrop(task, board.backdrop, board.width, board.height, explanation is not None)
    return Scene(_BOARD + _PANEL, _BOARD, backdrop, tuple(figures))


def _fitted(shapes: Sequence[Shape], width: float, height: float) -> list[Shape]:
    """Centre a board's shapes in the square on the left."""
    scale = _BOARD / max(width, height)
    return placed(shapes, (_BOARD - scale * width) / 2, (_BOARD - scale * height) / 2, scale)


def _rows(task: Task) -> tuple[np.ndarray, float]:
    """Return the y [A, 1 + X] of each member's name and intents, and the height of a row."""
    shape = task.num_agents, 1 + len(task.intents)
    size = min((_ROWS_BOTTOM - _ROWS_TOP) / np.prod(shape), 0.6)
    return _ROWS_TOP + size * (np.arange(np.prod(shape)).reshape(shape) + 0.5), float(size)


@lru_cache(maxsize=1)
def _backdrop(
    task: Task, board: tuple[Shape, ...], width: float, height: float, has_beliefs: bool
) -> tuple[Shape, ...]:
    heights, size = _rows(task)
    legend = "bars: the coach's belief    dot: true intent" if has_beliefs else "dot: true intent"
    shapes = [*_fitted(board, width, height), rect(_BOARD, 0, _BOARD + _PANEL, _BOARD, WHITE)]
    shapes.append(label(_MIDDLE, 9.65, legend, 0.28, GREY))
    for member, ys in enumerate(heights):
        shapes.append(label(_MIDDLE, ys[0] + 0.05 * size, task.agent_names[member], 0.72 * size, agent_colour(member)))
        for name, y in zip(task.intents, ys[1:], strict=True):
            shapes.append(label(_BOARD + 1.45, y, name.replace("_", " "), 0.6 * size))
            shapes.append(rect(_BAR_LEFT, y - 0.3 * size, _BAR_RIGHT, y + 0.3 * size, _TRACK))
    return tuple(shapes)
