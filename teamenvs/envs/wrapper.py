"""The base of wrappers that take either kind of environment."""

from operator import attrgetter
from typing import Any

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils import BaseParallelWrapper

from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import FixedSettings, InputError
from teamenvs.envs.adapters import adapter_of
from teamenvs.envs.base import BaseEnv
from teamenvs.envs.external import foreign_env_error
from teamenvs.task import NONE


def _fixed_inside(env: Any) -> tuple[str, ...]:
    return (*getattr(env, "fixed_settings", ()), *_fixed_inside(env.env)) if isinstance(env, Wrapper) else ()


def _has_foreign_wrapper(env: Any) -> bool:
    return _has_foreign_wrapper(env.env) if isinstance(env, Wrapper) else not isinstance(env, BaseEnv)


class Wrapper(FixedSettings, BaseParallelWrapper):
    """The base of wrappers that take a parallel env or a batch, and keep that one's API and spaces.

    A subclass reads `world`, in which a single env is a batch of one, and overrides `after_reset` and `after_step`.

    Args:
        env: a `parallel_env()` or a `make_vec()` batch, bare or wrapped.

    Attributes:
        task: the env's task.
        batched: whether `env` is a batch.
        world: the `World` in play, to be read but not written: `states[N, F]`, `steps[N]`, `first[N]`, and the `last`
            `Step`, with its `actions[N, A]`, `next_states[N, F]`, `rewards[N]`, `terminated[N]` and `truncated[N]`.

    Raises:
        InputError: for any other kind of env.
    """

    counts_steps = False
    takes_external = False  # Whether it can do without the rules and the observation blocks.

    def __init__(self, env: Any) -> None:
        adapter, is_ours = adapter_of(env), isinstance(getattr(env, "unwrapped", None), BaseEnv)
        if isinstance(env, AECEnv) or not adapter or not (is_ours or self.takes_external):
            raise foreign_env_error(f"{type(self).__name__} wraps", env)
        self._is_built_in = "fixed_settings" in vars(type(self))
        super().__init__(env)
        self.world, self.task, self.batched = adapter.world, adapter.world.task, adapter.world.restarts
        self.env_adapter, self._has_blocks = adapter, is_ours

    def __setattr__(self, name: str, value: Any) -> None:
        """Reading an attribute falls through to the env inside, so in the suite's own wrappers writing one does too."""
        if name[0] != "_" and "fixed_settings" in vars(type(self)) and self._belongs_inside(name):
            setattr(self.env, name, value)
        else:
            self._assign(name, value)

    def _belongs_inside(self, name: str) -> bool:
        if name in (*vars(self), *self.fixed_settings) or hasattr(type(self), name) or "env_adapter" not in vars(self):
            return False
        return name == "render_mode" or name in _fixed_inside(self.env)

    agents: Any = property(attrgetter("env.agents"), doc="The agents that are still playing, in a single env.")
    max_cycles = BaseEnv.max_cycles

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        """Reset the env inside with `seed` and `options`, call `after_reset`, and return observations and infos."""
        obs, infos = self.env.reset(seed=seed, options=options)
        self.after_reset(seed, obs, infos)
        return obs, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        """Play `actions` in the env inside, call `after_step`, and return its results with any extra reward."""
        obs, rewards, terminated, truncated, infos = (self._step_once if self.counts_steps else self.env.step)(actions)
        extra = self.after_step(obs, infos)
        if extra is not None:
            rewards = self.env_adapter.pay(extra, rewards)
        return obs, rewards, terminated, truncated, infos

    def _step_once(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        steps = self.world.steps.sum() if self.world.is_reset else 0
        results = self.env.step(actions)
        if self.world.steps.sum() > steps + 1:
            raise InputError(f"{type(self).__name__} must see every step: put a frame skip outside it, not inside")
        return results

    def render(self, *mode: Any, **options: Any) -> Any:
        """Render the env inside. A batch takes the `options` of `VecEnv.render`."""
        return self.env.render(*mode, **options)

    def claim(self, block: str, *later_blocks: str) -> None:
        """Declare that this wrapper writes `block`, which the writers of `later_blocks` must be able to read."""
        claims: dict[str, str] = getattr(self.env, "claims", {})
        own = type(self).__name__
        if self._has_blocks:
            self._check_observations(own, block)
            self.counts_steps = not self.batched and _has_foreign_wrapper(self.env)
        if block in claims:
            raise InputError(f"{own} cannot wrap this env: its {claims[block]} would also write the {block} block")
        for later in later_blocks:
            if later in claims:
                raise InputError(f"{claims[later]} would never see the {block}: put it outside the {own}, not inside")
        self.claims = claims | {block: own}

    def _check_observations(self, own: str, block: str) -> None:
        """Columns may have been added at the end, but not whole frames: the first of those is the oldest."""
        bare = self.unwrapped.observation_space("agent_0").shape
        found = self.env.observation_space("agent_0").shape
        if found != bare and not (found and len(found) == 1 and found[0] > bare[0] and found[0] % bare[0]):
            raise InputError(
                f"{own} writes the {block} into observations of shape {bare}, and this env's have shape {found}. "
                f"Put wrappers that stack or reshape them outside it, as in frame_stack_v2({own}(...))"
            )

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        """Add to the first `obs` and `infos`, in place. `seed` is the one that `reset` was given."""

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        """Add to a step's `obs` and `infos`, in place. Return any extra reward: the team's [N] or each's [N, A]."""
        return None

    def show(self, block: str, intents: np.ndarray, obs: Any, infos: Any) -> None:
        """Write `intents[N, A]` into infos and, where not -1, into the observation block of that name.

        The block holds the intent one-hot, and then the task's `intent_hints`, if it has any.
        """
        if not self._is_built_in:
            intents = checked_indices(block, intents, self.world.actions.shape, len(self.task.intents), NONE)
        self.env_adapter.show(block, intents, obs, infos)

    def report(self, key: str, values: np.ndarray, infos: Any) -> None:
        """Write `values[N]` or `values[N, A]` into `infos`, under `key`."""
        self.env_adapter.report(key, values, infos)

    def read(self, key: str, infos: Any) -> np.ndarray | None:
        """Return what an inner wrapper showed or reported under `key`, with a first axis N, or None."""
        return self.env_adapter.read(key, infos)
