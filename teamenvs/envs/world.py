"""The episodes in play behind an environment, single or batched."""

import sys

import numpy as np

from teamenvs.common.errors import check_count
from teamenvs.common.jit import copy_state, kernel, subkernel, unsigned
from teamenvs.common.rng import EPISODE, STEP, CounterRNG, Purpose, pick, uniform
from teamenvs.task import NONE, Task
from teamenvs.task.encoding import StateEncoding
from teamenvs.task.generated import GeneratedTask

_START, _OUTCOME = int(Purpose.START), int(Purpose.OUTCOME)
_NO_SLOTS = np.empty(0, np.int64)


class Clocked:
    """Episodes in play, which the clock of `rng` counts."""

    rng: CounterRNG
    max_cycles: int

    @property
    def is_reset(self) -> bool:
        return len(self.rng.clock) > 0

    @property
    def steps(self) -> np.ndarray:
        """Steps taken so far in each episode [N]."""
        return self.rng.clock[:, STEP]

    def write_steps_left(self, steps_left: np.ndarray) -> None:
        _count_down(self.rng.clock, self.max_cycles, steps_left)  # For one env, a kernel is cheaper than NumPy.


class World(Clocked):
    """N episodes of a task. Its arrays change in place; wrappers read them, and envs hand out copies.

    A world that `restarts` begins a new episode in the step that ends one.
    """

    def __init__(self, task: Task, size: int, max_cycles: int | None, restarts: bool) -> None:
        self.task = task
        self.size = size
        self.max_cycles = task.horizon if max_cycles is None else check_count("max_cycles", max_cycles)
        self.restarts = restarts
        self.step_limit = sys.maxsize  # Truncates as `max_cycles` does, but agents do not see it coming.
        self.rng = CounterRNG()
        self.states = np.zeros((size, len(task.fields)), np.int16)
        self.next_states = self.states.copy()  # Where the last step led, before any restart.
        self.actions = np.full((size, task.num_agents), NONE)
        self.rewards = np.zeros(size)
        self.terminated = np.zeros(size, bool)
        self.truncated = np.zeros(size, bool)
        self.first = np.ones(size, bool)
        self.last_steps = np.zeros(size, np.int64)  # The step count in each of `next_states`.
        self.held = _NO_SLOTS
        starts, probs = task.starts()
        self._starts = np.array(starts, np.int16)
        self._start_bounds = np.cumsum(probs)[:-1] / np.sum(probs)
        self._outcomes = task.empty_outcomes(size)
        self._obs_shape = (size, task.num_agents, task.observation_size)
        self._open_masks = np.ones((size, task.num_agents, len(task.actions)), np.int8)
        self._agent_column = task.blocks["agent"].start
        self._time_column = task.blocks["time_left"].start
        self._generated = task if isinstance(task, GeneratedTask) else None
        self._encoding = StateEncoding(task)

    def reset(self, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Begin an episode in every slot. Return fresh `obs[N, A, D]` and `masks[N, A, K]`."""
        rng = self.rng
        rng.reset(seed)
        self.held = _NO_SLOTS
        skipped = self.size  # Each slot moves on to its next episode, unless the seed has just begun.
        if not len(rng.clock):
            rng.start(self.size)
            skipped = 0
        obs, masks = np.zeros(self._obs_shape, np.float32), self._open_masks.copy()
        _begin_all(
            rng.key, rng.clock, skipped, self._starts, self._start_bounds,
            self.states, self.rewards, self.terminated, self.truncated, self.first,
            obs, self._agent_column, self._time_column,
        )  # fmt: skip
        if self._generated:
            self._draw_maps(self._generated)
        self.task.write_observations(self.states, obs, masks)
        return obs, masks

    def hold(self, slots: np.ndarray) -> None:
        """Make the next step void in `slots[M]`, which have just restarted: it pays 0, and they begin again."""
        self.held = slots

    def step(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Play `self.actions`, which must be valid. Return fresh obs, masks, and how many episodes ended."""
        task, rng, states = self.task, self.rng, self.states
        write_outcomes = task.write_outcomes if task.is_trusted else task.write_checked_outcomes
        write_outcomes(states, self.actions, self._outcomes)
        obs, masks = np.zeros(self._obs_shape, np.float32), self._open_masks.copy()
        if is_holding := len(held := self.held):  # To the kernel, they are on the last step of the episode before.
            rng.rewind(held)
            rng.clock[held, STEP] = self.max_cycles - 1
        ended = _advance(
            rng.key, rng.clock, self.max_cycles, self.step_limit, self.restarts, self._starts, self._start_bounds,
            *self._outcomes,
            states, self.next_states, self.last_steps, self.rewards, self.terminated, self.truncated, self.first,
            obs, self._agent_column, self._time_column,
        )  # fmt: skip
        if is_holding:
            self.rewards[held] = self.terminated[held] = self.truncated[held] = 0
            self.held = _NO_SLOTS
        if ended and self.restarts and self._generated:
            self._draw_maps(self._generated)
        task.write_observations(states, obs, masks)
        return obs, masks, ended

    def _draw_maps(self, task: GeneratedTask) -> None:
        """Give each episode that has just begun a start of its own, in place of the task's example."""
        slots = self.first.nonzero()[0]
        self.states[slots] = task.draw_starts(self.rng.key, self.rng.clock[slots, EPISODE])

    def write_finals(self, final_obs: np.ndarray, final_states: np.ndarray) -> None:
        """Fill the rows of zeroed `final_obs[N, A, D]` and `final_states[N, S]` whose episodes just ended."""
        slots = self.first.nonzero()[0]
        next_states, obs = (
            self.next_states.take(slots, axis=0),
            np.zeros((len(slots), *self._obs_shape[1:]), np.float32),
        )
        self.task.write_observations(next_states, obs, self._open_masks[: len(slots)].copy())
        _place_finals(
            slots, obs, self._agent_column, self._time_column, self.last_steps.take(slots), self.max_cycles, final_obs
        )
        self._encoding.write(slots, self.next_states, final_states)
        _encode_time(slots, self.last_steps, self.max_cycles, final_states)

    @property
    def state_size(self) -> int:
        return self._encoding.size + 1

    def encode(self, states: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return `states[M, F]` as a critic reads them: each field one-hot or as flags, then the time left."""
        rows, encoded = np.arange(len(states)), np.zeros((len(states), self.state_size), np.float32)
        self._encoding.write(rows, states, encoded)
        _encode_time(rows, steps.copy(), self.max_cycles, encoded)
        return encoded


@kernel
def _count_down(clock: np.ndarray, max_cycles: int, steps_left: np.ndarray) -> None:
    for slot in range(len(clock)):
        steps_left[slot] = max_cycles - clock[slot, STEP]


@subkernel
def _begin(key: int, episode: int, starts: np.ndarray, bounds: np.ndarray, state: np.ndarray) -> None:
    draw, start = uniform(key, episode, 0, _START, 0), 0
    for index in range(len(bounds)):  # Counting has no branch to mispredict.
        start += draw >= bounds[index]
    copy_state(starts[unsigned(start)], state)


@subkernel
def _time_left(step: int, max_cycles: int) -> float:
    return max(max_cycles - step, 0) * (1 / max_cycles)


@subkernel
def _stamp(obs: np.ndarray, agent_column: int, time_column: int, steps: np.ndarray, max_cycles: int) -> None:
    """Write the `agent` and `time_left` blocks."""
    for agent in range(obs.shape[1]):
        own_column = unsigned(agent_column + agent)
        for slot in range(len(obs)):
            obs[slot, agent, own_column] = 1
            obs[slot, agent, unsigned(time_column)] = _time_left(steps[slot], max_cycles)


@kernel
def _begin_all(
    key: int, clock: np.ndarray, skipped: int, starts: np.ndarray, bounds: np.ndarray, states: np.ndarray,
    rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, first: np.ndarray,
    obs: np.ndarray, agent_column: int, time_column: int,
) -> None:  # fmt: skip
    for slot in range(len(states)):
        clock[slot, EPISODE], clock[slot, STEP] = clock[slot, EPISODE] + skipped, 0
        _begin(key, clock[slot, EPISODE], starts, bounds, states[slot])
        rewards[slot], terminated[slot], truncated[slot], first[slot] = 0, False, False, True
    _stamp(obs, agent_column, time_column, clock[:, STEP], 1)


@kernel
def _place_finals(
    slots: np.ndarray,
    obs: np.ndarray,
    agent_column: int,
    time_column: int,
    steps: np.ndarray,
    max_cycles: int,
    final_obs: np.ndarray,
) -> None:
    _stamp(obs, agent_column, time_column, steps, max_cycles)
    size = obs.shape[1] * obs.shape[2]
    for index in range(len(slots)):
        source, target = obs[index].flat, final_obs[unsigned(slots[index])].flat
        for column in range(size):
            target[column] = source[column]


@kernel
def _encode_time(slots: np.ndarray, steps: np.ndarray, max_cycles: int, encoded: np.ndarray) -> None:
    for slot in slots:
        encoded[unsigned(slot), -1] = _time_left(steps[unsigned(slot)], max_cycles)


@subkernel
def _draw_outcomes(
    key: int, clock: np.ndarray, successors: np.ndarray, probs: np.ndarray, outcome_rewards: np.ndarray,
    finished: np.ndarray, next_states: np.ndarray, rewards: np.ndarray, terminated: np.ndarray,
) -> None:  # fmt: skip
    for slot in range(len(next_states)):
        outcome = unsigned(0)
        if probs[slot, 0] < 1:
            outcome = unsigned(pick(probs[slot], uniform(key, clock[slot, EPISODE], clock[slot, STEP], _OUTCOME, 0)))
        rewards[slot], terminated[slot] = outcome_rewards[slot, outcome], finished[slot, outcome]
        copy_state(successors[slot, outcome], next_states[slot])


@kernel
def _advance(
    key: int, clock: np.ndarray, max_cycles: int, step_limit: int, restarts: bool,
    starts: np.ndarray, start_bounds: np.ndarray,
    successors: np.ndarray, probs: np.ndarray, outcome_rewards: np.ndarray, finished: np.ndarray,
    states: np.ndarray, next_states: np.ndarray, last_steps: np.ndarray, rewards: np.ndarray,
    terminated: np.ndarray, truncated: np.ndarray, first: np.ndarray,
    obs: np.ndarray, agent_column: int, time_column: int,
) -> int:  # fmt: skip
    """Draw one outcome for each slot, move its clock, and restart it if its episode is over.

    Several short passes are faster than one that holds all these arrays at once.
    """
    _draw_outcomes(key, clock, successors, probs, outcome_rewards, finished, next_states, rewards, terminated)
    for index in range(states.size):
        states.flat[index] = next_states.flat[index]
    ended = 0
    for slot in range(len(states)):
        clock[slot, STEP] = last_steps[slot] = clock[slot, STEP] + 1
        truncated[slot] = (last_steps[slot] >= min(max_cycles, step_limit)) & ~terminated[slot]
        is_over = terminated[slot] | truncated[slot]
        first[slot] = is_over & restarts
        ended += is_over
    if ended and restarts:
        for slot in range(len(states)):
            if first[slot]:
                clock[slot, EPISODE], clock[slot, STEP] = clock[slot, EPISODE] + len(states), 0
                _begin(key, clock[slot, EPISODE], starts, start_bounds, states[slot])
    _stamp(obs, agent_column, time_column, clock[:, STEP], max_cycles)
    return ended
