"""The rollout loop: a team plays, and every step is yielded as rows."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import InputError
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.envs.external import ExternalWorld
from teamenvs.envs.parallel import TeamEnv
from teamenvs.envs.wrapper import stacked
from teamenvs.task import NONE
from teamenvs.teams import Team

Progress = Callable[[int], object] | None
ACTIONS, INTENTS, ADVICE = range(3)


class Rows(NamedTuple):
    """At most one row for each episode."""

    clock: np.ndarray  # [M, 2]
    states: np.ndarray  # [M, F]
    choices: np.ndarray  # [3, M, A]: actions, intents, advice
    rewards: np.ndarray  # [M]


def posted(env: Any, world: Any, infos: Any, key: str) -> np.ndarray | None:
    """Return what wrappers wrote into infos. In somebody else's, an entry of that name may mean anything."""
    if isinstance(world, ExternalWorld):
        return world.posted.get(key)
    return stacked(infos, key, env.unwrapped.possible_agents)


def rollout(
    env: Any, world: Any, team: Team, obs: Any, infos: Any, episodes: range, progress: Progress
) -> Iterator[Rows]:
    """Yield the rows of `episodes`, the first of which the env and the team have just been reset to."""
    members, remaining = world.task.num_agents, len(episodes)
    while remaining:
        actions = team.act(obs, infos)
        wanted = (world.rng.clock[:, EPISODE] < episodes.stop).nonzero()[0]
        clock, states = world.rng.clock.take(wanted, axis=0), world.states.take(wanted, axis=0)
        choices = np.full((3, world.size, members), NONE, np.int16)
        intents = getattr(team, "intents", None)
        if isinstance(intents, dict):
            intents = [intents[agent] for agent in env.unwrapped.possible_agents]
        for kind, name, values in (
            (INTENTS, "intents", posted(env, world, infos, "intent") if intents is None else intents),
            (ADVICE, "advice", posted(env, world, infos, "advice")),
        ):
            if values is not None:
                choices[kind] = _checked_intents(name, values, world)

        obs, infos, skipped = _step(env, actions)
        if isinstance(world, ExternalWorld) and world.steps[wanted[0]] > clock[0, STEP] + 1:
            raise InputError("record must see every step of an ExternalTask: put a frame skip inside its make_env")
        for played, rewards, after in skipped:  # The team saw none of these steps' advice, and kept its intents.
            choices[ACTIONS] = played
            yield Rows(clock, states, choices.copy(), rewards)
            clock, states, choices[ADVICE] = clock + np.array((0, 1)), after, NONE
        choices[ACTIONS] = world.actions
        yield Rows(clock, states, choices.take(wanted, axis=1), world.rewards.take(wanted))

        over = (world.terminated | world.truncated).take(wanted).nonzero()[0]
        if ended := len(over):
            last, nothing = clock.take(over, axis=0), np.full((3, ended, members), NONE, np.int16)
            last[:, STEP] += 1
            yield Rows(last, world.next_states.take(wanted[over], axis=0), nothing, np.zeros(ended))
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
