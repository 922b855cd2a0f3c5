"""How tasks are put to a person: their controls, their words and their scores."""

from coach.web.presenters.base import Presenter
from coach.web.presenters.hauling import HaulingPresenter
from coach.web.presenters.rescue import RescuePresenter
from coach.web.presenters.yard import YardPresenter
from teamenvs import Task, UnsupportedError
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.families.rescue.task import RescueTask
from teamenvs.families.yard.task import YardTask

_PRESENTERS: dict[type[Task], type[Presenter]] = {
    HaulingTask: HaulingPresenter,
    RescueTask: RescuePresenter,
    YardTask: YardPresenter,
}


def presenter_for(task: Task, seat: int) -> Presenter:
    if type(task) not in _PRESENTERS:
        raise UnsupportedError(
            f"{task.name!r} cannot be played in the browser; choose movers, cleanup, flood, blackout, city, yard, "
            "or a hauling, rescue or yard layout"
        )
    return _PRESENTERS[type(task)](task, seat)
