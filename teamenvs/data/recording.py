"""Letting a team play, and keeping its episodes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pettingzoo import AECEnv

from teamenvs.common.errors import InputError, check_count, check_number
from teamenvs.common.jit import kernel, unsigned
from teamenvs.common.limits import check_memory
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.common.threads import in_threads
from teamenvs.data.episodes import Episodes
from teamenvs.data.rollout import CHOICES, EPISODE_BYTES, Bill, Progress, Rows, skipped_steps_error
from teamenvs.data.sharing import Share, batch_for, is_thread_safe, play_shares, shares_of
from teamenvs.envs.adapters import adapter_of
from teamenvs.envs.external import ExternalEnv, foreign_env_error
from teamenvs.envs.vector import VecEnv
from teamenvs.envs.world import World
from teamenvs.task.external import ExternalTask
from teamenvs.teams import Team, check_team


def record(
    env_or_task: Any,
    team: Team,
    episodes: int = 500,
    seed: int | None = 0,
    labelled: float = 1.0,
    progress: Callable[[int], object] | None = None,
) -> Episodes:
    """Let a team play, and keep its episodes.

    Advice is the coach's, or else is taken from infos. Intents are taken from `team.intents`, or else from infos.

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


def play(
    env: Any,
    team: Team,
    episodes: int,
    seed: int | None,
    progress: Progress,
    wrap: Callable[[VecEnv], Any] | None = None,
) -> tuple[Episodes, Bill]:
    """See `record`. If `env` is a wrapped batch, `wrap` lets threads wrap batches of their own likewise."""
    count = check_count("episodes", episodes)
    if isinstance(env, AECEnv):
        raise InputError("record takes a parallel_env() or a batch, not the AEC form")
    if isinstance(task := env, ExternalTask):
        with task.opened() as opened:
            return play(ExternalEnv(opened, task), team, count, seed, progress)
    if not (hasattr(env, "unwrapped") or adapter_of(env)):
        env = batch_for(task, count)
        env.shows_finals = not is_thread_safe(team)
    if not (adapter := adapter_of(env)):
        raise foreign_env_error("record takes a task, or", env)
    world, seed = adapter.world, int(np.random.default_rng().integers(2**63)) if seed is None else seed
    check_team(team, world)
    check_memory(f"recording {count:,} episodes of {world.task.name}", count * EPISODE_BYTES)

    wrap = (lambda batch: batch) if type(env) is VecEnv else wrap
    shares = shares_of(env.unwrapped, wrap, team, count) if wrap else []
    bill = Bill(np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count))
    logs = play_shares(shares or [Share(env, adapter, team, range(count))], seed, bill, progress)
    return _in_order(world, [log.rows() for log in logs], count), bill


def _in_order(world: World, shares: list[list[Rows]], count: int) -> Episodes:
    """Sort rows by episode and step. No episode is in two shares."""
    offsets = np.zeros(count + 1, np.int64)
    if not all(_count_rows(piece.clock, offsets[1:]) for pieces in shares for piece in pieces):
        raise skipped_steps_error()
    rows = offsets.cumsum(out=offsets)[-1]
    states, rewards = np.empty((rows, world.states.shape[1]), world.states.dtype), np.empty(rows)
    choices = np.empty((len(CHOICES), rows, world.task.num_agents), np.int16)
    in_threads(lambda pieces: [_place(*piece, offsets, states, choices, rewards) for piece in pieces], shares)
    return Episodes.unchecked(
        world.task, tuple(map(str, range(count))), offsets, states, *choices[:3], rewards, choices[3]
    )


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
            for kind in range(len(CHOICES)):
                all_choices[kind, row, member] = choices[index, kind, member]
