"""The second part of a task: its states, and what learners read of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from teamenvs.common.arrays import checked_array, checked_indices, checked_rows
from teamenvs.common.errors import check_choice
from teamenvs.task.subtasks import Subtasks
from teamenvs.task.team import NONE, TeamSpec


class Context(NamedTuple):
    """One level of the `pooled` learner's back-off. It refines the levels before it, and the intent.

    Attributes:
        strength: how many observations the coarser estimate is worth, until the learner tunes it.
        features: integer arrays, each broadcastable to [N, A, X].
    """

    strength: float
    features: Sequence[np.ndarray]


class Features(TeamSpec):
    """A team and its states, with no simulator: all that episodes, learners and the filter need.

    The methods are optional. A job that needs a missing one raises `UnsupportedError`, and names it.

    Attributes:
        fields: each of the F fields of a state, and the names of its values.
        event_names: the E things that a member can bring about in a step, such as a delivery.
        milestones: those of the events that cannot be undone, and what `DenseWrapper` pays a member for each.
        member_fields: the fields of which each member has its own, named NAME_0, NAME_1, ..., such as `pos`. A
            coach's `Sensor` hides them with the member's action. If none are listed, it hides the whole state.
    """

    fields: Mapping[str, tuple[str, ...]]
    event_names: tuple[str, ...] = ()
    milestones: Mapping[str, float] = {}
    member_fields: tuple[str, ...] = ()

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        """Return what a member's action in `states[N, F]` may depend on, from coarse to fine."""
        raise self._lacks("contexts for the pooled learner; use the btil learner, or add them")

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        """Return what a change of intent may depend on, from coarse to fine.

        Args:
            before: the states [N, F] in which the members acted. They may matter only through their `summary`.
            after: the states [N, F] that followed.
        """
        raise self._lacks("contexts for the pooled learner; use the btil learner, or add them")

    def summary(self, states: np.ndarray) -> np.ndarray:
        """Return integers [N, any] that hold all that `dynamics_contexts` reads of the earlier `states[N, F]`."""
        return states

    def member_features(self, states: np.ndarray) -> np.ndarray:
        """Return a few numbers [N, A, C], from 0 to 1, on which a member's choice of intent in `states[N, F]` hangs.

        The `cloning` learner leans on them, as they carry over to other players better than a whole observation.
        """
        raise self._lacks("features of each member")

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return the intent [N, A] that each of `actions[N, A]` gives away in `states[N, F]`, or -1."""
        raise self._lacks("attempts, which learning without labels needs")

    def completions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return the intent [N, A] whose sub-task each member completed, or -1.

        Args:
            before: the states [N, F] in which the members acted.
            actions: what they did [N, A].
            after: the states [N, F] that followed.
        """
        raise self._lacks("sub-task completions")

    def events(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return which of `event_names` [N, A, E] each member brought about. The arguments are as for `completions`."""
        return np.zeros((len(checked_array("before", before, ("N", "F"))), self.num_agents, 0), bool)

    def distances_after(self, states: np.ndarray) -> np.ndarray:
        """Return `distances` as [N, A, K, X]: after each action in `states[N, F]`, if that member alone moved.

        An action that does not exist has -1 throughout.
        """
        raise self._lacks("distances after each action, which the relative learner needs")

    def distances(self, states: np.ndarray) -> np.ndarray:
        """Return the steps [N, A, X] that separate each member from each intent's target in `states[N, F]`."""
        raise self._lacks("measure of progress toward an intent")

    def describe_subtasks(self, states: np.ndarray) -> Subtasks:
        """Return what is left to do in `states[N, F]`: where, by how many members, and for what reward."""
        raise self._lacks("description of its sub-tasks, which the search strategy needs")

    def potentials(self, states: np.ndarray) -> np.ndarray:
        """Return how near each member [N, A] is to a milestone in `states[N, F]`, for `DenseWrapper`.

        By default each step that is left of its nearest sub-task counts as -0.1, or as the cost of a step if more.
        """
        subtasks = self.describe_subtasks(states)
        return min(subtasks.step_reward, -0.1) * subtasks.steps_to_go(len(states), self.num_agents, len(self.intents))

    def compatible(self, states: np.ndarray) -> np.ndarray:
        """Return which joint intents [N, X, ..., X] fit together in `states[N, F]`."""
        raise self._lacks("compatible intents, which the rule strategy needs; pass yours to coach.rule")

    def field_owners(self) -> np.ndarray:
        """Return which fields [A, F] of a state are each member's own, by `member_fields`."""
        owners = np.full((self.num_agents, len(self.fields)), not self.member_fields)
        for member, name in product(range(self.num_agents), self.member_fields):
            field = check_choice("field in member_fields", f"{name}_{member}", self.fields)
            owners[member, [*self.fields].index(field)] = True
        return owners

    @cached_property
    def field_sizes(self) -> tuple[int, ...]:
        """How many values each field has."""
        return tuple(len(values) for values in self.fields.values())

    def checked_states(self, states: Any, source: str = "states") -> np.ndarray:
        """Return `states[N, F]` as kernels take them: int16, contiguous and in range.

        Args:
            states: any array of integers.
            source: what an error calls them.

        Raises:
            InputError: for another shape or dtype, or a value that its field does not have.
        """
        return checked_rows(source, states, self.fields, self._field_limits)

    def checked_actions(self, actions: Any) -> np.ndarray:
        """Return `actions[N, A]` as kernels take them: int64, contiguous, and each an action or -1 for none.

        Raises:
            InputError: for another shape or dtype, or an action that the task does not have.
        """
        return checked_indices("actions", actions, ("N", self.num_agents), len(self.actions), NONE)

    @cached_property
    def _field_limits(self) -> np.ndarray:
        return np.array(self.field_sizes, np.int64)

    def impossible_states(self, states: np.ndarray) -> np.ndarray:
        """Return which of `states[N, F]` have fields that contradict each other [N]."""
        return np.zeros(len(checked_array("states", states, ("N", "F"))), bool)


def implements(task: Features, *methods: str) -> bool:
    """Whether a task has all these optional methods."""
    return all(getattr(type(task), name) is not getattr(Features, name) for name in methods)
