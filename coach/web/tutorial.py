"""The lessons that teach a task by playing it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coach.web.presenters import Presenter
from coach.web.presenters.base import listed
from teamenvs.task import NONE

STEP_LIMIT = 1000  # Ends the tutorial of somebody who never finishes its lessons.


class Lesson(NamedTuple):
    text: str
    until: str  # What passes it: confirm, move, wait, report (the target) or work.
    target: int = NONE  # The intent that is ringed, and that helpers go for.
    is_advice: bool = False
    helpers: Sequence[int] = ()  # The other teammates stand still.


def lessons(presenter: Presenter, start: np.ndarray, reports_intents: bool) -> list[Lesson]:
    """The same for both groups of a trial, so that it gives neither away."""
    task, briefing = presenter.task, presenter.briefing()
    targets, helpers = presenter.exercise(start)
    course = [
        Lesson(f"Welcome! You play {task.agent_names[presenter.seat]}. {briefing['Goal']}", "confirm"),
        Lesson(briefing["Teamwork"], "confirm"),
        Lesson("Try a move: press an arrow on the board, on the pad or on your keyboard.", "move"),
        Lesson("Nothing moves until you do. To let a step go by, press Wait.", "wait"),
        Lesson(briefing["Sight"], "confirm"),
    ]
    for target in targets:
        place, is_first = presenter.place(target), target == targets[0]
        if reports_intents:
            why = "Tell me where you are heading, and again whenever that changes." if is_first else "Well done!"
            course.append(Lesson(f"{why} Choose {place} as your destination now.", "report", target))
        elif is_first:
            text = "If I have a suggestion, play pauses and I ring the target. You may ignore it."
            course.append(Lesson(text, "confirm", target, is_advice=True))
        if is_first:
            text = f"Now go to {place} and press {presenter.work_label(start)}."
            if helpers:
                names = listed([task.agent_names[agent] for agent in helpers])
                text += f" It takes more than one: keep pressing until {names} can join in."
        else:
            text = presenter.delivery + " Steer together." * bool(helpers)
        course.append(Lesson(text, "work", target, helpers=helpers))
    return course
