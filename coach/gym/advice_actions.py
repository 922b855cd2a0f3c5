"""The actions of the coach's seat, and the advice that each gives."""

from typing import Any

import numpy as np
from gymnasium import spaces

from teamenvs import Features
from teamenvs.tabular import is_small, joint_choices
from teamenvs.task import NONE

_MOST_LISTED = 1024  # Joint intents.


class FactoredAdvice:
    """Stands in for a table of advice. An action [..., 1 + A] says whether to speak, and then each member's intent."""

    def __getitem__(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        return np.where(actions[..., :1] == 1, actions[..., 1:], NONE)


def advice_actions(task: Features) -> tuple[spaces.Discrete | spaces.MultiDiscrete, np.ndarray | FactoredAdvice]:
    """Return the action space, and what gives the advice [A] of an action that indexes it."""
    members, intents = task.num_agents, len(task.intents)
    if intents**members > _MOST_LISTED and not is_small(task):
        return spaces.MultiDiscrete([2, *[intents] * members]), FactoredAdvice()
    table = np.vstack([[NONE] * members, joint_choices(intents, members)])
    return spaces.Discrete(len(table)), table
