"""What the two kinds of seat share: an env with one learner, in which a team plays on unseen."""

import copy
import os
from typing import Any

import numpy as np

import agents
from coach import Model, fit, load
from teamenvs import InputError, Task, Team, TeamEnv, make_vec, record
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import as_array
from teamenvs.common.cache import per_task
from teamenvs.common.files import PathLike
from teamenvs.envs.task_world import TaskWorld
from teamenvs.envs.wrapper import Wrapper
from teamenvs.teams import SeededTeam, all_teams, check_team


class OneSeat(Wrapper):
    """A single env or a batch whose only agent is the learner. It plays with its own copy of `team`."""

    world: TaskWorld

    def __init__(self, env: Any, learner: str, team: Team | None) -> None:
        super().__init__(env)
        self.possible_agents = [learner]
        self.team = _own_team(self.task, team)
        check_team(self.team, self.world)

    @property
    def agents(self) -> list[str]:
        return self.possible_agents.copy() if self.env.agents else []

    def _reset_all(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        obs, infos = self.env.reset(seed=seed, options=options)
        self.team.reset(seed)
        return obs, infos

    def _step_all(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        held = self.world.held
        results = self.env.step(actions)
        for team in all_teams(self.team) if len(held) else ():
            if isinstance(team, SeededTeam):
                team.rng.rewind(held)  # It will see these episodes begin again, and must count them once.
        return results

    def _checked(self, actions: Any) -> np.ndarray:
        """Return the learner's actions [N, ...] from a single env's dict or a batch's [N, 1, ...]."""
        self.unwrapped.require_reset("step")
        if self.world.is_over:
            raise InputError("the episode is over: call reset() before step()")
        learner = self.possible_agents[0]
        given = actions if self.batched else actions[learner]
        chosen, space = as_array("actions", given), self.action_space(learner)
        if chosen.shape == ((self.world.size, 1) if self.batched else ()) + space.shape and chosen.dtype.kind in "iu":
            chosen = chosen.reshape(self.world.size, *space.shape)
            if are_actions(chosen, space):
                return chosen.astype(np.int64)
            given = next(action for action in chosen if not are_actions(action, space)).tolist()
        elif self.batched:
            given = f"{chosen.dtype} of shape {chosen.shape[:1] + chosen.shape[2:]}"
        raise InputError(f"the action of {learner} must be {describe_action(space)}, not {given}")


def count_choices(space: Any) -> Any:
    """Return the size of a `Discrete` space, or that of each part of a `MultiDiscrete` one."""
    return space.nvec if space.shape else space.n


def are_actions(actions: np.ndarray, space: Any) -> bool:
    return actions.dtype.kind in "iu" and bool(((actions >= 0) & (actions < count_choices(space))).all())


def describe_action(space: Any) -> str:
    return f"integers from 0 to {(space.nvec - 1).tolist()}" if space.shape else f"an integer from 0 to {space.n - 1}"


def bare_env(task: TaskLike, num_envs: int | None, render_mode: str | None, max_cycles: int | None) -> Any:
    """A batch, or with no `num_envs` a single env."""
    return TeamEnv(task, render_mode, max_cycles) if num_envs is None else make_vec(task, num_envs, max_cycles)


def team_model(model: Model | PathLike | None, task: Task, team: Team | None) -> Model:
    """Return a model, load it from a file, or with None fit it to 500 episodes of the team."""
    if model is None:
        return _scripted_model(task) if team is None else fit(record(task, _own_team(task, team)))
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError(f"expected a coach.Model or the path of one, not {model!r}")
    return model if isinstance(model, Model) else load(model)


@per_task(2, with_horizon=True)
def _scripted_model(task: Task) -> Model:
    return fit(record(task, agents.scripted_team(task)))


def _own_team(task: Task, team: Team | None) -> Team:
    if team is None:
        return agents.scripted_team(task)
    return copy.deepcopy(team)  # Gymnasium's sync vector env hands one team to all its envs.
