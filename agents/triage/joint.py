"""The baseline: one learner that sees both agents' readings and chooses both actions."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from agents.triage import practice
from agents.triage.beliefs import diagnosis, filter_jointly, first_best, forget, heard
from agents.triage.practice import RIGHT, SHADOW_RIGHT, Course, Diary, Score
from teamenvs.catalog import TaskLike
from teamenvs.common.jit import kernel
from teamenvs.families.triage.pomdp import CLOSED, Pomdp
from teamenvs.families.triage.task import UNDECIDED
from teamenvs.task import NONE
from teamenvs.teams import ArrayTeam


class JointTeam(ArrayTeam):
    """Keeps the exact joint belief, and learns a value for each diagnosis and joint action. It takes no advice.

    Args:
        task: a task of the triage family, its name or its layout file.
    """

    def __init__(self, task: TaskLike = "triage") -> None:
        super().__init__()
        self.task = practice.triage_task(task)
        self._values, self._updates = np.zeros((2, len(self.task.intents), len(self.task.actions) ** 2))
        self._begin(0)

    @property
    def values(self) -> np.ndarray:
        """A copy of the values [X, K, K] of each diagnosis, agent 0's action and agent 1's."""
        return self._values.reshape(len(self._values), len(self.task.actions), -1).copy()

    @property
    def beliefs(self) -> np.ndarray:
        """The probabilities [N, C] of fair, serious and critical behind the latest actions."""
        return self._beliefs.copy()

    def train(self, episodes: int = 20_000, seed: int | None = 0) -> Self:
        """Learn from more episodes by Q-learning, exploring less as they go, and return the team.

        Args:
            episodes: how many to play.
            seed: decides them. None draws a new one.
        """
        self._play(episodes, seed, trains=True)
        return self

    def assess(self, episodes: int = 10_000, seed: int | None = 1) -> Score:
        """Score the episodes that `teamenvs.record` would play with this seed, without keeping them."""
        return self._play(episodes, seed, trains=False)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if len(self._beliefs) != len(obs):
            self._begin(len(obs))
        readings, _ = heard(self.task, obs)
        _choose(self.task.pomdp, self._values, readings, first, self._beliefs, self.intents, self._actions)
        return self._actions.copy()

    def _begin(self, size: int) -> None:
        self._beliefs = np.zeros((size, CLOSED))
        self.intents, self._actions = np.zeros((2, size, self.task.num_agents), np.int64)

    def _play(self, episodes: int, seed: int | None, trains: bool) -> Score:
        belief = np.empty(CLOSED)
        return practice.practise(_play, self.task, episodes, seed, self._values, self._updates, trains, belief)


@kernel
def _choose(
    pomdp: Pomdp, values: np.ndarray, readings: np.ndarray, first: np.ndarray,
    beliefs: np.ndarray, intents: np.ndarray, actions: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(beliefs)):
        if first[env]:
            forget(pomdp, beliefs[env])
        elif readings[env, 0] != NONE:
            filter_jointly(pomdp, actions[env], readings[env], beliefs[env])
        intent = UNDECIDED if first[env] else diagnosis(beliefs[env])
        intents[env, 0] = intents[env, 1] = intent
        actions[env, 0], actions[env, 1] = divmod(first_best(values[intent]), len(pomdp.payoffs))


@kernel
def _play(
    pomdp: Pomdp, course: Course, diary: Diary, episodes: int, key: int, tally: np.ndarray,
    values: np.ndarray, updates: np.ndarray, trains: bool, belief: np.ndarray,
) -> None:  # fmt: skip
    choices, intents = len(pomdp.payoffs), diary.intents[:, 0]
    for episode in range(episodes):
        curiosity = practice.exploration(episode, episodes) if trains else 0.0
        practice.begin(pomdp, course, diary, belief, key, episode)
        for last in range(len(intents)):
            joint = practice.explore(curiosity, values.shape[1], key, episode, last, 0)
            if joint == NONE:
                joint = first_best(values[intents[last]])
            diary.actions[last, 0], diary.actions[last, 1] = divmod(joint, choices)
            if practice.advance(pomdp, course, diary, tally, belief, key, episode, last) == NONE:
                break
            intents[last + 1] = diagnosis(belief)
        if trains:
            for step in range(last, -1, -1):
                target = diary.rewards[step] + (max(values[intents[step + 1]]) if step < last else 0.0)
                joint = diary.actions[step, 0] * choices + diary.actions[step, 1]
                practice.learn(values[intents[step]], updates[intents[step]], joint, target)
    tally[RIGHT] = tally[SHADOW_RIGHT]
