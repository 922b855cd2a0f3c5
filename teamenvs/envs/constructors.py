"""The two functions that every `NAME_v0` module offers, and registering them with PettingZoo and Gymnasium."""

from collections.abc import Callable
from inspect import signature
from typing import ParamSpec

import gymnasium
import pettingzoo

from teamenvs.catalog import ENVIRONMENTS, TaskLike
from teamenvs.envs.aec import TeamAECEnv
from teamenvs.envs.parallel import TeamEnv

Arguments = ParamSpec("Arguments")


def constructors(name: str) -> tuple[Callable[..., TeamEnv], Callable[..., TeamAECEnv]]:
    """Return `parallel_env` and `env` for the built-in layout `name`."""

    def parallel_env(
        render_mode: str | None = None,
        max_cycles: int | None = None,
        layout: TaskLike | None = None,
        viewer: str | None = None,
    ) -> TeamEnv:
        """Make the env, with PettingZoo's parallel API.

        Args:
            render_mode: `rgb_array`, `ansi`, `human` or None.
            max_cycles: the step at which an episode is truncated. None is the layout's horizon.
            layout: a task, a built-in name or a layout file to play instead.
            viewer: an agent, such as "agent_0", to render only what it sees.
        """
        return TeamEnv(name if layout is None else layout, render_mode, max_cycles, viewer)

    # So that it pickles by name, as spawned workers need.
    parallel_env.__module__, parallel_env.__qualname__ = f"teamenvs.{name}_v0", "parallel_env"
    return parallel_env, turn_by_turn(parallel_env)


def turn_by_turn(parallel_env: Callable[Arguments, TeamEnv]) -> Callable[Arguments, TeamAECEnv]:
    """Return the `env` of the module that has this `parallel_env`."""

    def env(*args: Arguments.args, **kwargs: Arguments.kwargs) -> TeamAECEnv:
        """Make the turn-by-turn (AEC) form of `parallel_env`, from the same arguments."""
        return TeamAECEnv(parallel_env(*args, **kwargs))

    env.__module__, env.__qualname__ = parallel_env.__module__, "env"
    env.__signature__ = signature(parallel_env).replace(return_annotation=TeamAECEnv)  # type: ignore[attr-defined]
    return env


def register_environments() -> None:
    gymnasium.register(
        "teamenvs/Legibility-v0",
        "teamenvs.legibility_v0:gym_env",
        vector_entry_point="teamenvs.legibility_v0:gym_vector_env",
    )
    if hasattr(pettingzoo, "register"):  # From PettingZoo 1.27.
        for name in ENVIRONMENTS:
            pettingzoo.register("parallel", f"teamenvs/{name}-v0", f"teamenvs.{name}_v0:parallel_env")
            pettingzoo.register("aec", f"teamenvs/{name}-v0", f"teamenvs.{name}_v0:env")
