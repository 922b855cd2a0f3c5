"""A dense reward for each agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teamenvs.common.arrays import checked_numbers
from teamenvs.common.errors import check_choice, check_number
from teamenvs.envs.wrapper import Wrapper


class DenseWrapper(Wrapper):
    """Pays each agent for the task's `milestones` that it brings about, and otherwise for the rise in its potential.

    Milestones cannot be undone, so any way back to an earlier state with no reward in between pays 0 in all.

    Infos hold each agent's earnings as `dense_reward`. In a single env they are added to that agent's reward. A batch
    has one reward for the team, which gains their mean: `agent_rewards` takes it apart. `task_reward`, `record` and
    all scores leave them out.

    Args:
        env: a `parallel_env()` or a `make_vec()` batch, bare or wrapped.
        scale: of the earnings. To anneal them, set it at any time.

    Raises:
        UnsupportedError: if the task has no `potentials`, and does not describe its sub-tasks.
    """

    fixed_settings = ()

    def __init__(self, env: Any, scale: float = 1.0) -> None:
        super().__init__(env)
        self.claim("dense_reward")
        self.scale = scale
        names, milestones = self.task.event_names, self.task.milestones
        self._milestones = [names.index(check_choice("event in milestones", name, names)) for name in milestones]
        self._pays = np.array([*milestones.values()], float)
        self._potentials = self._measure(self.task.checked_states(self.task.starts()[0][:1]))

    @property
    def scale(self) -> float:
        """The factor on the earnings."""
        return self._scale

    @scale.setter
    def scale(self, scale: float) -> None:
        self._scale = check_number("scale", scale, least=0)

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self._potentials = self._measure(self.world.states)
        self.report("dense_reward", np.zeros(self.world.actions.shape), infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray:
        world, after = self.world, self._measure(self.world.next_states)
        reached = world.last.events[..., self._milestones]
        # A milestone changes what everybody heads for, and that is nobody's step forward or back.
        earned = np.where(
            reached.max(axis=(1, 2), initial=False)[:, None], reached @ self._pays, after - self._potentials
        )
        earned *= self.scale
        if world.begun:
            after[world.first] = self._measure(world.states[world.first])
        self._potentials = after
        self.report("dense_reward", earned, infos)
        return earned

    def _measure(self, states: np.ndarray) -> np.ndarray:
        shape = len(states), self.task.num_agents
        return checked_numbers("potentials", self.task.potentials(states.copy()), shape, np.float64)


def agent_rewards(rewards: np.ndarray, infos: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return a batch's `rewards[N]` for each agent [N, A], as float32.

    Each gets its own `dense_reward` and `intent_reward` from that step's `infos`, in place of the team's mean.
    """
    own = np.zeros(infos["action_mask"].shape[:2]) + infos.get("dense_reward", 0) + infos.get("intent_reward", 0)
    return (own + (rewards - own.mean(axis=1))[:, None]).astype(np.float32)
