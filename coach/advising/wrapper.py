"""The coach, as a wrapper around an environment."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from coach.advising.adviser import Adviser
from coach.advising.contract import Settings, Strategy
from coach.advising.strategies import default_strategy, make_settings
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import task_of
from coach.model import Model, model_for
from teamenvs import ExternalTask
from teamenvs.common.threads import is_built_in
from teamenvs.envs.external import ExternalEnv, external_world_of
from teamenvs.envs.vector import VecEnv
from teamenvs.envs.wrapper import Wrapper


class Decision(NamedTuple):
    """Why the coach did what it did. A single env's has no N axis.

    Attributes:
        belief: what it believed [N, A, X], before its advice.
        advice: [N, A], with -1 for none.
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
        strategy: `hedge`, `plan`, `search`, `critic`, `value`, `rule`, `dispatcher`, `once`, `always`, `none`, or
            `(model, settings) -> decide`. None is `critic` for a model from `coach.train`; `search` for a task that
            describes its sub-tasks, and has no small table or over 128 joint intents; and otherwise `hedge`.
        cost: of an intervention. None is the task's default.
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

    _fixed = ("model", "strategy", "cost", "p_accept", "delta", "theta", "certainty", "first_step", "advisable")
    _takes_external = True

    def __init__(
        self,
        env: Any,
        model: Model,
        strategy: Strategy | None = None,
        *,
        cost: float | None = None,
        p_accept: PAccept = None,
        delta: float | None = None,
        theta: float = 0.5,
        certainty: str = "mode",
        first_step: int = 0,
        advisable: Iterable[int | str] | None = None,
    ) -> None:
        if isinstance(task := task_of(model), ExternalTask) and not external_world_of(env):
            env = ExternalEnv(env, task)
        super().__init__(env)
        self.claim("advice", "intent")
        model = model_for(model, self.task, self.max_cycles)
        strategy = default_strategy(model) if strategy is None else strategy
        expected = acceptance_prior(model, p_accept).likeliest.tolist()
        settings = make_settings(self.task, strategy, cost, expected, delta, theta, certainty, first_step, advisable)
        self._adviser, self._p_accept = Adviser(model, self.world, strategy, settings, p_accept), copy.copy(p_accept)
        self._costs = np.full(self.world.size, self.cost)

    @property
    def model(self) -> Model:
        """The model. Like the settings, it is fixed: for another, make another wrapper."""
        return self._adviser.model

    @property
    def settings(self) -> Settings:
        """The arguments, checked, with the task's defaults filled in."""
        return self._adviser.settings

    @property
    def cost(self) -> float:
        """What an intervention costs."""
        return self._adviser.settings.cost

    @property
    def belief(self) -> np.ndarray:
        """The filter, advice included: [A, X], or [N, A, X] for a batch."""
        return self._copy(self._adviser.belief)

    @property
    def acceptance(self) -> np.ndarray:
        """The probability that each member would take advice now: [A], or [N, A] for a batch."""
        return self._copy(self._adviser.acceptance)

    @property
    def decision(self) -> Decision:
        """The latest decision."""
        return Decision(*map(self._copy, (self._adviser.belief_before_advice, *self._adviser.latest)))

    def after_reset(self, seed: int | None, obs: Any, infos: Any) -> None:
        self._announce(self._adviser.take_turn(True), obs, infos)

    def after_step(self, obs: Any, infos: Any) -> np.ndarray | None:
        adviser = self._adviser
        charge = adviser.charge()
        self._announce(adviser.take_turn(self.batched or bool(self.env.agents)), obs, infos)
        return charge

    def _twin(self, size: int) -> "CoachWrapper | None":
        """Return another like it, for a thread of `record`."""
        model, strategy, settings = self.model, self._adviser.strategy, self.settings
        is_known = type(self.env) is VecEnv and isinstance(strategy, str) and is_built_in(model)
        if not (is_known and (env := self.env._twin(size))):
            return None
        as_given: dict[str, Any] = {"p_accept": self._p_accept, "advisable": np.flatnonzero(settings.advisable)}
        return CoachWrapper(env, model, strategy, **(vars(settings) | as_given))

    def _announce(self, advice: np.ndarray, obs: Any, infos: Any) -> None:
        self.show("advice", advice, obs, infos)
        self.report("intervention_cost", self._costs, infos)

    def _copy(self, values: np.ndarray) -> np.ndarray:
        return (values if self.batched else values[0]).copy()
