"""Sharing episodes out among the cores. Each depends only on the seed and its number, so any thread can play it.

An env or a team takes part if its `_twin` returns another like it. Those that hold a user's code do not: it may keep
count of its calls, or be unsafe in threads.
"""

import math
from collections.abc import Callable, Iterable
from itertools import takewhile
from queue import SimpleQueue
from threading import Event
from typing import Any, NamedTuple

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.threads import cores, in_threads, parts
from teamenvs.data.rollout import Progress, Rows, rollout
from teamenvs.envs.vector import bytes_per_env

BATCH_SIZE = 1024
_BATCH_BYTES = 500_000_000
# In members x intents x envs. Threads with smaller batches only wait for the GIL, and larger ones miss the cache.
_LEAST_WORK, _BEST_WORK = 6_000, 32_768


class Share(NamedTuple):
    env: Any
    team: Any
    episodes: range


def batch_size(task: TaskLike, episodes: int) -> int:
    """How many envs should play so many episodes: fewer where observations are large."""
    return max(min(episodes, BATCH_SIZE, _BATCH_BYTES // bytes_per_env(load_task(task))), 1)


def has_twins(env_or_team: Any) -> bool:
    """A subclass may add anything, so it inherits none."""
    return "_twin" in vars(type(env_or_team))


def shares_of(env: Any, team: Any, count: int) -> list[Share]:
    """Return twins to play `count` episodes between them, or none if they cannot or it would not pay."""
    if not (has_twins(env) and has_twins(team)):
        return []
    work = env.task.num_agents * len(env.task.intents)
    threads = min(cores(), count, count * work // _LEAST_WORK, max(count * work // _BEST_WORK, 2))
    if threads < 2:
        return []
    size = min(max(_BEST_WORK // work, env.world.size // threads), _BATCH_BYTES // bytes_per_env(env.task) // threads)
    shares = []
    for start, stop in parts(count, threads):
        rounds = math.ceil((stop - start) / max(size, 1))
        shares.append(Share(env._twin(math.ceil((stop - start) / rounds)), team._twin(), range(start, stop)))
        if shares[-1].env is None or shares[-1].team is None:
            return []
    return shares


def play_shares(
    shares: list[Share], seed: int, keep: Callable[[Iterable[Rows], range], list[Rows]], progress: Progress
) -> list[list[Rows]]:
    """Return what `keep` keeps of each share's rows. `progress` is called only in the caller's thread."""
    ended: SimpleQueue[int] = SimpleQueue()
    has_failed = Event()

    def report(count: int = 0) -> None:
        while not ended.empty():
            count += ended.get()
        if progress and count:
            progress(count)

    def play(share: Share) -> list[Rows]:
        env, team, episodes = share
        env.world.rng.first_episode = team.rng.first_episode = episodes.start
        try:
            team.reset(seed)
            tell = report if share is shares[0] else ended.put
            obs, infos = env.reset(seed=seed)
            rows = rollout(env, env.world, team, obs, infos, episodes, tell)
            return keep(takewhile(lambda _: not has_failed.is_set(), rows), episodes)
        except BaseException:
            has_failed.set()
            raise

    kept = in_threads(play, shares)
    report()
    return kept
