"""What a family of tasks must supply to have scripted members, and the registry of those that do."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from teamenvs import InputError, Task, UnsupportedError

SET = 0.5  # A flag of an observation is set above this, so that a little noise changes nothing.


def unreadable(task: Task, problem: str) -> InputError:
    return InputError(
        f"the members of {task.name} cannot read this observation: {problem}. They need the env's own, in which a "
        f"flag is set if it is over {SET}"
    )


class Mind(ABC):
    """The private knowledge of every member in a batch of N episodes, built from observations alone.

    Subclass this, and pass it to `register_mind`, to give a task of your own scripted members.

    Args:
        task: the task that they play.
        size: N.
    """

    def __init__(self, task: Task, size: int) -> None:
        self.task = task
        self.size = size

    @abstractmethod
    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        """Take in `obs[N, A, D]`, which followed the members' `actions[N, A]`, or start afresh where `first[N]`."""

    @abstractmethod
    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Return weights [N, A, X] for the intent that follows `intents[N, A]`, or for a first one where `first[N]`."""

    @abstractmethod
    def sensible_intents(self) -> np.ndarray:
        """Return which intents [N, A, X] a distracted member may turn to."""

    @abstractmethod
    def action_values(self, intents: np.ndarray) -> np.ndarray:
        """Return the values [N, A, K] under `intents[N, A]`, whose softmax is the policy. -inf is never chosen."""

    def targets(self) -> np.ndarray:
        """Return the intents that conventions put in order. By default, those that make sense as an episode begins."""
        is_sensible = self.sensible_intents()[0].any(axis=0)
        return np.flatnonzero(is_sensible | ~is_sensible.any())

    def follow(self, ranks: np.ndarray) -> np.ndarray:
        """Learn how each member's convention ranks the intents [N, A, X]. Return which it leaves to its teammates.

        A member turns to such an intent only once its patience has run out. By default there are none.
        """
        return np.zeros(ranks.shape, bool)

    def adopt(self, intents: np.ndarray, imposed: np.ndarray) -> None:  # noqa: B027
        """Learn that `intents[N, A]` came from advice or distraction, where `imposed[N, A]`."""


MindFactory = Callable[[Task, int], Mind]

# By the task's class. Named rather than imported, so that each family loads only when it is used.
_BUILT_IN = {
    "teamenvs.families.hauling.task.HaulingTask": "agents.scripted.hauling:HaulingMind",
    "teamenvs.families.rescue.task.RescueTask": "agents.scripted.rescue:RescueMind",
    "teamenvs.families.triage.task.TriageTask": "agents.triage.team:trained_mind",
    "teamenvs.families.legibility.task.LegibilityTask": "agents.legibility.steps:GoalMind",
    "teamenvs.families.yard.task.YardTask": "agents.scripted.yard:YardMind",
    "teamenvs.families.kitchen.task.KitchenTask": "agents.kitchen.mind:KitchenMind",
}
_registered: dict[type, MindFactory] = {}


def register_mind(task_class: type[Task], factory: MindFactory) -> None:
    """Give a class of tasks, and its subclasses, scripted members.

    Args:
        task_class: a subclass of `teamenvs.Task`.
        factory: from a task and a batch's size to a new `Mind`. A subclass of `Mind` is one.
    """
    _registered[task_class] = factory


def mind_factory(task: Task) -> MindFactory:
    for task_class in type(task).__mro__:
        if task_class in _registered:
            return _registered[task_class]
        if name := _BUILT_IN.get(f"{task_class.__module__}.{task_class.__name__}"):
            return pkgutil.resolve_name(name)
    raise UnsupportedError(f"the task {task.name!r} has no scripted members; add them with agents.register_mind")
