"""The turn-by-turn (AEC) form of a parallel environment."""

from typing import Any

from pettingzoo.utils.conversions import parallel_to_aec_wrapper

from teamenvs._core.errors import InputError


class TeamAECEnv(parallel_to_aec_wrapper):
    """PettingZoo's conversion, which also refuses a bad action on the turn that it is given."""

    def __init__(self, parallel_env: Any) -> None:
        super().__init__(parallel_env)
        self.agents: list[str] = []

    @property
    def max_cycles(self) -> int:
        """The step at which an episode is truncated. Setting it reaches the bare env."""
        return self.unwrapped.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.unwrapped.max_cycles = steps

    def render(self, *mode: str) -> Any:
        return self.env.render(*mode)

    def step(self, action: Any) -> None:
        if not self.agents:
            self.unwrapped.require_reset("step")
            raise InputError("the episode is over: call reset() before step()")
        agent = self.agent_selection
        if not (self.terminations[agent] or self.truncations[agent]):
            self.unwrapped.check_action(agent, action)
        elif action is not None:
            raise InputError(f"the episode is over for {agent}: its last action must be None")
        super().step(action)
