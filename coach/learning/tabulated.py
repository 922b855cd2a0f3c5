"""A model laid over the task's table, so that kernels can read it by index. To the filter it is only a cache."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from coach.learning.behaviour import Behaviour, checked_dynamics, checked_policy
from coach.learning.filtering import BatchFilter
from coach.learning.keys import factorize, row_keys
from teamenvs import Table, TooBigError, tabulate
from teamenvs.common.cache import per_object
from teamenvs.common.jit import bound, kernel, unsigned
from teamenvs.common.limits import check_memory
from teamenvs.common.simd import aligned, prefetch
from teamenvs.common.threads import is_built_in
from teamenvs.envs.world import World
from teamenvs.tabular import is_small, joint_actions, state_code
from teamenvs.task import NONE, with_rules

_CHUNK = 1 << 15


class TabulatedModel:
    """Holds `policy[S, A, X, K]`, and the `dynamics[M, A, X, X]` of M distinct contexts.

    A context is a next state together with whatever else the dynamics read. Many transitions share one:
    `context_of[S, J, O]` finds it (-1 for an unused outcome), and `context_states[M]` is its next state.
    """

    def __init__(self, model: Behaviour) -> None:
        self.table = table = tabulate(with_rules(model.task, "exact planning"))
        joints, (members, intents) = joint_actions(model.task), model.first_intents.shape
        shape = (len(table.states), members, intents, len(model.task.actions))
        self.nbytes = table.nbytes + table.successors.nbytes + 8 * math.prod(shape)  # With the table that it holds.
        self._check_size()
        # In memory, an action's likelihoods under all intents are side by side.
        self.policy = aligned(*shape[:2], shape[3], intents).swapaxes(2, 3)
        for start in range(0, len(table.states), _CHUNK):
            self.policy[start : start + _CHUNK] = checked_policy(model, table.states[start : start + _CHUNK])

        self.context_of = np.full(table.successors.shape, NONE, np.int32)
        # Sized for the worst case; pages that are never touched take no memory.
        contexts, keys = np.empty((table.successors.size, 4), np.int32), np.empty(table.successors.size, np.int64)
        newest, count = np.full(len(table.states), NONE, np.int32), 0
        keys_of, chunk = _context_keys(model, table), max(_CHUNK // len(joints), 1)
        for start in range(0, len(table.states), chunk):
            sources = slice(start, start + chunk)
            count = _number_contexts(
                start, count, table.successors, table.chances, keys_of(sources), newest, contexts, keys, self.context_of
            )
            self._check_size(count * (8 * members * intents**2 + 24))

        self.nbytes += count * 8 * members * intents**2
        self.context_states = contexts[:count, _TARGET].copy()
        # Most states have one context, and this table is far likelier than `context_of` to be in the processor's cache.
        self.only_context = np.full(len(table.states), NONE, np.int32)
        alone = np.flatnonzero(np.bincount(self.context_states)[self.context_states] == 1)
        self.only_context[self.context_states[alone]] = alone
        self.dynamics = aligned(count, members, intents, intents)
        for start in range(0, count, _CHUNK):
            some = contexts[start : min(start + _CHUNK, count)]
            self.dynamics[start : start + _CHUNK] = checked_dynamics(
                model, table.states[some[:, _SOURCE]], joints[some[:, _JOINT]], table.states[some[:, _TARGET]]
            )

    def _check_size(self, more: int = 0) -> None:
        check_memory(f"the coach's table of the team's behaviour in {self.table.task.name}", self.nbytes + more)


tabulated = per_object(TabulatedModel)


def table_observers(beliefs: BatchFilter, model: Behaviour, world: World, rows: np.ndarray) -> list[Callable[[], None]]:
    """Return calls that do `beliefs.observe` more quickly. They write each state's index in `rows[N]`."""
    laid = tabulated(model)
    table, (members, intents, actions) = laid.table, laid.policy.shape[1:]
    likelihood_of, contexts = np.zeros((world.size, members), np.int64), np.zeros(world.size, np.int64)
    update = bound(
        _look_up, world.states, world.actions, world.first, table.strides, table.index_of_code, table.successors,
        laid.context_of, laid.only_context, actions, rows.copy(), rows.copy(), rows, likelihood_of, contexts,
    )  # fmt: skip
    initial, likelihoods = np.tile(model.first_intents, (world.size, 1, 1)), laid.policy.swapaxes(2, 3)
    inputs = initial, likelihoods.reshape(-1, intents), likelihood_of, laid.dynamics, contexts
    return [update, beliefs.observer(world.first, inputs)]


def uses_table(model: Behaviour) -> bool:
    """Whether the table may stand in for a model. Beliefs are the same either way, so the memory limit may decide."""
    reads = model.action_likelihoods, model.intent_transitions, model.initial_beliefs, model.filter_reader
    if not (is_small(model.task) and all(map(is_built_in, reads))) or model.action_contexts() is None:
        return False
    starts = model.task.checked_states(with_rules(model.task, "the table").starts()[0])
    with suppress(TooBigError):
        return bool((model.initial_beliefs(starts) == model.first_intents).all() and tabulated(model))
    return False


def _context_keys(model: Behaviour, table: Table) -> Callable[[slice], np.ndarray]:
    """Return a function from some states to a key [n, J, O] for what the dynamics read besides the next state."""
    joints, promised = joint_actions(model.task), model.action_contexts()
    if promised is None:

        def by_trying(sources: slice) -> np.ndarray:
            source, joint, _ = found = np.nonzero(table.chances[sources])
            after = table.states[table.successors[sources][found]]
            keys = np.zeros(table.chances[sources].shape, np.int64)
            if len(after):
                dynamics = checked_dynamics(model, table.states[sources][source], joints[joint], after)
                bits = dynamics.reshape(len(after), -1).view(np.uint32)  # Halves, so that no bit overflows a key.
                keys[found] = row_keys(bits)
            return keys

        return by_trying

    actions, after = promised
    read = np.zeros(table.rewards.shape, np.int32)  # By next state and joint action: 1 + the action, if it is read.
    taken = np.ravel_multi_index(actions.T, [len(model.task.actions)] * model.task.num_agents)
    read[table.index(after), taken] = 1 + taken
    summaries = factorize(row_keys(model.summary(table.states)))[0] * (1 + len(joints))
    each_joint = np.arange(len(joints))[:, None]

    def by_promise(sources: slice) -> np.ndarray:
        successors, keys = table.successors[sources], summaries[sources, None, None]
        return keys + (read[successors, each_joint] if len(taken) else np.zeros_like(successors))

    return by_promise


# A context's first transition, and the previous context with the same next state.
_SOURCE, _JOINT, _TARGET, _PREVIOUS = range(4)


@kernel
def _number_contexts(
    start: int, count: int, successors: np.ndarray, chances: np.ndarray, new_keys: np.ndarray,
    newest: np.ndarray, contexts: np.ndarray, keys: np.ndarray, context_of: np.ndarray,
) -> int:  # fmt: skip
    """Enter the transitions of the states from `start` on, numbering new contexts from `count`. Return the count."""
    for source in range(start, start + len(new_keys)):
        for joint in range(successors.shape[1]):
            for outcome in range(successors.shape[2]):
                if chances[source, joint, outcome] > 0:
                    target, key = successors[source, joint, outcome], new_keys[source - start, joint, outcome]
                    found = newest[target]
                    while found != NONE and keys[found] != key:
                        found = contexts[found, _PREVIOUS]
                    if found == NONE:
                        new, keys[count] = contexts[count], key
                        new[_SOURCE], new[_JOINT], new[_TARGET], new[_PREVIOUS] = source, joint, target, newest[target]
                        found = newest[target] = count
                        count += 1
                    context_of[source, joint, outcome] = found
    return count


@kernel
def _look_up(
    states: np.ndarray, actions: np.ndarray, first: np.ndarray, strides: np.ndarray, index_of_code: np.ndarray,
    successors: np.ndarray, context_of: np.ndarray, only_context: np.ndarray, num_actions: int,
    rows_before: np.ndarray, joints: np.ndarray, rows: np.ndarray, likelihood_of: np.ndarray, contexts: np.ndarray,
) -> None:  # fmt: skip
    members = likelihood_of.shape[1]
    for env in range(len(states)):
        rows_before[env], rows[env] = rows[env], state_code(states[env], strides)
    for env in range(len(states)):  # In a loop this short, the processor waits for many of these reads at once.
        rows[env] = index_of_code[unsigned(rows[env])]
        contexts[env] = only_context[unsigned(rows[env])]
    for env in range(len(states)):
        before, joint = rows_before[env], 0
        for member in range(members):
            action = actions[env, member] * (not first[env])  # Nobody has acted before the first reset.
            joint = joint * num_actions + action
            likelihood_of[env, member] = (before * members + member) * num_actions + action
        contexts[env] *= not first[env]
        joints[env] = joint
        prefetch(context_of[unsigned(before * (contexts[env] == NONE)), unsigned(joint)])
    for env in range(len(states)):
        if contexts[env] == NONE:
            before, joint = unsigned(rows_before[env]), unsigned(joints[env])
            for outcome in range(successors.shape[2]):  # Where there is one outcome, its successor is not read.
                context = context_of[before, joint, outcome]
                if context != NONE and (contexts[env] == NONE or successors[before, joint, outcome] == rows[env]):
                    contexts[env] = context
