"""How members behave: what every learner returns, and all that the filter reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from coach.learning.beliefs import unfactored
from teamenvs import Episodes, Features, InputError
from teamenvs.common.cache import Recomputes
from teamenvs.task import NONE

# Beliefs [N, A, X] for the episodes that begin. For the others, likelihoods [any, X], and the index [N, A] of those of
# each last action; then intent transitions [any, A, ...], and the index [N] of each episode's.
FilterInputs = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def indexed(likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `likelihoods[N, A, X]` as `FilterInputs` has them."""
    size, members, intents = likelihoods.shape
    return likelihoods.reshape(-1, intents), np.arange(size * members).reshape(size, members)


class Reader(Protocol):
    """Reads a model for the filter. `actions[N, A]` led to `states[N, F]`, unless those are `first[N]`."""

    def read(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        """Read a step of N episodes. Each state follows the one in its place in the last call."""

    def read_rows(self, states: np.ndarray, actions: np.ndarray, first: np.ndarray) -> FilterInputs:
        """Read N rows of recorded episodes. Each state follows the one before it, which may be of the last call."""


class Behaviour(Recomputes, ABC):
    """An input-output hidden Markov model of each member, whose hidden state is its intent. See `coach.Model`."""

    def __init__(self, task: Features, first_intents: np.ndarray, settings: dict[str, Any] | None = None) -> None:
        self.task = task
        self.first_intents = np.ascontiguousarray(first_intents, np.float64)
        self.settings = settings or {}
        check_distributions("first_intents", self.first_intents, (task.num_agents, len(task.intents)))

    @abstractmethod
    def policy(self, states: np.ndarray) -> np.ndarray:
        """Return P(action | state, intent) as [N, A, X, K] for `states[N, F]`."""

    @abstractmethod
    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return P(next intent | intent, step) as [N, A, X, X].

        Args:
            before: the states [N, F] in which the members acted.
            actions: what they did [N, A], or -1 where that was not seen.
            after: the states [N, F] that followed.
        """

    # Optional promises, which let the dynamics be tabulated without trying every transition.

    def summary(self, states: np.ndarray) -> np.ndarray:
        """Return integers [N, any] that hold all that `dynamics` reads of the earlier `states[N, F]`."""
        return states

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the only joint actions [D, A] and next states [D, F] for which `dynamics` reads the action.

        None, the default, promises nothing: `dynamics` may read all of its arguments, and `summary` is not used.
        """
        return None

    # What the filter reads. A model overrides these where it has a cheaper or a more general form.

    def initial_beliefs(self, states: np.ndarray) -> np.ndarray:
        """Return the distribution [N, A, X] of first intents in episodes that begin in `states[N, F]`."""
        return np.tile(self.first_intents, (len(states), 1, 1))

    def action_likelihoods(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return the probability [N, A, X] of `actions[N, A]` in `states[N, F]`, under each intent.

        An action of -1 was not seen, and has probability 1.
        """
        policy = checked_policy(self, states)
        taken = policy[np.arange(len(states))[:, None], np.arange(policy.shape[1]), :, actions]
        return np.where(np.equal(actions, NONE)[..., None], 1.0, taken)

    def intent_transitions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Return `dynamics`, either as [N, A, X, X] or factored as [N, A, 2, M, X], which is linear in X.

        In the factored form a member has M reasons to change its intent. Row [0, m] is the probability of leaving
        each intent for reason m, and row [1, m] is the distribution of the intent that it then takes up.
        """
        return checked_dynamics(self, before, actions, after)

    def filter_reader(self) -> Reader | None:
        """Return a new reader that gives the filter those three with a memory of the episode, or None."""
        return None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Learned(Behaviour):
    """A built-in learner, and what it found: `arrays`, which are all that a model file needs besides the settings."""

    learner: ClassVar[str]
    array_names: ClassVar[tuple[str, ...]]
    optional_names: ClassVar[tuple[str, ...]] = ()  # Arrays that older files lack.
    learn: ClassVar[Callable[..., "Learned"]]  # (episodes, p_accept[A], **options)
    episodes: Episodes | None = None  # What it learned from, if that is still known.

    def __init__(
        self, task: Features, first_intents: np.ndarray, settings: dict[str, Any], **arrays: np.ndarray
    ) -> None:
        super().__init__(task, first_intents, settings)
        self.arrays = arrays
        self.take_in(task, arrays)

    @abstractmethod
    def take_in(self, task: Features, arrays: dict[str, np.ndarray]) -> None:
        """Check the arrays, which may come from a file, and prepare what the other methods read."""


class Situated(Learned):
    """A learned model whose first intents depend on the state, and whose `intent_transitions` may be factored."""

    @classmethod
    def starting_in(cls, starts: np.ndarray, task: Features, settings: dict[str, Any], **arrays: np.ndarray) -> Self:
        """Return the model, with its mean beliefs in the states `starts[N, F]` as `first_intents`."""
        model = cls(task, np.full((task.num_agents, len(task.intents)), 1 / len(task.intents)), settings, **arrays)
        model.first_intents = model.initial_beliefs(starts).mean(axis=0)
        return model

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        found = self.intent_transitions(before, actions, after)
        return found if found.ndim == 4 else unfactored(found)


def checked_policy(model: Behaviour, states: np.ndarray) -> np.ndarray:
    policy = np.ascontiguousarray(model.policy(states), np.float64)
    check_distributions("policy", policy, (len(states), *model.first_intents.shape, len(model.task.actions)))
    return policy


def checked_dynamics(model: Behaviour, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
    dynamics = np.ascontiguousarray(model.dynamics(before, actions, after), np.float64)
    check_distributions("dynamics", dynamics, (len(after), *model.first_intents.shape, len(model.task.intents)))
    return dynamics


def check_distributions(name: str, rows: np.ndarray, shape: tuple[int, ...]) -> None:
    """Kernels check no bounds, so what a model hands them is checked here."""
    if rows.shape != shape:
        raise InputError(f"a model's {name} must have shape {shape}, not {rows.shape}")
    if rows.size and not (rows.min() >= 0 and np.abs(rows @ np.ones(shape[-1]) - 1).max() < 1e-5):
        raise InputError(f"a model's {name} must be probabilities that sum to 1 along the last axis")


def task_of(model: Behaviour) -> Features:
    if not isinstance(model, Behaviour):
        raise InputError(f"expected a model from coach.fit or coach.load, not {type(model).__name__}")
    return model.task


def check_same_world(model: Behaviour, task: Features) -> None:
    if not task_of(model).is_same_world(task):
        raise wrong_task(model.task.name, task, model.task.fingerprint().difference(task.fingerprint()))


def wrong_task(learned_on: str, task: Features, difference: str) -> InputError:
    return InputError(
        f"the model was learned on {learned_on!r}, whose layout is not that of this {task.name!r}: {difference}"
    )


def posterior_mean(counts: np.ndarray, prior: float) -> np.ndarray:
    return (counts + prior) / (counts + prior).sum(axis=-1, keepdims=True)


def playable(policy: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Renormalise `policy[N, A, X, K]` over the actions that exist; uniform where it gave them nothing."""
    exists = masks[:, :, None]
    kept = policy * exists
    kept += exists * ~kept.any(axis=3, keepdims=True)
    return kept / kept.sum(axis=3, keepdims=True)
