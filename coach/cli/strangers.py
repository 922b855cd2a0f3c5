"""`teamcoach demo strangers`: coaching a frozen neural pair."""

from pathlib import Path
from typing import Any

import numpy as np

import agents
import coach
import teamenvs
from agents.trained import FOLDER
from coach.cli.output import print_json, print_scores, progress_bar
from coach.experiments.replay import save_replay

TASK, EPISODES = "coordination_ring", 100


def coach_strangers(output: Path, episodes: int | None, seed: int, json: bool) -> None:
    """The pair and their coach come with the package, so this needs no torch."""
    task, count = teamenvs.load_task(TASK), episodes or EPISODES
    model, seeds = coach.load(FOLDER / "strangers_coach.npz"), [agents.pretrained(TASK, each) for each in range(2)]
    pair, batch = agents.heeding(teamenvs.mixed_team(seeds), task), teamenvs.make_vec(task, min(count, 1000))
    indifferent = agents.mlp_team(task, [np.zeros((len(task.actions), task.observation_size)), [0] * len(task.actions)])
    rows: dict[str, tuple[Any, teamenvs.Team]] = {
        "seed 0 with itself": (batch, seeds[0]),
        "seed 1 with itself": (batch, seeds[1]),
        "uncoached": (batch, pair),
        "coached": (coach.CoachWrapper(batch, model), pair),
        "random pair, coached": (coach.CoachWrapper(batch, model), agents.heeding(indifferent, task)),
    }
    with progress_bar("Playing", len(rows) * count) as advance:
        played = {name: coach.evaluate(env, team, count, seed + 1, advance) for name, (env, team) in rows.items()}
    with progress_bar("Drawing a replay"):
        save_replay(played["coached"].episodes[0], output, model)
    scores = {name: each.summary() for name, each in played.items()}
    if json:
        print_json({"task": TASK, **scores, "replay": str(output)})
        return
    print(f"\nTwo PPO cooks, trained apart and frozen, meet in {TASK}. Their coach was trained beforehand.")
    print(f"Objective = reward - {model.settings['training']['member_cost']:g} x messages, over {count:,} episodes:\n")
    print_scores(scores)
    print(f"\nAdvice replaced {scores['coached']['replaced']:.1%} of the pair's decisions. A coached episode: {output}")
