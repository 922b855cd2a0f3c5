"""Making any team coachable: a scripted member takes a seat over for as long as its advice lasts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.scripted.team import PerMember, ScriptedTeam
from teamenvs import Team
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import InputError, check_count, check_per_member
from teamenvs.common.rng import EPISODE, Purpose
from teamenvs.task import NONE
from teamenvs.teams import check_is_team, checked_advice, intents_of, seat_actions


class HeedingTeam(ScriptedTeam):
    """What `heeding` returns.

    Attributes:
        taken_over: which seats [N, A] the scripted members played in the latest step.
    """

    is_thread_safe = False  # Copies would keep the counts of steps to themselves.

    def __init__(self, team: Team, task: TaskLike, p_accept: PerMember) -> None:
        super().__init__(task, temperature=0.0)
        self.inner_teams = (check_is_team(team),)
        self._p_accept = check_per_member("p_accept", p_accept, self.task.num_agents)
        empty: np.ndarray = np.zeros((0, self.task.num_agents), np.int64)
        self._orders = self._labels = self._counts = self._proposed = empty
        self.taken_over = self._orders != NONE

    @property
    def intents(self) -> np.ndarray:
        """The advice [N, A] that a seat is carrying out, and elsewhere the inner team's intent, or -1."""
        return self._labels

    def steps_taken_over(self, episodes: int) -> np.ndarray:
        """Return how many steps [E, A] of each seat were taken over, in the first `episodes` since the last seed.

        Raises:
            InputError: if fewer episodes have begun.
        """
        return self._counts[: check_count("episodes", episodes, most=self.rng.clock[:, EPISODE].max(initial=-1) + 1)]

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.inner_teams[0].reset(seed)
        if seed is not None:
            self._counts = self._counts[:0]

    def act(self, obs: Any, infos: Any) -> Any:
        self._proposed = seat_actions(self.inner_teams[0].act(*self._without_advice(obs, infos)), obs)
        return super().act(obs, infos)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        if len(self._actions) != len(obs):
            self._actions, self._orders = np.zeros(obs.shape[:2], np.int64), np.full(obs.shape[:2], NONE)
            self.keeper.begin(len(obs))
        mind, advice = (
            self.keeper.mind,
            checked_advice(infos["advice"], self.task, len(obs)) if "advice" in infos else NONE,
        )
        mind.perceive(obs, self._actions, first)
        is_told = (advice != NONE) & (self.rng.uniforms(Purpose.ACCEPTANCE, obs.shape[1]) < self._p_accept)
        orders = np.where(is_told, advice, np.where(first[:, None], NONE, self._orders))
        aims = orders.clip(0)
        mind.adopt(aims, is_told)
        self.taken_over = (orders != NONE) & np.take_along_axis(mind.sensible_intents(), aims[..., None], 2)[..., 0]
        self._orders = np.where(self.taken_over, orders, NONE)
        self._labels = np.where(self.taken_over, orders, intents_of(self.inner_teams[0], infos.get("intent", NONE)))
        self._count()
        self._actions = np.where(self.taken_over, self.rng.choose(Purpose.ACTION, self.policy(aims)), self._proposed)
        return self._actions.copy()

    def _count(self) -> None:
        episodes = self.rng.clock[:, EPISODE]
        if (most := episodes.max()) >= len(self._counts):
            self._counts = np.pad(self._counts, ((0, most + 1), (0, 0)))
        self._counts[episodes] += self.taken_over

    def _without_advice(self, obs: Any, infos: Any) -> tuple[Any, Any]:
        """Return what an env with no coach would have given."""
        if isinstance(obs, Mapping):
            pairs = {agent: self._without_advice(obs[agent], infos[agent]) for agent in obs}
            return {agent: pairs[agent][0] for agent in obs}, {agent: pairs[agent][1] for agent in obs}
        obs = np.array(obs)
        if obs.shape[-1:] != (size := self.task.observation_size,):
            raise InputError(f"members of {self.task.name} take observations of size {size}, not of shape {obs.shape}")
        obs[..., self.task.blocks["advice"]] = 0
        return obs, {key: value for key, value in infos.items() if key not in ("advice", "intervention_cost")}


def heeding(team: Team, task: TaskLike, *, p_accept: PerMember = 1.0) -> HeedingTeam:
    """Make a team that knows nothing of advice follow it, with no retraining.

    `team` is asked at every step, and never sees any advice. When a seat is advised, the task's scripted member, at
    temperature 0, plays it until that sub-task ends or other advice comes, and then hands it back.

    Args:
        team: any team: neural, stateful or scripted.
        task: a task that has scripted members, a built-in name or a layout.
        p_accept: the probability that a seat takes advice: one number, or one for each.

    Returns:
        A team. Its `steps_taken_over(episodes)` counts the steps [E, A] that `team` did not play.

    Raises:
        InputError: if `team` is no team, or the task has no scripted members.
    """
    return HeedingTeam(team, task, p_accept)
