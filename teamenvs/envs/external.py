"""Playing somebody else's env behind what wrappers and `record` read of a `World`."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from pettingzoo.utils import BaseParallelWrapper

from teamenvs.common.errors import InputError
from teamenvs.common.rng import EPISODE, STEP, CounterRNG
from teamenvs.envs.world import Clocked
from teamenvs.task import NONE
from teamenvs.task.external import ExternalTask

ENV, TEAM = 0, 1  # Who an episode's seed is for.


class ExternalWorld(Clocked):
    """N episodes of an `ExternalTask`, each in an env of its own, with the arrays of a `World`.

    Attributes:
        agents: those in play in each slot. It is empty once the episode is over.
        posted: the latest array behind each entry that a wrapper added to the infos, where the env has its own too.
    """

    def __init__(self, task: ExternalTask, envs: Sequence[Any], restarts: bool) -> None:
        if len({id(getattr(env, "unwrapped", env)) for env in envs}) < len(envs):
            raise InputError("make_env returned the same env twice; several are played at once, so each must be new")
        for env in envs:
            task.check_env(env)
        self.task, self.envs, self.restarts, self.max_cycles = task, envs, restarts, task.horizon
        self.size = size = len(envs)
        self.rng = CounterRNG()
        self.states, self.next_states = np.zeros((2, size, task.state_size), np.float32)
        self.actions = np.full((size, task.num_agents), NONE)
        self.rewards = np.zeros(size)
        self.terminated, self.truncated, self.first = np.zeros((3, size), bool)
        self.agents: list[list[Any]] = [[] for _ in envs]
        self.posted: dict[str, np.ndarray] = {}
        self._seeds_episodes = False
        self._seats = {
            agent: (seat, int(space.start), int(space.n))
            for seat, (agent, space) in enumerate(task.action_spaces.items())
        }

    @contextmanager
    def seeding_episodes(self) -> Iterator[None]:
        """Meanwhile, each episode has a seed of its own. Otherwise an env gets just what `reset` is given."""
        self._seeds_episodes = True
        try:
            yield
        finally:
            self._seeds_episodes = False

    def seed_for(self, who: int, slot: int) -> int:
        """With its own seeds, an episode starts alike whatever happened in those before, and in any batch."""
        entropy = self.rng.key, int(self.rng.clock[slot, EPISODE]), who
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> list[tuple[Any, Any]]:
        """Begin an episode in every slot, and return what each env did."""
        self.rng.reset(seed)
        self.first[:], self.terminated[:], self.truncated[:], self.rewards[:] = True, False, False, 0
        self.rng.tick(self.first)
        results = []
        for slot, env in enumerate(self.envs):
            own_seed = self.seed_for(ENV, slot) if self._seeds_episodes else seed
            obs, infos = env.reset(seed=own_seed, **({} if options is None else {"options": options}))
            self.agents[slot], self.states[slot] = list(env.agents), self.task.read(env, env.agents)
            results.append((obs, self._own_copy(infos, obs)))
        return results

    def step(self, slot: int, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Step one env, and return what it did. At the horizon, all who are still in play are truncated."""
        env = self.envs[slot]
        self._take(slot, actions)
        obs, rewards, terminated, truncated, infos = env.step(actions)
        self.rng.clock[slot, STEP] += 1
        playing = [agent for agent in env.agents if not (terminated.get(agent) or truncated.get(agent))]
        if self.steps[slot] >= self.max_cycles:
            truncated, playing = {**truncated, **dict.fromkeys(playing, True)}, []
        self.agents[slot], self.first[slot], self.rewards[slot] = playing, False, self.task.team_reward(rewards)
        self.truncated[slot] = not playing and any(truncated.values())
        self.terminated[slot] = not playing and not self.truncated[slot]
        self.states[slot] = self.next_states[slot] = self.task.read(env, playing) if playing else 0
        return obs, dict(rewards), terminated, truncated, self._own_copy(infos, obs)

    def post(self, key: str, values: np.ndarray, infos: Any) -> None:
        """Write `values[N]` or `values[N, A]` into the infos of every agent that has any."""
        self.posted[key] = values.copy()
        by_agent = np.broadcast_to(values.reshape(self.size, -1), self.actions.shape).tolist()
        for own_infos, row in zip(infos if self.restarts else [infos], by_agent, strict=True):
            for agent, value in zip(self.task.agents, row, strict=True):
                if agent in own_infos:
                    own_infos[agent][key] = value

    def _own_copy(self, infos: Mapping[Any, Any], obs: Mapping[Any, Any]) -> dict[Any, Any]:
        """Wrappers write into infos, and an env may give its agents one dict, or none."""
        return {
            **infos,
            **{agent: dict(infos.get(agent, {})) for agent in self._seats if agent in obs or agent in infos},
        }

    def _take(self, slot: int, actions: Any) -> None:
        if not self.agents[slot]:
            raise InputError("no episode is in play: call reset() before step()")
        if not isinstance(actions, Mapping):
            raise InputError(f"step() takes a dict from each agent to its action, not {actions!r}")
        self.actions[slot] = NONE
        for agent in self.agents[slot]:
            seat, start, count = self._seats[agent]
            try:
                index = operator.index(actions[agent]) - start
            except KeyError:
                raise InputError(f"the action of {agent} is missing") from None
            except TypeError:
                index = NONE
            if not 0 <= index < count:
                raise InputError(
                    f"the action of {agent} must be an integer from {start} to {start + count - 1}, "
                    f"not {actions[agent]!r}"
                )
            self.actions[slot, seat] = index


class ExternalEnv(BaseParallelWrapper):
    """One env, watched. Its `unwrapped` is still the user's, so the world is found through `external_world`."""

    def __init__(self, env: Any, task: ExternalTask) -> None:
        super().__init__(env)
        self.external_world = ExternalWorld(task, [env], restarts=False)

    @property
    def agents(self) -> list[Any]:
        return self.external_world.agents[0].copy()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self.external_world.reset(seed, options)[0]

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        return self.external_world.step(0, actions)


class ExternalBatch:
    """Several envs in step, so that a coach decides for all at once. Observations, infos and actions are lists.

    A reset begins one episode in each. A slot then counts as restarted, but lies idle, as nobody wants that episode.
    """

    def __init__(self, envs: Sequence[Any], task: ExternalTask) -> None:
        self.external_world = ExternalWorld(task, envs, restarts=True)
        self.unwrapped = self

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        obs, infos = zip(*self.external_world.reset(seed, options), strict=True)
        return obs, infos

    def step(self, actions: Sequence[Any]) -> tuple[Any, Any, Any, Any, Any]:
        world = self.external_world
        obs: list[Any] = [{}] * world.size
        infos = obs.copy()
        for slot in range(world.size):
            if world.agents[slot]:
                obs[slot], _, _, _, infos[slot] = world.step(slot, actions[slot])
                if not world.agents[slot]:
                    world.first[slot] = True
                    world.rng.clock[slot] = world.rng.clock[slot, EPISODE] + world.size, 0
        return obs, world.rewards.copy(), world.terminated.copy(), world.truncated.copy(), infos


def external_world_of(env: Any) -> ExternalWorld | None:
    return getattr(env, "external_world", None)


def foreign_env_error(call: str, env: Any) -> InputError:
    return InputError(
        f"{call} a parallel_env() or a make_vec() batch of teamenvs, not {type(env).__name__}. Describe any other "
        "ParallelEnv with teamenvs.ExternalTask: record takes that task, and CoachWrapper a model that was fitted to it"
    )
