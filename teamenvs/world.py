"""The episodes in play behind an environment, single or batched."""

from functools import cached_property

import numpy as np

from teamenvs.errors import check_count
from teamenvs.jit import kernel, subkernel
from teamenvs.luck import EPISODE, STEP, Luck, Purpose, pick, uniform
from teamenvs.task import NONE, Task

_START, _OUTCOME = int(Purpose.START), int(Purpose.OUTCOME)


class World:
    """N episodes of a task. Its arrays change in place; wrappers read them, and envs hand out copies.

    A world that `restarts` begins a new episode in the step that ends one.
    """

    def __init__(self, task: Task, size: int, max_cycles: int | None, restarts: bool) -> None:
        self.task = task
        self.size = size
        self.max_cycles = task.horizon if max_cycles is None else check_count("max_cycles", max_cycles)
        self.restarts = restarts
        self.luck = Luck()
        self.states = np.zeros((size, len(task.fields)), np.int16)
        self.arrivals = self.states.copy()  # Where the last step led, before any restart.
        self.actions = np.full((size, task.num_agents), NONE)
        self.rewards = np.zeros(size)
        self.terminated = np.zeros(size, bool)
        self.truncated = np.zeros(size, bool)
        self.first = np.ones(size, bool)
        self.last_steps = np.zeros(size, np.int64)  # The step count at each arrival.
        starts, chances = task.starts()
        self._starts = np.array(starts, np.int16)
        self._start_chances = np.array(chances, np.float64)
        self._outcomes = task.empty_outcomes(size)
        self._obs_shape = (size, task.num_agents, task.observation_size)
        self._open_masks = np.ones((size, task.num_agents, len(task.actions)), np.int8)
        self._agent_column = task.blocks["agent"].start

    @property
    def is_reset(self) -> bool:
        return len(self.luck.clock) > 0

    @property
    def steps(self) -> np.ndarray:
        """Steps taken so far in each episode [N]."""
        return self.luck.clock[:, STEP]

    def reset(self, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Begin an episode in every slot. Return fresh `obs[N, A, D]` and `masks[N, A, K]`."""
        self.luck.reset(seed)
        self.first[:] = True
        self.luck.tick(self.first)
        _begin_all(self.luck.key, self.luck.clock, self._starts, self._start_chances, self.states)
        self.actions[:] = NONE
        self.rewards[:] = 0
        self.terminated[:] = self.truncated[:] = False
        return self.observe(self.states, self.steps)

    def step(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Play `self.actions`, which must be valid. Return fresh obs, masks, and how many episodes ended."""
        task, luck, states = self.task, self.luck, self.states
        task.write_outcomes(states, self.actions, self._outcomes)
        obs, masks = np.zeros(self._obs_shape, np.float32), self._open_masks.copy()
        ended = _advance(
            luck.key, luck.clock, self.max_cycles, self.restarts, self._starts, self._start_chances,
            *self._outcomes,
            states, self.arrivals, self.last_steps, self.rewards, self.terminated, self.truncated, self.first,
            obs, self._agent_column,
        )  # fmt: skip
        task.write_observations(states, obs, masks)
        return obs, masks, ended

    def observe(self, states: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whole observations and masks for `states[M, F]` after `steps[M]`."""
        obs, masks = self.task.observations(states)
        _stamp_all(obs, self._agent_column, np.ascontiguousarray(steps), self.max_cycles)
        return obs, masks

    @cached_property
    def _field_starts(self) -> np.ndarray:
        return np.cumsum((0, *self.task.field_sizes))

    @property
    def state_size(self) -> int:
        return int(self._field_starts[-1]) + 1

    def encode(self, states: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return `states[M, F]` as a critic reads them: each field one-hot, then the share of time left."""
        encoded = np.zeros((len(states), self.state_size), np.float32)
        _encode(states, self._field_starts, np.ascontiguousarray(steps), self.max_cycles, encoded)
        return encoded


@subkernel
def _begin(key: int, episode: int, starts: np.ndarray, chances: np.ndarray, state: np.ndarray) -> None:
    start = pick(chances, uniform(key, episode, 0, _START, 0))
    for field in range(len(state)):
        state[field] = starts[start, field]


@subkernel
def _time_left(step: int, max_cycles: int) -> float:
    return max(max_cycles - step, 0) / max_cycles


@subkernel
def _stamp(obs: np.ndarray, agent_column: int, time_left: float) -> None:
    """Write the `agent` block, and `time_left` which follows it, into one env's `obs[A, D]`."""
    for agent in range(len(obs)):
        obs[agent, agent_column + agent] = 1
        obs[agent, agent_column + len(obs)] = time_left


@kernel
def _begin_all(key: int, clock: np.ndarray, starts: np.ndarray, chances: np.ndarray, states: np.ndarray) -> None:
    for slot in range(len(states)):
        _begin(key, clock[slot, EPISODE], starts, chances, states[slot])


@kernel
def _stamp_all(obs: np.ndarray, agent_column: int, steps: np.ndarray, max_cycles: int) -> None:
    for slot in range(len(obs)):
        _stamp(obs[slot], agent_column, _time_left(steps[slot], max_cycles))


@kernel
def _encode(
    states: np.ndarray, field_starts: np.ndarray, steps: np.ndarray, max_cycles: int, encoded: np.ndarray
) -> None:
    for slot in range(len(states)):
        for field in range(states.shape[1]):
            encoded[slot, field_starts[field] + states[slot, field]] = 1
        encoded[slot, -1] = _time_left(steps[slot], max_cycles)


@kernel
def _advance(
    key: int, clock: np.ndarray, max_cycles: int, restarts: bool, starts: np.ndarray, start_chances: np.ndarray,
    successors: np.ndarray, chances: np.ndarray, outcome_rewards: np.ndarray, finished: np.ndarray,
    states: np.ndarray, arrivals: np.ndarray, last_steps: np.ndarray, rewards: np.ndarray,
    terminated: np.ndarray, truncated: np.ndarray, first: np.ndarray,
    obs: np.ndarray, agent_column: int,
) -> int:  # fmt: skip
    """Draw one outcome for each slot, move its clock, and restart it if its episode is over."""
    ended = 0
    for slot in range(len(states)):
        episode, step = clock[slot, EPISODE], clock[slot, STEP]
        outcome = 0
        if chances[slot, 0] < 1:
            outcome = pick(chances[slot], uniform(key, episode, step, _OUTCOME, 0))
        for field in range(states.shape[1]):
            states[slot, field] = arrivals[slot, field] = successors[slot, outcome, field]
        step += 1
        last_steps[slot] = step
        rewards[slot] = outcome_rewards[slot, outcome]
        terminated[slot] = finished[slot, outcome]
        truncated[slot] = step >= max_cycles and not terminated[slot]
        is_over = terminated[slot] or truncated[slot]
        ended += is_over
        first[slot] = is_over and restarts
        if first[slot]:
            step = 0
            clock[slot, EPISODE] = episode + len(states)
            _begin(key, episode + len(states), starts, start_chances, states[slot])
        clock[slot, STEP] = step
        _stamp(obs[slot], agent_column, _time_left(step, max_cycles))
    return ended
