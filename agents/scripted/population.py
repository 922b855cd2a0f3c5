"""Partners: named scripted teams that differ in convention, for training and for testing ad hoc teamwork."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from agents.scripted.conventions import ConventionalMind, Conventions
from agents.scripted.mind import Mind, mind_factory
from agents.scripted.team import DEFAULT_TEMPERATURE, PerMember, ScriptedTeam
from teamenvs import Task, Team, load_task, make_vec
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import check_choice
from teamenvs.common.rng import EPISODE

SPLITS = ("train", "test", "all")
_STARTS = 3  # How many different targets each role may put first.


class _Role(NamedTuple):
    direction: int  # Through the task's list of intents. The others are as in `Conventions`.
    pliancy: float
    patience: float
    is_hasty: bool
    focus: float


_ROLES = {
    "leader": _Role(1, 0.0, np.inf, True, 1.5),
    "follower": _Role(-1, 3.0, 6, False, 1.0),
    "restless": _Role(1, 1.0, 2, True, 0.8),
    "patient": _Role(-1, 0.5, 12, False, 1.2),
}


class PartnerTeam(ScriptedTeam):
    """In episode e, seat a has the convention `lineups[e % L, a]`."""

    def __init__(
        self, task: Task, conventions: Conventions, lineups: np.ndarray, p_accept: PerMember, temperature: PerMember
    ) -> None:
        self._conventions, self._lineups = conventions, lineups
        super().__init__(task, p_accept, temperature, mind=self._make_mind)

    def _make_mind(self, task: Task, size: int) -> Mind:
        return ConventionalMind(mind_factory(task)(task, size), self._conventions, self._seating)

    def _seating(self) -> np.ndarray:
        return self._lineups[self.rng.clock[:, EPISODE] % len(self._lineups)]


def partners(
    task: TaskLike, split: str = "train", *, p_accept: PerMember = 1.0, temperature: PerMember = DEFAULT_TEMPERATURE
) -> dict[str, Team]:
    """Return scripted teams that differ in which target comes first, in leading or following, and in patience.

    All the members of a team share its convention. `teamenvs.mixed_team` seats members of different teams together.

    Args:
        task: a task that has scripted members, a built-in name or a layout.
        split: `train` (eight teams), `test` (four others) or `all`. A task with under three targets has fewer.
        p_accept: the probability that a member takes advice: one number, or one for each seat.
        temperature: of the softmax over a member's action values, which its role scales a little.

    Returns:
        New teams, each under the name of its role and its first target, such as `leader_box_a`.

    Raises:
        InputError: for an unknown split, or a task that has no scripted members.
    """
    task = load_task(task)
    names, conventions = _conventions(task, split)
    return {
        name: PartnerTeam(task, conventions, np.full((1, task.num_agents), number), p_accept, temperature)
        for number, name in enumerate(names)
    }


def partners_in_turn(task: Task, split: str, mixed: bool, p_accept: PerMember = 1.0) -> PartnerTeam:
    """Return a team that plays as each of the split's in turn or, if `mixed`, as each ordered pair of them."""
    names, conventions = _conventions(task, split)
    numbers = range(len(names))
    pairs = np.array(list(permutations(numbers, 2) if mixed else zip(numbers, numbers, strict=True)))
    return PartnerTeam(task, conventions, pairs[:, np.arange(task.num_agents) % 2], p_accept, DEFAULT_TEMPERATURE)


def _conventions(task: Task, split: str) -> tuple[list[str], Conventions]:
    check_choice("split", split, SPLITS)
    targets, intents = _targets(task), len(task.intents)
    starts, found = min(_STARTS, len(targets)), {}
    for number, (name, role) in enumerate(_ROLES.items()):
        for start in range(starts):
            if split in ("all", "test" if (number - start) % _STARTS == 0 else "train"):
                order = np.roll(targets[:: role.direction], -(start * len(targets) // starts))
                ranks = np.arange(intents) + intents
                ranks[order] = np.arange(len(order))
                found[f"{name}_{task.intents[order[0]]}"] = ranks, *role[1:]
    return list(found), Conventions(*map(np.array, zip(*found.values(), strict=True)))


def _targets(task: Task) -> np.ndarray:
    mind = mind_factory(task)(task, 1)
    mind.perceive(make_vec(task, 1).reset(seed=0)[0], np.zeros((1, task.num_agents), np.int64), np.ones(1, bool))
    return checked_indices("targets", mind.targets(), ("T",), len(task.intents))
