"""Triage as a `Task`."""

from typing import Any

import numpy as np

from teamenvs.common.settings import Section
from teamenvs.drawing.scene import Point, Scene
from teamenvs.families.layout_task import LayoutTask
from teamenvs.families.triage import render, rules
from teamenvs.families.triage.pomdp import ACTIONS, CLOSED, CONDITIONS, DIRECT, READINGS, TRANSPORT, read_pomdp
from teamenvs.families.triage.rules import CONDITION, CONSULTED, READING, UNREAD
from teamenvs.task import NONE, Context

UNDECIDED = 0  # The intent before any diagnosis. Condition c is intent c + 1.


class TriageTask(LayoutTask):
    """Two agents evaluate or treat a victim whose condition is hidden, until one directs or transports them.

    Observation blocks, one-hot over minor, moderate, serious and critical, and zero before the first action:

    - `reading`: the agent's own latest reading of the victim;
    - `report`: its teammate's, if the last step was a consultation.
    """

    keys = ("roles", "consult", "new_roles")
    actions = ACTIONS
    intents = ("undecided", *CONDITIONS)
    horizon = 10
    advice_cost = 3.0
    not_rules = LayoutTask.not_rules | {"roles", "consult"}  # Names for what the `pomdp` holds.

    def __init__(self, text: str, section: Section) -> None:
        super().__init__(text, section)
        self.roles, self.consult, self.pomdp = read_pomdp(section)
        titles = [role.replace("_", " ").capitalize() for role in self.roles]
        self.agent_names = tuple(titles if titles[0] != titles[1] else (f"{titles[0]} {n}" for n in (1, 2)))
        self.fields = {
            "condition": (*CONDITIONS, "closed"),
            "reading_0": ("none", *READINGS),
            "reading_1": ("none", *READINGS),
            "consulted": ("no", "yes"),
        }
        self.sight = {"reading": len(READINGS), "report": len(READINGS)}
        most_conditions = int((self.pomdp.changes[..., :CLOSED] > 0).sum(axis=-1).max())
        self.max_outcomes = 1 + most_conditions * len(READINGS) ** 2

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        states = np.zeros((CLOSED, len(self.fields)), np.int16)
        states[:, CONDITION] = range(CLOSED)
        return states, self.pomdp.prior.copy()

    def _rules_kernel(self) -> tuple[Any, ...]:
        _, changes, payoffs, likelihoods, consults = self.pomdp
        return rules.write_outcomes, changes, payoffs, likelihoods, consults

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        rules.write_observations(states, obs)

    def policy_contexts(self, states: np.ndarray) -> list[Context]:
        # The intent alone comes first: without advice, no episode shows a diagnosis before the first reading.
        return [
            Context(0.1, [np.zeros((len(states), 1, 1), np.int64)]),
            Context(1, [np.arange(self.num_agents)[:, None]]),
            Context(20, list(self._seen(states))),
        ]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[Context]:
        readings, reports = self._seen(after)
        return [
            Context(1, [readings]),
            Context(2, [np.arange(self.num_agents)[:, None]]),
            Context(2, [reports]),
        ]

    def summary(self, states: np.ndarray) -> np.ndarray:
        return np.zeros((len(states), 1), np.int16)

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Directing is taken for a diagnosis of fair and transport for critical, though either may hide serious."""
        cases = [actions == NONE, states[:, READING:CONSULTED] == UNREAD, actions == DIRECT, actions == TRANSPORT]
        return np.select(cases, [NONE, UNDECIDED, *map(self.intents.index, ("fair", "critical"))], NONE)

    def compatible(self, states: np.ndarray) -> np.ndarray:
        """Members fit together when they share a diagnosis, or are both undecided before the first reading."""
        fits = np.tile(np.eye(len(self.intents), dtype=bool), (len(states), 1, 1))
        fits[:, UNDECIDED, UNDECIDED] = states[:, READING] == UNREAD
        return fits

    def scene(self, state: np.ndarray, viewer: int | None = None) -> Scene:
        return render.scene(self.agent_names, state, viewer)

    def target(self, intent: int) -> Point | None:
        return None if intent == UNDECIDED else render.TAG_SPOTS[intent - 1]

    def describe(self, state: np.ndarray, viewer: int | None = None) -> str:
        return render.text(self.agent_names, state, viewer)

    def impossible_states(self, states: np.ndarray) -> np.ndarray:
        is_unread = states[:, READING:CONSULTED] == UNREAD
        return (is_unread[:, 0] != is_unread[:, 1]) | (is_unread[:, 0] & (states[:, CONSULTED] == 1))

    def _seen(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each member's reading and report, both [N, A, 1]."""
        readings = states[:, READING:CONSULTED, None]
        return readings, readings[:, ::-1] * states[:, CONSULTED, None, None]
