"""Conventions: the habits of choice that set one scripted member apart from another, in any task that has a mind."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.scripted.mind import Mind


class Conventions(NamedTuple):
    """C conventions.

    Attributes:
        ranks: [C, X]. Of the intents that its mind would turn to, a member takes the one of the lowest rank.
        pliancy: [C]. Scales the mind's own wish to leave an open sub-task, as to join a teammate. A leader's is 0.
        patience: [C]. The steps that a member waits, with nothing new to see or no sub-task, before it turns elsewhere.
        is_hasty: [C]. Whether it takes up its favourite at once when it has no sub-task.
        focus: [C]. Divides its temperature.
    """

    ranks: np.ndarray
    pliancy: np.ndarray
    patience: np.ndarray
    is_hasty: np.ndarray
    focus: np.ndarray


class ConventionalMind(Mind):
    """Knows and walks as `mind` does, but chooses by convention. `seating()` says whose [N, A] each member has now."""

    def __init__(self, mind: Mind, conventions: Conventions, seating: Callable[[], np.ndarray]) -> None:
        super().__init__(mind.task, mind.size)
        self._mind, self._conventions, self._seating = mind, conventions, seating
        shape = mind.size, mind.task.num_agents
        self._sight = np.zeros((*shape, mind.task.blocks["agent"].start), np.float32)
        self._waited, self._is_idle = np.zeros(shape, np.int64), np.zeros(shape, bool)

    def perceive(self, obs: np.ndarray, actions: np.ndarray, first: np.ndarray) -> None:
        self._mind.perceive(obs, actions, first)
        sight = obs[..., : self._sight.shape[2]]
        self._is_idle = (sight == self._sight).all(axis=2) & ~first[:, None]
        self._sight[:], self._waited[first] = sight, 0

    def intent_chances(self, intents: np.ndarray, first: np.ndarray) -> np.ndarray:
        ranks, pliancy, patience, is_hasty, _ = (each[self._seating()] for each in self._conventions)
        is_left = self._mind.follow(ranks)
        weights, choices = self._mind.intent_chances(intents, first), np.arange(ranks.shape[2])
        is_own = (intents[..., None] == choices) & ~first[:, None, None]
        sensible, leaving = self._mind.sensible_intents(), (weights * ~is_own).sum(axis=2) / weights.sum(axis=2)
        leaving = np.where((sensible & is_own).any(axis=2), np.minimum(leaving * pliancy, 1), leaving)
        favourite = _favourite(ranks, (weights > 0) & ~is_own, intents)

        likeliest = np.where(leaving < 1, intents, favourite)
        is_aimless = ~np.take_along_axis(sensible, likeliest[..., None], axis=2)[..., 0]
        self._waited = np.where(self._is_idle | is_aimless, self._waited + 1, 0)
        is_tired, waited = self._waited > patience, self._waited.copy()
        gives_up, allowed = is_tired | (is_aimless & is_hasty), sensible & ~is_own & (is_tired[..., None] | ~is_left)
        favourite = np.where(gives_up, _favourite(ranks, allowed, likeliest), favourite)
        self.adopt(np.where(gives_up, favourite, intents), gives_up)
        # Haste that finds only a teammate's job to do does not end the wait.
        self._waited = np.where(~allowed.any(axis=2) & (sensible & is_left).any(axis=2), waited, self._waited)
        leaving = np.where(gives_up, 1, leaving)[..., None]
        return (1 - leaving) * is_own + leaving * (favourite[..., None] == choices)

    def sensible_intents(self) -> np.ndarray:
        return self._mind.sensible_intents()

    def action_values(self, intents: np.ndarray) -> np.ndarray:
        return self._mind.action_values(intents) * self._conventions.focus[self._seating(), None]

    def adopt(self, intents: np.ndarray, imposed: np.ndarray) -> None:
        self._waited[imposed] = 0
        self._mind.adopt(intents, imposed)


def _favourite(ranks: np.ndarray, allowed: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(allowed.any(axis=2), np.where(allowed, ranks, np.inf).argmin(axis=2), otherwise)
