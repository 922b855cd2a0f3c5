"""The coach, as a wrapper around an environment."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from coach.advising.coach import Coach
from coach.advising.settings import make_coach
from coach.advising.strategies import Strategy
from coach.learning.acceptance import PAccept
from coach.learning.behaviour import task_of
from coach.model import Model
from coach.values.interface import Settings
from coach.values.sensor import Sensor
from teamenvs import ExternalTask, VecEnv, Wrapper
from teamenvs.common.threads import is_built_in
from teamenvs.envs.external import ExternalEnv


class Decision(NamedTuple):
    """Why the coach did what it did. A single env's has no N axis.

    Attributes:
        belief: what it believed [N, A, X], before its advice.
        advice: what it decided [N, A], with -1 for none. With a `delay`, members hear that later.
        gain: the task reward [N] that its best advice was expected to add, whether or not it was given.
    """

    belief: np.ndarray
    advice: np.ndarray
    gain: np.ndarray


class CoachWrapper(Wrapper):
    """Watches a parallel env or a batch, and decides on reset and after each step but the last whether to advise.

    Advice appears in the `advice` block of the observation, and in infos as an intent's index or -1. Its cost,
    which infos hold as `intervention_cost`, comes off the next step's reward; `task_reward` is untouched. Members
    may ignore it, and the coach works out who does, unless it is told `p_accept`.

    Args:
        env: a `parallel_env()` or a `make_vec()` batch, bare or wrapped. For a model of an `ExternalTask`, an env
            from its `make_env`: advice is then only in infos, and its cost is shared out among the agents' rewards.
        model: a model of the team, learned on the same world. The coach plans for the env's task's horizon, or for a
            longer `max_cycles`.
        strategy: `hedge`, `plan`, `search`, `fitted`, `critic`, `value`, `rule`, `dispatcher`, `once`, `always`,
            `none`, or `(model, settings) -> decide`. None is `critic` for a model from `coach.train`; `search` for a
            task that describes its sub-tasks, and has no small table or over 128 joint intents; `fitted` for any
            other that it can serve, if the table would pass 4 GB; and otherwise `hedge`.
        cost: of an intervention. None is that at which the model's critic was trained, or else the task's.
        member_cost: of each member that is addressed, on top of `cost`. None is the critic's, or else 0.
        budget: the most interventions in an episode. The coach keeps them for when they are worth most.
        delay: advice arrives this many steps after it is decided and paid for. The coach plans for that step.
        sensor: a `coach.Sensor`, through which the coach sees the members. None shows it everything.
        p_accept: how often members are assumed to take advice: one number, or one for each member. None, for
            the team or for a member, is inferred in each episode, starting from what the model has seen of advice.
        delta: the further gain that advice must promise. None is the task's default for the strategy.
        theta: the threshold of the `confidence` certainty.
        certainty: how `value` and `rule` treat doubt: `mode`, `confidence` or `expectation`.
        first_step: the first step at which advice may be given.
        advisable: the members who can be advised, by index or name. None is all.

    Raises:
        InputError: for a model of another task, or a setting that is out of range.
        TooBigError: if the strategy needs the task's table, and that would pass the memory limit.
    """

    fixed_settings = ("model", "strategy", *Settings.__dataclass_fields__)
    takes_external = True

    def __init__(
        self,
        env: Any,
        model: Model,
        strategy: Strategy | None = None,
        *,
        cost: float | None = None,
        member_cost: float | None = None,
        budget: int | None = None,
        delay: int | None = None,
        sensor: Sensor | None = None,
        p_accept: PAccept = None,
        delta: float | None = None,
        theta: float = 0.5,
        certainty: str = "mode",
        first_step: int = 0,
        advisable: Iterable[int | str] | None = None,
    ) -> None:
        if isinstance(task := task_of(model), ExternalTask) and not hasattr(env, "external_adapter"):
            env = ExternalEnv(env, task)
        super().__init__(env)
        self.claim("advice", "intent")
        self._strategy = strategy
        self._coach = make_coach(
            self.world, model, strategy, cost=cost, member_cost=member_cost, budget=budget, delay=delay, sensor=sensor,
            p_accept=p_accept, delta=delta, theta=theta, certainty=certainty, first_step=first_step,
            advisable=advisable,
        )  # fmt: skip

    @property
    def model(self) -> Model:
        """The model. Like the settings, it is fixed: for another, make another wrapper."""
        return self._coach.model

    @property
    def settings(self) -> Settings:
        """The arguments, checked, with the task's defaults filled in."""
        return self._coach.settings

    @property
    def cost(self) -> float:
        """What an intervention costs."""
        return self._coach.settings.cost

    @property
    def belief(self) -> np.ndarray:
        """The filter, advice included: [A, X], or [N, A, X] for a batch."""
        return self._copy(self._coach.view.belief)

    @property
    def acceptance(self) -> np.ndarray:
        """The probability that each member would take advice now: [A], or [N, A] for a batch."""
        acceptance = self._coach.view.acceptance
        return self._copy(np.tile(self.settings.p_accept, (self.world.size, 1)) if acceptance is None else acceptance)

    @property
    def decision(self) -> Decision:
        """The latest decision."""
        coach = self._coach
        belief = coach.filter.belief_before_advice if coach.filter else coach.view.belief
        return Decision(*map(self._copy, (belief, *coach.latest)))

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self.after_step(obs, infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        coach = self._coach
        world = coach.world
        coach.see()
        said = coach.say(coach.decide())
        key, heard = ("advice", said.intents) if coach.filter else ("advised_action", said.actions)
        self.env_adapter.announce(key, heard, coach.settings.cost, obs, infos)
        return None if world.last.advice is world.silence else -world.last.advice.cost

    def for_threads(self) -> Callable[[VecEnv], "CoachWrapper"] | None:
        """Return what coaches another batch likewise, unless this one holds any user's code. `evaluate` uses it."""
        parts = type(self), self.model, self.settings.sensor or Sensor
        if not (all(map(is_built_in, parts)) and type(self.env) is VecEnv and isinstance(self._strategy, str | None)):
            return None
        return lambda batch: CoachWrapper._around(copy.copy(self), batch)

    def _around(self, batch: VecEnv) -> Self:
        super().__init__(batch)
        self._coach = Coach(batch.world, self.model, self._coach.strategy, self.settings)
        return self

    def _copy(self, values: np.ndarray) -> np.ndarray:
        return (values if self.batched else values[0]).copy()
