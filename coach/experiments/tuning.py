"""Choosing delta and theta by simulating the learned model alone."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from coach import CoachWrapper, Evaluation, LearnedTeam, Model, evaluate
from coach.advising.settings import settings_for
from coach.advising.strategies import default_strategy, make_decider
from coach.experiments.workers import run_all
from teamenvs import InputError
from teamenvs.common.errors import check_choice, check_count
from teamenvs.data.sharing import batch_for
from teamenvs.task import with_rules

TUNABLE = ("value", "hedge", "plan", "search", "fitted", "critic", "rule")
WITH_CERTAINTY = ("value", "rule")
THETAS = (0.3, 0.5, 0.7, 0.9)
_RUNGS = 8


class Candidate(NamedTuple):
    """Arguments of `CoachWrapper`. Those that a strategy does not read have their defaults."""

    certainty: str = "mode"
    delta: float = 0.0
    theta: float = 0.5


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. Scores are those of `Evaluation.summary`, for the learned team.

    Attributes:
        best: the `certainty`, `delta` and `theta` to give `CoachWrapper`.
        score: of the best, on fresh episodes: the ones that chose it flatter it.
        uncoached: the score with no advice.
        tried: the score of every candidate.
    """

    best: Candidate
    score: dict[str, float]
    uncoached: dict[str, float]
    tried: dict[Candidate, dict[str, float]]


def tune(
    model: Model,
    strategy: str | None = None,
    *,
    deltas: Sequence[float] = (),
    thetas: Sequence[float] = (),
    episodes: int = 1000,
    seed: int = 0,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
    **settings: Any,
) -> Tuning:
    """Choose a strategy's certainty, delta and theta by grid search, simulating the learned model alone.

    All candidates play on common random numbers.

    Args:
        model: the team model, which also stands in for the team.
        strategy: `value`, `hedge`, `plan`, `search`, `fitted`, `critic` or `rule`. None is the default, or `value` for
            `hedge`.
        deltas: those to try. By default a ladder up to twice the spread of uncoached rewards.
        thetas: those to try for the `confidence` certainty.
        episodes: for each candidate.
        seed: decides them.
        jobs: how many processes to use.
        scheduler: the address of a Dask scheduler to use instead.
        progress: is told how many candidates are done, and of how many.
        **settings: `CoachWrapper`'s `cost`, `p_accept`, `first_step`, `advisable` and limits.
            With no `p_accept`, the team listens as the model has learned.
    """
    with_rules(model.task, "tune")
    strategy = strategy_to_tune(model, strategy)
    check_count("episodes", episodes)
    if len(deltas) and strategy == "rule":
        raise InputError("the rule strategy has no delta")
    if len(thetas) and strategy not in WITH_CERTAINTY:
        raise InputError(f"the {strategy} strategy has no theta")
    thetas = thetas if len(thetas) else THETAS
    for delta, theta in product(deltas if len(deltas) else [0.0], thetas):
        make_decider(model, strategy, settings_for(model, strategy, delta=delta, theta=theta, **settings))

    def simulate(name: str, seed: int, candidate: Candidate) -> Evaluation:
        batch = batch_for(model.task, episodes)
        env = CoachWrapper(batch, model, name, **settings, **candidate._asdict())
        return evaluate(env, LearnedTeam(model, batch, settings.get("p_accept")), episodes, seed)

    uncoached = simulate("none", seed + 1, Candidate())
    candidates = _candidates(strategy, deltas if len(deltas) else delta_ladder(uncoached.reward), thetas)
    scores = {}
    if progress:
        progress(0, len(candidates))
    # Only the summary travels back from a worker.
    with closing(run_all(lambda each: simulate(strategy, seed, each).summary(), candidates, jobs, scheduler)) as done:
        for index, summary in done:
            scores[candidates[index]] = summary
            if progress:
                progress(len(scores), len(candidates))
    tried = {candidate: scores[candidate] for candidate in candidates}
    best = max(tried, key=lambda candidate: merit(tried[candidate]))
    return Tuning(best, simulate(strategy, seed + 1, best).summary(), uncoached.summary(), tried)


def strategy_to_tune(model: Model, strategy: str | None) -> str:
    if strategy is None:
        strategy = default_strategy(model).replace("hedge", "value")  # Of those with a table, it has more to tune.
    return check_choice("strategy to tune", strategy, TUNABLE)


def merit(summary: dict[str, float]) -> tuple[float, float]:
    """What tuning maximises: the objective, and between equals, silence."""
    return summary["objective"], -summary["interventions"]


def delta_ladder(rewards: np.ndarray) -> list[float]:
    """Return 0 and rungs of 1, 2, 5, 10, ..., up to the first past twice the spread of uncoached `rewards`."""
    reach = 2 * float(rewards.std()) or 1.0
    decade = math.floor(math.log10(reach))
    rungs = [float(f"{digit}e{power}") for power in range(decade - 3, decade + 2) for digit in (1, 2, 5)]
    return [0.0, *rungs[: int(np.searchsorted(rungs, reach)) + 1][-_RUNGS:]]


def _candidates(strategy: str, deltas: Sequence[float], thetas: Sequence[float]) -> list[Candidate]:
    doubts = [("mode", 0.5)]
    if strategy in WITH_CERTAINTY:
        doubts += [("expectation", 0.5), *(("confidence", theta) for theta in thetas)]
    pairs = product(doubts, [0.0] if strategy == "rule" else deltas)
    return list(dict.fromkeys(Candidate(certainty, float(delta), float(theta)) for (certainty, theta), delta in pairs))
