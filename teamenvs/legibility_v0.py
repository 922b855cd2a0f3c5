"""Legibility: one agent walks to either of two goals on slippery ground, at -1 a step or for a given function."""

from teamenvs.envs.aec import TeamAECEnv
from teamenvs.envs.parallel import TeamEnv
from teamenvs.envs.vector import make_vec
from teamenvs.families.legibility.layouts import GridLike, LegibilityLike, gridworld
from teamenvs.single_agent import SingleAgentEnv, SingleAgentVectorEnv

__all__ = ["env", "gridworld", "gym_env", "gym_vector_env", "parallel_env"]


def parallel_env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    viewer: str | None = None,
    *,
    legibility: LegibilityLike | None = None,
) -> TeamEnv:
    """Make the env. `layout` may also be the side of a square; see `gridworld` for it and for `legibility`."""
    return TeamEnv(gridworld(layout, legibility=legibility), render_mode, max_cycles, viewer)


def env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    viewer: str | None = None,
    *,
    legibility: LegibilityLike | None = None,
) -> TeamAECEnv:
    """Make the AEC form of `parallel_env`."""
    return TeamAECEnv(parallel_env(render_mode, max_cycles, layout, viewer, legibility=legibility))


def gym_env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    *,
    legibility: LegibilityLike | None = None,
) -> SingleAgentEnv:
    """What `gymnasium.make("teamenvs/Legibility-v0")` calls."""
    return SingleAgentEnv(parallel_env(render_mode, max_cycles, layout, legibility=legibility))


def gym_vector_env(
    num_envs: int = 1,
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    *,
    legibility: LegibilityLike | None = None,
) -> SingleAgentVectorEnv:
    """What `gymnasium.make_vec("teamenvs/Legibility-v0")` calls."""
    return SingleAgentVectorEnv(make_vec(gridworld(layout, legibility=legibility), num_envs, max_cycles), render_mode)
