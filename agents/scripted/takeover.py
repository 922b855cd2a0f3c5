"""Making any team coachable: an advised action is played for a step, and an advised intent for as long as it lasts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from agents.scripted.team import PerMember, ScriptedTeam
from teamenvs import ExternalTask, Task, Team, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_indices
from teamenvs.common.errors import InputError, check_count, check_per_member
from teamenvs.common.rng import EPISODE, Purpose
from teamenvs.seating import numbered_agents
from teamenvs.task import NONE
from teamenvs.teams import SeededTeam, check_infos, check_is_team, checked_advice, seat_actions, seat_team

Controller = Callable[[Any, int], Any]


class HeedingTeam(SeededTeam):
    """What `heeding` returns.

    Attributes:
        taken_over: the seats [N, A] that the inner team did not play in the latest step.
    """

    fixed_settings = ("p_accept", "controller")

    def __init__(
        self, team: Team, task: Task | ExternalTask, p_accept: PerMember, controller: Controller | None
    ) -> None:
        super().__init__()
        self.task, self.inner_teams, self._controller = task, (check_is_team(team),), controller
        self._p_accept = check_per_member("p_accept", p_accept, task.num_agents)
        if isinstance(task, ExternalTask):
            self._agents, self._starts = task.agents, [int(space.start) for space in task.action_spaces.values()]
        else:
            self._agents, self._starts = numbered_agents(task.num_agents), [0] * task.num_agents
        seat_team(team, self._agents)
        self._script: ScriptedTeam | None = None
        nothing: np.ndarray = np.zeros((0, task.num_agents), np.int64)
        self._orders = self._counts = self._actions = nothing
        self._shown: Any = None
        self.taken_over = self._orders != NONE

    @property
    def intents(self) -> Any:
        """The advice that a seat is carrying out, and elsewhere the inner team's intent, or -1."""
        own = getattr(self.inner_teams[0], "intents", None)
        own = self._shown if own is None else own
        if self._orders.max(initial=NONE) == NONE and own is not None:
            return own
        if isinstance(own, Mapping):
            orders = zip(self._agents, self._orders[0].tolist(), strict=True)
            return {agent: own.get(agent) if order == NONE else order for agent, order in orders}
        return self._orders if own is None else np.where(self._orders == NONE, own, self._orders)

    def steps_taken_over(self, episodes: int) -> np.ndarray:
        """Return how many steps [E, A] of each seat were taken over, in the first `episodes` since the last seed.

        In somebody else's env every episode has a seed of its own, so see `Evaluation.replaced` instead.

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
        check_infos(infos)
        proposed = self.inner_teams[0].act(*self._without_advice(obs, infos))
        if not isinstance(obs, Mapping):
            return self._choose(obs, infos, seat_actions(proposed, obs))
        if not isinstance(proposed, Mapping):
            raise InputError(f"a team must answer with an action for each of {list(obs)}, not {proposed!r}")
        rows: list[Any] = [infos.get(agent, {}) if agent in obs else {} for agent in self._agents]
        others = () if isinstance(self.task, ExternalTask) else ("intent", "first")
        keys = {key for row in rows for key in (*self._coachs_keys(row), *others) if key in row}
        columns = {key: np.array([[row.get(key, NONE) for row in rows]]) for key in keys}
        columns["first"] = columns.get("first", np.zeros((1, 1), bool))[:, 0]
        own = [proposed.get(agent, NONE) for agent in self._agents]
        own = [np.asarray(action).item() for action in own]
        actions = self._choose([[obs.get(agent) for agent in self._agents]], columns, np.array([own]))
        return {**proposed, **{self._agents[a]: actions.item(a) for a in np.flatnonzero(self.taken_over)}}

    def _choose(self, obs: Any, infos: Mapping[str, Any], actions: np.ndarray) -> np.ndarray:
        size, members = actions.shape
        first, self._shown = self.tick(infos, size), infos.get("intent")
        if len(self._orders) != size or "advice" not in infos:
            self._orders = np.full(actions.shape, NONE)
        takes = self._p_accept.min() == 1 or self.rng.uniforms(Purpose.ACCEPTANCE, members) < self._p_accept

        if "advice" in infos:
            advice = checked_advice(infos["advice"], self.task, size)
            is_told = (advice != NONE) & takes
            self._orders = np.where(is_told, advice, np.where(first[:, None], NONE, self._orders))
            actions = (
                self._by_controller(obs, actions) if self._controller else self._by_script(obs, actions, first, is_told)
            )
        self.taken_over = self._orders != NONE
        if "advised_action" in infos:
            told = checked_indices(
                "advised_action", infos["advised_action"], actions.shape, len(self.task.actions), NONE
            )
            is_told = (told != NONE) & takes
            actions, self.taken_over = np.where(is_told, told + self._starts, actions), self.taken_over | is_told

        episodes = self.rng.clock[:, EPISODE]
        if (most := episodes.max()) >= len(self._counts):
            self._counts = np.pad(self._counts, ((0, most + 1), (0, 0)))
        self._counts[episodes] += self.taken_over
        self._actions = actions
        return actions.copy()

    def _by_controller(self, obs: Any, actions: np.ndarray) -> np.ndarray:
        assert self._controller
        actions = actions.copy()
        for env, seat in np.argwhere(self._orders != NONE).tolist():
            seen = obs[env][seat]  # None for a member who has left.
            if seen is None or (action := self._controller(seen, self._orders.item(env, seat))) is None:
                self._orders[env, seat] = NONE
            else:
                least, most = self._starts[seat], self._starts[seat] + len(self.task.actions) - 1
                actions[env, seat] = check_count("the controller's action", np.asarray(action).item(), least, most)
        return actions

    def _by_script(self, obs: Any, actions: np.ndarray, first: np.ndarray, is_told: np.ndarray) -> np.ndarray:
        if isinstance(self.task, ExternalTask):
            raise InputError("in somebody else's env, an advised intent needs heeding(team, task, controller=...)")
        script = self._script = self._script or ScriptedTeam(self.task, temperature=0.0)
        if len(script.intents) != len(actions):
            script.keeper.begin(len(actions))
        mind, aims = script.keeper.mind, self._orders.clip(0)
        before = self._actions if len(self._actions) == len(actions) else np.zeros_like(actions)
        mind.perceive(np.ascontiguousarray(obs, np.float32), before.astype(np.int64, copy=False), first)
        mind.adopt(aims, is_told)
        self._orders[~np.take_along_axis(mind.sensible_intents(), aims[..., None], 2)[..., 0].astype(bool)] = NONE
        return np.where(self._orders == NONE, actions, self.rng.choose(Purpose.ACTION, script.policy(aims)))

    def _without_advice(self, obs: Any, infos: Any) -> tuple[Any, Any]:
        """Return what an env with no coach would have given."""
        if isinstance(obs, Mapping):
            pairs = {agent: self._unadvised(obs[agent], infos.get(agent, {})) for agent in obs}
            return {agent: pairs[agent][0] for agent in obs}, {**infos, **{agent: pairs[agent][1] for agent in obs}}
        return self._unadvised(obs, infos)

    def _unadvised(self, obs: Any, infos: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        if "advice" in infos and isinstance(task := self.task, Task):
            obs = np.array(obs)
            if obs.shape[-1:] != (size := task.observation_size,):
                raise InputError(f"members of {task.name} take observations of size {size}, not of shape {obs.shape}")
            obs[..., task.blocks["advice"]] = 0
        hidden = self._coachs_keys(infos)
        return obs, {key: value for key, value in infos.items() if key not in hidden}

    def _coachs_keys(self, infos: Mapping[str, Any]) -> tuple[str, ...]:
        """Somebody else's env may have an `advice` of its own, which means anything."""
        is_ours = isinstance(self.task, Task) or ("intervention_cost" in infos and "advised_action" not in infos)
        return "advised_action", "intervention_cost", *["advice"] * is_ours


def heeding(
    team: Team, task: TaskLike | ExternalTask, *, p_accept: PerMember = 1.0, controller: Controller | None = None
) -> HeedingTeam:
    """Make a team that knows nothing of advice follow it, with no retraining.

    `team` is asked at every step, and never sees any advice. An advised action is played in place of its own, for that
    step. An advised intent hands the seat to `controller`, or else to the task's scripted member at temperature 0,
    until that sub-task ends or other advice comes.

    Args:
        team: any team: neural, stateful or scripted.
        task: a task, a built-in name, a layout or an `ExternalTask`.
        p_accept: the probability that a seat takes advice: one number, or one for each.
        controller: `(observation, intent) -> action`, for one member and the index of an intent. It returns None to
            hand the seat back.

    Returns:
        A team. `coach.evaluate` reports the share of its decisions that advice `replaced`.

    Raises:
        InputError: if `team` is no team. In play, for an advised intent with no controller and no scripted members.
    """
    if not (controller is None or callable(controller)):
        raise InputError(f"controller must be a function (observation, intent) -> action, not {controller!r}")
    return HeedingTeam(team, task if isinstance(task, ExternalTask) else load_task(task), p_accept, controller)
