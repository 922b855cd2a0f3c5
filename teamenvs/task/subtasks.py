"""How a task describes what is left to do, so that a coach can plan it with no table."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from teamenvs.task.team import NONE


class Subtasks(NamedTuple):
    """What is left to do in N states. Sub-task x is what intent x aims at.

    Members walk to where it begins, and wait until there are enough of them. They then work, and perhaps carry
    something to where it ends. Lengths are a flawless walker's steps: the coach learns the team's own pace.

    Each array need only broadcast to its shape, so a fixed map gives its distances once.

    Attributes:
        needs: how many members [N, X] it takes. 0 if it is done or pointless, or the intent is no sub-task.
        pays: the reward [N, X] for finishing it.
        approach: the steps [N, A, X] from each member to where it begins, or -1 if there is no way.
        onward: the steps [N, A, X, X] from where one sub-task leaves a member to where the next begins, or -1.
        work: the steps [N, X] still to be spent standing, such as one to lift and one to put down.
        carry: the steps [N, X] still to be walked between its beginning and its end.
        holds: the sub-task [N, A] that each member has begun and must finish first, or -1.
        carry_intent: the intent [N, X] of the members who hold it. -1 is the sub-task's own.
        same_as: the first [N, X] of a group of sub-tasks, of which only one pays. -1 is the sub-task alone.
        is_blocked: whether it [N, X] cannot be finished until another has been begun. It is left out until then.
        step_reward: what every step pays until all are done: 0, or less.
    """

    needs: ArrayLike
    pays: ArrayLike
    approach: ArrayLike
    onward: ArrayLike
    work: ArrayLike = 1
    carry: ArrayLike = 0
    holds: ArrayLike = NONE
    carry_intent: ArrayLike = NONE
    same_as: ArrayLike = NONE
    is_blocked: ArrayLike = False
    step_reward: float = 0.0
