"""The learned team's values over states and joint intents.

A joint intent is one of Y = X ** A, counted with agent 0 slowest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from coach.learning.behaviour import Behaviour, playable
from coach.learning.tabulated import tabulated
from teamenvs.common.cache import per_object
from teamenvs.common.jit import kernel
from teamenvs.common.limits import check_memory
from teamenvs.common.threads import cores, in_threads, parts
from teamenvs.tabular import check_reachable, joint_actions
from teamenvs.task import NONE, Task, with_rules

LANES = 64  # Kernels treat this many states side by side, so that their inner loops become vector instructions.
_CHUNK = 1 << 13
_SETTLED = 1e-6  # The most that stopping early may change a value.
_LEAST_PART = 4096  # States or contexts. A thread is not worth starting for fewer.


class Backup:
    """One step of the learned team, as a map from later values [S, Y] to earlier ones.

    The joint dynamics are never built. Each context of the dynamics takes one member at a time, and each state
    then sums over its edges: the distinct contexts that it leads to, each with a probability for every joint intent.
    """

    def __init__(self, behaviour: Behaviour) -> None:
        _check_least_size(with_rules(behaviour.task, "exact planning"))
        model = tabulated(behaviour)
        table, task = model.table, model.table.task
        contexts, members, intents = model.dynamics.shape[:3]
        self.shape = states, joint_intents = len(table.states), intents**members
        joints = joint_actions(task)

        self._ends, edge_of = np.zeros(states + 1, np.int64), np.full(contexts, NONE)
        _count_edges(table.chances, model.context_of, edge_of, self._ends)
        edges = int(self._ends[-1])
        # With the tables that it is built on, and the values that a sweep reads and writes.
        self.nbytes = model.nbytes + model.dynamics.nbytes + joint_intents * (4 * edges + 8 * contexts + 32 * states)
        check_memory(
            f"the coach's table of values for {task.name} ({states:,} states, {joint_intents:,} joint intents)",
            self.nbytes + model.policy.nbytes,
        )
        masks, policy = np.empty((states, members, len(task.actions)), np.int8), np.empty(model.policy.shape)
        for start in range(0, states, _CHUNK):
            some = slice(start, start + _CHUNK)
            masks[some] = task.observations(table.states[some])[1]
            policy[some] = playable(model.policy[some], masks[some])
        self._contexts = np.zeros(edges, np.uint32)
        self._probs, self._rewards = np.zeros((edges, joint_intents), np.float32), np.zeros(self.shape)
        sweep(states, lambda *part: _weigh_edges(
            *part, table.chances, table.rewards, model.context_of, joints, policy, masks, self._ends,
            np.full(contexts, NONE), np.empty(joint_intents), self._contexts, self._probs, self._rewards,
        ))  # fmt: skip

        padding = -contexts % LANES
        self._targets = np.pad(model.context_states, (0, padding)).astype(np.uint32)
        dynamics = np.pad(model.dynamics.astype(np.float32), ((0, padding), (0, 0), (0, 0), (0, 0)))
        self._dynamics = np.moveaxis(dynamics.reshape(-1, LANES, members, intents, intents), 1, -1).copy()

    def __call__(self, later: np.ndarray) -> np.ndarray:
        next_values, values = np.empty((len(self._targets), self.shape[1])), np.empty(self.shape)
        expect = partial(_expect_intents, self._targets, self._dynamics, later, next_values)
        sweep(len(self._dynamics), lambda *part: expect(np.empty((2, self.shape[1], LANES)), *part), LANES)
        edges = self._ends, self._contexts, self._probs
        sweep(len(values), lambda *part: _sum_edges(*part, *edges, self._rewards, next_values, values))
        return values


backup_of = per_object(Backup)


def _check_least_size(task: Task) -> None:
    """What `Backup` will count, if each state has only one context and one edge."""
    members, intents, actions = task.num_agents, len(task.intents), len(task.actions)
    tables = actions**members * (16 * task.max_outcomes + 4) + 16 * members * intents * (actions + intents)
    check_reachable(task, f"the coach's table of values for {task.name}", tables + 44 * intents**members)


@per_object
def uncoached_values(model: Behaviour) -> np.ndarray:
    """Return V [S, Y]: the expected reward over the task's horizon with no advice."""
    backup = backup_of(model)
    values = np.zeros(backup.shape)
    for steps_left in reversed(range(model.task.horizon)):
        later, values = values, backup(values)
        # No later sweep moves a value by more than this one did.
        if steps_left % 16 == 1 and np.abs(values - later).max() * steps_left < _SETTLED:
            break
    return values


def sweep(size: int, job: Callable[[int, int], None], lanes: int = 1) -> None:
    """Give each thread a range of `size` blocks. No sum spans two, so results do not depend on their number."""
    in_threads(lambda part: job(*part), parts(size, max(min(cores(), size * lanes // _LEAST_PART), 1)))


@kernel
def _count_edges(chances: np.ndarray, context_of: np.ndarray, seen_from: np.ndarray, ends: np.ndarray) -> None:
    count = 0
    for state in range(len(chances)):
        for joint in range(chances.shape[1]):
            for outcome in range(chances.shape[2]):
                context = context_of[state, joint, outcome]
                if chances[state, joint, outcome] > 0 and seen_from[context] != state:
                    seen_from[context] = state
                    count += 1
        ends[state + 1] = count


@kernel
def _weigh_edges(
    start: int, stop: int, chances: np.ndarray, rewards: np.ndarray, context_of: np.ndarray, joints: np.ndarray,
    policy: np.ndarray, masks: np.ndarray, ends: np.ndarray, edge_of: np.ndarray, taken: np.ndarray,
    edge_contexts: np.ndarray, edge_probs: np.ndarray, expected_rewards: np.ndarray,
) -> None:  # fmt: skip
    members, intents = policy.shape[1:3]
    for state in range(start, stop):
        count = ends[state]
        for joint in range(len(joints)):
            exists = True
            for member in range(members):
                exists &= masks[state, member, joints[joint, member]] > 0
            if not exists:
                continue
            # The joint action's probability under each joint intent, as a growing outer product.
            taken[0], size = 1, 1
            for member in range(members - 1, -1, -1):
                for intent in range(intents - 1, -1, -1):
                    prob = policy[state, member, intent, joints[joint, member]]
                    for rest in range(size):
                        taken[intent * size + rest] = prob * taken[rest]
                size *= intents
            for index in range(size):
                expected_rewards[state, index] += taken[index] * rewards[state, joint]
            for outcome in range(chances.shape[2]):
                prob, context = chances[state, joint, outcome], context_of[state, joint, outcome]
                if prob > 0:
                    if edge_of[context] < ends[state]:
                        edge_of[context], edge_contexts[count] = count, context
                        count += 1
                    edge = edge_probs[edge_of[context]]
                    for index in range(size):
                        edge[index] += prob * taken[index]


@kernel
def _expect_intents(
    targets: np.ndarray, dynamics: np.ndarray, later: np.ndarray, next_values: np.ndarray, scratch: np.ndarray,
    start: int, stop: int,
) -> None:  # fmt: skip
    """For blocks of contexts, average `later[S, Y]` over each member's next intent in turn."""
    members, intents, lanes = dynamics.shape[1], dynamics.shape[2], dynamics.shape[4]
    joint_intents = later.shape[1]
    for block in range(start, stop):
        source, result = scratch[0], scratch[1]
        for lane in range(lanes):
            values = later[targets[block * lanes + lane]]
            for index in range(joint_intents):
                source[index, lane] = values[index]
        stride = joint_intents
        for member in range(members):
            stride //= intents
            for index in range(joint_intents):
                before, total = index // stride % intents, result[index]
                for lane in range(lanes):
                    total[lane] = 0
                for after in range(intents):
                    probs, values = dynamics[block, member, before, after], source[index + (after - before) * stride]
                    for lane in range(lanes):
                        total[lane] += probs[lane] * values[lane]
            source, result = result, source
        for lane in range(lanes):
            values = next_values[block * lanes + lane]
            for index in range(joint_intents):
                values[index] = source[index, lane]


@kernel
def _sum_edges(
    start: int, stop: int, ends: np.ndarray, contexts: np.ndarray, probs: np.ndarray, rewards: np.ndarray,
    next_values: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    for state in range(start, stop):
        total = values[state]
        for index in range(len(total)):
            total[index] = rewards[state, index]
        for edge in range(ends[state], ends[state + 1]):
            edge_probs, edge_values = probs[edge], next_values[contexts[edge]]
            for index in range(len(total)):
                total[index] += edge_probs[index] * edge_values[index]
