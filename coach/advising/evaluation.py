"""Scoring a team, coached or not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from coach.advising.wrapper import CoachWrapper
from teamenvs import Episodes, ExternalTask, InputError, Team
from teamenvs.common.statistics import half_width
from teamenvs.data.recording import play
from teamenvs.task import NONE
from teamenvs.teams import all_teams

if TYPE_CHECKING:
    import pandas as pd

_SCORES = ("reward", "interventions", "messages", "replaced", "objective")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A team's scores, with one entry for each of E episodes.

    Attributes:
        reward: the task's own reward [E], never shaped.
        interventions: the steps [E] at which anybody was advised.
        objective: J [E]: the reward, less all that was paid for advice.
        episodes: what was played.
        messages: how many times [E] a member was addressed. By default, those that `episodes` show.
        is_heeding: whether the team was wrapped in `agents.heeding`, which labels all the advice that it plays out.
    """

    reward: np.ndarray
    interventions: np.ndarray
    objective: np.ndarray
    episodes: Episodes
    messages: np.ndarray = None  # type: ignore[assignment]
    is_heeding: bool = False

    def __post_init__(self) -> None:
        if self.messages is None:
            heard = (self.episodes.advice != NONE) | (self.episodes.advised_actions != NONE)
            vars(self)["messages"] = self.episodes.totals(heard.sum(axis=1)).astype(np.int64)

    @cached_property
    def replaced(self) -> np.ndarray:
        """The share [E] of the members' decisions that were the coach's, and not their own.

        It counts each advised action that was played, and each step that a member spent on an advised intent. It is
        NaN where a team that reports no intents was advised one.
        """
        played = self.episodes
        is_replaced = (played.advised_actions != NONE) & (played.advised_actions == played.actions)
        is_unknown = np.zeros(len(played), bool)
        if (is_told := played.advice != NONE).any():
            rows, intents = np.arange(len(is_told))[:, None], played.intents
            taken = np.maximum.accumulate(np.where(is_told & (intents == played.advice), rows, NONE))
            changed = np.maximum.accumulate(np.where(intents != np.roll(intents, 1, axis=0), rows, 0))
            is_replaced |= (taken >= changed) & played.acted
            is_unknown = (played.totals((is_told & (intents == NONE)).any(axis=1)) > 0) & (not self.is_heeding)
        decisions = np.maximum(played.totals(played.acted.sum(axis=1)), 1)
        return np.where(is_unknown, np.nan, played.totals(is_replaced.sum(axis=1)) / decisions)

    def summary(self) -> dict[str, float]:
        """Each mean and, as `NAME_ci95`, the half-width of its 95% interval (NaN for one episode)."""
        return summary_of({name: getattr(self, name) for name in _SCORES})

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each episode: its `episode` id, its `steps` and its scores."""
        import pandas as pd

        scores = {name: getattr(self, name) for name in _SCORES}
        return pd.DataFrame({"episode": self.episodes.ids, "steps": self.episodes.lengths, **scores})

    def __repr__(self) -> str:
        figures = self.summary()
        scores = ", ".join(f"{name} {figures[name]:.3f} +- {figures[f'{name}_ci95']:.3f}" for name in _SCORES)
        return f"<Evaluation of {len(self.episodes):,} episodes of {self.episodes.task.name}: {scores}>"


def compare(evaluation: Evaluation, baseline: Evaluation) -> dict[str, float]:
    """Return by how much one evaluation beats another, paired episode by episode.

    Evaluations with the same seed meet the same random numbers, so the interval is often much narrower than their own.
    It is valid with different seeds too.

    Args:
        evaluation: the scores to judge.
        baseline: those to subtract from them.

    Returns:
        As `Evaluation.summary`, for the differences: each mean, and the half-width of its 95% interval.

    Raises:
        InputError: unless both are evaluations of the same world, with as many episodes.
    """
    for each in evaluation, baseline:
        if not isinstance(each, Evaluation):
            raise InputError(f"compare takes two results of coach.evaluate, not {type(each).__name__}")
    one, other = evaluation.episodes, baseline.episodes
    tasks = [each.task.without_intents() if isinstance(each.task, ExternalTask) else each.task for each in (one, other)]
    if len(one) != len(other) or not tasks[0].is_same_world(tasks[1]):
        raise InputError(f"compare pairs the episodes of one task, and cannot pair {one!r} with {other!r}")
    return summary_of({name: getattr(evaluation, name) - getattr(baseline, name) for name in _SCORES})


def summary_of(scores: dict[str, np.ndarray]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, values in scores.items():
        figures |= {name: float(values.mean()), f"{name}_ci95": half_width(values)}
    return figures


def evaluate(
    env: Any, team: Team, episodes: int = 2000, seed: int | None = 1, progress: Callable[[int], object] | None = None
) -> Evaluation:
    """Let a team play, and score it.

    Args:
        env: anything that `teamenvs.record` takes: a task, or an env of it, coached or not.
        team: who plays.
        episodes: how many episodes.
        seed: decides them all, whatever the batch size. None draws a new one. The default is not `record`'s, so
            that a coach is not scored on the episodes that it learned from.
        progress: is told of each number of episodes that just ended.
    """
    played, bill = play(
        env, team, episodes, seed, progress, env.for_threads() if isinstance(env, CoachWrapper) else None
    )
    reward, is_heeding = played.returns, any(hasattr(each, "taken_over") for each in all_teams(team))
    return Evaluation(reward, bill.interventions, reward - bill.cost, played, bill.messages, is_heeding)
