"""Triage: two medics must decide what to do with a victim whose condition they read with errors.

- Actions: `evaluate`, `direct`, `treat` and `transport`.
- Observation: the agent's own latest `reading`, and its teammate's `report` after a consultation, then `agent`,
  `time_left`, `advice` and `intent`.
- Reward: by both actions and the hidden condition, shared. Advice costs 3.
- Ending: terminated when either directs or transports the victim, and truncated after 10 steps.
- Intents: `undecided`, or a diagnosis of `fair`, `serious` or `critical`.
"""

from collections.abc import Sequence

from teamenvs.catalog import TaskLike, parse_layout
from teamenvs.common.errors import InputError
from teamenvs.common.settings import to_toml
from teamenvs.envs.constructors import turn_by_turn
from teamenvs.envs.parallel import TeamEnv

__all__ = ["env", "parallel_env"]


def parallel_env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: TaskLike | None = None,
    viewer: str | None = None,
    *,
    roles: Sequence[str] | None = None,
    consult: str | None = None,
) -> TeamEnv:
    """Make the env, with PettingZoo's parallel API.

    Args:
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the step at which an episode is truncated. None is the layout's horizon.
        layout: a task, a built-in name or a layout file to play instead.
        viewer: an agent, such as "agent_0", to render only what it sees.
        roles: two of "specialist" and "generalist". By default one of each.
        consult: with "any" (the default) or "both", the agents swap readings after a step in which that many
            evaluate. With "never" they do not.

    Raises:
        InputError: for a `layout` together with `roles` or `consult`.
    """
    if roles is not None or consult is not None:
        if layout is not None:
            raise InputError("a layout sets its own roles and consult: pass either the layout or those, not both")
        if isinstance(roles, str) or not isinstance(roles, Sequence | None):
            raise InputError(f"roles must be a pair such as ('specialist', 'generalist'), not {roles!r}")
        layout = parse_layout(to_toml({"family": "triage", "roles": roles, "consult": consult}), "triage")
    return TeamEnv("triage" if layout is None else layout, render_mode, max_cycles, viewer)


env = turn_by_turn(parallel_env)
