"""The kitchen: two cooks make onion soup, by the rules of Overcooked as Carroll and others used it in 2019.

- Layouts: `cramped_room` (the default), `asymmetric_advantages`, `coordination_ring`, `forced_coordination`,
  `counter_circuit`, or a layout file.
- Actions: `north`, `south`, `east`, `west`, `stay` and `interact`, with the cell that the cook faces.
- Observation: the whole kitchen as `grid`, of shape `task.grid_shape`, which is (20, height, width), then `agent`,
  `time_left`, `advice` and `intent`.
- Reward: 20 for each soup served, shared. Advice costs 0.5.
- Ending: truncated after 400 steps.
- Intents: `onions`, `dishes`, `serving`, `counter`, then `pot_1`, `pot_2`, ... in reading order.
"""

from typing import TYPE_CHECKING

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.errors import InputError
from teamenvs.data.episodes import Episodes
from teamenvs.data.hindsight import hindsight_labels
from teamenvs.envs.constructors import constructors
from teamenvs.families.kitchen.games import STUDY_NAMES, games_of
from teamenvs.families.kitchen.task import KitchenTask
from teamenvs.task import NONE

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["env", "parallel_env", "read_games"]

parallel_env, env = constructors("kitchen")


def read_games(frame: "pd.DataFrame", layout: TaskLike) -> Episodes:
    """Read people's games, as the 2019 study published them, and replay each against the rules.

    Nobody reported an intent, so the labels are by hindsight: a cook's intent is the station at which its load next
    changes, and is unknown after the last change.

    Args:
        frame: a row for each step, in any order, with the columns `layout_name`, `workerid_num`, `cur_gameloop`,
            `state`, `joint_action` and `reward`. Other columns, and other layouts' rows, are ignored.
        layout: a kitchen, by our name or the study's, or as a task or a layout file.

    Returns:
        An episode for each pair, whose id is its `workerid_num`. Games are whole, so they may pass the horizon. A soup
        pays 20, as in the env, where the study logged 5.

    Raises:
        InputError: if a column is missing, the layout has no game, or a game cannot be read or breaks the rules. The
            message names the row.
    """
    task = load_task(STUDY_NAMES.get(layout, layout) if isinstance(layout, str) else layout)
    if not isinstance(task, KitchenTask):
        raise InputError(f"read_games needs a kitchen, which {task.name!r} is not")
    pairs, states, taken, earned = zip(*games_of(frame, task), strict=True)
    actions = np.concatenate([np.append(each, [[NONE, NONE]], axis=0) for each in taken])
    rewards = np.concatenate([np.append(each, 0) for each in earned])
    offsets, (intents, advice) = np.cumsum([0, *map(len, states)]), np.full((2, *actions.shape), NONE)
    episodes = Episodes(task, pairs, offsets, np.concatenate(states), actions, intents, advice, rewards)
    episodes.intents[:] = hindsight_labels(episodes)
    return episodes
