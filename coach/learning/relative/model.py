"""The relative learner's model. Its size, and the cost of a step, are linear in members and in intents."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from coach.learning.behaviour import FilterInputs, Reader, Situated, indexed
from coach.learning.relative import probs
from coach.learning.relative.em import fit_tallies
from coach.learning.relative.features import TargetFeatures, changes_and_crowds, described, guessed_visits
from coach.learning.relative.tables import SHARED, Tables, empty_tallies, estimate
from teamenvs import Episodes, Features, InputError, Task
from teamenvs.common.errors import check_count


class Relative(Situated):
    """Its arrays are tallies, so those of several fits can be added up."""

    learner = "relative"
    # The `Tables`, as model files name them.
    array_names = "policy", "first", "leave", "appeal", "join", "policy_habits", "first_habits", "appeal_habits"

    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        self.tallies = Tables(*(np.asarray(arrays[name], np.float64) for name in self.array_names))
        for name, tally, empty in zip(self.array_names, self.tallies, empty_tallies(task), strict=True):
            if tally.shape != empty.shape or not (np.isfinite(tally) & (tally >= 0)).all():
                raise InputError(f"a model's {name} must be counts of shape {empty.shape}")
        self.weights = estimate(self.tallies)

    def policy(self, states: np.ndarray) -> np.ndarray:
        seen, effects = described(self.task, states)
        shape, actions = (len(states), self.task.num_agents), range(len(self.task.actions))
        each = [probs.action_likelihoods(self.weights, seen.statuses, effects, np.full(shape, k)) for k in actions]
        return np.stack(each, axis=3)

    def initial_beliefs(self, states: np.ndarray) -> np.ndarray:
        return probs.first_intents(self.weights, TargetFeatures.of(self.task, states).statuses)

    def action_likelihoods(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        seen, effects = described(self.task, states)
        return probs.action_likelihoods(self.weights, seen.statuses, effects, actions)

    def intent_transitions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """A lone step has no history, so this guesses where members have been. The filter remembers it."""
        earlier, later = TargetFeatures.of(self.task, before), TargetFeatures.of(self.task, after)
        steps = changes_and_crowds(earlier._replace(visits=guessed_visits(earlier, later)), later)
        return probs.intent_transitions(self.weights, later.statuses, *steps)

    def filter_reader(self) -> Reader:
        return _RelativeReader(self)

    @classmethod
    def learn(cls, episodes: Episodes, p_accept: np.ndarray, rounds: int = 12) -> Self:
        rounds = check_count("rounds", rounds, least=0)
        tallies = fit_tallies(episodes, p_accept, rounds)
        return cls._from_tallies(episodes.task, tallies, {"rounds": rounds}, episodes.states[episodes.offsets[:-1]])

    @classmethod
    def transferred(cls, models: Sequence[Self], task: Task) -> Self:
        """Add up what holds on any map. Each member's own factors stay behind."""
        shared = (np.sum([model.tallies[table] for model in models], axis=0) for table in range(SHARED))
        tallies = Tables(*shared, *empty_tallies(task)[SHARED:])
        return cls._from_tallies(task, tallies, {}, task.checked_states(task.starts()[0]))

    @classmethod
    def _from_tallies(cls, task: Features, tallies: Tables, settings: dict[str, Any], starts: np.ndarray) -> Self:
        return cls.starting_in(starts, task, settings, **dict(zip(cls.array_names, tallies, strict=True)))


class _RelativeReader:
    """Describes each state once, and remembers where each member has been."""

    def __init__(self, model: Relative) -> None:
        self._task, self._weights = model.task, model.weights
        self._latest: tuple[TargetFeatures, np.ndarray] | None = None

    def read(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        now = described(self._task, states)
        before, self._latest = self._latest or now, now  # The filter ignores the inputs of a step into a first state.
        return self._inputs(*before, actions, now[0], first)

    def read_rows(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        seen, effects = described(self._task, states[np.r_[0, : len(states)]])  # Row 0 makes room for the last read.
        if self._latest:
            for array, earlier in zip((*seen, effects), (*self._latest[0], self._latest[1]), strict=True):
                array[0] = earlier[-1]
        self._latest = seen, effects
        return self._inputs(seen.rows(slice(-1)), effects[:-1], actions, seen.rows(slice(1, None)), first)

    def _inputs(
        self, before: TargetFeatures, effects: np.ndarray, actions: np.ndarray, after: TargetFeatures, first: np.ndarray
    ) -> FilterInputs:
        weights = self._weights
        after.remember(before, first)
        likelihoods = probs.action_likelihoods(weights, before.statuses, effects, actions)
        initial = probs.first_intents(weights, after.statuses) if first.any() else likelihoods
        transitions = probs.intent_transitions(weights, after.statuses, *changes_and_crowds(before, after))
        return initial, *indexed(likelihoods), transitions, np.arange(len(first))
