"""Minds that keep an estimate of the whole state, and plan on it as if it were true."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from agents.planning.solvers import solo_action_values
from agents.scripted.mind import Mind
from agents.scripted.walking import SURE_DISTANCE
from teamenvs import Task
from teamenvs.common.cache import Recent, Recomputes
from teamenvs.common.jit import kernel, unsigned
from teamenvs.common.limits import check_memory
from teamenvs.tabular import check_size, is_small, state_code, table_bytes, tabulate_everything

_plans: Recent[tuple[np.ndarray, np.ndarray]] = Recent(4)


class EstimatingMind(Recomputes, Mind):
    """Holds `state_estimates[N, A, F]`, and those `before` the last step.

    Its `planning` is on the `table`, as published, or from `distances`.
    """

    def __init__(self, task: Task, size: int, planning: str | None = None) -> None:
        super().__init__(task, size)
        self.planning = planning or task.planning  # type: ignore[attr-defined]
        if self.planning == "auto":  # On the table where it is small, and no cell is far from a target.
            is_near = self.target_distances().max() <= SURE_DISTANCE
            self.planning = "table" if is_small(task) and is_near else "distances"
        self._start = task.starts()[0][0]
        self.state_estimates = np.tile(self._start, (size, task.num_agents, 1))
        self.before = self.state_estimates.copy()

    @abstractmethod
    def look(self, obs: np.ndarray) -> None:
        """Turn `self.state_estimates`, a copy of `self.before`, into what the members believe after `obs[N, A, D]`."""

    @abstractmethod
    def payoffs(self, states: np.ndarray, agent: int) -> np.ndarray:
        """Return what each action pays [X, S, K] toward each intent: -inf where it is never chosen."""

    @abstractmethod
    def target_distances(self) -> np.ndarray:
        """Return the steps [C, X] from each cell to each intent's target."""

    @abstractmethod
    def write_walking_values(self, intents: np.ndarray, values: np.ndarray) -> None:
        """Fill `values[N, A, K]` for members who plan from distances."""

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        self.state_estimates[first] = self._start
        self.before[:] = self.state_estimates
        self.look(obs)

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        values = np.empty((*intents.shape, len(self.task.actions)))
        if self.planning == "table":
            _look_up(*self._plan, self.state_estimates, intents, values)
        else:
            self.write_walking_values(intents, values)
        return values

    @cached_property
    def _plan(self) -> tuple[np.ndarray, np.ndarray]:
        """Action values [A, X, S, K] for every state estimate, and the strides that find S. Teams share them."""
        return _plans.get((type(self), self.task.fingerprint()), self._solve)

    def _solve(self) -> tuple[np.ndarray, np.ndarray]:
        task = self.task
        check_size(task)
        entries = len(task.intents) * math.prod(task.field_sizes) * len(task.actions)
        # Each member's float32 values twice, as they are stacked, and one member's float64 payoffs. Beside them are
        # the whole table, and one member's view of it, which is at most half as large.
        size = entries * (8 * task.num_agents + 8) + 3 * table_bytes(task) // 2
        check_memory(f"the scripted members' plan for {task.name}", size, "Members who plan from distances need none")
        table = tabulate_everything(task)
        values = [solo_action_values(table, n, self.payoffs(table.states, n)) for n in range(task.num_agents)]
        return np.stack(values), table.strides


@kernel
def _look_up(
    plan: np.ndarray, strides: np.ndarray, state_estimates: np.ndarray, intents: np.ndarray, values: np.ndarray
) -> None:
    for env in range(len(state_estimates)):
        for member in range(state_estimates.shape[1]):
            code = unsigned(state_code(state_estimates[env, member], strides))
            own = plan[member, unsigned(intents[env, member]), code]
            for action in range(values.shape[2]):
                values[env, member, action] = own[action]
