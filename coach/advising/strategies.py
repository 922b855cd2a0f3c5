"""Choosing a strategy, and checking its settings."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from coach.advising.contract import CERTAINTIES, Decide, Settings, Strategy
from coach.advising.published import Always, Once, Rule, Silence, Value
from coach.model import Model
from coach.values.critic import CriticValues
from coach.values.interface import Values, View
from coach.values.plan import ExactValues
from teamenvs import ExternalTask, InputError, Task, TeamSpec
from teamenvs._core.errors import check_choice, check_count, check_number, check_per_member
from teamenvs.tabular import check_size
from teamenvs.task import NONE, with_rules


def when_it_pays(kind: type[Values], model: Model, settings: Settings) -> Decide:
    """Give the best advice whenever it beats silence by more than cost + delta."""
    price = settings.cost + settings.delta
    return partial(kind(model, price, settings.p_accept, settings.advisable).best_advice, price)


_NEED_THE_TABLE = ("plan", "value", "once", "always")
STRATEGIES: dict[str, Callable[[Model, Settings], Decide]] = {
    "plan": partial(when_it_pays, ExactValues),
    "critic": partial(when_it_pays, CriticValues),
    "value": Value,
    "rule": Rule,
    "once": Once,
    "always": Always,
    "none": Silence,
}


def default_strategy(model: Model) -> str:
    """A fixed rule. With no rules to plan by, only a critic can say what advice is worth."""
    return "critic" if model.trained_critic or not isinstance(model.task, Task) else "plan"


def make_settings(
    task: TeamSpec,
    strategy: Strategy,
    cost: float | None = None,
    p_accept: float | Sequence[float] = 1.0,
    delta: float | None = None,
    theta: float = 0.5,
    certainty: str = "mode",
    first_step: int = 0,
    advisable: Iterable[int | str] | None = None,
) -> Settings:
    if not callable(strategy):
        check_choice("strategy", strategy, STRATEGIES)
    if delta is None:
        delta = task.default_deltas.get(strategy, 0.0) if isinstance(strategy, str) else 0.0
    return Settings(
        cost=check_number("cost", task.advice_cost if cost is None else cost, least=0),
        delta=check_number("delta", delta),
        theta=check_number("theta", theta, 0, 1),
        certainty=check_choice("certainty", certainty, CERTAINTIES),
        first_step=check_count("first_step", first_step, least=0),
        p_accept=check_per_member("p_accept", p_accept, task.num_agents),
        advisable=_advisable_flags(task, advisable),
    )


def make_decider(model: Model, strategy: Strategy, settings: Settings) -> Decide:
    if isinstance(strategy, str):
        if strategy in _NEED_THE_TABLE:  # They solve it on first use, but refuse now.
            check_size(with_rules(model.task, f"the {strategy} strategy"))
        return STRATEGIES[strategy](model, settings)
    return _Guarded(strategy(model, settings), settings)


class _Guarded:
    """Keeps a user's strategy from changing the coach's arrays, and its mistakes from reaching the kernels."""

    def __init__(self, decide: Decide, settings: Settings) -> None:
        if not callable(decide):
            raise InputError(f"a strategy is (model, settings) -> decide, and this one returned {decide!r}")
        self._decide, self._advisable = decide, settings.advisable

    def __call__(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        answer = self._decide(view.copy())
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise InputError("decide(view) must return a pair: advice[N, A] and gain[N]")
        advice, gain = np.asarray(answer[0]), np.array(answer[1], np.float64)
        size, members, intents = view.belief.shape
        if advice.shape != (size, members) or gain.shape != (size,):
            raise InputError(
                f"decide(view) must return advice of shape {(size, members)} and gain of shape {(size,)}, "
                f"not {advice.shape} and {gain.shape}"
            )
        if advice.dtype.kind not in "iu" or advice.min() < NONE or advice.max() >= intents:
            raise InputError(f"advice must be integers: -1 for none, or an intent from 0 to {intents - 1}")
        return np.where(self._advisable, advice.astype(np.int64, "C"), NONE), gain


def _advisable_flags(task: TeamSpec, advisable: Iterable[int | str] | None) -> np.ndarray:
    agents = task.agent_names if isinstance(task, ExternalTask) else [f"agent_{a}" for a in range(task.num_agents)]
    by_index = dict(enumerate(agents))
    if advisable is None:
        return np.ones(len(agents), bool)
    members: Any = [advisable] if isinstance(advisable, str) or not np.iterable(advisable) else advisable
    names = [member if isinstance(member, str) else by_index.get(member, f"agent_{member}") for member in members]
    if not names:
        raise InputError("advisable lists no member; for a coach that never advises, use the strategy 'none'")
    return np.isin(agents, [check_choice("advisable member", name, agents) for name in names])
