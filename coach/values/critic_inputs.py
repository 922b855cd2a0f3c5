"""What a critic reads of a state, in any kind of task."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from coach.learning.networks import Array
from teamenvs import Features, UnsupportedError
from teamenvs.task.encoding import encoded_states
from teamenvs.task.floats import FloatFeatures


class CriticInputs(NamedTuple):
    pairs: Array  # [N, A, X, P]: how each intent looks to each member.
    shared: Array  # [N, G]: what concerns them all.
    available: Array  # [N, A, X]


def critic_inputs(task: Features, states: np.ndarray, steps_left: np.ndarray) -> CriticInputs:
    """Return raw features. A task with rules gives what it can: its sub-tasks, or else its distances and its state."""
    time = np.stack([steps_left, np.log1p(steps_left.clip(0))], axis=1).astype(np.float32)
    if isinstance(task, FloatFeatures):
        pairs, available = task.unpack(states)
        return CriticInputs(pairs, time, available)
    available = np.ones((len(states), task.num_agents, len(task.intents)), bool)
    try:
        columns, shared = _subtask_columns(task, states, steps_left), time
    except UnsupportedError:
        columns, shared = [available], np.concatenate([time, encoded_states(task, states)], axis=1)
        with suppress(UnsupportedError):
            columns = _distance_columns(task.distances(states))
    return CriticInputs(np.stack(np.broadcast_arrays(available, *columns)[1:], -1, dtype=np.float32), shared, available)


def _distance_columns(distances: np.ndarray) -> list[np.ndarray]:
    distances = distances.astype(np.float32)
    return [distances, np.log1p(distances.clip(0)), distances - distances.min(axis=1, keepdims=True)]


def _subtask_columns(task: Features, states: np.ndarray, steps_left: np.ndarray) -> list[np.ndarray]:
    subtasks, intents = task.describe_subtasks(states), np.arange(len(task.intents))
    size, members = len(states), task.num_agents
    needs, pays, work, carry, carry_intent, same_as = (
        np.broadcast_to(getattr(subtasks, name), (size, len(intents)))[:, None]
        for name in ("needs", "pays", "work", "carry", "carry_intent", "same_as")
    )
    approach = np.broadcast_to(subtasks.approach, (size, members, len(intents)))
    holds = np.broadcast_to(subtasks.holds, (size, members))[..., None]
    is_open = (needs > 0) & (approach >= 0)
    spare = steps_left[:, None, None] - approach - work - carry
    of_open = [needs, needs > 1, pays, work + carry, np.tanh(spare / 4), same_as >= 0, *_distance_columns(approach)]
    carries_to = np.take_along_axis(carry_intent, holds.clip(0), axis=2)
    of_held = [holds >= 0, holds == intents, (holds >= 0) & (carries_to == intents)]
    return [is_open, *(column * is_open for column in of_open), *of_held]
