"""Sharing episodes out among the cores. Each depends only on the seed and its number, so any thread can play it.

A user's code is never called from a second thread: it may keep count of its calls, or be unsafe there.
"""

import copy
import math
from collections.abc import Callable
from contextlib import closing
from functools import cache
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.threads import cores, in_threads, is_built_in, parts
from teamenvs.data.rollout import Bill, Log, Progress, rollout
from teamenvs.envs.adapters import Adapter
from teamenvs.envs.vector import VecEnv, bytes_per_env
from teamenvs.teams import all_teams

BATCH_SIZE = 1024
_BATCH_BYTES = 500_000_000
# In members x intents x envs. Threads with smaller batches only wait for the GIL, and larger ones miss the cache.
_LEAST_WORK, _BEST_WORK = 6_000, 32_768


class Share(NamedTuple):
    env: Any
    adapter: Adapter
    team: Any
    episodes: range


def batch_for(task: TaskLike, episodes: int) -> VecEnv:
    """Return a batch to play so many episodes in. It is smaller where observations are large."""
    return VecEnv(task, max(min(episodes, BATCH_SIZE, _BATCH_BYTES // bytes_per_env(load_task(task))), 1))


def is_thread_safe(team: Any) -> bool:
    """Whether deep copies of a team may play in threads. Such a team also reads no final observations."""
    return all(is_built_in(type(each)) and getattr(each, "is_thread_safe", False) for each in all_teams(team))


def shares_of(batch: VecEnv, wrap: Callable[[VecEnv], Any], team: Any, count: int) -> list[Share]:
    """Return new batches like `batch`, wrapped, to play `count` episodes; or none if that is unsafe or no quicker."""
    task, world = batch.task, batch.world
    work = task.num_agents * len(task.intents)
    threads = min(cores(), count, count * work // _LEAST_WORK, max(count * work // _BEST_WORK, 2))
    if threads < 2 or not (is_built_in(task) and is_thread_safe(team)):
        return []
    size = min(max(_BEST_WORK // work, world.size // threads), _BATCH_BYTES // bytes_per_env(task) // threads)
    _keep_heap()
    shares = []
    for start, stop in parts(count, threads):
        rounds = math.ceil((stop - start) / max(size, 1))
        own, own_team = VecEnv(task, math.ceil((stop - start) / rounds), world.max_cycles), copy.deepcopy(team)
        own.world.step_limit, own.shows_finals = world.step_limit, False
        for clocked in own.world, *filter(lambda each: hasattr(each, "rng"), all_teams(own_team)):
            clocked.rng.first_episode = start
        shares.append(Share(wrap(own), own.adapter, own_team, range(start, stop)))
    return shares


@cache
def _keep_heap() -> None:
    """glibc hands back free memory past twice the largest block yet freed. Each page of it must then fault in again."""
    np.empty(30_000_000, np.uint8)


def play_shares(shares: list[Share], seed: int, bill: Bill, progress: Progress) -> list[Log]:
    """Return each share's log. `progress` is called only in the caller's thread, which plays the first."""
    logs, has_failed, reported = [Log(each.adapter.world, each.episodes, bill) for each in shares], Event(), 0

    def report() -> None:
        nonlocal reported
        if progress and (ended := sum(log.ended for log in logs)) > reported:
            progress(ended - reported)
            reported = ended

    def play(index: int) -> None:
        env, adapter, team, _ = shares[index]
        try:
            with closing(rollout(env, adapter, team, seed, logs[index])) as steps:
                for ended in steps:
                    if has_failed.is_set():
                        break
                    if ended and index == 0:
                        report()
        except BaseException:
            has_failed.set()
            raise

    in_threads(play, range(len(shares)))
    report()
    return logs
