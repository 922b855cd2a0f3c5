"""The yard: 2 to 16 agents bring items, which need one, two or three carriers, to a truck, on a new map each episode.

- Actions: `up`, `down`, `left`, `right`, `stay` and `handle`, which lifts. A crew moves by the sum of its moves.
- Observation: the agent's window as `grid`, of shape `task.grid_shape`, then `load`, `edges`, `truck`, `items` and
  `team_size`, then `agent`, `time_left`, `advice` and `intent`. Its shape depends on `view` and `items` alone.
- Reward: an item's weight when it reaches the truck, and -0.1 a step, shared. Advice costs 0.2.
- Ending: terminated when every item is delivered, and truncated after `size` x `items` steps.
- Intents: `item_a`, `item_b`, ... and `truck`.
"""

from collections.abc import Iterable
from typing import Any

from teamenvs.catalog import TaskLike, parse_layout
from teamenvs.common.errors import InputError
from teamenvs.envs.constructors import turn_by_turn
from teamenvs.envs.parallel import TeamEnv
from teamenvs.families.yard.layouts import seeded_layout
from teamenvs.families.yard.maps import AGENTS, ITEMS, MAPS, SIZE, VIEW
from teamenvs.task import Task

__all__ = ["env", "make_task", "parallel_env"]


def make_task(
    agents: int = AGENTS, size: int = SIZE, items: int = ITEMS, view: int = VIEW, maps: Iterable[int] = MAPS
) -> Task:
    """Return a yard, for `make_vec`, `record` and all else that takes a task.

    Args:
        agents: the size of the team, from 2 to 16.
        size: the side of a map, from 5 to 32.
        items: from 1 to 26. Their weights are 1, 2, 3, 1, ..., but never more than `agents`.
        view: the side of an agent's window: an odd number from 3 to 31.
        maps: the seeds that each episode draws its map from: a range of any length, or up to 100,000 numbers.

    Raises:
        InputError: for a setting that is out of range, or a map with no room for the agents and items.
    """
    return parse_layout(seeded_layout(agents, size, items, view, maps), "yard")


def parallel_env(
    render_mode: str | None = None,
    max_cycles: int | None = None,
    layout: TaskLike | None = None,
    viewer: str | None = None,
    **settings: Any,
) -> TeamEnv:
    """Make the env, with PettingZoo's parallel API.

    Args:
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the step at which an episode is truncated. None is the layout's horizon.
        layout: a task, a built-in name or a layout file to play instead.
        viewer: an agent, such as "agent_0", to render only what it sees.
        **settings: for `make_task`: `agents=4`, `size=11`, `items=6`, `view=5` and `maps=range(1000)`.

    Raises:
        InputError: for a setting that is out of range, or one together with a `layout`.
    """
    if layout is not None and settings:
        raise InputError(f"a layout has its own {', '.join(settings)}: set that in the layout, or pass no layout")
    return TeamEnv(make_task(**settings) if layout is None else layout, render_mode, max_cycles, viewer)


env = turn_by_turn(parallel_env)
