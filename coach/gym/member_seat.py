"""One member's seat, beside teammates: ad hoc teamwork."""

from typing import Any

import numpy as np

from coach import CoachWrapper, Model
from coach.gym.one_seat import OneSeat, bare_env, team_model
from teamenvs import InputError, Team
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_count
from teamenvs.common.files import PathLike
from teamenvs.single_agent import SingleAgentEnv, SingleAgentVectorEnv

_PER_AGENT = ("action_mask", "final_obs", "advice", "advised_action")


class MemberSeat(OneSeat):
    """The learner plays agent number `seat`, and the team's own action for that seat is dropped.

    Given a `model`, or `coached=True` to fit one to the teammates, a `CoachWrapper` with the `coaching` settings
    advises everybody.
    """

    def __init__(
        self,
        env: Any,
        seat: int = 0,
        teammates: Team | None = None,
        coached: bool = False,
        model: Model | PathLike | None = None,
        **coaching: Any,
    ) -> None:
        self.seat = check_count("seat", seat, 0, env.task.num_agents - 1)
        if coached or model is not None:
            env = CoachWrapper(env, team_model(model, env.task, teammates), **coaching)
        elif coaching:
            raise InputError(
                f"{', '.join(coaching)}: an uncoached seat has no such setting; a coach needs coached=True"
            )
        super().__init__(env, f"agent_{self.seat}", teammates)
        # The team chooses as soon as it sees, so that a refused action of the learner's changes nothing.
        self._planned: Any = None

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        return self._share_out(*self._reset_all(seed, options))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        chosen, learner = self._checked(actions), self.possible_agents[0]
        if self.batched:
            joint = np.array(self._planned)
            joint[:, self.seat] = chosen
            obs, *ending, infos = self._step_all(joint)
        else:
            obs, *ending, infos = self._step_all({**self._planned, learner: chosen.item()})
            ending = [{learner: each[learner]} for each in ending]
        obs, infos = self._share_out(obs, infos)
        rewards, terminated, truncated = ending
        return obs, rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        self.unwrapped.require_reset("action_masks")
        return self.task.observations(self.world.states)[1][0, self.seat].astype(bool)

    def _share_out(self, obs: Any, infos: Any) -> tuple[Any, Any]:
        """Let the team choose, and return the learner's part."""
        if not self.world.is_over:
            self._planned = self.team.act(obs, infos)
        if not self.batched:
            learner = self.possible_agents[0]
            return {learner: obs[learner]}, {learner: infos[learner]}
        own = {key: values[:, [self.seat]] if key in _PER_AGENT else values for key, values in infos.items()}
        return obs[:, [self.seat]], own


class SeatEnv(SingleAgentEnv):
    """One member's seat beside teammates, as a Gymnasium env: `obs[D]` in, one of K actions out.

    Args:
        layout: a task, a built-in name or a layout file.
        render_mode: `rgb_array`, `ansi`, `human` or None.
        max_cycles: the step at which an episode is truncated. None is the task's horizon.
        **settings: `seat`, the learner's number; `teammates`, a team that is copied, by default the scripted one;
            `coached=True` or a `model`, for a coach who advises everybody; and that `CoachWrapper`'s settings.

    Raises:
        InputError: for a seat that the task lacks, or teammates or a model that were made for another task.
    """

    def __init__(
        self, layout: TaskLike, render_mode: str | None = None, max_cycles: int | None = None, **settings: Any
    ) -> None:
        super().__init__(MemberSeat(bare_env(layout, None, render_mode, max_cycles), **settings))

    def action_masks(self) -> np.ndarray:
        """The actions that exist now, as sb3-contrib's MaskablePPO asks for them."""
        return self.team_env.action_masks()


class SeatVectorEnv(SingleAgentVectorEnv):
    """N of `SeatEnv` as one Gymnasium vector env, with next-step autoreset.

    Args:
        layout: a task, a built-in name or a layout file.
        num_envs: N.
        render_mode: `rgb_array`, `ansi` or None.
        max_cycles: the step at which an episode is truncated. None is the task's horizon.
        max_episode_steps: a limit that agents do not see, as in Gymnasium's `TimeLimit`.
        **settings: as for `SeatEnv`.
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
            MemberSeat(bare_env(layout, num_envs, None, max_cycles), **settings), render_mode, max_episode_steps
        )
