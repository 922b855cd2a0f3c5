"""Legibility: one agent walks to either of two goals on slippery ground.

- Actions: `forward`, `left` and `right`. A move slips to each side with probability 0.1.
- Observation: the agent's `row` and `column`, then `agent`, `time_left`, `advice` and `intent`.
- Reward: -1 a step, or a given legibility function of the cell where the step ends. Advice costs 1.
- Ending: terminated on entering any goal, and truncated after 200 steps.
- Intents: `goal_1` and `goal_2`.
"""

from teamenvs.envs.constructors import turn_by_turn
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
    """Make the env, with PettingZoo's parallel API.

    Args:
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the step at which an episode is truncated. None is the layout's horizon.
        layout: a gridworld, its name or layout file, or the side of a square one. None is the 9 x 9.
        viewer: an agent, such as "agent_0", to render only what it sees.
        legibility: what a step pays in place of -1: see `gridworld`.
    """
    return TeamEnv(gridworld(layout, legibility=legibility), render_mode, max_cycles, viewer)


env = turn_by_turn(parallel_env)


def gym_env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    *,
    legibility: LegibilityLike | None = None,
) -> SingleAgentEnv:
    """Make `parallel_env` a Gymnasium env, as `gymnasium.make("teamenvs/Legibility-v0")` does."""
    return SingleAgentEnv(parallel_env(render_mode, max_cycles, layout, legibility=legibility))


def gym_vector_env(
    num_envs: int = 1,
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: GridLike = None,
    *,
    legibility: LegibilityLike | None = None,
    max_episode_steps: int | None = None,
) -> SingleAgentVectorEnv:
    """Make `num_envs` of `gym_env` as one vector env, as `gymnasium.make_vec("teamenvs/Legibility-v0")` does."""
    batch = make_vec(gridworld(layout, legibility=legibility), num_envs, max_cycles)
    return SingleAgentVectorEnv(batch, render_mode, max_episode_steps)
