"""A team made of plain callables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.seating import Seats, agents_in, is_ours
from teamenvs.teams import ArrayTeam, Team

Policy = Callable[..., Any]
Policies = Policy | Sequence[Policy] | Mapping[Any, Policy]


class PolicyTeam(ArrayTeam):
    """In a parallel env it plays whichever agents it is shown, each on its observation as that came."""

    def __init__(self, policies: Policies, batched: bool, memory: Any) -> None:
        super().__init__()
        self._shared: Any = policies if callable(policies) else None
        self._seats = None if callable(policies) else Seats(policies, "policies")
        self._batched = batched
        self._blank = None if memory is None else np.array(memory)
        self._memories: dict[Any, np.ndarray] = {}  # Each agent's [N, ...].

    def take_seats(self, possible_agents: Iterable[Any]) -> None:
        if self._seats:
            self._seats.tell(possible_agents)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._memories = {}

    def act(self, obs: Any, infos: Any) -> Any:
        if not (isinstance(obs, Mapping) and isinstance(infos, Mapping)):
            return super().act(obs, infos)
        if self._is_fresh and self._seats:
            self._seats.begin(obs)
        self._is_fresh, actions = False, {}
        policies = self._seats.in_play(obs) if self._seats else dict.fromkeys(agents_in(obs), self._shared)
        for agent, policy in policies.items():
            if is_ours(infos.get(agent)) and infos[agent]["first"]:
                self._memories.pop(agent, None)
            actions[agent] = self._ask_alone(policy, agent, obs[agent])
        return actions

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        size, members = obs.shape[:2]
        for memories in self._memories.values():
            memories[first] = self._blank
        columns = []
        for seat, policy in enumerate(self._seats.of_batch(members) if self._seats else [self._shared] * members):
            agent, parts = f"agent_{seat}", [slice(None)] if self._batched else range(size)
            answers = [np.ravel(self._ask(policy, agent, obs[envs, seat], envs, size)) for envs in parts]
            columns.append(_counted(np.concatenate(answers), agent, size))
        return np.stack(columns, 1)

    def _ask_alone(self, policy: Policy, agent: Any, seen: Any) -> Any:
        """Return an agent's action in a single env: an int, unless it is of another kind, such as a `Box`'s."""
        if self._batched:
            action = _counted(np.atleast_1d(self._ask(policy, agent, _as_batch(seen), slice(None), 1)), agent, 1)[0]
        else:
            action = self._ask(policy, agent, seen, 0, 1)
        if hasattr(action, "__array__") or isinstance(action, list):
            array = np.asarray(action)
            return array.item() if array.size == 1 and array.dtype.kind in "iu" else array[()]
        return action

    def _ask(self, policy: Policy, agent: Any, seen: Any, envs: slice | int, size: int) -> Any:
        """Return a policy's answer for some of `size` envs, and keep what it remembers of them."""
        if self._blank is None:
            return policy(seen)
        if agent not in self._memories:
            self._memories[agent] = np.repeat(self._blank[None], size, 0)
        answer, memory = policy(seen, self._memories[agent][envs])
        memory = np.asarray(memory)
        if not np.can_cast(memory.dtype, self._memories[agent].dtype, "same_kind"):
            self._memories[agent] = self._memories[agent].astype(memory.dtype)
        self._memories[agent][envs] = memory
        return answer


def _as_batch(seen: Any) -> Any:
    """Give an observation a first axis of 1. As in Gymnasium's batches, dicts and tuples stay on the outside."""
    if isinstance(seen, Mapping):
        return {key: _as_batch(part) for key, part in seen.items()}
    return tuple(map(_as_batch, seen)) if isinstance(seen, tuple) else np.asarray(seen)[None]


def _counted(actions: np.ndarray, agent: Any, size: int) -> np.ndarray:
    if len(actions) != size:
        raise InputError(
            f"the policy of {agent} gave {len(actions)} actions for {size} observations; "
            "batched=True is for policies from obs[N, D] to actions[N]"
        )
    return actions


def policy_team(policies: Policies, *, batched: bool = False, memory: Any = None) -> Team:
    """Make a team from plain callables, for any parallel env or a batch.

    Args:
        policies: one that all agents share, a list in the order of `possible_agents`, or a dict by the agents' names.
            Each maps an agent's observation, in whatever form the env gives it, to an action. In a loop of your own,
            a list goes by the order of an episode's first observations, which must then hold every agent.
        batched: the policies map `obs[N, D]` to `actions[N]` instead. In a single env N is 1.
        memory: a number or an array. If given, a policy is `(obs, memory) -> (action, memory)`. Each agent in each env
            has its own memory, which starts from this in every episode.

    Raises:
        InputError: if the policies are not callable. In play, if an agent has none.
    """
    each = policies.values() if isinstance(policies, Mapping) else policies
    if not (callable(policies) or (isinstance(policies, Sequence | Mapping) and all(map(callable, each)))):  # type: ignore[arg-type]
        raise InputError(f"expected a callable, or a list or dict of callables, not {policies!r}")
    return PolicyTeam(policies, batched, memory)
