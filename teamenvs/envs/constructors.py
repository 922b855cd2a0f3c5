"""The two functions that every `NAME_v0` module offers."""

from collections.abc import Callable

from teamenvs.catalog import TaskLike
from teamenvs.envs.aec import TeamAECEnv
from teamenvs.envs.parallel import TeamEnv


def constructors(name: str) -> tuple[Callable[..., TeamEnv], Callable[..., TeamAECEnv]]:
    """Return `parallel_env` and `env` for the built-in layout `name`."""

    def parallel_env(
        render_mode: str | None = None,
        max_cycles: int | None = None,
        layout: TaskLike | None = None,
        viewer: str | None = None,
    ) -> TeamEnv:
        """Make the env. `max_cycles` defaults to the layout's horizon; `viewer` renders one agent's view."""
        return TeamEnv(name if layout is None else layout, render_mode, max_cycles, viewer)

    def env(
        render_mode: str | None = None,
        max_cycles: int | None = None,
        layout: TaskLike | None = None,
        viewer: str | None = None,
    ) -> TeamAECEnv:
        """Make the AEC form of `parallel_env`."""
        return TeamAECEnv(parallel_env(render_mode, max_cycles, layout, viewer))

    for function in (parallel_env, env):  # So that they pickle by name, as spawned workers need.
        function.__module__, function.__qualname__ = f"teamenvs.{name}_v0", function.__name__
    return parallel_env, env
