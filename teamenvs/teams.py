"""The `Team` protocol, and making a team from plain callables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from teamenvs.common.arrays import checked_array, checked_indices
from teamenvs.common.errors import InputError
from teamenvs.common.fixed import FixedSettings
from teamenvs.common.rng import CounterRNG
from teamenvs.envs.adapters import stacked
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.world import World
from teamenvs.task import NONE, Task, TeamSpec

Policy = Callable[..., Any]


class Team(Protocol):
    """Whoever chooses the actions. A team may also expose `intents[N, A]`, which `record` keeps as labels."""

    def reset(self, seed: int | None = None) -> None:
        """Forget any episodes in play. With a `seed`, play that seed's from the first."""

    def act(self, obs: Any, infos: Any) -> Any:
        """Choose actions.

        Args:
            obs: a parallel env's dict of observations, or a batch's `obs[N, A, D]`.
            infos: those that came with `obs`.

        Returns:
            A dict of actions for a parallel env, or `actions[N, A]` for a batch.
        """


class ArrayTeam(FixedSettings, ABC):
    """A team written once, for arrays. A single env reaches it as a batch of one."""

    def __init__(self) -> None:
        self.rng = CounterRNG()
        self.rng.reset(None)
        self._is_fresh = True

    def reset(self, seed: int | None = None) -> None:
        """Forget any episodes in play. With a `seed`, play that seed's from the first."""
        self.rng.reset(seed)
        self._is_fresh = True

    def act(self, obs: Any, infos: Any) -> Any:
        """Return actions for `obs` and `infos`: a dict for a parallel env's dicts, or [N, A] for a batch's arrays."""
        if not isinstance(infos, Mapping):
            raise InputError(f"act() takes the infos that came with the observations, not {infos!r}")
        if not isinstance(obs, Mapping):
            return self._act(_checked_observations(obs), infos)
        agents = in_seat_order(obs)
        try:
            arrays = {key: stacked(infos, key, agents) for key in infos[agents[0]]}
            arrays["first"] = np.array([infos[agents[0]].get("first", False)], bool)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"infos must hold the same entries for each of the agents {agents} ({error!r})") from None
        actions = self._act(_checked_observations([[obs[agent] for agent in agents]]), arrays)
        return dict(zip(agents, actions[0].tolist(), strict=True))

    def _act(self, obs: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if not self._is_fresh and len(obs) != len(self.rng.clock):
            raise InputError(f"the team is playing {len(self.rng.clock)} envs, not {len(obs)}: reset it first")
        first = np.ones(len(obs), bool) if self._is_fresh else infos.get("first")
        first = checked_array('infos["first"]', first, (len(obs),), "biu").astype(bool, copy=False)
        self._is_fresh = False
        self.rng.tick(first)
        return self.choose(obs, first, infos)

    @abstractmethod
    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        """Return `actions[N, A]` for `obs[N, A, D]` and `infos` as arrays. `first[N]` marks new episodes."""


def _checked_observations(obs: Any) -> np.ndarray:
    """An observation may have any shape, as a wrapper may have changed it."""
    try:
        array = np.ascontiguousarray(obs, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"observations must be numbers, of one shape for all agents ({error})") from None
    if array.ndim < 2 or not array.size:
        raise InputError(f"act() takes a dict of observations, or a batch's obs[N, A, D], not shape {array.shape}")
    return array


def checked_advice(advice: Any, task: TeamSpec, size: int) -> np.ndarray:
    """Return the advice [N, A] that came in infos, in which -1 is none."""
    return checked_indices("advice", advice, (size, task.num_agents), len(task.intents), NONE)


class AllSeeingTeam(ArrayTeam):
    """A team that reads the state of `env` rather than its observations, and so plays only there."""

    def __init__(self, env: Any) -> None:
        super().__init__()
        if not isinstance(getattr(env, "unwrapped", None), BaseEnv):
            raise InputError(f"{type(self).__name__} takes the env that it will play in, not {type(env).__name__}")
        self.world: World = env.unwrapped.world

    def _act(self, obs: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if not self.world.is_reset or len(obs) != self.world.size:
            raise self.wrong_env()
        return super()._act(obs, infos)

    def wrong_env(self) -> InputError:
        """Return the error for being asked to play in another env."""
        return InputError(f"this {type(self).__name__} was made for another env, and can play only there")


def in_seat_order(agents: Iterable[str]) -> list[str]:
    return sorted(agents, key=lambda agent: (len(agent), agent))


def seat_actions(actions: Any, obs: Any) -> np.ndarray:
    """Return as [N, A] what a team answered to `obs`, which is a parallel env's or a batch's."""
    if not isinstance(obs, Mapping):
        return checked_array("a team's actions", actions, np.shape(obs)[:2], "iu")
    if not isinstance(actions, Mapping) or set(obs) - set(actions):
        raise InputError(f"a team must answer with an action for each of {', '.join(obs)}, not {actions!r}")
    return checked_array("a team's actions", [[actions[agent] for agent in in_seat_order(obs)]], (1, len(obs)), "iu")


def intents_of(team: Team, otherwise: Any) -> Any:
    """Return the intents [N, A] that a team exposes, in whichever form."""
    intents = getattr(team, "intents", None)
    if isinstance(intents, Mapping):
        intents = [intents[agent] for agent in in_seat_order(intents)]
    return otherwise if intents is None else np.atleast_2d(intents)


def check_is_team(team: Any) -> Team:
    if not (hasattr(team, "reset") and hasattr(team, "act")):
        raise InputError(f"a team has reset() and act(), unlike {team!r}; teamenvs.policy_team makes one of callables")
    return team


def all_teams(team: Any) -> list[Any]:
    """Return a team, and all that it is made of, each once."""
    inner = (each for part in getattr(team, "inner_teams", ()) for each in all_teams(part))
    return list({id(each): each for each in (team, *inner)}.values())


def check_team(team: Any, world: World) -> None:
    """Refuse what is no team, or a team that was made for another task or env."""
    for each in map(check_is_team, all_teams(team)):
        if isinstance(each, AllSeeingTeam) and each.world is not world:
            raise each.wrong_env()
        if isinstance(own := getattr(each, "task", None), Task) and not own.is_same_world(task := world.task):
            raise InputError(f"the team was made for {own.name!r}, whose layout is not that of this {task.name!r}")


class PolicyTeam(ArrayTeam):
    def __init__(self, policies: Policy | Sequence[Policy], batched: bool, memory: Any) -> None:
        super().__init__()
        self._policies = policies
        self._batched = batched
        self._blank = None if memory is None else np.array(memory)
        self._memories = np.empty(0)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        size, members = obs.shape[:2]
        policies = [self._policies] * members if callable(self._policies) else self._policies
        if len(policies) != members:
            raise InputError(f"the team has {len(policies)} policies, but the task has {members} agents")
        if self._blank is not None:
            if first.all():
                self._memories = np.empty((members, size, *self._blank.shape), self._blank.dtype)
            self._memories[:, first] = self._blank
        return np.stack([self._ask(policy, member, obs[:, member]) for member, policy in enumerate(policies)], 1)

    def _ask(self, policy: Policy, member: int, obs: np.ndarray) -> np.ndarray:
        """Return one member's actions [N] for its `obs[N, D]`."""
        answers = []
        for envs in [slice(None)] if self._batched else range(len(obs)):
            if self._blank is None:
                answer = policy(obs[envs])
            else:
                answer, memory = policy(obs[envs], self._memories[member, envs])
                self._remember(member, envs, np.asarray(memory))
            answers.append(np.asarray(answer).ravel())
        actions = np.concatenate(answers)
        if len(actions) != len(obs):
            raise InputError(
                f"the policy of agent_{member} gave {len(actions)} actions for {len(obs)} observations; "
                "batched=True is for policies from obs[N, D] to actions[N]"
            )
        return actions

    def _remember(self, member: int, envs: slice | int, memory: np.ndarray) -> None:
        if not np.can_cast(memory.dtype, self._memories.dtype, "same_kind"):
            self._memories = self._memories.astype(memory.dtype)
        self._memories[member, envs] = memory


def policy_team(
    policies: Policy | Sequence[Policy] | Mapping[str, Policy], *, batched: bool = False, memory: Any = None
) -> Team:
    """Make a team from plain callables.

    Args:
        policies: one that all agents share, or a list or dict with one for each. It maps `obs[D]` to an action.
        batched: the policies map `obs[N, D]` to `actions[N]` instead.
        memory: a number or an array. If given, a policy is `(obs, memory) -> (action, memory)`. Each agent in each env
            has its own memory, which starts from this in every episode.

    Raises:
        InputError: if the policies are not callable, or not one for each agent.
    """
    if isinstance(policies, Mapping):
        agents = [f"agent_{index}" for index in range(len(policies))]
        if set(policies) != set(agents):
            raise InputError(f"the policies' keys must be {', '.join(agents)}, not {list(policies)}")
        policies = [policies[agent] for agent in agents]
    if not (callable(policies) or (isinstance(policies, Sequence) and all(map(callable, policies)))):
        raise InputError(f"expected a callable, or a list or dict of callables, not {policies!r}")
    return PolicyTeam(policies, batched, memory)
