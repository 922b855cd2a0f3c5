"""Scoring a team, coached or not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from teamenvs import Episodes, Team, record


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One entry for each episode. The objective is task reward - cost x interventions."""

    reward: np.ndarray
    interventions: np.ndarray
    objective: np.ndarray
    episodes: Episodes

    def summary(self) -> dict[str, float]:
        """Each mean and, as `NAME_ci95`, the half-width of its 95% interval (0 for one episode)."""
        figures = {}
        for name in ("reward", "interventions", "objective"):
            values = getattr(self, name)
            figures[name] = float(values.mean())
            figures[f"{name}_ci95"] = float(1.96 * values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else 0.0
        return figures


def evaluate(
    env: Any, team: Team, episodes: int = 2000, seed: int | None = 0, progress: Callable[[int], object] | None = None
) -> Evaluation:
    """Let `team` play anything that `teamenvs.record` takes. Rewards are the task's own, never shaped."""
    played = record(env, team, episodes, seed, progress=progress)
    reward, interventions = played.returns, played.interventions
    cost = env.unwrapped.world.advice_cost if interventions.any() else 0.0
    return Evaluation(reward, interventions, reward - cost * interventions, played)
