"""Letting a team play, and keeping its episodes."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from teamenvs.common.errors import InputError, check_count, check_number
from teamenvs.common.jit import kernel, unsigned
from teamenvs.common.limits import check_memory
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.common.threads import in_threads
from teamenvs.data.episodes import Episodes
from teamenvs.data.rollout import Progress, Rows, posted, rollout
from teamenvs.data.sharing import batch_size, has_twins, play_shares, shares_of
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.external import ExternalEnv, external_world_of, foreign_env_error
from teamenvs.envs.external_team import ExternalTeam
from teamenvs.envs.vector import make_vec
from teamenvs.task.external import ExternalTask
from teamenvs.teams import Team, check_team

_EPISODE_BYTES = 100  # Its id, and its entries in the offsets and sizes.
_PIECE_BYTES = 700  # What a `Rows` takes besides its data.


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


def play(env_or_task: Any, team: Team, episodes: int, seed: int | None, progress: Progress) -> tuple[Episodes, float]:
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
    if not hasattr(env := env_or_task, "unwrapped"):
        env = make_vec(env_or_task, batch_size(env_or_task, count))
        env._shows_finals = not has_twins(team)  # Such a team reads no final observations.
    if not isinstance(env.unwrapped, BaseEnv):
        raise foreign_env_error("record takes a task, or", env)
    check_team(team, env.unwrapped.world)
    return _play(env, env.unwrapped.world, team, count, seed, progress)


def _play(env: Any, world: Any, team: Team, count: int, seed: int | None, progress: Progress) -> tuple[Episodes, float]:
    task = world.task
    check_memory(f"recording {count:,} episodes of {task.name}", count * _EPISODE_BYTES)

    if seed is None:
        seed = int(np.random.default_rng().integers(2**63))
    obs, infos = env.reset(seed=seed)
    team.reset(seed)
    costs, keep = posted(env, world, infos, "intervention_cost"), partial(_kept, task.name, count)
    if shares := shares_of(env, team, count):
        kept = play_shares(shares, seed, keep, progress)
    else:
        kept = [keep(rollout(env, world, team, obs, infos, range(count), progress), range(count))]
    return _in_order(world, kept, count), 0.0 if costs is None else float(costs.flat[0])


def _kept(name: str, count: int, pieces: Iterable[Rows], episodes: range) -> list[Rows]:
    """Keep the pieces. Nobody knows beforehand how long episodes last, so the first ones stand for all `count`."""
    kept, size, begun = [], 0, 1
    for piece in pieces:
        kept.append(piece)
        size += _PIECE_BYTES + 2 * sum(array.nbytes for array in piece)  # Twice, as they are copied into order.
        if len(kept) % 16 == 1:
            begun = max(begun, int(piece.clock[:, EPISODE].max(initial=0)) + 1 - episodes.start)
            check_memory(f"recording {count:,} episodes of {name}", count * _EPISODE_BYTES + size * count // begun)
    return kept


def _in_order(world: Any, shares: list[list[Rows]], count: int) -> Episodes:
    """Sort rows by episode and step. No episode is in two shares."""
    offsets = np.zeros(count + 1, np.int64)
    if not all(_count_rows(piece.clock, offsets[1:]) for pieces in shares for piece in pieces):
        raise InputError("record must see every step of an episode, and a wrapper has played or reset some by itself")
    rows = offsets.cumsum(out=offsets)[-1]
    states, rewards = np.empty((rows, world.states.shape[1]), world.states.dtype), np.empty(rows)
    choices = np.empty((3, rows, world.task.num_agents), np.int16)
    in_threads(lambda pieces: [_place(*piece, offsets, states, choices, rewards) for piece in pieces], shares)
    return Episodes._trusted(world.task, tuple(map(str, range(count))), offsets, states, *choices, rewards)


@kernel
def _count_rows(clock: np.ndarray, sizes: np.ndarray) -> bool:
    """Return whether each row is the next of its episode."""
    for index in range(len(clock)):
        if clock[index, STEP] != sizes[clock[index, EPISODE]]:
            return False
        sizes[clock[index, EPISODE]] += 1
    return True


@kernel
def _place(
    clock: np.ndarray, states: np.ndarray, choices: np.ndarray, rewards: np.ndarray,
    offsets: np.ndarray, all_states: np.ndarray, all_choices: np.ndarray, all_rewards: np.ndarray,
) -> None:  # fmt: skip
    for index in range(len(clock)):
        row = offsets[unsigned(clock[index, EPISODE])] + clock[index, STEP]
        all_rewards[row] = rewards[index]
        for field in range(states.shape[1]):
            all_states[row, field] = states[index, field]
        for member in range(choices.shape[2]):
            for kind in range(3):
                all_choices[kind, row, member] = choices[kind, index, member]
