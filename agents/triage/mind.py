"""HCM agents as a `Mind`, and the trained pair that is Triage's scripted team."""

import numpy as np

from agents.scripted.mind import Mind
from agents.triage import hcm
from agents.triage.beliefs import forget, heard
from agents.triage.hcm import Maps, project, reconsider
from agents.triage.member import HCMAgent
from teamenvs.common.cache import per_task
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
        self._belief_of_intent = np.vstack([task.pomdp.prior, np.eye(CLOSED)])

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        _perceive(self.task.pomdp, self._maps, *heard(self.task, obs), actions, first, self.beliefs, self._intents)

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        return np.eye(len(self.task.intents)).take(self._intents, axis=0)

    def sensible_intents(self) -> np.ndarray:
        return np.tile(np.arange(len(self.task.intents)) != UNDECIDED, (*self._intents.shape, 1))

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        utilities = np.empty((*intents.shape, len(self.task.actions)))
        _project_all(self._maps, intents, utilities)
        return utilities

    def adopt(self, intents: np.ndarray, imposed: np.ndarray) -> None:
        self._intents[imposed] = intents[imposed]
        self.beliefs[imposed] = self._belief_of_intent[intents[imposed]]


def trained_mind(task: TriageTask, size: int) -> HCMMind:
    """The same pair every time, trained for this task's roles, consultations and horizon."""
    return HCMMind(task, size, _trained_maps(task))


@per_task(32, with_horizon=True)
def _trained_maps(task: TriageTask) -> Maps:
    maps = Maps.of(task, [HCMAgent(role) for role in task.roles])
    hcm.play(task, maps, _TRAINING_EPISODES, _TRAINING_SEED, noise=0.0, trains=True)
    return maps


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


@kernel
def _project_all(maps: Maps, intents: np.ndarray, utilities: np.ndarray) -> None:
    for env in range(len(intents)):
        for agent in range(intents.shape[1]):
            project(maps, agent, intents[env, agent], utilities[env, agent])
