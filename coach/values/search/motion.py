"""A team's pace and how often it drifts, measured by letting its model play a few dispatched episodes."""

from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour, checked_dynamics, checked_policy, playable
from coach.learning.simulation import own_rows
from coach.values.search.dispatch import dispatch
from coach.values.search.subtasks import described
from teamenvs.common.cache import per_object
from teamenvs.common.rng import Purpose
from teamenvs.envs.task_world import TaskWorld
from teamenvs.task import NONE, with_rules

_MEMBERS, _STEPS = 128, 40  # How many members play, over all episodes, and for how long.
_SLOWEST = 0.1  # Cells a step. A team that makes no headway still gets a schedule.


class Motion(NamedTuple):
    """The defaults are a flawless walker's.

    Attributes:
        pace: the steps that a member takes for each one that is needed.
        carrying_pace: the same, with a load.
        variance: what each step of walking adds to the variance of the time of arrival.
        drift: the probability that a member drops a sound intent in a step.
    """

    pace: float = 1.0
    carrying_pace: float = 1.0
    variance: float = 0.0
    drift: float = 0.0


@per_object
def motion_of(model: Behaviour) -> Motion:
    task = with_rules(model.task, "the search strategy")
    world = TaskWorld(task, max(_MEMBERS // task.num_agents, 4), None, restarts=True)
    envs, members = np.ogrid[: world.size, : task.num_agents]
    _, masks = world.reset(seed=0)
    now, walked, carried, dropped = described(task, world.states), [], [], []
    for _ in range(_STEPS):
        before, subtasks = world.states.copy(), dispatch(now, world.steps_left)
        intents = now.intents_for(subtasks)
        intents = np.where(intents == NONE, world.rng.choose(Purpose.INTENT, model.initial_beliefs(before)), intents)
        policy = playable(own_rows(checked_policy(model, before), intents)[:, :, None], masks)[:, :, 0]
        world.actions[:] = world.rng.choose(Purpose.ACTION, policy)
        _, masks, _ = world.step()

        then, now = now, described(task, world.states)
        goes_on = (
            (subtasks != NONE) & ~world.first[:, None] & (now.holds == then.holds) & (now.needs[envs, subtasks] > 0)
        )
        way, load = (envs, members, subtasks), (envs, subtasks)
        walked += [(then.approach - now.approach)[way][goes_on & (then.holds == NONE) & (then.approach[way] > 0)]]
        carried += [(then.carry - now.carry)[load][goes_on & (then.holds != NONE) & (then.carry[load] > 0)]]
        dynamics = checked_dynamics(model, before, world.actions, world.next_states)
        dropped += [1 - dynamics[envs, members, intents, intents][goes_on]]

    walks, carries, drops = (np.concatenate(each).astype(float) for each in (walked, carried, dropped))
    if not len(walks):
        return Motion()
    pace = _pace(walks)
    variance = float(np.concatenate([walks, carries]).var()) * pace**2
    return Motion(pace, _pace(carries) if len(carries) else pace, variance, float(drops.mean()))


def _pace(progress: np.ndarray) -> float:
    return 1 / max(float(progress.mean()), _SLOWEST)
