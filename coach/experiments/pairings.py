"""Cross-play: how well teams that never met get on, with and without a coach."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import pandas as pd

from coach import CoachWrapper, Model, evaluate
from coach.advising.evaluation import summary_of
from teamenvs import InputError, Team, load_task, mixed_team
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import check_count
from teamenvs.data.sharing import batch_for


def cross_play(
    task: TaskLike,
    teams: Mapping[str, Team],
    model: Model | None = None,
    *,
    episodes: int = 200,
    seed: int = 1,
    progress: Callable[[int], object] | None = None,
    **coaching: Any,
) -> pd.DataFrame:
    """Score every ordered pair of teams. All pairings, coached or not, meet the same luck.

    Args:
        task: a task with at least two agents, a built-in name or a layout.
        teams: by name, as from `agents.partners`.
        model: the coach's. With None, there is no coach.
        episodes: for each pairing.
        seed: decides them all.
        progress: is told of each pairing that is done.
        **coaching: for `CoachWrapper`, such as `strategy` or `cost`.

    Returns:
        A row for each pairing: `team_0`, which plays the even seats, `team_1`, which plays the odd ones, and the mean
        `uncoached` reward. With a model it also has the `coached` objective J, its `interventions`, and the paired
        `gain` of coaching, net of cost. `NAME_ci95` is the half-width of each one's 95% interval.

    Raises:
        InputError: for a task with one agent, teams that are not named, or settings for a coach with no model.
    """
    task, episodes, seed = load_task(task), check_count("episodes", episodes), check_count("seed", seed, least=0)
    if task.num_agents < 2:
        raise InputError(f"cross-play needs at least two agents, and {task.name!r} has one")
    if not isinstance(teams, Mapping) or not teams:
        raise InputError("teams must be a dict of one or more teams by name, as from agents.partners")
    if model is None and coaching:
        raise InputError(f"{', '.join(coaching)} would set up a coach, but there is no model")
    env = batch_for(task, episodes)
    coached = None if model is None else CoachWrapper(env, model, **coaching)
    rows = []
    for pair in product(teams, repeat=2):
        team = mixed_team([teams[pair[seat % 2]] for seat in range(task.num_agents)])
        samples = {"uncoached": evaluate(env, team, episodes, seed).reward}
        if coached is not None:
            played = evaluate(coached, team, episodes, seed)
            samples |= {"coached": played.objective, "interventions": played.interventions}
            samples["gain"] = played.objective - samples["uncoached"]
        rows.append({"team_0": pair[0], "team_1": pair[1], **summary_of(samples)})
        if progress:
            progress(1)
    return pd.DataFrame(rows)


def gap_summary(pairings: pd.DataFrame) -> dict[str, float | None]:
    """Average self-play and cross-play. `recovered` is the share of the uncoached gap that the coach makes up."""
    is_self = pairings["team_0"] == pairings["team_1"]
    means = {
        f"{kind}{suffix}": float(pairings.loc[rows, column].mean())
        for column, suffix in (("uncoached", ""), ("coached", "_coached"))
        for kind, rows in (("self_play", is_self), ("cross_play", ~is_self))
    }
    gap = means["self_play"] - means["cross_play"]
    return {**means, "recovered": (means["cross_play_coached"] - means["cross_play"]) / gap if gap > 0 else None}
