"""The turn-by-turn (AEC) form of a parallel environment."""

from collections.abc import Iterator
from typing import Any

from pettingzoo.utils import BaseParallelWrapper
from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from teamenvs.common.errors import InputError, unknown
from teamenvs.envs.adapters import adapter_of
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.external import ExternalWorld


class _AgentsOnly(BaseParallelWrapper):
    """PettingZoo's conversion needs two attributes that an env may lack, and takes every key of a dict for an agent."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.metadata, self.render_mode = getattr(env, "metadata", {}), getattr(env, "render_mode", None)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return self._only(self.env.reset(seed=seed, options=options), self.agents)

    def step(self, actions: Any) -> Any:
        before = list(self.agents)
        obs, *others, infos = self._only(self.env.step(actions), [*before, *self.agents])
        # One who has just joined may have no reward or flags yet, and one who has just left no observation.
        agents, blanks = dict.fromkeys([*before, *self.agents]), (0.0, False, False)
        filled = [dict.fromkeys(agents, blank) | each for each, blank in zip(others, blanks, strict=True)]
        return agents | obs, *filled, {agent: infos.get(agent, {}) for agent in agents}

    def _only(self, results: Any, agents: list[Any]) -> tuple[dict[Any, Any], ...]:
        return tuple({agent: each[agent] for agent in agents if agent in each} for each in results)


class TeamAECEnv(parallel_to_aec_wrapper):
    """PettingZoo's conversion, which refuses misuse as PettingZoo's own envs do, but with `InputError`.

    Args:
        parallel_env: a `parallel_env()`, bare or wrapped, or somebody else's env inside a `CoachWrapper`. It moves
            when the last agent has chosen.

    Raises:
        InputError: for any other env.
    """

    max_cycles = BaseEnv.max_cycles

    def __init__(self, parallel_env: Any) -> None:
        if not (adapter := adapter_of(parallel_env)) or adapter.world.restarts:
            raise InputError(
                f"TeamAECEnv takes a parallel_env() of teamenvs, or a coached one, not {type(parallel_env).__name__}"
            )
        self.world = world = adapter.world
        is_external = isinstance(world, ExternalWorld)
        super().__init__(_AgentsOnly(parallel_env) if is_external else parallel_env)
        self._referee: Any = world if is_external else self.unwrapped
        self.agents: list[str] = []
        self._is_reset = self._has_moved = False

    def observe(self, agent: str) -> Any:
        """Return an `agent`'s `obs[D]`."""
        self._require_reset("observe")
        if agent not in self.possible_agents:
            raise InputError(unknown("agent", agent, map(str, self.possible_agents)))
        return super().observe(agent)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the current agent's `obs[D]` (or None unless `observe`), reward, termination, truncation and info."""
        self._require_turn("last")
        return super().last(observe)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Yield whose turn it is, at most `max_iter` times. Each turn needs a `step` or a `reset`."""
        self._require_reset("agent_iter")
        self._has_moved = True
        return self._turns(max_iter)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. `seed` and `options` go to the parallel env."""
        super().reset(seed=seed, options=options)
        self._is_reset = self._has_moved = True

    def render(self, *mode: str) -> Any:
        """Render the parallel env."""
        return self.env.render(*mode)

    def step(self, action: Any) -> None:
        """Take the current agent's `action`, or None once its episode is over. A bad one raises `InputError` now."""
        self._require_turn("step")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            self._referee.check_action(agent, action)
        elif action is not None:
            raise InputError(f"the episode is over for {agent}: its last action must be None")
        super().step(action)
        self._has_moved = True

    def _turns(self, most: int) -> Iterator[str]:
        for _ in range(most):
            if not self.agents:
                return
            if not self._has_moved:
                raise InputError("call step() or reset() in every turn of agent_iter()")
            self._has_moved = False
            yield self.agent_selection

    def _require_reset(self, call: str) -> None:
        if not self._is_reset:
            raise InputError(f"call reset() before {call}()")

    def _require_turn(self, call: str) -> None:
        self._require_reset(call)
        if not self.agents:
            raise InputError(f"the episode is over: call reset() before {call}()")
