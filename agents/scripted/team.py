"""Scripted teams."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from agents.scripted.estimating import EstimatingMind
from agents.scripted.intents import IntentKeeper
from agents.scripted.mind import MindFactory, mind_factory
from teamenvs import InputError, UnsupportedError, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.errors import check_choice, check_per_member
from teamenvs.common.jit import kernel
from teamenvs.common.rng import Purpose
from teamenvs.common.threads import is_built_in
from teamenvs.families.layout_task import PLANNINGS
from teamenvs.teams import ArrayTeam

PerMember = float | Sequence[float] | np.ndarray
DEFAULT_TEMPERATURE = 0.3
_TIE = 1e-5  # At temperature 0, actions this close to the best are equally likely.
_NEVER, _BEST = -500.0, -(2.0**-54)  # The range of logits. Outside it, the C library's exp takes slower paths.
_NOTHING = 1e-217  # Just above the weight of the lowest.


class ScriptedTeam(ArrayTeam):
    """Members who each act on their own observations and an intent, by a softmax of their mind's action values."""

    fixed_settings: ClassVar[tuple[str, ...]] = ("p_accept", "temperature", "distraction", "planning")

    def __init__(
        self,
        task: TaskLike,
        p_accept: PerMember = 1.0,
        temperature: PerMember = DEFAULT_TEMPERATURE,
        distraction: PerMember = 0.0,
        mind: MindFactory | None = None,
    ) -> None:
        super().__init__()
        self.task = load_task(task)
        self.keeper = IntentKeeper(self.task, p_accept, distraction, mind)
        self._temperatures = check_per_member("temperature", temperature, self.task.num_agents, most=np.inf)
        self._actions: np.ndarray = np.empty((0, self.task.num_agents), np.int64)

    @property
    def intents(self) -> np.ndarray:
        """The intents [N, A] behind the latest actions."""
        return self.keeper.intents

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if len(self._actions) != len(obs):
            self._actions = np.zeros(obs.shape[:2], np.int64)
        self.keeper.update(self.rng, obs, self._actions, first, infos.get("advice"))
        self._actions = self.rng.choose(Purpose.ACTION, self.policy(self.intents))
        return self._actions.copy()

    def policy(self, intents: np.ndarray) -> np.ndarray:
        """Return the chance [N, A, K] of each action now, if the members had `intents[N, A]`."""
        values = self._action_values(intents)
        probs = np.empty(values.shape)
        _write_logits(values, self._temperatures, probs)
        np.exp(probs, out=probs)  # NumPy's takes several numbers at once, and a kernel's does not.
        _normalise(probs.reshape(-1, len(self.task.actions)))
        return probs

    @property
    def is_thread_safe(self) -> bool:
        """Whether `record` may play deep copies of it in threads."""
        return is_built_in(self.task) and is_built_in(self.keeper.make_mind)

    def _action_values(self, intents: np.ndarray) -> np.ndarray:
        if not len(self.intents):
            raise InputError("the team has no policy until it has acted")
        intents = checked_indices("intents", intents, self.intents.shape, len(self.task.intents))
        values = self.keeper.mind.action_values(intents)
        return np.ascontiguousarray(
            checked_array("action_values", values, (*intents.shape, len(self.task.actions))), float
        )


def scripted_team(
    task: TaskLike,
    p_accept: PerMember = 1.0,
    temperature: PerMember = DEFAULT_TEMPERATURE,
    distraction: PerMember = 0.0,
    *,
    planning: str | None = None,
) -> ScriptedTeam:
    """Return the task's scripted team. Each setting is one number, or one for each member.

    Args:
        task: a task, a built-in name or a layout.
        p_accept: the probability that a member takes advice.
        temperature: of the softmax over its action values. Higher is more erratic.
        distraction: the probability in each step that it turns to another sensible intent.
        planning: how rescue and hauling members find their way, in place of the layout's own `planning`. `table` is
            the published value iteration, and `distances` needs no table. `auto`, the layouts' default, takes the
            table where it is small and no cell is over 20 steps from a target.

    Raises:
        InputError: for a setting that is out of range, or a task that has no scripted members.
    """
    task = load_task(task)
    mind = mind_factory(task)
    if planning is not None:
        if not (isinstance(mind, type) and issubclass(mind, EstimatingMind)):
            raise UnsupportedError(f"planning is a choice of rescue and hauling members, and {task.name!r} has others")
        mind = partial(mind, planning=check_choice("planning", planning, PLANNINGS))
    return ScriptedTeam(task, p_accept, temperature, distraction, mind)


@kernel
def _write_logits(values: np.ndarray, temperatures: np.ndarray, logits: np.ndarray) -> None:
    for env in range(len(values)):
        for member in range(values.shape[1]):
            own, temperature, best = values[env, member], temperatures[member], -np.inf
            for action in range(len(own)):
                best = max(best, own[action])
            for action in range(len(own)):
                gap = own[action] - best
                logit = gap / temperature if temperature > 0 else 0.0 if gap > -_TIE else _NEVER
                logits[env, member, action] = min(max(logit, _NEVER), _BEST)


@kernel
def _normalise(rows: np.ndarray) -> None:
    for row in range(len(rows)):
        total = 0.0
        for column in range(rows.shape[1]):
            total += rows[row, column]
        scale = 1 / total
        for column in range(rows.shape[1]):
            rows[row, column] = rows[row, column] * scale if rows[row, column] > _NOTHING else 0
