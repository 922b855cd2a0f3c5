"""The rollout loop: a team plays, and its episodes are kept."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from pettingzoo import AECEnv

from teamenvs._core.arrays import checked_indices
from teamenvs._core.errors import InputError, check_count, check_number
from teamenvs._core.limits import check_memory
from teamenvs._core.rng import EPISODE, STEP
from teamenvs.catalog import TaskLike, load_task
from teamenvs.data.episodes import Episodes
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.external import ExternalEnv, ExternalWorld, external_world_of, foreign_env_error
from teamenvs.envs.external_team import ExternalTeam
from teamenvs.envs.parallel import TeamEnv
from teamenvs.envs.vector import bytes_per_env, make_vec
from teamenvs.envs.wrapper import stacked
from teamenvs.task import NONE
from teamenvs.task.external import ExternalTask
from teamenvs.teams import Team, check_team

BATCH_SIZE = 1024
_BATCH_BYTES = 500_000_000
_EPISODE_BYTES = 100  # Its id, and its entries in the offsets and sizes.
_PIECE_BYTES = 700  # What a `_Rows` takes besides its data.


class _Rows(NamedTuple):
    clock: np.ndarray  # [M, 2]
    states: np.ndarray  # [M, F]
    choices: np.ndarray  # [M, 3, A]: actions, intents, advice
    rewards: np.ndarray  # [M]


def record(
    env_or_task: Any,
    team: Team,
    episodes: int = 500,
    seed: int | None = 0,
    labelled: float = 1.0,
    progress: Callable[[int], object] | None = None,
) -> Episodes:
    """Let a team play, and keep its episodes.

    Advice is taken from infos, and intents from `team.intents` or else from infos.

    Args:
        env_or_task: a task, a built-in name or a layout file; or any env of one, single or batched, bare or wrapped.
            Somebody else's env comes as an `ExternalTask`, or inside a `CoachWrapper`.
        team: who plays.
        episodes: how many episodes.
        seed: decides them all, whatever the batch size. None draws a new one.
        labelled: the share of the episodes, from the first, that keep their intents.
        progress: is told of each number of episodes that just ended.

    Raises:
        InputError: for an AEC env, a team that was made for another task, or an action that is not valid.
        TooBigError: if the episodes would pass the memory limit.
    """
    check_number("labelled", labelled, 0, 1)
    return play(env_or_task, team, episodes, seed, progress)[0].keep_labels(labelled)


def batch_size(task: TaskLike, episodes: int) -> int:
    """How many envs should play so many episodes: fewer where observations are large."""
    return max(min(episodes, BATCH_SIZE, _BATCH_BYTES // bytes_per_env(load_task(task))), 1)


def play(
    env_or_task: Any, team: Team, episodes: int, seed: int | None, progress: Callable[[int], object] | None
) -> tuple[Episodes, float]:
    """Return the episodes, and the `intervention_cost` that came with the advice in infos, or else 0."""
    count = check_count("episodes", episodes)
    if isinstance(env_or_task, AECEnv):
        raise InputError("record takes a parallel_env() or a batch, not the AEC form")
    if isinstance(env_or_task, ExternalTask):
        with closing(env_or_task.make_env()) as env:
            return play(ExternalEnv(env, env_or_task), team, count, seed, progress)
    if world := external_world_of(env_or_task):
        check_team(team, world)
        with world.seeding_episodes():
            return _play(env_or_task, world, ExternalTeam(team, world), count, seed, progress)
    env = env_or_task if hasattr(env_or_task, "unwrapped") else make_vec(env_or_task, batch_size(env_or_task, count))
    if not isinstance(env.unwrapped, BaseEnv):
        raise foreign_env_error("record takes a task, or", env)
    check_team(team, env.unwrapped.world)
    return _play(env, env.unwrapped.world, team, count, seed, progress)


def _play(
    env: Any, world: Any, team: Team, count: int, seed: int | None, progress: Callable[[int], object] | None
) -> tuple[Episodes, float]:
    task = world.task
    check_memory(f"recording {count:,} episodes of {task.name}", count * _EPISODE_BYTES)

    if seed is None:
        seed = int(np.random.default_rng().integers(2**63))
    obs, infos = env.reset(seed=seed)
    team.reset(seed)
    costs = _posted(env, world, infos, "intervention_cost")
    pieces = _kept(_rollout(env, world, team, obs, infos, count, progress), count, task.name)
    sizes = np.zeros(count, np.int64)
    for piece in pieces:
        sizes[piece.clock[:, EPISODE]] += 1
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    states = np.empty((offsets[-1], world.states.shape[1]), world.states.dtype)
    choices, rewards = np.empty((offsets[-1], 3, task.num_agents), np.int16), np.empty(offsets[-1])
    for piece in pieces:
        rows = offsets.take(piece.clock[:, EPISODE]) + piece.clock[:, STEP]
        _whole_rows(states)[rows], _whole_rows(choices)[rows] = _whole_rows(piece.states), _whole_rows(piece.choices)
        rewards[rows] = piece.rewards
    del pieces
    actions, intents, advice = (np.ascontiguousarray(choices[:, column]) for column in range(3))
    ids = tuple(map(str, range(count)))
    played = Episodes._trusted(task, ids, offsets, states, actions, intents, advice, rewards)
    return played, 0.0 if costs is None else float(costs.flat[0])


def _whole_rows(array: np.ndarray) -> np.ndarray:
    """View `array[M, ...]` as M opaque items, which NumPy scatters several times faster than rows."""
    width = math.prod(array.shape[1:])
    return array.reshape(-1, width).view(f"V{width * array.itemsize}")[:, 0]


def _kept(pieces: Iterator[_Rows], count: int, name: str) -> list[_Rows]:
    """Keep the pieces. Nobody knows beforehand how long episodes last, so the first ones stand for all `count`."""
    kept, size, begun = [], 0, 0
    for piece in pieces:
        kept.append(piece)
        size += _PIECE_BYTES + 2 * sum(array.nbytes for array in piece)  # Twice, as they are copied into order.
        if len(kept) % 16 == 1:
            begun = max(begun, int(piece.clock[:, EPISODE].max(initial=0)) + 1)
            check_memory(f"recording {count:,} episodes of {name}", count * _EPISODE_BYTES + size * count // begun)
    return kept


def _posted(env: Any, world: Any, infos: Any, key: str) -> np.ndarray | None:
    """Return what wrappers wrote into infos. In somebody else's, an entry of that name may mean anything."""
    if isinstance(world, ExternalWorld):
        return world.posted.get(key)
    return stacked(infos, key, env.unwrapped.possible_agents)


def _rollout(
    env: Any, world: Any, team: Team, obs: Any, infos: Any, count: int, progress: Callable[[int], object] | None
) -> Iterator[_Rows]:
    """Yield rows of episodes 0 to `count - 1`, at most one for an episode in each piece."""
    members, remaining = world.task.num_agents, count
    while remaining:
        actions = team.act(obs, infos)
        wanted = np.flatnonzero(world.rng.clock[:, EPISODE] < count)
        clock, states = world.rng.clock.take(wanted, axis=0), world.states.take(wanted, axis=0)
        choices = np.full((world.size, 3, members), NONE, np.int16)
        intents = getattr(team, "intents", None)
        if isinstance(intents, dict):
            intents = [intents[agent] for agent in env.unwrapped.possible_agents]
        for column, name, values in (
            (1, "intents", _posted(env, world, infos, "intent") if intents is None else intents),
            (2, "advice", _posted(env, world, infos, "advice")),
        ):
            if values is not None:
                choices[:, column] = _checked_intents(name, values, world)

        obs, infos, skipped = _step(env, actions)
        if isinstance(world, ExternalWorld) and world.steps[wanted[0]] > clock[0, STEP] + 1:
            raise InputError("record must see every step of an ExternalTask: put a frame skip inside its make_env")
        for played, rewards, after in skipped:  # The team saw none of these steps' advice, and kept its intents.
            choices[:, 0] = played
            yield _Rows(clock, states, choices.copy(), rewards)
            clock, states, choices[:, 2] = clock + np.array((0, 1)), after, NONE
        choices[:, 0] = world.actions
        yield _Rows(clock, states, choices.take(wanted, axis=0), world.rewards.take(wanted))

        is_over = (world.terminated | world.truncated).take(wanted)
        if ended := int(is_over.sum()):
            nothing = np.full((ended, 3, members), NONE, np.int16)
            yield _Rows(clock[is_over] + (0, 1), world.next_states[wanted[is_over]], nothing, np.zeros(ended))
            remaining -= ended
            if progress:
                progress(ended)
            if remaining and not world.restarts:
                obs, infos = env.reset()
                team.reset(None)


def _step(env: Any, actions: Any) -> tuple[Any, Any, list[tuple[np.ndarray, np.ndarray, np.ndarray]]]:
    """Return observations, infos, and the trail of any steps before the last that a frame skip played."""
    bare = env.unwrapped
    if not isinstance(bare, TeamEnv):
        obs, *_, infos = env.step(actions)
        return obs, infos, []
    bare.trail = []
    try:
        obs, *_, infos = env.step(actions)
        return obs, infos, bare.trail[:-1]
    finally:
        bare.trail = None


def _checked_intents(name: str, values: Any, world: Any) -> np.ndarray:
    """A team's labels and a wrapper's advice are [N, A], or [A] for all the envs."""
    shape = world.actions.shape
    return checked_indices(name, values, shape[1:] if np.ndim(values) == 1 else shape, len(world.task.intents), NONE)
