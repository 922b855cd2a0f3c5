"""A learner and a strategy of your own, entered in the benchmark. From the repository's folder:

    teamcoach bench -o results/own --quick --scenario standard \
        --coach examples.own_coach:learn+examples.own_coach:three_chances \
        --coach pooled+examples.own_coach:three_chances \
        --coach examples.own_coach:learn+plan

Shapes: N episodes or steps, A members, F state fields, X intents, K actions.
"""

from collections.abc import Callable

import numpy as np

import coach
import teamenvs

PRIOR = 0.1
BUDGET = 3


class CountingModel(coach.Model):
    """A member's action depends on where it stands, and its next intent on how the work stands."""

    def __init__(self, episodes: teamenvs.Episodes) -> None:
        task = self.task = episodes.task
        members, intents = task.num_agents, len(task.intents)
        first = np.full((members, intents), PRIOR)
        policy = np.full((members, task.field_sizes[0], intents, len(task.actions)), PRIOR)
        dynamics = np.tile(PRIOR + np.eye(intents), (members, 2, np.prod(task.field_sizes[members:]), 1, 1))

        states, labels = episodes.states, episodes.intents
        row, member = np.nonzero(labels >= 0)
        np.add.at(first, (member, labels[row, member]), episodes.row_steps[row] == 0)
        np.add.at(policy, (member, states[row, member], labels[row, member], episodes.actions[row, member]), 1)
        row, member = np.nonzero((labels[:-1] >= 0) & (labels[1:] >= 0))
        change = self._change(states[row], states[row + 1])
        np.add.at(dynamics, (member, *change, labels[row, member], labels[row + 1, member]), 1)

        super().__init__(task, _normalised(first))
        self._policy, self._dynamics = _normalised(policy), _normalised(dynamics)

    def policy(self, states: np.ndarray) -> np.ndarray:
        """[N, A, X, K]"""
        members = self.task.num_agents
        return self._policy[np.arange(members), states[:, :members]]

    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        """[N, A, X, X]"""
        return self._dynamics[:, *self._change(before, after)].swapaxes(0, 1)

    def summary(self, states: np.ndarray) -> np.ndarray:
        """A state is each member's cell, and then the progress: the status of every item or site."""
        return states[:, self.task.num_agents :]

    def _change(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the progress changed [N], and its number afterwards [N]."""
        changed = (self.summary(before) != self.summary(after)).any(axis=1)
        sizes = self.task.field_sizes[self.task.num_agents :]
        return changed.astype(int), np.ravel_multi_index(self.summary(after).T, sizes)


def learn(episodes: teamenvs.Episodes) -> coach.Model:
    if not episodes.labelled.any():
        raise teamenvs.UnsupportedError("counting needs labels")  # The leaderboard shows n/a.
    return CountingModel(episodes)


def three_chances(model: coach.Model, settings: coach.Settings) -> Callable[[coach.View], tuple]:
    """Advise the best joint intent when it is expected to gain twice its cost, at most three times an episode."""

    def decide(view: coach.View) -> tuple[np.ndarray, np.ndarray]:
        values = model.values(view.state)  # [N, X, ..., X]
        expected = values
        for belief in view.belief.swapaxes(0, 1):
            expected = np.einsum("nx...,nx->n...", expected, belief)
        joint = values.reshape(len(values), -1)
        gain = joint.max(axis=1) - expected
        best = np.stack(np.unravel_index(joint.argmax(axis=1), values.shape[1:]), axis=1)
        speaks = (gain > 2 * settings.cost) & (view.interventions < BUDGET)
        return np.where(speaks[:, None], best, -1), gain

    return decide


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)
