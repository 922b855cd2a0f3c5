"""Imagined play of the learned members, from states that were really met.

At each step, every action of every member is tried against the same teammates and the same luck. So the differences
between actions, which are all that advice is about, carry almost no noise.
"""

from typing import NamedTuple

import numpy as np

from coach.learning.keys import factorize, row_keys
from coach.learning.networks import Optimizer
from coach.values.actions.critic import action_probs, gains_of
from coach.values.actions.inputs import Inputs, legal_actions
from coach.values.actions.regression import Regression, outputs_of
from coach.values.actions.simulators import LearnedRules, Rules, Steps
from teamenvs import Task
from teamenvs.task import NONE

DISCOUNT, TRACE = 0.98, 0.95
ROLLOUTS, DEPTH = 128, 16  # So many rollouts go on by so many steps at a time.
CARRIED_ON = 0.6  # The share of rollouts that then continue. The others start again from a real state.
_LIKELY, _BLUNDER_WEIGHT = 0.05, 0.3
_CACHED_ROWS = 512  # As many as stay in the processor's cache.
REPEAT = 0.6  # The probability that random advice is given again: a policy soon undoes a single nudge.


class Explorer:
    """Now and then replaces the messages of N episodes by a random one, and tends to repeat it."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.held, self._rng = np.full(size, NONE), rng

    def __call__(self, messages: np.ndarray, allowed: np.ndarray, rate: float) -> np.ndarray:
        """Return new `messages[N]`, which are indices into `allowed[N, A, K]`, or -1."""
        rng, rows, allowed = self._rng, np.arange(len(messages)), allowed.reshape(len(messages), -1)
        held = np.where(rng.random(len(rows)) < REPEAT, self.held, NONE)
        begins = (held == NONE) & (rng.random(len(rows)) < rate * (1 - REPEAT))
        held[begins] = (rng.random((begins.sum(), allowed.shape[1])) + allowed[begins]).argmax(axis=1)
        self.held = np.where(allowed[rows, held], held, NONE)
        return np.where(self.held == NONE, messages, self.held)


class Networks(NamedTuple):
    """All that is learned, and what it is learned of."""

    inputs: Inputs
    simulator: Rules | LearnedRules
    members: Optimizer
    values: Regression  # Of a state to the coach, less the trend.
    worths: Regression  # Of each action of each member, less that of its own choice.
    mean_reward: float

    def probs(self, inputs: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return action_probs(outputs_of(self.members, inputs), legal)

    def value(self, states: np.ndarray, steps_left: np.ndarray) -> np.ndarray:
        """Many branches meet, so each discrete state is valued once."""
        rows = copies = np.arange(len(states))
        if isinstance(self.inputs.task, Task):
            copies, rows = factorize(row_keys(np.column_stack([states, steps_left.clip(0, self.inputs.furthest)])))
        parts = np.array_split(rows, len(rows) // _CACHED_ROWS + 1)
        values = np.concatenate([self.values(self.inputs(states[part], steps_left[part]))[:, 0] for part in parts])
        return (values[copies] + self.trend(steps_left)) * (steps_left > 0)

    def trend(self, steps_left: np.ndarray) -> np.ndarray:
        """Much of a return is told by the time left. The network learns only the rest."""
        return self.mean_reward * (1 - DISCOUNT**steps_left) / (1 - DISCOUNT)


class Conditions(NamedTuple):
    """Those under which play is imagined. They change as training goes on."""

    price: float  # Of a message.
    acceptance: np.ndarray  # [A]
    exploration: float  # The share of steps with random advice.
    temperature: float  # Of the choice among the other messages, in reward.
    bonuses: np.ndarray  # [E]: what each of the task's events adds to the reward.


class Lesson(NamedTuple):
    """Targets for the networks, in T imagined steps."""

    inputs: np.ndarray  # [T, D]
    values: np.ndarray  # [T]
    worths: np.ndarray  # [T, A, K]
    weights: np.ndarray  # [T, A, K]: of the errors in those.
    events: np.ndarray  # [1, E]: the share of the steps that had each, while any has a bonus.


class _Imagined(NamedTuple):
    """T steps, each with M branches."""

    states: np.ndarray
    steps_left: np.ndarray
    inputs: np.ndarray
    legal: np.ndarray
    probs: np.ndarray
    promised: np.ndarray  # [T, A, K]: the critic's gains.
    best: np.ndarray  # [T]: the critic's message.
    joint: np.ndarray  # [T, M, A]
    branch_of: np.ndarray  # [T, A, K]
    successors: np.ndarray  # [T, M, F]
    rewards: np.ndarray  # [T, M]
    ends: np.ndarray  # [T, M]
    chosen: np.ndarray  # [T]: the branch that was followed.
    goes_on: np.ndarray  # [T]: whether the episode went on, by advice that the critic might have given.


class Rollouts:
    """Imagined episodes, which last from one lesson to the next."""

    def __init__(self, networks: Networks, real: Steps, rng: np.random.Generator) -> None:
        self._networks, self._rng, self._explore = networks, rng, Explorer(ROLLOUTS, rng)
        first = real.rows(real.sample(ROLLOUTS, rng))
        self._states, self._steps_left = first.states, first.steps_left

    def lesson(self, real: Steps, conditions: Conditions) -> Lesson:
        """Play on. Values are lambda-returns of expected backups, cut wherever the advice was random."""
        self._restart(real, self._rng.random(ROLLOUTS) > CARRIED_ON)
        played = _Imagined(
            *map(np.concatenate, zip(*(self._step(real, conditions) for _ in range(DEPTH)), strict=True))
        )
        networks, legal, probs, (size, count) = self._networks, played.legal, played.probs, played.rewards.shape
        rows, successors = np.arange(size), played.successors.reshape(size * count, -1)
        onward = networks.value(successors, (played.steps_left - 1).repeat(count)).reshape(size, count)
        returns, events = played.rewards + DISCOUNT * (1 - played.ends) * onward, np.zeros(conditions.bonuses.shape)
        if conditions.bonuses.any():
            before, actions = played.states.repeat(count, axis=0), played.joint.reshape(size * count, -1)
            caused = networks.inputs.task.events(before, actions, successors).any(axis=1).reshape(size, count, -1)
            returns, events = returns + caused @ conditions.bonuses, caused[rows, played.chosen].mean(axis=0)

        worths = returns[rows[:, None, None], played.branch_of] - returns[:, :1, None]
        playing = np.maximum(legal.any(axis=2).sum(axis=1), 1)
        silence = returns[:, 0] + np.einsum("nak,nak->n", worths, probs) / playing
        gains = gains_of(worths, probs, legal)
        gained = (gains * conditions.acceptance[:, None]).reshape(size, -1)[rows, played.best]
        backups = silence + (played.best != NONE) * (gained - conditions.price)
        values = networks.value(played.states, played.steps_left)
        errors, goes_on = (backups - values).reshape(DEPTH, ROLLOUTS), played.goes_on.reshape(DEPTH, ROLLOUTS)
        for step in reversed(range(DEPTH - 1)):
            errors[step] += TRACE * DISCOUNT * goes_on[step] * errors[step + 1]
        # Blunders differ the most, but precision matters only among actions that are likely or may be advised.
        weights = legal * np.where((played.promised > 0) | (probs > _LIKELY), 1, _BLUNDER_WEIGHT).astype(np.float32)
        targets = values + errors.ravel() - networks.trend(played.steps_left)
        return Lesson(played.inputs, targets, gains, weights, events[None])

    def _step(self, real: Steps, conditions: Conditions) -> _Imagined:
        networks, rng, rows, acceptance = self._networks, self._rng, np.arange(ROLLOUTS), conditions.acceptance
        states, steps_left = self._states, self._steps_left
        inputs, legal = networks.inputs(states, steps_left), legal_actions(networks.inputs.task, states)
        probs = networks.probs(inputs, legal)
        promised = gains_of(networks.worths(inputs), probs, legal)
        offers = (promised * acceptance[:, None]).reshape(ROLLOUTS, -1)
        best = np.where(offers.max(axis=1) > conditions.price, offers.argmax(axis=1), NONE)
        # Near misses are tried too, or the coach would keep to the first routine that works.
        allowed = legal & (acceptance[:, None] > 0)
        noise = conditions.temperature * rng.gumbel(size=(ROLLOUTS, offers.shape[1] + 1))
        offers = np.where(allowed.reshape(offers.shape), offers + noise[:, 1:] - noise[:, :1], -np.inf)
        likely = np.where(offers.max(axis=1) > conditions.price, offers.argmax(axis=1), NONE)
        said = self._explore(likely, allowed, conditions.exploration)

        joint, branch_of = deviations(probs, rng)
        after = networks.simulator.branch(states, inputs, joint, rng)
        is_taken = (said != NONE) & (rng.random(ROLLOUTS) < acceptance[said // legal.shape[2]])
        chosen = np.where(is_taken, branch_of.reshape(ROLLOUTS, -1)[rows, said], 0)
        is_over = (steps_left == 1) | (rng.random(ROLLOUTS) < after.ends[rows, chosen])
        self._states, self._steps_left = after.states[rows, chosen], steps_left - 1
        self._restart(real, is_over)
        goes_on = (said == likely) & ~is_over
        return _Imagined(
            states, steps_left, inputs, legal, probs, promised, best, joint, branch_of, *after, chosen, goes_on
        )

    def _restart(self, real: Steps, which: np.ndarray) -> None:
        rows = self._rng.integers(len(real.states), size=which.sum())
        self._states[which], self._steps_left[which] = real.states[rows], real.steps_left[rows]


def deviations(probs: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw what the members do, by `probs[N, A, K]`.

    Returns:
        That joint action and then all that differ from it in one member [N, M, A]; and, for each action of each member,
        which of the M has it [N, A, K].
    """
    size, members, count = probs.shape
    totals = probs.cumsum(axis=2)
    own = (totals <= rng.random((size, members, 1)) * totals[..., -1:]).sum(axis=2)  # K for one who is out of play.
    branches = 1 + np.arange(members * (count - 1)).reshape(members, count - 1)
    shifts = np.zeros((1 + branches.size, members), np.int64)
    shifts[branches, np.arange(members)[:, None]] = np.arange(1, count)
    shift = (np.arange(count) - own[..., None]) % count
    joint = np.where(own[:, None] < count, (own[:, None] + shifts) % count, NONE)
    return joint, (shift > 0) * (shift + (count - 1) * np.arange(members)[:, None])
