"""How each intent looks to each member, as small integers that mean the same on every map.

Everything here is linear in members and in intents.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from teamenvs import Features, InputError
from teamenvs.common.jit import kernel, subkernel
from teamenvs.task import NONE

# An intent's role for a member. Its sub-task is open, done, or taken by others, or the member has been near enough to
# see that it is gone; or it is the intent to carry, which suits the member's load, or is idle for want of one; or the
# member is busy with a load that it does not suit.
OPEN, DONE, TAKEN, SEEN_GONE, CARRYING, IDLE, BUSY = range(ROLES := 7)
# What an action does about a target.
CLOSER, LEVEL, FARTHER, ATTEMPT, OTHER_ATTEMPT, ABSENT = range(EFFECTS := 6)
# Whether the teammates who are at a target, or were last there, are too few for it.
NOBODY, TOO_FEW, TOO_FEW_STAYED, ENOUGH = range(CROWD_KINDS := 4)

_RANGE_OF = np.searchsorted([1, 2, 3, 4, 6, 10, 15], np.arange(16), side="right")  # Of each distance.
RANGES, COUNTS = int(_RANGE_OF[-1]) + 1, 4  # Counts stop at 3.
_NEAR = 2  # Steps from a target, within which a member sees it, and is company for those there.

# Each kind of feature is a flat index into its shape. Later axes are finer distinctions.
STATUSES = (ROLES, RANGES, COUNTS)  # The role, the distance, and the members needed.
CHANGES = (ROLES, ROLES, RANGES, COUNTS)  # The role before and after a step, the distance, and the company.
CROWDS = (CROWD_KINDS, RANGES, COUNTS)  # The crowd, its distance, and its size.


class TargetFeatures(NamedTuple):
    """What a task says of N states. Until `remember` is called, it is as if each began an episode."""

    distances: np.ndarray  # [N, A, X]
    needs: np.ndarray  # [N, X]
    statuses: np.ndarray  # [N, A, X], indices into STATUSES
    visits: np.ndarray  # [N, A]: the target on which each member last stood, or -1
    is_seen_gone: np.ndarray  # [N, A, X]

    @classmethod
    def of(cls, task: Features, states: np.ndarray) -> Self:
        size, members, intents = shape = len(states), task.num_agents, len(task.intents)
        subtasks = task.describe_subtasks(states)
        seen = cls(
            _shaped(task, "distances", task.distances(states), shape),
            _shaped(task, "needs", subtasks.needs, (size, intents)),
            np.empty(shape, np.uint8),
            np.empty((size, members), np.int64),
            np.empty(shape, bool),
        )
        _write_statuses(
            _shaped(task, "approach", subtasks.approach, shape),
            _shaped(task, "holds", subtasks.holds, (size, members)),
            _shaped(task, "carry_intent", subtasks.carry_intent, (size, intents)),
            np.empty(intents, np.uint8),
            *seen,
        )
        return seen

    def remember(self, before: "TargetFeatures", first: np.ndarray) -> None:
        """Add what members knew a step `before`, unless `first[N]`. Row by row, so that may be the row above."""
        _remember(first, before.visits, before.is_seen_gone, self.statuses, self.visits, self.is_seen_gone)

    def rows(self, chosen: slice) -> Self:
        return type(self)(*[array[chosen] for array in self])


def described(task: Features, states: np.ndarray) -> tuple[TargetFeatures, np.ndarray]:
    """Return the features of `states[N, F]`, and what each action [N, A, K, X] would do about each target."""
    seen = TargetFeatures.of(task, states)
    (size, members, intents), actions = seen.distances.shape, len(task.actions)
    after = _shaped(task, "distances_after", task.distances_after(states), (size, members, actions, intents))
    each_action = np.empty((size, actions, members), np.int64)
    each_action[:] = np.arange(actions)[:, None]
    attempts = task.attempts(states.repeat(actions, axis=0), each_action.reshape(-1, members))
    effects = np.empty(after.shape, np.uint8)
    _write_effects(seen.distances, after, _shaped(task, "attempts", attempts, (size * actions, members)), effects)
    return seen, effects


def changes_and_crowds(before: TargetFeatures, after: TargetFeatures) -> np.ndarray:
    """Return indices [2, N, A, X] into `CHANGES` and `CROWDS` for N steps.

    A teammate who cannot see everything may think that a member still waits at the target that it last visited.
    """
    found = np.empty((2, *after.statuses.shape), np.uint16)
    totals = np.empty((4, found.shape[3]), np.int64)
    _write_steps(before.distances, before.statuses, *after[:3], before.visits, totals, found[0], found[1])
    return found


def guessed_visits(before: TargetFeatures, after: TargetFeatures) -> np.ndarray:
    """With no history, take a member [N, A] to come from the nearest target that it is leaving behind."""
    is_behind = (before.distances == 0) | (after.distances > before.distances)
    return np.where(is_behind.any(axis=2), np.where(is_behind, before.distances, np.inf).argmin(axis=2), NONE)


def _shaped(task: Features, name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Kernels only compare these values, or clip them, so their shape is all that needs a check."""
    shaped = np.empty(shape, np.int32)
    try:
        shaped[...] = values
    except ValueError:
        raise InputError(f"the {name} of {task.name!r} must have shape {shape}, not {np.shape(values)}") from None
    return shaped


@subkernel
def _range(distance: int) -> int:
    return _RANGE_OF[min(max(distance, 0), len(_RANGE_OF) - 1)]


@subkernel
def _count(count: int) -> int:
    return min(max(count, 0), COUNTS - 1)


@subkernel
def _role(status: int) -> int:
    return status // (RANGES * COUNTS)


@subkernel
def _is_gone(role: int) -> bool:
    return DONE <= role <= TAKEN


@kernel
def _write_statuses(
    approach: np.ndarray, holds: np.ndarray, carry_intents: np.ndarray, free_roles: np.ndarray,
    distances: np.ndarray, needs: np.ndarray, statuses: np.ndarray, visits: np.ndarray, is_seen_gone: np.ndarray,
) -> None:  # fmt: skip
    """`free_roles[X]` is scratch, for the roles that a member with no load sees."""
    size, members, intents = statuses.shape
    for row in range(size):
        for intent in range(intents):
            free_roles[intent] = OPEN if needs[row, intent] > 0 else DONE
        for carry_intent in carry_intents[row]:
            if 0 <= carry_intent < intents and free_roles[carry_intent] == DONE:
                free_roles[carry_intent] = IDLE
        for held in holds[row]:
            if 0 <= held < intents:
                free_roles[held] = TAKEN
        for member in range(members):
            suited, visits[row, member] = holds[row, member], NONE
            if 0 <= suited < intents and carry_intents[row, suited] != NONE:
                suited = carry_intents[row, suited]
            for intent in range(intents):
                role, distance = free_roles[intent], distances[row, member, intent]
                if distance == 0 and approach[row, member, intent] >= 0:
                    visits[row, member] = intent
                sees_gone = _is_gone(role) and (distance <= _NEAR or holds[row, member] == intent)
                is_seen_gone[row, member, intent] = sees_gone
                if suited != NONE:
                    role = CARRYING if intent == suited else BUSY
                elif sees_gone:
                    role = SEEN_GONE
                elif role == OPEN and approach[row, member, intent] < 0:
                    role = DONE
                statuses[row, member, intent] = (role * RANGES + _range(distance)) * COUNTS + _count(needs[row, intent])


@kernel
def _remember(
    first: np.ndarray, visits_before: np.ndarray, was_seen_gone: np.ndarray,
    statuses: np.ndarray, visits: np.ndarray, is_seen_gone: np.ndarray,
) -> None:  # fmt: skip
    size, members, intents = statuses.shape
    for row in range(size):
        for member in range(0 if first[row] else members):
            if visits[row, member] == NONE:
                visits[row, member] = visits_before[row, member]
            for intent in range(intents):
                role = _role(statuses[row, member, intent])
                if was_seen_gone[row, member, intent] and role != OPEN:
                    is_seen_gone[row, member, intent] = True
                    if _is_gone(role):
                        statuses[row, member, intent] += (SEEN_GONE - role) * RANGES * COUNTS


@kernel
def _write_effects(distances: np.ndarray, after: np.ndarray, attempts: np.ndarray, effects: np.ndarray) -> None:
    size, members, actions, intents = effects.shape
    for row in range(size):
        for member in range(members):
            for action in range(actions):
                attempt = attempts[row * actions + action, member]
                for intent in range(intents):
                    now, then = distances[row, member, intent], after[row, member, action, intent]
                    effect = LEVEL + (then > now) - (then < now)
                    if attempt != NONE:
                        effect = ATTEMPT if attempt == intent else OTHER_ATTEMPT
                    effects[row, member, action, intent] = ABSENT if then < 0 else effect


@kernel
def _write_steps(
    distances_before: np.ndarray, statuses_before: np.ndarray,
    distances: np.ndarray, needs: np.ndarray, statuses: np.ndarray,
    last_visits: np.ndarray, totals: np.ndarray, changes: np.ndarray, crowds: np.ndarray,
) -> None:  # fmt: skip
    """`totals[4, X]` is scratch. A member's teammates are the team's totals less its own part."""
    size, members, intents = changes.shape
    nearby, visitors, stayers, lengths = totals[0], totals[1], totals[2], totals[3]
    for row in range(size):
        before, after, visits = distances_before[row], distances[row], last_visits[row]
        totals[:] = 0
        for member in range(members):
            visit = visits[member]
            if visit != NONE:
                visitors[visit] += 1
                stayers[visit] += before[member, visit] == 0
                lengths[visit] += before[member, visit]
            for intent in range(intents):
                nearby[intent] += after[member, intent] <= _NEAR
        for member in range(members):
            for intent in range(intents):
                role, distance = _role(statuses[row, member, intent]), after[member, intent]
                place = (_role(statuses_before[row, member, intent]) * ROLES + role) * RANGES + _range(distance)
                changes[row, member, intent] = place * COUNTS + _count(nearby[intent] - (distance <= _NEAR))

                is_own = visits[member] == intent
                others, needed, code = visitors[intent] - is_own, needs[row, intent], NOBODY
                if others > 0 and role == OPEN:
                    stayed = stayers[intent] - (is_own and before[member, intent] == 0)
                    crowd = TOO_FEW if others < needed else TOO_FEW_STAYED if stayed < needed else ENOUGH
                    mean_length = (lengths[intent] - is_own * before[member, intent] + others - 1) // others
                    code = (crowd * RANGES + _range(mean_length)) * COUNTS + _count(others)
                crowds[row, member, intent] = code
