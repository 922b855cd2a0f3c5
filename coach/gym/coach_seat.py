"""The coach's seat: learning when to advise, and what."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from coach import Model, Settings, View
from coach.advising.contract import Decide
from coach.advising.tracker import Tracker
from coach.gym.advice_actions import advice_actions
from coach.gym.one_seat import OneSeat, are_actions, bare_env, count_choices, describe_action, team_model
from coach.learning.acceptance import PAccept
from coach.model import model_for
from teamenvs import InputError, Team
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_count, check_number
from teamenvs.common.files import PathLike
from teamenvs.envs.world import World
from teamenvs.single_agent import SingleAgentEnv, SingleAgentVectorEnv
from teamenvs.task import with_rules

LEARNER = "coach"


class CoachSeat(OneSeat):
    """The learner advises a team, and is paid the task's reward less the `cost` of its advice: J in all.

    It observes each state field one-hot, the share of time left, and the filter's belief [A, X], flattened;
    the belief is zero once the episode is over. An action gives the advice `advice_of[action]`, and zeros are
    silence. `p_accept` is what the filter assumes, or None to infer it; the team has its own.
    """

    def __init__(
        self,
        env: Any,
        team: Team | None = None,
        model: Model | PathLike | None = None,
        cost: float | None = None,
        p_accept: PAccept = None,
    ) -> None:
        super().__init__(env, LEARNER, team)
        task = self.task
        self.cost = check_number("cost", task.advice_cost if cost is None else cost, least=0)
        self.model = model_for(team_model(model, task, team), task)
        actions, self.advice_of = advice_actions(task)
        self._tracker = Tracker(self.model, self.world, p_accept)
        size = self.world.state_size + task.num_agents * len(task.intents)
        self._spaces = spaces.Box(0, 1, (size,), np.float32), actions
        self._choices = int(np.sum(count_choices(actions)))
        self._team_view: tuple[Any, Any] = None, None  # What the team will act on, once advised.

    def observation_space(self, agent: str) -> Any:
        return self._spaces[0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self._team_view = self._reset_all(seed, options)
        return self._watch(np.zeros(self.world.size))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        advice, world = self.advice_of[self._checked(actions)], self.world
        self._tracker.advise(advice)
        self.show("advice", advice, *self._team_view)
        obs, _, terminated, truncated, infos = self._step_all(self.team.act(*self._team_view))
        self._team_view = obs, infos
        costs = self.cost * self._tracker.is_advised
        obs, infos = self._watch(costs)
        if self.batched:
            return obs, world.rewards - costs, terminated, truncated, infos
        reward, terminated, truncated = (
            {LEARNER: each.item()} for each in (world.rewards - costs, world.terminated, world.truncated)
        )
        return obs, reward, terminated, truncated, infos

    def _watch(self, costs: np.ndarray) -> tuple[Any, Any]:
        """Move the filter on, and return the learner's observation and infos."""
        world, tracker = self.world, self._tracker
        tracker.watch()
        belief = tracker.belief if self.batched or self.env.agents else np.zeros_like(tracker.belief)
        obs = _observation(world.encode(world.states, world.steps), belief)
        if not self.batched:
            return {LEARNER: obs[0]}, {LEARNER: {"task_reward": world.rewards.item(), "advice_cost": costs.item()}}
        return obs[:, None], {
            "action_mask": np.ones((world.size, 1, self._choices), np.int8),
            "first": world.first.copy(),
            "task_reward": world.rewards.copy(),
            "advice_cost": costs,
            "final_obs": _observation(self._team_view[1]["final_state"], np.zeros_like(belief))[:, None],
        }


class CoachEnv(SingleAgentEnv):
    """The coach's seat as a Gymnasium env. Its return is J, and `advice_of[action]` is an action's advice [A].

    The action is `Discrete`: 0 for silence, then each joint intent. With over 1,024 of those and no small table it is
    `MultiDiscrete`: whether to speak, then each member's intent.

    Args:
        layout: a task, a built-in name or a layout file.
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the most steps in an episode. None is the task's horizon.
        **settings: the `team` (scripted by default), the filter's `model` or its file (by default fitted to the team),
            the `cost` of advice, and the `p_accept` that the filter assumes (by default inferred).
    """

    def __init__(
        self, layout: TaskLike, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
    ) -> None:
        super().__init__(CoachSeat(bare_env(layout, None, render_mode, max_cycles), **settings))
        self.advice_of = self.team_env.advice_of


class CoachVectorEnv(SingleAgentVectorEnv):
    """A batch of `CoachEnv` as a Gymnasium vector env.

    Args:
        layout: a task, a built-in name or a layout file.
        num_envs: how many episodes are played at once.
        render_mode: `rgb_array`, `ansi` or None.
        max_cycles: the most steps in an episode. None is the task's horizon.
        **settings: the `team` (scripted by default), the filter's `model` or its file (by default fitted to the team),
            the `cost` of advice, and the `p_accept` that the filter assumes (by default inferred).
    """

    def __init__(
        self,
        layout: TaskLike,
        num_envs: int,
        render_mode: str | None = None,
        max_cycles: int | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            CoachSeat(bare_env(layout, num_envs, None, max_cycles), **settings), render_mode, max_episode_steps
        )
        self.advice_of = self.batch.advice_of


class LearnedStrategy:
    """A policy from the coach's seat, `obs[N, D] -> actions[N]`, as a strategy for `CoachWrapper`.

    It estimates no gain, and reports 0.

    Args:
        policy: returns `actions[N]`, or `actions[N, 1 + A]` where the seat's action is factored.
        max_cycles: the env's, if that is not the task's horizon.
    """

    def __init__(self, policy: Callable[[np.ndarray], Any], max_cycles: int | None = None) -> None:
        if not callable(policy):
            raise InputError(f"expected a function from obs[N, D] to actions[N], not {policy!r}")
        self._policy = policy
        self._max_cycles = None if max_cycles is None else check_count("max_cycles", max_cycles)

    def __call__(self, model: Model, settings: Settings) -> Decide:
        task = with_rules(model.task, "a policy from the coach's seat")
        return functools.partial(self._decide, World(task, 1, self._max_cycles, False), *advice_actions(task))

    def _decide(self, world: World, space: Any, advice_of: Any, view: View) -> tuple[np.ndarray, np.ndarray]:
        obs = _observation(world.encode(view.state, world.max_cycles - view.steps_left), view.belief)
        actions = np.asarray(self._policy(obs))
        if actions.shape != (len(obs), *space.shape) or not are_actions(actions, space):
            raise InputError(f"for each observation, the coach's policy must return {describe_action(space)}")
        return advice_of[actions], np.zeros(len(obs))


def _observation(encoded_states: np.ndarray, belief: np.ndarray) -> np.ndarray:
    return np.hstack([encoded_states, belief.reshape(len(belief), -1)], dtype=np.float32)
