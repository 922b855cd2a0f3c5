"""A pair of HCM agents: their `Mind`, a team to train, and the trained pair that is Triage's scripted team."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from agents.scripted.mind import Mind
from agents.scripted.team import PerMember, ScriptedTeam
from agents.triage import hcm
from agents.triage.beliefs import TIE, forget, heard
from agents.triage.hcm import Maps, reconsider
from agents.triage.member import HCMAgent
from agents.triage.practice import Score, practise, triage_task
from teamenvs import InputError
from teamenvs.catalog import TaskLike
from teamenvs.common.cache import per_task
from teamenvs.common.errors import check_number
from teamenvs.common.jit import kernel
from teamenvs.families.triage.pomdp import CLOSED, Pomdp
from teamenvs.families.triage.task import UNDECIDED, TriageTask
from teamenvs.task import NONE

_TRAINING_EPISODES, _TRAINING_SEED = 20_000, 0


class HCMMind(Mind):
    """Holds each member's own `beliefs[N, A, C]`. A member's intent is its diagnosis."""

    task: TriageTask

    def __init__(self, task: TriageTask, size: int, maps: Maps) -> None:
        super().__init__(task, size)
        self.beliefs = np.tile(task.pomdp.prior, (size, task.num_agents, 1))
        self._maps = maps
        self._intents = np.full((size, task.num_agents), UNDECIDED)
        self._first_rows = len(task.intents) * np.arange(task.num_agents)  # Of each member, in a table [A * X, K].
        self._belief_of_intent = np.vstack([task.pomdp.prior, np.eye(CLOSED)])

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        _perceive(self.task.pomdp, self._maps, *heard(self.task, obs), actions, first, self.beliefs, self._intents)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        return np.eye(len(self.task.intents)).take(self._intents, axis=0)

    def sensible_intents(self) -> np.ndarray:
        return np.tile(np.arange(len(self.task.intents)) != UNDECIDED, (*self._intents.shape, 1))

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        utilities = np.einsum("axm,axkm->axk", self._maps.intent_maps, self._maps.values)
        return utilities.reshape(-1, utilities.shape[2]).take(intents + self._first_rows, axis=0)

    def adopt(self, intents: np.ndarray, imposed: np.ndarray) -> None:
        self._intents[imposed] = intents[imposed]
        self.beliefs[imposed] = self._belief_of_intent[intents[imposed]]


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
        members, seats = [], zip(self._recruits, self.task.roles[::-1], *self._maps, strict=True)
        for recruit, mate, values, updates, intent_map, knowledge, credibility in seats:
            knowledge, credibility = {**recruit.knowledge, mate: knowledge}, {**recruit.credibility, mate: credibility}
            members.append(HCMAgent(recruit.role, knowledge, credibility, intent_map, values, updates))
        return tuple(members)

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
        self._play(episodes, seed, report_noise, trains=True, judges=bool(learn_credibility))
        return self

    def assess(self, episodes: int = 10_000, seed: int | None = 1, *, report_noise: float = 0.0) -> Score:
        """Score the episodes that `teamenvs.record` would play with this seed, without keeping them.

        Args:
            episodes: how many to play.
            seed: decides them. None draws a new one.
            report_noise: the share of reports that are made random.
        """
        return self._play(episodes, seed, report_noise, trains=False, judges=False)

    def policy(self, intents: np.ndarray) -> np.ndarray:
        """Return each member's greedy action, one-hot [N, A, K], if the members had `intents[N, A]`."""
        utilities = self._action_values(intents)
        is_best = utilities >= utilities.max(axis=2, keepdims=True) - TIE
        return np.eye(len(self.task.actions)).take(is_best.argmax(axis=2), axis=0)

    def _play(self, episodes: int, seed: int | None, noise: float, trains: bool, judges: bool) -> Score:
        noise = check_number("report_noise", noise, 0, 1)
        beliefs, utilities = np.empty((self.task.num_agents + 1, CLOSED)), np.empty(len(self.task.actions))
        return practise(hcm.play, self.task, episodes, seed, self._maps, trains, judges, noise, beliefs, utilities)


def trained_mind(task: TriageTask, size: int) -> Mind:
    """The same pair every time, trained for this task's roles, consultations and horizon."""
    return _trained_team(task).keeper.make_mind(task, size)


@per_task(32, with_horizon=True)
def _trained_team(task: TriageTask) -> HCMTeam:
    return HCMTeam(task).train(_TRAINING_EPISODES, _TRAINING_SEED)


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


@kernel
def _perceive(
    pomdp: Pomdp, maps: Maps, readings: np.ndarray, reports: np.ndarray, actions: np.ndarray, first: np.ndarray,
    beliefs: np.ndarray, intents: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(beliefs)):
        for agent in range(beliefs.shape[1]):
            belief, reading = beliefs[env, agent], readings[env, agent]
            if first[env]:
                forget(pomdp, belief)
                intents[env, agent] = UNDECIDED
            elif reading != NONE:
                intents[env, agent] = reconsider(
                    pomdp, maps, agent, intents[env, agent], actions[env, agent], reading, reports[env, agent], belief
                )
