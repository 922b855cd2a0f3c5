"""What all tasks that come from a layout file share."""

from abc import abstractmethod
from collections.abc import Callable
from inspect import isfunction
from typing import Any

import numpy as np

from teamenvs.common.jit import bound
from teamenvs.common.settings import Section
from teamenvs.common.threads import is_built_in
from teamenvs.task import Outcomes, Task
from teamenvs.task.arguments import checks_arguments

MAX_HORIZON = 100_000
PLANNINGS = ("auto", "table", "distances")  # How the scripted members of rescue and hauling find their way.


class LayoutTask(Task):
    """Reads the keys that every layout has. A family lists its own `keys`, and the defaults of the common ones."""

    keys: tuple[str, ...]
    is_trusted = True
    # The text also holds comments and pictures. A family lists what it read from it in its `rule_parameters`.
    not_rules = Task.not_rules | {"layout", "keys"}

    def __init_subclass__(cls) -> None:
        """Make a family's share of `Task`'s methods check their arguments, but for the `write_` ones of every step."""
        super().__init_subclass__()
        for name, method in list(vars(cls).items()):
            if isfunction(method) and hasattr(Task, name) and not name.startswith(("_", "write_", "checked_")):
                setattr(cls, name, checks_arguments(method))

    def __init__(self, text: str, section: Section) -> None:
        section.allow("family", "name", "horizon", "advice_cost", "value_delta", "plan_delta", *self.keys)
        self.layout = text
        self.name = section.text("name", section.text("family"))
        self.horizon = section.count("horizon", self.horizon, most=MAX_HORIZON)
        self.advice_cost = section.number("advice_cost", self.advice_cost, least=0)
        deltas = {
            strategy: section.number(f"{strategy}_delta", self.default_deltas.get(strategy, 0.0))
            for strategy in ("value", "plan")
        }
        self.default_deltas = deltas | {"search": deltas["plan"]}

    @abstractmethod
    def _rules_kernel(self) -> tuple[Any, ...]:
        """Return the family's kernel, and its arguments before the states, the actions and the outcomes."""

    def write_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> None:
        rules, *layout = self._rules_kernel()
        rules(*layout, states, actions, *outcomes)

    def write_outcomes_call(self, states: np.ndarray, actions: np.ndarray, outcomes: Outcomes) -> Callable[[], None]:
        if not is_built_in(self.write_outcomes):
            return super().write_outcomes_call(states, actions, outcomes)
        return bound(*self._rules_kernel(), states, actions, *outcomes)

    def _sight_kernel(self) -> tuple[Any, ...]:
        """Return a kernel, and its arguments before the states, obs and masks. Or override `write_observations`."""
        raise NotImplementedError

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        sight, *layout = self._sight_kernel()
        sight(*layout, states, obs, masks)

    def write_observations_call(self, states: np.ndarray) -> Callable[[np.ndarray, np.ndarray], None]:
        if self.write_observations.__module__ != __name__:
            return super().write_observations_call(states)
        return bound(*self._sight_kernel(), states, later=self.observations(states[:0]))
