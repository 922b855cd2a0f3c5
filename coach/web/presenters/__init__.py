"""How tasks are put to a person: their controls, their words and their scores."""

from coach.web.presenters.base import Presenter
from coach.web.presenters.hauling import HaulingPresenter
from coach.web.presenters.rescue import RescuePresenter
from coach.web.presenters.yard import YardPresenter
from teamenvs import Task
from teamenvs.families.hauling.task import HaulingTask
from teamenvs.families.rescue.task import RescueTask
from teamenvs.families.yard.task import YardTask

_PRESENTERS: dict[type[Task], type[Presenter]] = {
    HaulingTask: HaulingPresenter,
    RescueTask: RescuePresenter,
    YardTask: YardPresenter,
}


def presenter_for(task: Task, seat: int) -> Presenter:
    """A family with no presenter of its own gets the plain one."""
    return next((kind for family, kind in _PRESENTERS.items() if isinstance(task, family)), Presenter)(task, seat)
