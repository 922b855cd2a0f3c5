"""What the browser is told of a game. During play, that is only what the seat sees or has seen."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

import coach
from coach.web.arena import Arena
from coach.web.presenters.base import Presenter, counted
from coach.web.records import Step, Trial, state_codes, to_codes, to_episodes
from coach.web.stages import PRACTICE, TUTORIAL, Stage
from coach.web.study_file import Study
from coach.web.trial_runner import TrialRunner
from teamenvs.drawing.scene import Shape, agent_colour, initials
from teamenvs.task import NONE, Task

Screen = dict[str, Any]
_SMALL_BOARD = 12  # Units. On a larger one, the way to advice is drawn.


def scenery(study: Study, stage: Stage, runner: TrialRunner, trial: Trial) -> Screen:
    """All that stays the same throughout a game or a replay."""
    arena, steps = runner.arena, runner.store.find(Step, trial=trial.id, step=0)
    task, presenter, has_coach = arena.task, arena.presenter, study.kind != "collection"
    start = state_codes(task, steps[0].state if steps else trial.state)
    scene, briefing = task.scene(start, arena.seat if stage.kind == "game" else None), presenter.briefing()
    if has_coach and arena.cost:
        briefing["Score"] += f" A suggestion from the coach costs {arena.cost:g}."
    team = enumerate(zip(task.agent_names, initials(task.agent_names), strict=True))
    return {
        "width": scene.width,
        "height": scene.height,
        "unit_pixels": scene.unit_pixels,
        "backdrop": _shapes(scene.backdrop),
        "has_fog": presenter.has_fog,
        "team": [{"name": name, "mark": mark, "colour": agent_colour(agent)} for agent, (name, mark) in team],
        "seat": arena.seat,
        "places": [{"name": presenter.place(x), "at": task.target_in(start, x)} for x in range(len(task.intents))],
        "ring": presenter.ring,
        "horizon": task.horizon,
        "briefing": briefing,
        "speaker": "Coach" if has_coach else "Guide",
    } | _captions(study, stage, task)


def _captions(study: Study, stage: Stage, task: Task) -> Screen:
    """`is_first` marks a task's first game, unless a tutorial has explained it."""
    if study.kind == "play":
        name, onward, is_first = f"Game {stage.number}", "Watch the replay", stage.number == 1
    elif stage.role == TUTORIAL:
        name, onward, is_first = "Tutorial", "Start", False
    else:
        block = study.blocks[stage.block]
        kind, count = ("Practice", block.practice) if stage.role == PRACTICE else ("Trial", block.trials)
        name = f"{kind} {stage.number} of {count}"
        onward = "Review your destinations" if study.kind == "collection" else "Continue"
        is_first = stage.number == 1 and not block.tutorial and (stage.role == PRACTICE or not block.practice)
    return {"task": task.name.replace("_", " ").title(), "round": name, "onward": onward, "is_first": is_first}


def game_screen(runner: TrialRunner, trial: Trial) -> Screen:
    """It reads the same for coached and control games, but for advice that is given."""
    arena, lesson, journal = runner.arena, runner.lesson(trial), runner.live(trial).journal
    task, seat, presenter = arena.task, arena.seat, arena.presenter
    state = state_codes(task, trial.state)
    fresh, destination = to_codes([trial.advice[seat], trial.destination], task.intents)
    advice = NONE if trial.is_over else journal.advice if fresh == NONE else fresh
    is_carrying = advice != NONE and presenter.load(state) != NONE
    target = lesson.target if lesson else presenter.truck if is_carrying else advice
    can_work, label = presenter.workable(state) != NONE, presenter.work_label(state)
    refusal = runner.work_refusal(trial) if can_work else f"You cannot {label.lower()} here."
    figures, side = _figures(task, tuple(trial.state), seat)
    news = journal.news
    if any(trial.advice) and not journal.is_new(fresh):  # It is paid for all the same.
        is_repeated = fresh != NONE and sum(map(bool, trial.advice)) == 1
        news += " I repeat my suggestion." if is_repeated else f" I gave {presenter.teammates} a suggestion."
    screen = {
        "figures": [*figures, *_shapes(presenter.reminders(state, journal.finished))],
        "at": presenter.spot(state),
        "step": trial.step,
        "score": arena.score(trial.reward, trial.interventions),
        "pause": runner.pause(trial),
        "moves": presenter.moves(state),
        "wait": presenter.wait,
        "work": {"action": presenter.work, "label": label, "refusal": refusal},
        "target": target,
        "route": presenter.route(state, target) if target != NONE and side > _SMALL_BOARD else [],
        "takes_reports": runner.takes_reports(trial),
        "destination": destination,
        "news": "" if trial.is_over or (lesson and lesson.until == "confirm") else news.strip(),
        "speech": _speech(runner, trial, state, advice),
        "standing": "" if trial.is_over else presenter.standing(state, journal.finished),
        "is_advice": lesson.is_advice if lesson else bool(trial.must_confirm),
    }
    if trial.role == TUTORIAL:
        screen["lessons"] = [trial.lesson, len(runner.live(trial).lessons)]
    elif trial.is_over:
        screen |= {"outcome": presenter.outcome(state), "breakdown": _breakdown(arena, trial)}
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
    hint, here = presenter.hint(state, runner.live(trial).journal.finished), presenter.workable(state)
    if advice != NONE:
        return _advice(presenter, state, advice, hint)
    if runner.takes_reports(trial):
        if here == NONE or here == presenter.load(state):
            return f"{hint} If you change your mind, choose your new destination."
        if presenter.task.intents[here] != trial.destination:
            return f"To work here, choose {presenter.place(here)} as your destination."
    return hint


def _advice(presenter: Presenter, state: np.ndarray, advice: int, hint: str) -> str:
    """Advice never hides what can be done now."""
    load, here = presenter.load(state), presenter.workable(state)
    if load != NONE:
        is_for_later = advice not in (load, presenter.truck)
        return hint + f" Then please fetch {presenter.name(advice)}. You may ignore this." * is_for_later
    if advice == presenter.truck:
        return f"I suggest the truck, but your hands are empty. {hint}"
    if here == advice:
        return f"This is the place that I suggest. {hint}"
    can_work = here != NONE and not presenter.missing(state)
    instead = f", and press {presenter.work_label(state)} here" * can_work
    return f"Please {presenter.instruction(advice, state)}. You may ignore this{instead}."


def _breakdown(arena: Arena, trial: Trial) -> list[tuple[str, float]]:
    advice = counted(trial.interventions, "suggestion") + " from the coach", 0 - arena.cost * trial.interventions
    return [*arena.presenter.earnings(trial.step, trial.reward), *[advice] * bool(trial.interventions)]


def replay_screen(runner: TrialRunner, trial: Trial, with_beliefs: bool) -> Screen:
    """The whole board at every step of a finished game, with the person's intents or else the coach's beliefs."""
    arena = runner.arena
    task, seat = arena.task, arena.seat
    episode = to_episodes(task, seat, {"": (trial, runner.store.find(Step, trial=trial.id))})
    earned, interventions = episode.rewards.cumsum() - episode.rewards, (episode.advice != NONE).any(axis=1).cumsum()
    screen = {
        "frames": [_shapes(task.scene(state).figures) for state in episode.states],
        "spots": [[task.position(state, agent) for agent in range(task.num_agents)] for state in episode.states],
        "scores": list(map(arena.score, earned.tolist(), interventions.tolist())),
        "score": arena.score(trial.reward, trial.interventions),
    }
    if not with_beliefs:
        undoes = next(([first, first + len(replaced) - 1] for first, replaced in trial.undo[::-1]), None)
        return {**screen, "intents": episode.intents[:-1, seat].tolist(), "undoes": undoes}
    beliefs = coach.infer(arena.model, episode, arena.p_accept).beliefs_before_advice
    ending = {"outcome": arena.presenter.outcome(episode.states[-1]), "breakdown": _breakdown(arena, trial)}
    return {**screen, **ending, "beliefs": beliefs.round(3).tolist(), "advice": episode.advice.tolist()}


@lru_cache(maxsize=2048)
def _figures(task: Task, state: tuple[str, ...], seat: int) -> tuple[list[list[Any]], float]:
    """Drawing is the dearest part of a step, and participants pass through the same states. Also the longer side."""
    scene = task.scene(state_codes(task, state), seat)
    return _shapes(scene.figures), max(scene.width, scene.height)


def _shapes(shapes: Iterable[Shape]) -> list[list[Any]]:
    """Each shape's fields, in order, with its points as one flat list."""
    return [
        [kind, [round(value, 3) for point in points for value in point], fill, stroke, round(width, 3), size, text]
        for kind, points, fill, stroke, width, size, text in shapes
    ]
