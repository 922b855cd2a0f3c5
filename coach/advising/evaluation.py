"""Scoring a team, coached or not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from teamenvs import Episodes, Team
from teamenvs.data.recording import play


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A team's scores, with one entry for each of E episodes.

    Attributes:
        reward: the task's own reward [E], never shaped.
        interventions: the steps [E] at which anybody was advised.
        objective: J [E]: reward - cost x interventions.
        episodes: what was played.
    """

    reward: np.ndarray
    interventions: np.ndarray
    objective: np.ndarray
    episodes: Episodes

    def summary(self) -> dict[str, float]:
        """Each mean and, as `NAME_ci95`, the half-width of its 95% interval (NaN for one episode)."""
        figures = {}
        for name in ("reward", "interventions", "objective"):
            values = getattr(self, name)
            figures[name] = float(values.mean())
            figures[f"{name}_ci95"] = half_width(values)
        return figures


def half_width(values: np.ndarray) -> float:
    """Of the 95% interval of the mean of `values[E]`. One value says nothing of the spread."""
    return float(1.96 * values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else np.nan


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
    played, cost = play(env, team, episodes, seed, progress)
    reward, interventions = played.returns, played.interventions
    return Evaluation(reward, interventions, reward - cost * interventions, played)
