"""What the browser is told of a game. During play, that is only what the seat sees."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

import coach
from coach.web.arena import Arena
from coach.web.records import Step, Trial, state_codes, to_codes, to_episodes
from coach.web.stages import TUTORIAL
from coach.web.trial_runner import TrialRunner
from teamenvs.drawing.scene import Shape, agent_colour
from teamenvs.task import NONE, Task

Screen = dict[str, Any]


def scenery(arena: Arena, viewer: int | None, has_coach: bool) -> Screen:
    """All that stays the same throughout a game or a replay."""
    task, presenter = arena.task, arena.presenter
    scene, briefing = task.scene(task.starts()[0][0], viewer), presenter.briefing()
    if has_coach and arena.cost:
        briefing["Score"] += f" A suggestion from the coach costs {arena.cost:g}."
    return {
        "width": scene.width,
        "height": scene.height,
        "backdrop": _shapes([*scene.backdrop, *presenter.signs()]),
        "team": [{"name": name, "colour": agent_colour(agent)} for agent, name in enumerate(task.agent_names)],
        "seat": arena.seat,
        "places": [{"name": presenter.place(x), "at": task.target(x)} for x in range(len(task.intents))],
        "ring": presenter.ring,
        "horizon": task.horizon,
        "briefing": briefing,
        "speaker": "Coach" if has_coach else "Guide",
    }


def game_screen(runner: TrialRunner, trial: Trial) -> Screen:
    """It reads the same for coached and control games, but for advice that is given."""
    arena, lesson, pause = runner.arena, runner.lesson(trial), runner.pause(trial)
    task, seat, presenter = arena.task, arena.seat, arena.presenter
    state = state_codes(task, trial.state)
    advice, destination = to_codes([trial.advice[seat], trial.destination], task.intents)
    can_work = presenter.workable(state) != NONE
    refusal = runner.work_refusal(trial) if can_work else "There is nothing to do that with here."
    screen = {
        "figures": _figures(task, tuple(trial.state), seat),
        "at": presenter.spot(state[seat]),
        "step": trial.step,
        "score": arena.score(trial.reward, trial.interventions),
        "pause": pause,
        "moves": presenter.moves(state),
        "wait": presenter.wait,
        "work": {"action": presenter.work, "label": presenter.work_label(state), "refusal": refusal},
        "target": lesson.target if lesson else advice,
        "takes_reports": runner.takes_reports(trial),
        "destination": destination,
        "speech": _speech(runner, trial, state, advice),
        "is_advice": lesson.is_advice if lesson else bool(trial.must_confirm),
    }
    if trial.role == TUTORIAL:
        screen["lessons"] = [trial.lesson, len(runner.lessons)]
    return screen


def _speech(runner: TrialRunner, trial: Trial, state: np.ndarray, advice: int) -> str:
    presenter, lesson = runner.arena.presenter, runner.lesson(trial)
    if trial.is_over:
        if trial.role == TUTORIAL:
            return "That is all there is to it. From now on, your teammates make their own plans."
        return "That was the last step." if trial.step == presenter.task.horizon else "All done. Good teamwork!"
    if lesson and lesson.until != "work":
        return lesson.text
    if runner.pause(trial) == "report":
        if trial.destination is None:
            return "Where are you heading? Choose your destination."
        return "Are you still heading there? Choose your destination again, the same or a new one."
    if lesson:
        return lesson.text
    if advice != NONE:
        opening = "I have a plan. " if trial.must_confirm else ""
        return f"{opening}Please {presenter.instruction(advice, state)}."
    if runner.takes_reports(trial):
        return "If you change your mind, choose your new destination."
    return "Keep going!" if trial.step else "Make your first move when you are ready."


def replay_screen(runner: TrialRunner, trial: Trial, with_beliefs: bool) -> Screen:
    """The whole board at every step of a finished game, with the person's intents or else the coach's beliefs."""
    arena = runner.arena
    task, seat = arena.task, arena.seat
    episode = to_episodes(task, seat, {"": (trial, runner.store.find(Step, trial=trial.id))})
    screen = {
        "frames": [_shapes(task.scene(state).figures) for state in episode.states],
        "score": arena.score(trial.reward, trial.interventions),
        "interventions": trial.interventions,
    }
    if not with_beliefs:
        return {**screen, "intents": episode.intents[:-1, seat].tolist()}
    beliefs = coach.infer(arena.model, episode, arena.p_accept).beliefs_before_advice
    return {**screen, "beliefs": beliefs.round(3).tolist(), "advice": episode.advice.tolist()}


@lru_cache(maxsize=2048)
def _figures(task: Task, state: tuple[str, ...], seat: int) -> list[list[Any]]:
    """Drawing is the dearest part of a step, and participants pass through the same states."""
    return _shapes(task.scene(state_codes(task, state), seat).figures)


def _shapes(shapes: Iterable[Shape]) -> list[list[Any]]:
    """Each shape's fields, in order, with its points as one flat list."""
    return [
        [kind, [round(value, 3) for point in points for value in point], fill, stroke, round(width, 3), size, text]
        for kind, points, fill, stroke, width, size, text in shapes
    ]
