"""The sparse tabular model of a task, derived from its rules on request."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.arrays import checked_array
from teamenvs.common.cache import per_task
from teamenvs.common.errors import InputError
from teamenvs.common.jit import copy_state, kernel, subkernel
from teamenvs.common.limits import check_memory, memory_limit, readable
from teamenvs.task import NONE, Outcomes, Task, TeamSpec

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHUNK_PAIRS = 1 << 15
_SMALL = 25_000_000  # Entries, which take a few seconds and a few hundred megabytes.


@dataclass(frozen=True, eq=False)
class Table:
    """A task as a sparse tabular MDP: S states by J joint actions, each with up to O outcomes.

    Joint actions count up with agent 0 slowest. Finished states have no outcomes and no reward.

    Attributes:
        task: the task.
        states: [S, F].
        successors: the index [S, J, O] of each outcome's state.
        chances: its probability [S, J, O].
        rewards: the expected reward [S, J], as float32.
        finished: whether the task is over in each state [S].
        strides: a state's code is its dot product with these [F].
        index_of_code: the index of the state with each code, or -1.
    """

    task: Task
    states: np.ndarray
    successors: np.ndarray
    chances: np.ndarray
    rewards: np.ndarray
    finished: np.ndarray
    strides: np.ndarray
    index_of_code: np.ndarray

    @property
    def nbytes(self) -> int:
        """The memory that the arrays take."""
        return sum(array.nbytes for array in vars(self).values() if isinstance(array, np.ndarray))

    def index(self, states: np.ndarray) -> np.ndarray:
        """Return the indices [...] of `states[..., F]`, or -1 for those that cannot be reached."""
        states = checked_array("states", states, None, "iu")
        rows = self.task.checked_states(states.reshape(math.prod(states.shape[:-1]), *states.shape[-1:]))
        return self.index_of_code[rows.reshape(states.shape) @ self.strides]

    def start_chances(self) -> np.ndarray:
        """The distribution [S] of the first state."""
        starts, chances = self.task.starts()
        return np.bincount(self.index(np.asarray(starts)), chances, len(self.states))

    def transitions(self) -> "csr_array":
        """The transition matrix [S * J, S], with row `state * J + joint action`."""
        from scipy.sparse import csr_array

        state, joint, outcome = np.nonzero(self.chances)
        entries = (state * self.rewards.shape[1] + joint, self.successors[state, joint, outcome])
        return csr_array((self.chances[state, joint, outcome], entries), (self.rewards.size, len(self.states)))


def joint_actions(task: TeamSpec) -> np.ndarray:
    """Every joint action [J, A], in the table's order."""
    return joint_choices(len(task.actions), task.num_agents)


def joint_choices(options: int, agents: int) -> np.ndarray:
    """Every way [options ** agents, agents] for each agent to pick one of `options`, with agent 0 slowest."""
    return np.indices([options] * agents).reshape(agents, -1).T.copy()


def check_size(task: Task) -> None:
    """Refuse at once a task whose table could pass the memory limit."""
    states, joints = math.prod(task.field_sizes), len(task.actions) ** task.num_agents
    check_memory(
        f"the tabular model of {task.name} ({readable(states)} states, {readable(joints)} joint actions)",
        table_bytes(task),
    )


def check_reachable(task: Task, what: str, bytes_each: int) -> None:
    """Refuse `what`, which takes `bytes_each` for each state that play can reach, before any table is built."""
    check_size(task)
    if (most := math.prod(task.field_sizes)) * bytes_each <= memory_limit():
        return
    joints, starts, is_seen = joint_actions(task), task.checked_states(task.starts()[0]), np.zeros(most, bool)
    stack, chunk = np.empty((most + len(starts), len(task.fields)), np.int16), max(_CHUNK_PAIRS // len(joints), 1)
    stack[: len(starts)], top, count = starts, len(starts), 0
    while top:  # Depth first, as that finds the most new states in the fewest steps.
        rest = max(top - chunk, 0)
        outcomes = task.outcomes(stack[rest:top].repeat(len(joints), axis=0), np.tile(joints, (top - rest, 1)))
        new = _push_new(outcomes.successors, outcomes.chances, outcomes.finished, _strides(task), is_seen, stack[rest:])
        top, count = rest + new, count + new
        check_memory(f"{what} (over {count:,} states, and counting)", count * bytes_each)


def table_bytes(task: Task) -> int:
    """The size of the table if every combination of field values can be reached."""
    joints = len(task.actions) ** task.num_agents
    return math.prod(task.field_sizes) * joints * (12 * task.max_outcomes + 4)


def is_small(task: TeamSpec) -> bool:
    """Whether the task has a table that is cheap enough to build unasked. It is a fixed rule of the task alone."""
    if not isinstance(task, Task):
        return False
    return math.prod(task.field_sizes) * len(task.actions) ** task.num_agents * task.max_outcomes <= _SMALL


def tabulate(task: TaskLike) -> Table:
    """Return the tabular MDP of the states that play can reach. The last few tables are kept.

    Args:
        task: a task, a built-in name or the path of a layout file.

    Raises:
        TooBigError: at once, if the table could pass the memory limit.
    """
    task = load_task(task)
    check_size(task)
    table = _reachable(task)
    return table if table.task is task else replace(table, task=task)


@per_task(2)
def _reachable(task: Task) -> Table:
    return _explore(task, np.asarray(task.starts()[0], np.int16))


def tabulate_everything(task: Task) -> Table:
    """Return the table of every combination of field values, possible or not. A state's index is its code."""
    check_size(task)
    return _explore(task, np.indices(task.field_sizes, np.int16).reshape(len(task.fields), -1).T.copy())


def _strides(task: Task) -> np.ndarray:
    return np.cumprod((1, *task.field_sizes[:0:-1]))[::-1].copy()


def _explore(task: Task, seeds: np.ndarray) -> Table:
    """Tabulate `seeds[M, F]` and all that follows them, breadth first."""
    joints, most, strides = joint_actions(task), math.prod(task.field_sizes), _strides(task)
    # Sized for the worst case; pages that are never touched take no memory.
    states = np.zeros((most, len(task.fields)), np.int16)
    successors = np.zeros((most, len(joints), task.max_outcomes), np.int32)
    chances, rewards = np.zeros(successors.shape), np.zeros(successors.shape[:2], np.float32)
    finished, index_of_code = np.zeros(most, bool), np.full(most, NONE, np.int32)

    seeds = seeds[np.unique(seeds @ strides, return_index=True)[1]]
    done, count = 0, len(seeds)
    states[:count], index_of_code[seeds @ strides] = seeds, np.arange(count)
    chunk = max(_CHUNK_PAIRS // len(joints), 1)
    actions, buffers = np.tile(joints, (chunk, 1)), task.empty_outcomes(chunk * len(joints))
    goes_on = np.zeros(most, bool)  # By code: whether play has been seen to continue from a state.
    goes_on[np.asarray(task.starts()[0]) @ strides] = True
    while done < count:
        stop = min(done + chunk, count)
        sources = np.repeat(states[done:stop], len(joints), axis=0)
        outcomes = Outcomes(*(array[: len(sources)] for array in buffers))
        task.write_checked_outcomes(sources, actions[: len(sources)], outcomes)
        count = _file_outcomes(
            done, count, *outcomes, strides, index_of_code, states, successors, chances, rewards, finished
        )
        if not task.is_trusted:
            is_live = (outcomes.chances > 0) & ~finished[done:stop].repeat(len(joints))[:, None]
            goes_on[outcomes.successors[is_live & ~outcomes.finished] @ strides] = True
        done = stop
    finished = finished[:count]
    endings = states[:count][finished]
    if len(doubtful := endings[goes_on[endings @ strides]]) and not task.is_trusted:
        raise InputError(
            f"the rules of {task.name!r} sometimes finish in the state {doubtful[0].tolist()} and sometimes play on "
            "from it, but `finished` must depend on the successor alone. Add a field that says that the task is over"
        )
    chances[:count][finished] = rewards[:count][finished] = 0
    reached = states[:count], successors[:count], chances[:count], rewards[:count]
    return Table(task, *reached, finished, strides, index_of_code)


@subkernel
def state_code(state: np.ndarray, strides: np.ndarray) -> int:
    code = 0
    for field in range(len(strides)):
        code += state[field] * strides[field]
    return code


@kernel
def _push_new(
    found: np.ndarray, chances: np.ndarray, finished: np.ndarray, strides: np.ndarray, is_seen: np.ndarray,
    stack: np.ndarray,
) -> int:  # fmt: skip
    """Put the outcomes that are new, and not finished, on the `stack`. Return how many there are."""
    count = 0
    for pair in range(len(found)):
        for outcome in range(found.shape[1]):
            if chances[pair, outcome] > 0 and not finished[pair, outcome]:
                code = state_code(found[pair, outcome], strides)
                if not is_seen[code]:
                    copy_state(found[pair, outcome], stack[count])
                    is_seen[code], count = True, count + 1
    return count


@kernel
def _file_outcomes(
    source: int, count: int,
    found: np.ndarray, found_chances: np.ndarray, found_rewards: np.ndarray, found_finished: np.ndarray,
    strides: np.ndarray, index_of_code: np.ndarray,
    states: np.ndarray, successors: np.ndarray, chances: np.ndarray, rewards: np.ndarray, finished: np.ndarray,
) -> int:  # fmt: skip
    """Enter the outcomes of the states from `source` on, numbering new states from `count`. Return the new count."""
    joint = 0
    for pair in range(len(found)):
        expected = 0.0
        for outcome in range(found.shape[1]):
            prob = found_chances[pair, outcome]
            if prob > 0 and not finished[source]:
                code = state_code(found[pair, outcome], strides)
                if index_of_code[code] == NONE:
                    index_of_code[code] = count
                    for field in range(len(strides)):
                        states[count, field] = found[pair, outcome, field]
                    count += 1
                successors[source, joint, outcome] = index_of_code[code]
                chances[source, joint, outcome] = prob
                expected += prob * found_rewards[pair, outcome]
                if found_finished[pair, outcome]:
                    finished[index_of_code[code]] = True
        rewards[source, joint] = expected
        joint += 1
        if joint == rewards.shape[1]:
            source, joint = source + 1, 0
    return count
