"""The rollout loop: a team plays, and a log keeps every `Step` of the world."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import InputError
from teamenvs.common.jit import kernel, unsigned
from teamenvs.common.limits import check_memory
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.envs.adapters import Adapter
from teamenvs.envs.external import ExternalWorld
from teamenvs.envs.world import Advice, Step, World
from teamenvs.seating import numbered_agents
from teamenvs.task import NONE
from teamenvs.teams import Team, intents_by_agent

Progress = Callable[[int], object] | None
CHOICES = ("actions", "intents", "advice", "advised_actions")
EPISODE_BYTES = 100  # Its id, its bill, and its entries in the offsets.
_CHUNK_BYTES = 1 << 20


class Bill(NamedTuple):
    """What the coach did in each of E episodes."""

    interventions: np.ndarray
    messages: np.ndarray
    cost: np.ndarray


class Rows(NamedTuple):
    """Rows of episodes, in the order in which they were played."""

    clock: np.ndarray  # [M, 2]
    states: np.ndarray  # [M, F]
    choices: np.ndarray  # [M, CHOICES, A]
    rewards: np.ndarray  # [M]


class Log:
    """Listens to a world, and keeps the steps of `episodes`. Their entries in the `bill` are its own to add to.

    Attributes:
        intents: the labels [N, A] of the steps to come.
        steps: how many the world has taken.
        ended: how many of the episodes are over.
    """

    def __init__(self, world: World, episodes: range, bill: Bill) -> None:
        self._world, self.episodes, self._bill = world, episodes, bill
        self.intents, self.steps, self.ended = world.silence.intents, 0, 0
        self._row_bytes = 24 + world.states[0].nbytes + 2 * len(CHOICES) * world.task.num_agents
        self._capacity = max(_CHUNK_BYTES // self._row_bytes, 8 * world.size)
        self._chunks: list[Rows] = []
        self._used = self._capacity

    def __call__(self, step: Step) -> None:
        if self._used + 2 * len(step.states) > self._capacity:
            self._grow(step)
        self._used, ended = _append(
            self.episodes.stop, step.clock, step.states, step.actions, self.intents, *step.advice, step.rewards,
            step.next_states, step.terminated, step.truncated, *self._bill, self._used, *self._chunks[-1],
        )  # fmt: skip
        self.steps, self.ended = self.steps + 1, self.ended + ended

    def rows(self) -> list[Rows]:
        return self._chunks[:-1] + [Rows(*(column[: self._used] for column in last)) for last in self._chunks[-1:]]

    def _grow(self, step: Step) -> None:
        """Nobody knows beforehand how long episodes last, so the first ones stand for all."""
        self._chunks, size, count = self.rows(), self._capacity, len(self._bill.cost)
        begun = min(int(step.clock[:, EPISODE].max()) + 1, self.episodes.stop) - self.episodes.start
        kept = 2 * len(self._chunks) * size * self._row_bytes  # Twice, as they are copied into order.
        check_memory(f"recording {count:,} episodes of {step.task.name}", count * (EPISODE_BYTES + kept // begun))
        states = np.empty((size, step.states.shape[1]), step.states.dtype)
        choices = np.empty((size, len(CHOICES), step.task.num_agents), np.int16)
        self._chunks.append(Rows(np.empty((size, 2), np.int64), states, choices, np.empty(size)))
        self._used = 0


def rollout(env: Any, adapter: Adapter, team: Team, seed: int, log: Log) -> Generator[int, None, None]:
    """Play until the log has all its episodes. After each step, yield how many ended."""
    world = adapter.world
    try:
        world.wanted = log.episodes.stop
        obs, infos = env.reset(seed=seed)
        team.reset(world.team_seed(seed))
        world.listener = log
        while (ended := log.ended) < len(log.episodes):
            if world.is_over:
                obs, infos = env.reset()
                team.reset(world.team_seed(None))
            actions, steps = team.act(obs, infos), log.steps
            log.intents = _labels(adapter, team, infos)
            if world.advice is None:
                world.advice = _advice_in(adapter, infos)
            obs, *_, infos = env.step(actions)
            if world.restarts and log.steps > steps + 1:  # The team could miss the beginning of an episode.
                raise skipped_steps_error()
            yield log.ended - ended
    finally:
        world.listener = world.wanted = None


def skipped_steps_error() -> InputError:
    return InputError("record must see every step of an episode, and a wrapper has played or reset some by itself")


def _labels(adapter: Adapter, team: Team, infos: Any) -> np.ndarray:
    if isinstance(world := adapter.world, ExternalWorld):
        held = intents_by_agent(team, world.task.agents) if world.task.intents else None
        return np.array([[world.check_intent(agent, (held or {}).get(agent)) for agent in world.task.agents]])
    if isinstance(intents := getattr(team, "intents", None), dict):
        intents = [intents[agent] for agent in numbered_agents(world.task.num_agents)]
    return _checked("intents", adapter.read("intent", infos) if intents is None else intents, world)


def _advice_in(adapter: Adapter, infos: Any) -> Advice | None:
    """A user's own wrapper may advise, with no coach."""
    if (given := adapter.read("advice", infos)) is None:
        return None
    intents, price = _checked("advice", given, adapter.world).copy(), adapter.read("intervention_cost", infos)
    messages = np.count_nonzero(intents != NONE, axis=1)
    cost = (messages > 0) * (0.0 if price is None else np.reshape(price, (len(messages), -1))[:, 0].astype(float))
    return adapter.world.silence._replace(intents=intents, messages=messages, cost=cost)


def _checked(name: str, values: Any, world: World) -> np.ndarray:
    """A team's labels and a wrapper's advice are [N, A], or [A] for all the envs."""
    if values is None:
        return world.silence.intents
    shape, is_shared = world.actions.shape, np.ndim(values) == 1
    found = checked_indices(name, values, shape[is_shared:], len(world.task.intents), NONE)
    return np.tile(found, (shape[0], 1)) if is_shared else found


@kernel
def _append(
    stop: int, clock: np.ndarray, states: np.ndarray, actions: np.ndarray, intents: np.ndarray,
    advice: np.ndarray, advised_actions: np.ndarray, messages: np.ndarray, cost: np.ndarray, rewards: np.ndarray,
    next_states: np.ndarray, terminated: np.ndarray, truncated: np.ndarray,
    all_interventions: np.ndarray, all_messages: np.ndarray, all_cost: np.ndarray,
    used: int, row_clock: np.ndarray, row_states: np.ndarray, row_choices: np.ndarray, row_rewards: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Add a row for each episode before `stop`, and one for a final state. Return the rows used, and the endings."""
    ended = 0
    for slot in range(len(clock)):
        episode, step, row = clock[slot, EPISODE], clock[slot, STEP], unsigned(used)
        if episode >= stop:
            continue
        all_interventions[episode] += messages[slot] > 0
        all_messages[episode] += messages[slot]
        all_cost[episode] += cost[slot]
        row_clock[row, EPISODE], row_clock[row, STEP], row_rewards[row] = episode, step, rewards[slot]
        for field in range(states.shape[1]):
            row_states[row, field] = states[slot, field]
        for member in range(actions.shape[1]):
            row_choices[row, 0, member], row_choices[row, 1, member] = actions[slot, member], intents[slot, member]
            row_choices[row, 2, member] = advice[slot, member]
            row_choices[row, 3, member] = advised_actions[slot, member]
        used += 1
        if terminated[slot] or truncated[slot]:
            row_clock[used, EPISODE], row_clock[used, STEP], row_rewards[used] = episode, step + 1, 0
            for field in range(states.shape[1]):
                row_states[used, field] = next_states[slot, field]
            row_choices[used] = NONE
            used, ended = used + 1, ended + 1
    return used, ended
