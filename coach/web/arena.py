"""A task made ready for a person to play, and one game of it in memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import agents
import coach
import teamenvs
from coach.advising.settings import make_settings
from coach.advising.strategies import default_strategy, make_decider
from coach.values.interface import Decide, Settings, View
from coach.web.presenters import presenter_for
from teamenvs.common.errors import check_count, check_number
from teamenvs.task import NONE, Task

INFER = "infer"


class Coaching(NamedTuple):
    """None is the task's default."""

    strategy: str | None = None
    accept: float | str | None = None  # How often the person is assumed to take advice, or INFER, the default.
    cost: float | None = None
    delta: float | None = None


class Arena:
    """A task, the person's seat and the coach's settings. Coached games also need a `model`."""

    model: coach.Model

    def __init__(self, task: Task, seat: int, coaching: Coaching) -> None:
        self.task = task
        self.seat = check_count("seat", seat, 0, task.num_agents - 1)
        self.presenter = presenter_for(task, seat)
        self._coaching = coaching
        self.p_accept: list[float | None] = [1.0] * task.num_agents
        self.p_accept[seat] = (
            None if coaching.accept in (None, INFER) else check_number("accept", coaching.accept, 0, 1)
        )
        self.cost = make_settings(task, coaching.strategy or "none", coaching.cost, delta=coaching.delta).cost

    @property
    def strategy(self) -> str:
        return self._coaching.strategy or default_strategy(self.model)

    @property
    def delta(self) -> float:
        return make_settings(self.task, self.strategy, delta=self._coaching.delta).delta

    @property
    def coaching(self) -> Coaching:
        """With the defaults filled in."""
        accept = self.p_accept[self.seat]
        return Coaching(self.strategy, INFER if accept is None else accept, self.cost, self.delta)

    def score(self, reward: float, interventions: int) -> float:
        return self.presenter.base_score + reward - self.cost * interventions

    def advise(self, model: coach.Model, settings: Settings) -> Decide:
        """The chosen strategy, except that it never sends the person after what is already done.

        Teammates are then advised only if that would turn them to something else, so nobody pays for nothing.
        """
        decide, is_moot = make_decider(model, self.strategy, settings), self.presenter.is_moot

        def decide_sensibly(view: View) -> tuple[np.ndarray, np.ndarray]:
            advice, gain = decide(view)
            given, state = advice[0], view.state[0]
            if given[self.seat] != NONE and is_moot(given[self.seat], self.seat, state):
                for agent, intent in enumerate(given):
                    if intent != NONE and (is_moot(intent, agent, state) or intent == view.belief[0, agent].argmax()):
                        given[agent] = NONE
            return advice, gain

        return decide_sensibly

    def scripted_model(self) -> coach.Model:
        return coach.fit(teamenvs.record(self.task, agents.scripted_team(self.task)))

    def warm_up(self, is_coached: bool) -> None:
        """Solve the plans and compile the kernels now, so that nobody waits for them in a game."""
        game = Game(self, 0, is_coached)
        game.play(game.propose()[0])


class Game:
    """An episode beside scripted teammates. Its seed and the actions played decide all of it."""

    def __init__(self, arena: Arena, seed: int, is_coached: bool, max_cycles: int | None = None) -> None:
        self._env: Any = teamenvs.TeamEnv(arena.task, max_cycles=max_cycles)
        self._world, self._agents = self._env.world, self._env.possible_agents
        if is_coached:
            self._env = coach.CoachWrapper(
                self._env, arena.model, arena.advise, cost=arena.cost, delta=arena.delta, p_accept=arena.p_accept
            )
        self._team = agents.scripted_team(arena.task)
        self._obs, self._infos = self._env.reset(seed=seed)
        self._team.reset(seed)

    @property
    def step(self) -> int:
        return int(self._world.steps[0])

    @property
    def state(self) -> np.ndarray:
        return self._world.states[0].copy()

    @property
    def advice(self) -> list[int]:
        return [self._infos[agent].get("advice", NONE) for agent in self._agents]

    @property
    def is_over(self) -> bool:
        return not self._env.agents

    def allows(self, seat: int, action: int) -> bool:
        return bool(self._infos[self._agents[seat]]["action_mask"][action])

    def propose(self, order: int | None = None) -> tuple[list[int], list[int]]:
        """Return the script's action and intent for every seat. Call it once a step. An `order` acts as advice."""
        infos = self._infos if order is None else {agent: {"advice": order} for agent in self._agents}
        return list(self._team.act(self._obs, infos).values()), self._team.intents[0].tolist()

    def play(self, actions: Sequence[int]) -> float:
        """Return the task's reward."""
        self._obs, _, _, _, self._infos = self._env.step(dict(zip(self._agents, actions, strict=True)))
        return self._infos[self._agents[0]]["task_reward"]
