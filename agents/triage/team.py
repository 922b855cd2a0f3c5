"""A pair of HCM agents, as a team that can be trained."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from agents.scripted.team import PerMember, ScriptedTeam
from agents.triage import hcm
from agents.triage.beliefs import TIE
from agents.triage.hcm import Maps
from agents.triage.member import HCMAgent
from agents.triage.mind import HCMMind
from agents.triage.practice import Score, triage_task
from teamenvs import InputError
from teamenvs.catalog import TaskLike
from teamenvs.families.triage.task import TriageTask


class HCMTeam(ScriptedTeam):
    """Two hybrid cognitive model agents. Each keeps its own belief, and is greedy given what it expects of the other.

    Args:
        task: a task of the triage family, its name or its layout file.
        members: for each seat, an `HCMAgent` from any earlier team, or None for a new one. The team works on copies.
        p_accept: how often a member takes advice, and is then sure of that diagnosis.

    Raises:
        InputError: for a member whose role is not its seat's.
    """

    task: TriageTask
    fixed_settings = ("p_accept",)

    def __init__(
        self, task: TaskLike = "triage", members: Sequence[HCMAgent | None] = (None, None), p_accept: PerMember = 1.0
    ) -> None:
        task = triage_task(task)
        self._recruits = _seat(task, members)
        self._maps = Maps.of(task, self._recruits)
        super().__init__(task, p_accept, mind=partial(HCMMind, maps=self._maps))

    @property
    def members(self) -> tuple[HCMAgent, ...]:
        """A copy of each agent as it is now."""
        seats = zip(self._recruits, self.task.roles[::-1], *self._maps, strict=True)
        return tuple(
            HCMAgent(
                recruit.role,
                {**recruit.knowledge, mate: knowledge},
                {**recruit.credibility, mate: credibility},
                intent_map,
                values,
                updates,
            )
            for recruit, mate, values, updates, intent_map, knowledge, credibility in seats
        )

    @property
    def beliefs(self) -> np.ndarray:
        """The probabilities [N, A, C] of fair, serious and critical behind the latest actions."""
        mind = getattr(self.keeper, "mind", None)
        if mind is None:
            raise InputError("the team has no beliefs until it has acted")
        return mind.beliefs.copy()

    def train(
        self, episodes: int = 20_000, seed: int | None = 0, *, report_noise: float = 0.0, learn_credibility: bool = True
    ) -> Self:
        """Learn from more episodes by Q-learning, exploring less as they go, and return the team.

        Args:
            episodes: how many to play.
            seed: decides them. None draws a new one.
            report_noise: the share of reports that are made random.
            learn_credibility: whether members learn how far to trust reports.
        """
        hcm.play(self.task, self._maps, episodes, seed, report_noise, trains=True, judges=bool(learn_credibility))
        return self

    def assess(self, episodes: int = 10_000, seed: int | None = 1, *, report_noise: float = 0.0) -> Score:
        """Score the episodes that `teamenvs.record` would play with this seed, without keeping them.

        Args:
            episodes: how many to play.
            seed: decides them. None draws a new one.
            report_noise: the share of reports that are made random.
        """
        return hcm.play(self.task, self._maps, episodes, seed, report_noise, trains=False)

    def policy(self, intents: np.ndarray) -> np.ndarray:
        """Return each member's greedy action, one-hot [N, A, K], if the members had `intents[N, A]`."""
        utilities = self._action_values(intents)
        is_best = utilities >= utilities.max(axis=2, keepdims=True) - TIE
        return np.eye(len(self.task.actions)).take(is_best.argmax(axis=2), axis=0)


def _seat(task: TriageTask, members: Sequence[HCMAgent | None]) -> list[HCMAgent]:
    is_pair = isinstance(members, Sequence) and len(members) == task.num_agents
    if not is_pair or not all(isinstance(member, HCMAgent | None) for member in members):
        raise InputError(f"members must hold an HCMAgent or None for each of the two seats, not {members!r}")
    # Copying checks a member again: its dicts may have been edited.
    seated = [replace(member) if member else HCMAgent(role) for member, role in zip(members, task.roles, strict=True)]
    for seat, (member, role) in enumerate(zip(seated, task.roles, strict=True)):
        if member.role != role:
            raise InputError(
                f"agent_{seat} of this task is a {role}, but the member for that seat is a {member.role}. "
                f"Swap the members, or retrain this one as dataclasses.replace(member, role={role!r})"
            )
    return seated
