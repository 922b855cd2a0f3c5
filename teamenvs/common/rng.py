"""Random draws as a pure function of (seed, episode number, purpose, step).

Results therefore do not depend on batch size, an env and a team may share a seed, and two coaches
can be compared on common random numbers.
"""

import secrets
from enum import IntEnum

import numpy as np

from teamenvs.common.errors import check_count
from teamenvs.common.jit import kernel, subkernel

EPISODE, STEP = 0, 1  # Columns of a clock.


class Purpose(IntEnum):
    START = 0
    OUTCOME = 1
    ACTION = 2
    INTENT = 3
    ACCEPTANCE = 4
    DISTRACTION = 5
    DISTRACTED_INTENT = 6
    LISTENER = 7
    SENSOR = 16


class CounterRNG:
    """A counter-based generator: the seed of a batch, and a `clock[N, 2]` of each slot's episode and step.

    Slot i of N plays episodes i, i + N, i + 2N, ..., counted from `first_episode`.
    """

    first_episode = 0

    def __init__(self) -> None:
        self.key = 0
        self.clock = np.empty((0, 2), np.int64)
        self._seeded = False

    def reset(self, seed: int | None) -> None:
        """Go back to episode 0 of a seed. Until one is given, every reset draws fresh entropy."""
        if seed is not None:
            bits = int(np.random.SeedSequence(check_count("seed", seed, least=0)).generate_state(1, np.uint64)[0])
            self.key, self.clock, self._seeded = bits >> 1, np.empty((0, 2), np.int64), True
        elif not self._seeded:
            self.key = secrets.randbits(63)

    def start(self, size: int) -> None:
        """Put each of `size` slots at the first step of its first episode."""
        self.clock = np.zeros((size, 2), np.int64)
        self.clock[:, EPISODE] = self.first_episode + np.arange(size)

    def tick(self, first: np.ndarray) -> None:
        """Move every slot on by a step, or to its next episode where `first[N]`."""
        if len(self.clock) != len(first):
            self.start(len(first))
        else:
            _tick(self.clock, first)

    def rewind(self, slots: np.ndarray) -> None:
        """Make the episodes that `slots[M]` are playing the next ones that they begin."""
        self.clock[slots, EPISODE] -= len(self.clock)

    def uniforms(self, purpose: Purpose, members: int) -> np.ndarray:
        """Return this step's draws [N, members] from [0, 1)."""
        draws = np.empty((len(self.clock), members))
        _fill_uniforms(self.key, self.clock, int(purpose), draws)
        return draws

    def choose(self, purpose: Purpose, weights: np.ndarray) -> np.ndarray:
        """Sample indices [N, members] in proportion to `weights[N, members, K]`; -1 where all are 0."""
        chosen = np.empty(weights.shape[:2], np.int64)
        _fill_choices(self.key, self.clock, int(purpose), np.ascontiguousarray(weights, np.float64), chosen)
        return chosen


@subkernel
def _scramble(bits: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subkernel
def uniform(key: int, episode: int, step: int, purpose: int, member: int) -> float:
    golden = np.uint64(0x9E3779B97F4A7C15)
    stream = _scramble(np.uint64(key) + golden * np.uint64(episode))
    bits = _scramble(stream + golden * np.uint64((step << 24) + (member << 8) + purpose + 1))
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@subkernel
def pick(weights: np.ndarray, draw: float) -> int:
    """Return the index at which the running sum of `weights` passes `draw`; never one of weight 0."""
    chosen = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            chosen = index
            draw -= weights[index]
            if draw < 0:
                break
    return chosen


@kernel
def _tick(clock: np.ndarray, first: np.ndarray) -> None:
    for slot in range(len(clock)):
        if first[slot]:
            clock[slot, EPISODE] += len(clock)
            clock[slot, STEP] = 0
        else:
            clock[slot, STEP] += 1


@kernel
def _fill_uniforms(key: int, clock: np.ndarray, purpose: int, draws: np.ndarray) -> None:
    for slot in range(len(clock)):
        for member in range(draws.shape[1]):
            draws[slot, member] = uniform(key, clock[slot, EPISODE], clock[slot, STEP], purpose, member)


@kernel
def _fill_choices(key: int, clock: np.ndarray, purpose: int, weights: np.ndarray, chosen: np.ndarray) -> None:
    for slot in range(len(clock)):
        for member in range(weights.shape[1]):
            draw = uniform(key, clock[slot, EPISODE], clock[slot, STEP], purpose, member)
            own, total, choice = weights[slot, member], 0.0, -1
            for index in range(len(own)):
                total += own[index]
            draw *= total
            for index in range(len(own)):  # As `pick` does, but with no branch to mispredict.
                choice = index if (own[index] > 0) & (draw >= 0) else choice
                draw -= own[index]
            chosen[slot, member] = choice
