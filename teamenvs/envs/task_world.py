"""The world of a task with rules, stepped by kernels."""

import sys
from collections.abc import Callable
from functools import cached_property

import numpy as np

from teamenvs.common.errors import check_count
from teamenvs.common.jit import bound, copy_into, copy_state, kernel, subkernel, unsigned
from teamenvs.common.rng import EPISODE, STEP, Purpose, pick, uniform
from teamenvs.envs.world import World
from teamenvs.task import Task
from teamenvs.task.encoding import StateEncoding
from teamenvs.task.rules import GeneratedTask

_START, _OUTCOME = int(Purpose.START), int(Purpose.OUTCOME)
_FLOAT = np.dtype(np.float32)
_NO_SLOTS, _NO_OBS = np.empty(0, np.int64), np.empty((0, 0, 0), np.float32)


class TaskWorld(World):
    """A step is three kernels: the task's outcomes, the draw and the clock, and the task's observations."""

    task: Task

    def __init__(self, task: Task, size: int, max_cycles: int | None, restarts: bool) -> None:
        max_cycles = task.horizon if max_cycles is None else check_count("max_cycles", max_cycles)
        super().__init__(task, np.zeros((size, len(task.fields)), np.int16), max_cycles, restarts)
        self.step_limit = sys.maxsize  # Truncates as `max_cycles` does, but agents do not see it coming.
        self.held = _NO_SLOTS  # Restarted slots whose next step is void: it pays 0, and they begin again.
        starts, chances = task.starts()
        self._starts = np.array(starts, np.int16)
        self._start_bounds = np.cumsum(chances)[:-1] / np.sum(chances)
        self._outcomes = task.empty_outcomes(size)
        self._obs_shape = (size, task.num_agents, task.observation_size)
        self._open_masks = np.ones((size, task.num_agents, len(task.actions)), np.int8)
        self._columns = task.blocks["agent"].start, task.blocks["time_left"].start
        self._generated = task if isinstance(task, GeneratedTask) else None
        self._encoding = StateEncoding(task)

    def reset(self, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Begin an episode in every slot. Return fresh `obs[N, A, D]` and `masks[N, A, K]`."""
        rng, last = self.rng, self.last
        rng.reset(seed)
        self.held = _NO_SLOTS
        skipped = self.size  # Each slot moves on to its next episode, unless the seed has just begun.
        if not len(rng.clock):
            rng.start(self.size)
            skipped = 0
        obs, masks = np.zeros(self._obs_shape, _FLOAT), self._open_masks.copy()
        _begin_all(
            rng.key, rng.clock, skipped, self._starts, self._start_bounds,
            self.states, last.rewards, last.terminated, last.truncated, self.first, obs, *self._columns,
        )  # fmt: skip
        self.steps_left.fill(self.max_cycles)
        if self._generated:
            self._draw_maps(self._generated)
        obs = self._observe(obs, masks)
        self._after_reset()
        return obs, masks

    def step(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Play `last.actions`, which must be valid. Return fresh obs, masks, and how many episodes ended."""
        task, rng, last = self.task, self.rng, self.last
        self._write_outcomes()
        obs = _NO_OBS if task.clears_obs else np.zeros(self._obs_shape, _FLOAT)
        if is_holding := len(held := self.held):  # To the kernel, they are on the last step of the episode before.
            rng.rewind(held)
            rng.clock[held, STEP] = self.max_cycles - 1
        ended = self._advance(rng.key, rng.clock, self.max_cycles, self.step_limit, obs)
        if is_holding:
            last.rewards[held] = last.terminated[held] = last.truncated[held] = 0
            self.held = _NO_SLOTS
        if ended and self.restarts and self._generated:
            self._draw_maps(self._generated)
        obs = self._observe(obs, masks := self._open_masks.copy())
        self._after_step(ended)
        return obs, masks, ended

    def _observe(self, obs: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return `obs`, which is stamped, with the task's blocks. A task that clears its rows must come first."""
        if not self.task.clears_obs:
            self._write_observations(obs, masks)
            return obs
        obs = np.empty(self._obs_shape, np.float32)
        self._write_observations(obs, masks)
        _stamp(obs, *self._columns, self.steps, self.max_cycles)
        return obs

    @cached_property
    def _write_outcomes(self) -> Callable[[], None]:
        return self.task.write_outcomes_call(self.states, self.last.actions, self._outcomes)

    @cached_property
    def _write_observations(self) -> Callable[[np.ndarray, np.ndarray], None]:
        return self.task.write_observations_call(self.states)

    @cached_property
    def _advance(self) -> Callable[..., int]:
        last = self.last
        return bound(
            _advance, self.restarts, self._starts, self._start_bounds, *self._outcomes,
            self.states, self.steps_left, self.first,
            last.clock, last.states, last.next_states, last.rewards, last.terminated, last.truncated,
            *self._columns, later=(0, last.clock, 0, 0, _NO_OBS),
        )  # fmt: skip

    def _draw_maps(self, task: GeneratedTask) -> None:
        """Give each episode that has just begun a start of its own, in place of the task's example."""
        slots = self.first.nonzero()[0]
        self.states[slots] = task.draw_starts(self.rng.key, self.rng.clock[slots, EPISODE])

    def write_finals(self, final_obs: np.ndarray, final_states: np.ndarray) -> None:
        """Fill the rows of zeroed `final_obs[N, A, D]` and `final_states[N, S]` whose episodes just ended."""
        slots, next_states, steps = self.first.nonzero()[0], self.last.next_states, self.last.clock[:, STEP] + 1
        obs = np.zeros((len(slots), *self._obs_shape[1:]), np.float32)
        self.task.write_observations(next_states.take(slots, axis=0), obs, self._open_masks[: len(slots)].copy())
        _place_finals(slots, obs, *self._columns, steps.take(slots), self.max_cycles, final_obs)
        self._encoding.write(slots, next_states, final_states)
        _encode_time(slots, steps, self.max_cycles, final_states)

    @property
    def state_size(self) -> int:
        return self._encoding.size + 1

    def encode(self, states: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return `states[M, F]` as a critic reads them: each field one-hot or as flags, then the time left."""
        _encode_time(np.arange(len(states)), steps.copy(), self.max_cycles, encoded := self._encoding(states, 1))
        return encoded


@subkernel
def _begin(key: int, episode: int, starts: np.ndarray, bounds: np.ndarray, state: np.ndarray) -> None:
    draw, start = uniform(key, episode, 0, _START, 0), 0
    for index in range(len(bounds)):  # Counting has no branch to mispredict.
        start += draw >= bounds[index]
    copy_state(starts[unsigned(start)], state)


@subkernel
def _time_left(step: int, max_cycles: int) -> float:
    return max(max_cycles - step, 0) * (1 / max_cycles)


@kernel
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
    slots: np.ndarray, obs: np.ndarray, agent_column: int, time_column: int, steps: np.ndarray, max_cycles: int,
    final_obs: np.ndarray,
) -> None:  # fmt: skip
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
    key: int, clock: np.ndarray, successors: np.ndarray, chances: np.ndarray, outcome_rewards: np.ndarray,
    finished: np.ndarray, next_states: np.ndarray, rewards: np.ndarray, terminated: np.ndarray,
) -> None:  # fmt: skip
    for slot in range(len(next_states)):
        outcome = unsigned(0)
        if chances[slot, 0] < 1:
            outcome = unsigned(pick(chances[slot], uniform(key, clock[slot, EPISODE], clock[slot, STEP], _OUTCOME, 0)))
        rewards[slot], terminated[slot] = outcome_rewards[slot, outcome], finished[slot, outcome]
        copy_state(successors[slot, outcome], next_states[slot])


@kernel
def _advance(
    restarts: bool, starts: np.ndarray, start_bounds: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, outcome_rewards: np.ndarray, finished: np.ndarray,
    states: np.ndarray, steps_left: np.ndarray, first: np.ndarray,
    last_clock: np.ndarray, last_states: np.ndarray, next_states: np.ndarray, rewards: np.ndarray,
    terminated: np.ndarray, truncated: np.ndarray, agent_column: int, time_column: int,
    key: int, clock: np.ndarray, max_cycles: int, step_limit: int, obs: np.ndarray,
) -> int:  # fmt: skip
    """Draw one outcome for each slot, move its clock, and restart it if its episode is over.

    Several short passes are faster than one that holds all these arrays at once.
    """
    if chances.shape[1] == 1:
        copy_into(successors, next_states)
        copy_into(outcome_rewards, rewards)
        copy_into(finished, terminated)
    else:
        _draw_outcomes(key, clock, successors, chances, outcome_rewards, finished, next_states, rewards, terminated)
    copy_into(clock, last_clock)
    copy_into(states, last_states)
    copy_into(next_states, states)
    ended = 0
    for slot in range(len(states)):
        clock[slot, STEP] = step = clock[slot, STEP] + 1
        steps_left[slot] = max_cycles - step
        truncated[slot] = (step >= min(max_cycles, step_limit)) & ~terminated[slot]
        is_over = terminated[slot] | truncated[slot]
        first[slot] = is_over & restarts
        ended += is_over
    if ended and restarts:
        for slot in range(len(states)):
            if first[slot]:
                clock[slot, EPISODE], clock[slot, STEP] = clock[slot, EPISODE] + len(states), 0
                steps_left[slot] = max_cycles
                _begin(key, clock[slot, EPISODE], starts, start_bounds, states[slot])
    _stamp(obs, agent_column, time_column, clock[:, STEP], max_cycles)
    return ended
