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
        """Make the env, with PettingZoo's parallel API.

        Args:
            render_mode: `rgb_array`, `ansi`, `human` or None.
            max_cycles: the step at which an episode is truncated. None is the layout's horizon.
            layout: a task, a built-in name or a layout file to play instead.
            viewer: an agent, such as "agent_0", to render only what it sees.
        """
        return TeamEnv(name if layout is None else layout, render_mode, max_cycles, viewer)

    def env(
        render_mode: str | None = None,
        max_cycles: int | None = None,
        layout: TaskLike | None = None,
        viewer: str | None = None,
    ) -> TeamAECEnv:
        """Make the turn-by-turn (AEC) form of `parallel_env`, from the same arguments."""
        return TeamAECEnv(parallel_env(render_mode, max_cycles, layout, viewer))

    for function in (parallel_env, env):  # So that they pickle by name, as spawned workers need.
        function.__module__, function.__qualname__ = f"teamenvs.{name}_v0", function.__name__
    return parallel_env, env
