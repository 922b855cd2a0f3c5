"""Tasks whose states are float features, and whose rules we do not have."""

import math
from typing import Any

import numpy as np

from teamenvs.common.arrays import Shape, checked_array, checked_numbers
from teamenvs.common.errors import InputError
from teamenvs.task.features import Features
from teamenvs.task.team import TeamSpec


class FloatFeatures(Features):
    """The task of a data set, and the base of `ExternalTask`.

    A state is a row of floats [F]: every member's features, and then which intents each member can hold. A member
    that is not in play can hold none. In a data set, NaN is a feature or a continuous action that was not logged.

    Args:
        name: what messages call the task.
        agent_names: the A members.
        actions: the names of the K actions, or of the K components of a continuous one.
        intents: the names of the X intents.
        feature_shape: (A, D) for plain observations, or (A, X, P) for features of each member and intent.
        is_continuous: whether an action is K floats.
        horizon: the most steps in an episode.
        advice_cost: what an intervention costs.
    """

    def __init__(
        self,
        name: str,
        agent_names: tuple[str, ...],
        actions: tuple[str, ...],
        intents: tuple[str, ...],
        feature_shape: tuple[int, ...],
        is_continuous: bool,
        horizon: int,
        advice_cost: float = 0.0,
    ) -> None:
        self.name, self.horizon, self.advice_cost, self.is_continuous = name, horizon, advice_cost, is_continuous
        self.agent_names, self.actions, self.intents = tuple(agent_names), tuple(actions), tuple(intents)
        self.feature_shape, self.fields = tuple(feature_shape), {}

    @property
    def has_gaps(self) -> bool:
        """Whether values may be missing. They may in a data set, but not in an env, which is there to be asked."""
        return type(self) is FloatFeatures

    @property
    def state_size(self) -> int:
        """F, the length of a state."""
        return math.prod(self.feature_shape) + self.num_agents * len(self.intents)

    def description(self) -> dict[str, Any]:
        """Return the arguments that rebuild a `FloatFeatures` like this one, as plain data."""
        names = "name", "agent_names", "actions", "intents", "feature_shape", "is_continuous", "horizon", "advice_cost"
        return {name: getattr(self, name) for name in names}

    def rule_parameters(self) -> dict[str, Any]:
        # Not the number of discrete actions: a data set knows only those that occur in it.
        return {
            "the shape of the features": self.feature_shape,
            "intents": self.intents,
            "the kind of actions": self.is_continuous and len(self.actions),
        }

    def pack(self, features: np.ndarray, available: Any = True) -> np.ndarray:
        """Return the states [N, F] of `features[N, *feature_shape]` and `available`, broadcast to [N, A, X]."""
        states: np.ndarray = np.empty((len(features), self.state_size), exact_type(features))
        own_features, flags = self._split(states)
        own_features[:], flags[:] = features, available
        return states

    def unpack(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the `features[N, *feature_shape]` and the flags `available[N, A, X]` of `states[N, F]`."""
        features, flags = self._split(states)
        return features, flags > 0

    def field_owners(self) -> np.ndarray:
        """Return which fields [A, F] of a state are each member's own: its row of features, and its flags."""
        owners = np.zeros((self.num_agents, self.state_size), bool)
        for part in self._split(owners):
            part[np.arange(self.num_agents), np.arange(self.num_agents)] = True
        return owners

    def checked_states(self, states: Any, source: str = "states") -> np.ndarray:
        """Return `states[N, F]` as floats, or raise an `InputError` that calls them `source`."""
        return self._checked_floats(source, states, ("N", self.state_size))

    def checked_actions(self, actions: Any) -> np.ndarray:
        """Return continuous `actions[N, A, K]` as floats, or `actions[N, A]` as int64 with -1 for none."""
        if self.is_continuous:
            return self._checked_floats("actions", actions, ("N", self.num_agents, len(self.actions)))
        try:
            return super().checked_actions(actions)
        except InputError as error:
            raise InputError(f"{error}. A data set has only the actions that occur in it, or its num_actions") from None

    def checked_flags(self, source: str, available: Any, batch: tuple[int, ...] = ()) -> np.ndarray:
        """Return flags that are given as [*batch, X] or [*batch, A, X], in a form that broadcasts to the latter."""
        flags, intents = checked_array(source, available, None), len(self.intents)
        shapes = (*batch, intents), (*batch, self.num_agents, intents)
        if flags.shape not in shapes or not (flags.dtype == bool or np.isin(flags, (0, 1)).all()):
            raise InputError(
                f"{source}: expected flags of shape {list(shapes[0])} or {list(shapes[1])}, "
                f"not {flags.dtype} of {list(flags.shape)}"
            )
        return flags.astype(bool).reshape(*batch, -1, intents)

    def _checked_floats(self, source: str, values: Any, shape: Shape) -> np.ndarray:
        array = checked_array(source, values, shape)
        array = np.ascontiguousarray(array, exact_type(array))
        if not np.isfinite(array).all():
            checked_numbers(source, np.where(np.isnan(array), 0, array) if self.has_gaps else array, None)
        return array

    def _split(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, cut = len(states), math.prod(self.feature_shape)
        flags = states[:, cut:].reshape(size, self.num_agents, len(self.intents))
        return states[:, :cut].reshape(size, *self.feature_shape), flags


def exact_type(array: np.ndarray) -> type:
    """Return float32 where it loses nothing, and else float64: map coordinates and timestamps need the digits."""
    return np.float32 if np.can_cast(array.dtype, np.float32) else np.float64


def has_continuous_actions(task: TeamSpec) -> bool:
    return isinstance(task, FloatFeatures) and task.is_continuous
