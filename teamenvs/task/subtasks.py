"""How a task describes what is left to do, so that a coach can plan it with no table."""

from typing import NamedTuple

import numpy as np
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

    def steps_to_go(self, size: int, members: int, intents: int) -> np.ndarray:
        """Return the steps [N, A] to the end of the sub-task that each member holds, or else of its nearest.

        Those of the nearest teammates that it needs count too. No single step changes the total by much.
        """
        needs = np.broadcast_to(self.needs * np.logical_not(self.is_blocked), (size, intents))
        approach = np.broadcast_to(self.approach, (size, members, intents))
        rest = np.broadcast_to(np.add(self.work, self.carry), (size, intents))[:, None]
        holding = np.broadcast_to(self.holds, (size, members))[..., None] == np.arange(intents)
        busy = (holding * rest).sum(axis=2)
        arrivals = np.where(approach < 0, np.inf, approach + busy[..., None])
        ordered, last = np.sort(arrivals, axis=1), needs.clip(1, members)[:, None] - 1
        crew, latest = (np.take_along_axis(each, last, 1) for each in (ordered.cumsum(axis=1), ordered))
        is_open = ((needs > 0) & (needs <= members) & ~holding.any(axis=1))[:, None] & np.isfinite(crew)
        # A member who is not of the nearest crew would take the place of its latest.
        totals = np.where(is_open, crew + rest + (arrivals - np.where(is_open, latest, 0)).clip(0), np.inf)
        return np.where(holding.any(axis=2), busy, np.nan_to_num(totals.min(axis=2), posinf=0))
