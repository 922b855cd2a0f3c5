"""The coach's seat: learning when to advise, and what."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from coach import Model, Settings, View
from coach.advising.settings import make_coach
from coach.gym.one_seat import OneSeat, are_actions, bare_env, count_choices, describe_action, team_model
from coach.values.interface import LIMITS, Decide
from teamenvs import Features, InputError, Team
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_choice, check_count
from teamenvs.common.files import PathLike
from teamenvs.common.rng import STEP
from teamenvs.envs.task_world import TaskWorld
from teamenvs.single_agent import SingleAgentEnv, SingleAgentVectorEnv
from teamenvs.tabular import is_small, joint_choices
from teamenvs.task import NONE, with_rules

LEARNER = "coach"
_SETTINGS = ("cost", "p_accept", *LIMITS)
_MOST_LISTED = 1024  # Joint intents.


class CoachSeat(OneSeat):
    """The learner advises a team, and is paid the task's reward less the `cost` of its advice: J in all.

    It observes each state field one-hot, the share of time left, and the filter's belief [A, X], flattened;
    the belief is zero once the episode is over. An action gives the advice `advice_of[action]`, and zeros are
    silence. The `settings` are those of a `Coach`, whose part in deciding the learner takes. With a sensor or a
    delay it observes that coach's reckoning or forecast, and with a budget also the share of it that is left.
    """

    def __init__(
        self, env: Any, team: Team | None = None, model: Model | PathLike | None = None, **settings: Any
    ) -> None:
        super().__init__(env, LEARNER, team)
        task = self.task
        for name in settings:
            check_choice("setting of the coach's seat", name, _SETTINGS)
        self._coach = make_coach(self.world, team_model(model, task, team), "none", **settings)
        if not self._coach.filter:
            raise InputError("the coach's seat advises intents, and needs a model from coach.fit, not one of actions")
        self.model, self.cost = self._coach.model, self._coach.settings.cost
        actions, self.advice_of = advice_actions(task)
        size = self.world.state_size + task.num_agents * len(task.intents) + (self._coach.settings.budget is not None)
        self._spaces = spaces.Box(0, 1, (size,), np.float32), actions
        self._choices = int(np.sum(count_choices(actions)))
        self._team_view: tuple[Any, Any] = None, None  # What the team will act on, once advised.

    def observation_space(self, agent: str) -> Any:
        return self._spaces[0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[1]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self._team_view = self._reset_all(seed, options)
        return self._watch()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        said, last = self._coach.say(self.advice_of[self._checked(actions)]), self.world.last
        self.show("advice", said.intents, *self._team_view)
        obs, _, terminated, truncated, infos = self._step_all(self.team.act(*self._team_view))
        self._team_view = obs, infos
        obs, infos = self._watch()
        ending: tuple[Any, ...] = last.rewards - last.advice.cost, terminated, truncated
        if not self.batched:
            ending = tuple({LEARNER: each.item()} for each in (ending[0], last.terminated, last.truncated))
        return obs, *ending, infos

    def _watch(self) -> tuple[Any, Any]:
        """Let the coach see, and return the learner's observation and infos."""
        world, settings, costs = self.world, self._coach.settings, self.world.last.advice.cost.copy()
        self._coach.see()
        obs = _observation(world, settings, self._coach.view if world.is_over else self._coach.outlook())
        if world.is_over:
            obs[:, world.state_size :] = 0
        if not self.batched:
            return {LEARNER: obs[0]}, {LEARNER: {"task_reward": world.rewards.item(), "advice_cost": costs.item()}}
        final = self._team_view[1]["final_state"]
        if sensing := self._coach.sensing:
            final = world.encode(sensing.next_states, world.last.clock[:, STEP] + 1) * final.any(axis=1, keepdims=True)
        return obs[:, None], {
            "action_mask": np.ones((world.size, 1, self._choices), np.int8),
            "first": world.first.copy(),
            "task_reward": world.rewards.copy(),
            "advice_cost": costs,
            "final_obs": np.pad(final, ((0, 0), (0, obs.shape[1] - world.state_size)))[:, None],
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
            and `CoachWrapper`'s `cost`, `p_accept`, `member_cost`, `budget`, `delay` and `sensor`.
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
            and `CoachWrapper`'s `cost`, `p_accept`, `member_cost`, `budget`, `delay` and `sensor`.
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
        max_cycles: that of which the policy sees the share left. None is the env's, as in the seat.
    """

    def __init__(self, policy: Callable[[np.ndarray], Any], max_cycles: int | None = None) -> None:
        if not callable(policy):
            raise InputError(f"expected a function from obs[N, D] to actions[N], not {policy!r}")
        self._policy = policy
        self._max_cycles = None if max_cycles is None else check_count("max_cycles", max_cycles)

    def __call__(self, model: Model, settings: Settings) -> Decide:
        task = with_rules(model.task, "a policy from the coach's seat")
        world = TaskWorld(task, 1, self._max_cycles, False)
        return functools.partial(self._decide, world, settings, *advice_actions(task))

    def _decide(
        self, world: TaskWorld, settings: Settings, space: Any, advice_of: Any, view: View
    ) -> tuple[np.ndarray, np.ndarray]:
        # An episode begins with all its steps left. A view made by hand, which has no acceptance, is always `first`.
        if self._max_cycles is None and view.acceptance is not None and view.first.any():
            world.max_cycles = int(view.steps_left[view.first].max()) + settings.delay
        obs = _observation(world, settings, view)
        actions = np.asarray(self._policy(obs))
        if actions.shape != (len(obs), *space.shape) or not are_actions(actions, space):
            raise InputError(f"for each observation, the coach's policy must return {describe_action(space)}")
        return advice_of[actions], np.zeros(len(obs))


def _observation(world: TaskWorld, settings: Settings, view: View) -> np.ndarray:
    parts = [world.encode(view.state, world.max_cycles - view.steps_left), view.belief.reshape(len(view.belief), -1)]
    if settings.budget is not None:
        parts.append((settings.budget - view.interventions[:, None]) / max(settings.budget, 1))
    return np.hstack(parts, dtype=np.float32)


class FactoredAdvice:
    """Stands in for a table of advice. An action [..., 1 + A] says whether to speak, and then each member's intent."""

    def __getitem__(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        return np.where(actions[..., :1] == 1, actions[..., 1:], NONE)


def advice_actions(task: Features) -> tuple[spaces.Discrete | spaces.MultiDiscrete, np.ndarray | FactoredAdvice]:
    """Return the action space, and what gives the advice [A] of an action that indexes it."""
    members, intents = task.num_agents, len(task.intents)
    if intents**members > _MOST_LISTED and not is_small(task):
        return spaces.MultiDiscrete([2, *[intents] * members]), FactoredAdvice()
    table = np.vstack([[NONE] * members, joint_choices(intents, members)])
    return spaces.Discrete(len(table)), table
