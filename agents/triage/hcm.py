"""How a pair of HCM agents decides, and learns from the debrief that follows a training episode."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agents.triage import practice
from agents.triage.beliefs import diagnosis, filter_alone, first_best, forget
from agents.triage.member import HCMAgent
from agents.triage.practice import RIGHT, Course, Diary
from teamenvs.common.jit import kernel, subkernel
from teamenvs.common.rng import Purpose, uniform
from teamenvs.families.triage.pomdp import Pomdp
from teamenvs.families.triage.task import TriageTask
from teamenvs.task import NONE

_FRESH_CREDIBILITY = 0.5
_INTENT_RATE = 0.05
_MOST_ODDS = float(np.exp(6))  # Credibility stops short of 0 and 1, so that it can always recover.
_NOISE = int(Purpose.DISTRACTION)


class Maps(NamedTuple):
    """The arrays of both `HCMAgent`s, with what each holds of its present teammate."""

    values: np.ndarray  # [A, X, K, K]
    updates: np.ndarray  # [A, X, K, K]
    intent_maps: np.ndarray  # [A, X, K]
    knowledge: np.ndarray  # [A, C, R]
    credibility: np.ndarray  # [A]

    @classmethod
    def of(cls, task: TriageTask, members: Sequence[HCMAgent]) -> "Maps":
        """A member who has never met its teammate's role takes the task's table for it, and half believes it."""
        rows = []
        for member, role, declared in zip(members, task.roles[::-1], task.pomdp.likelihoods[::-1], strict=True):
            of_mate = member.knowledge.get(role, declared), member.credibility.get(role, _FRESH_CREDIBILITY)
            rows.append((member.values, member.updates, member.intent_map, *of_mate))
        return cls(*map(np.array, zip(*rows, strict=True)))


@subkernel
def project(maps: Maps, agent: int, intent: int, utilities: np.ndarray) -> None:
    """Fill `utilities[K]`: the value of each action, averaged over what the teammate is expected to do."""
    for action in range(len(utilities)):
        total = 0.0
        for mates in range(len(utilities)):
            total += maps.intent_maps[agent, intent, mates] * maps.values[agent, intent, action, mates]
        utilities[action] = total


@subkernel
def reconsider(
    pomdp: Pomdp, maps: Maps, agent: int, intent: int, action: int, reading: int, report: int, belief: np.ndarray
) -> int:
    """Update `belief` after `action`, which was taken with `intent`, and return the new intent."""
    expected, knowledge = maps.intent_maps[agent, intent], maps.knowledge[agent]
    filter_alone(pomdp, agent, action, reading, report, expected, knowledge, maps.credibility[agent], belief)
    return diagnosis(belief)


@subkernel
def _judge(maps: Maps, agent: int, condition: int, report: int) -> None:
    """Weigh "the teammate reports as its role would" against "it reports at random"."""
    credibility = maps.credibility[agent]
    odds = min(credibility / max(1 - credibility, 1 / _MOST_ODDS**2), _MOST_ODDS)
    odds = max(odds, 1 / _MOST_ODDS) * maps.knowledge[agent, condition, report] * maps.knowledge.shape[2]
    odds = min(max(odds, 1 / _MOST_ODDS), _MOST_ODDS)
    maps.credibility[agent] = odds / (1 + odds)


@kernel
def _debrief(
    course: Course, maps: Maps, diary: Diary, steps: int, agent: int, judges: bool, utilities: np.ndarray
) -> None:
    for step in range(steps - 1, -1, -1):
        intent, action, mates = diary.intents[step, agent], diary.actions[step, agent], diary.actions[step, 1 - agent]
        target = diary.rewards[step]
        if step + 1 < steps:
            project(maps, agent, diary.intents[step + 1, agent], utilities)
            target += max(utilities)
        practice.learn(maps.values[agent, intent, action], maps.updates[agent, intent, action], mates, target)
        expected = maps.intent_maps[agent, intent]
        for other in range(len(expected)):
            expected[other] += _INTENT_RATE * ((other == mates) - expected[other])
        if judges and diary.reports[step, agent] != NONE:
            _judge(maps, agent, course.conditions[diary.states[step]], diary.reports[step, agent])


@kernel
def play(
    pomdp: Pomdp, course: Course, diary: Diary, episodes: int, key: int, tally: np.ndarray,
    maps: Maps, trains: bool, judges: bool, noise: float, beliefs: np.ndarray, utilities: np.ndarray,
) -> None:  # fmt: skip
    """Play greedily or, if it `trains`, explore and change `maps` in place: their credibility too, if it `judges`.

    `beliefs` has a row for each agent, then one for the joint filter that shadows them.
    """
    agents = diary.actions.shape[1]
    for episode in range(episodes):
        curiosity = practice.exploration(episode, episodes) if trains else 0.0
        practice.begin(pomdp, course, diary, beliefs[agents], key, episode)
        for agent in range(agents):
            forget(pomdp, beliefs[agent])
        for step in range(len(diary.states)):
            intents, actions = diary.intents[step], diary.actions[step]
            for agent in range(agents):
                actions[agent] = practice.explore(curiosity, len(utilities), key, episode, step, agent)
                if actions[agent] == NONE:
                    project(maps, agent, intents[agent], utilities)
                    actions[agent] = first_best(utilities)
            state = practice.advance(pomdp, course, diary, tally, beliefs[agents], key, episode, step)
            if state == NONE:
                break

            for agent in range(agents):
                reading, report = course.readings[state, agent], course.reports[state, agent]
                garbled = practice.whim(noise, maps.knowledge.shape[2], uniform(key, episode, step + 1, _NOISE, agent))
                if report != NONE and garbled != NONE:
                    report = garbled
                intent = reconsider(pomdp, maps, agent, intents[agent], actions[agent], reading, report, beliefs[agent])
                diary.intents[step + 1, agent], diary.reports[step + 1, agent] = intent, report
                tally[RIGHT] += (intent - 1 == course.conditions[state]) / agents
        if trains:
            for agent in range(agents):
                _debrief(course, maps, diary, step + 1, agent, judges, utilities)
