"""Somebody else's env as a world of one episode. Some simulators allow no second instance, so there is no batch."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo.utils import BaseParallelWrapper

from teamenvs.common.errors import InputError, check_choice, check_count
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.envs.adapters import Adapter, add_to_each
from teamenvs.envs.world import World
from teamenvs.task import NONE
from teamenvs.task.external import ExternalTask, widened

ENV, TEAM = 0, 1  # Who an episode's seed is for.


class ExternalWorld(World):
    """Watches an env of an `ExternalTask`.

    Attributes:
        agents: those in play. It is empty once the episode is over.
    """

    task: ExternalTask

    def __init__(self, task: ExternalTask, env: Any) -> None:
        task.check_env(env)
        super().__init__(task, np.zeros((1, task.state_size)), task.horizon, restarts=False)
        self.env = env
        self.agents: list[Any] = []
        self._seats = {
            agent: (seat, int(space.start), int(space.n))
            for seat, (agent, space) in enumerate(task.action_spaces.items())
        }

    def team_seed(self, seed: int | None) -> int:
        return self._seed_for(TEAM)

    def _seed_for(self, who: int) -> int:
        """With its own seeds, an episode starts alike whatever happened in those before."""
        entropy = self.rng.key, int(self.rng.clock[0, EPISODE]), who
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)

    def reset(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        """Begin an episode, and return what the env did."""
        env, last = self.env, self.last
        self.rng.reset(seed)
        self.first[0], last.terminated[0], last.truncated[0], last.rewards[0] = True, False, False, 0
        self.rng.tick(self.first)
        own_seed = seed if self.wanted is None else self._seed_for(ENV)  # Only a recording seeds each episode.
        obs, infos = env.reset(seed=own_seed, **({} if options is None else {"options": options}))
        self.agents, self.steps_left[0] = self._known(env.agents), self.max_cycles
        self.states[0] = self.task.read(env, self.agents, obs, infos)
        self._after_reset()
        seated = {agent: obs[agent] for agent in self._seats if agent in obs}  # A team may go by their order.
        return {**seated, **obs}, self._own_copy(infos, obs)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Step the env, and return what it did. At the horizon, all who are still in play are truncated."""
        env, last, clock = self.env, self.last, self.rng.clock
        obs, rewards, terminated, truncated, infos = env.step(self._take(actions))
        last.clock[:], last.states[:] = clock, self.states
        clock[0, STEP] += 1
        self.steps_left[0] = self.max_cycles - clock[0, STEP]
        playing = [agent for agent in self._known(env.agents) if not (terminated.get(agent) or truncated.get(agent))]
        if self.steps_left[0] <= 0:
            truncated, playing = {**truncated, **dict.fromkeys(playing, True)}, []
        self.agents, self.first[0], last.rewards[0] = playing, False, self.task.team_reward(rewards)
        last.truncated[0] = not playing and any(truncated.values())
        last.terminated[0] = not playing and not last.truncated[0]
        self.states[0] = last.next_states[0] = self.task.read(env, playing, obs, infos) if playing else 0
        self._after_step(not playing)
        return obs, rewards, terminated, truncated, self._own_copy(infos, obs)

    def check_action(self, agent: Any, action: Any) -> int:
        """Return an `agent`'s `action` as an index from 0, or raise `InputError`."""
        _, start, count = self._seats[agent]
        try:
            index = operator.index(action) - start
        except TypeError:
            index = NONE
        if not 0 <= index < count:
            raise InputError(
                f"the action of {agent} must be an integer from {start} to {start + count - 1}, not {action!r}"
            )
        return index

    def check_intent(self, agent: Any, intent: Any) -> int:
        """Return an `agent`'s `intent`, which is a name, an index or None, as an index or -1."""
        names = self.task.intents
        if intent is None or agent not in self.agents:
            return NONE
        if isinstance(intent, str):
            return names.index(check_choice("intent", intent, names))
        return check_count(f"the intent of {agent}", intent, NONE, len(names) - 1)

    def _known(self, agents: Any) -> list[Any]:
        for agent in agents:
            if agent not in self._seats:
                raise stranger_error(agent, self.task.agents)
        return list(agents)

    def _own_copy(self, infos: Mapping[Any, Any], obs: Mapping[Any, Any]) -> dict[Any, Any]:
        """Wrappers write into infos, and an env may give its agents one dict, or none."""
        own = {agent: dict(infos.get(agent, {})) for agent in self._seats if agent in obs or agent in infos}
        return {**infos, **own}

    def _take(self, actions: Any) -> dict[Any, Any]:
        """Return the actions of those in play. A team also answers those that have just left, as they still saw."""
        if self.is_over:
            raise InputError("no episode is in play: call reset() before step()")
        if not isinstance(actions, Mapping):
            raise InputError(f"step() takes a dict from each agent to its action, not {actions!r}")
        self.last.actions[0] = NONE
        for agent in self.agents:
            if agent not in actions:
                raise InputError(f"the action of {agent} is missing")
            self.last.actions[0, self._seats[agent][0]] = self.check_action(agent, actions[agent])
        return {agent: actions[agent] for agent in self.agents}


class ExternalAdapter(Adapter):
    """Its observations have no blocks, and its agents have rewards of their own."""

    world: ExternalWorld

    def __init__(self, world: ExternalWorld) -> None:
        self.world = world
        self._reported: dict[str, np.ndarray] = {}  # In the env's own infos, a key may mean anything.

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        self.report(block, intents, infos)

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        self._reported[key] = values.copy()
        for seat, agent in enumerate(self.world.task.agents):
            if agent in infos:
                infos[agent][key] = values.item(seat if values.ndim == 2 else 0)

    def read(self, key: str, infos: Any) -> np.ndarray | None:
        return self._reported.get(key)

    def pay(self, extra: np.ndarray, rewards: Any) -> Any:
        """All agents get the same, and that is as much as moves the team's reward, be it their sum or their mean."""
        team_reward, rewards = self.world.task.team_reward, widened(rewards)
        slope = round(team_reward(add_to_each(1.0, rewards)) - team_reward(rewards), 4)
        return add_to_each(extra.item() / (slope if slope > 0 else max(len(rewards), 1)), rewards)


class ExternalEnv(BaseParallelWrapper):
    """The user's env, with a world that watches it."""

    def __init__(self, env: Any, task: ExternalTask) -> None:
        super().__init__(env)
        self._world = ExternalWorld(task, env)
        self.external_adapter = ExternalAdapter(self._world)

    @property
    def agents(self) -> list[Any]:
        return self._world.agents.copy()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self._world.reset(seed, options)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        return self._world.step(actions)


def stranger_error(agent: Any, possible_agents: Any) -> InputError:
    return InputError(
        f"the agent {agent!r} is in play, but not among the possible_agents, {list(possible_agents)}. "
        "They must hold every agent that can ever join"
    )


def foreign_env_error(call: str, env: Any) -> InputError:
    return InputError(
        f"{call} a parallel_env() or a make_vec() batch of teamenvs, not {type(env).__name__}. Describe any other "
        "ParallelEnv with teamenvs.ExternalTask: record takes that task, and CoachWrapper a model that was fitted to it"
    )
