"""The default coach with teams that ignore it, have firm habits, or were trained without it: see docs/partners.md."""

import argparse
import json
import subprocess
import sys
from typing import Any

import numpy as np
from results import save_results

import agents
import coach
import teamenvs
from agents.scripted.conventions import Conventions
from agents.scripted.population import PartnerTeam

EPISODES = 1000
COSTS = {"movers": 1.0, "cleanup": 1.0, "flood": 0.1}
Rows = dict[str, dict[str, float]]


def fitted(task: str, team: teamenvs.Team, learner: str | None = None) -> coach.Model:
    return coach.fit(teamenvs.record(task, team, 500, seed=0, labelled=0.3), learner)


def coached(model: coach.Model, *strategy: str, **told: Any) -> coach.CoachWrapper:
    task = model.task
    return coach.CoachWrapper(teamenvs.make_vec(task, EPISODES), model, *strategy, cost=COSTS[task.name], **told)


def score(env: Any, team: teamenvs.Team) -> dict[str, float]:
    return coach.evaluate(env, team, EPISODES, seed=1).summary()


def listening() -> Rows:
    model, rows = fitted("movers", agents.scripted_team("movers")), {}
    truths = {"both listen": [1, 1], "neither": [0, 0], "only agent 0": [1, 0], "both, 70%": [0.7, 0.7]}
    teams = {name: agents.scripted_team("movers", truth) for name, truth in truths.items()}
    seen = {}
    for name, team in teams.items():  # These share one plan.
        rows[f"{name}: trusting"] = score(coached(model, p_accept=1), team)
        rows[f"{name}: inferring"] = score(coached(model), team)
        seen[name] = teamenvs.record(coached(model), team, 100, seed=2, labelled=0)
    for name, team in teams.items():
        rows[f"{name}: told"] = score(coached(model, p_accept=truths[name]), team)
        rows[f"{name}: updated"] = score(coached(model.update(seen[name])), team)
    return rows


def habits() -> Rows:
    ranks = np.array([[0, 1, 3, 2], [3, 2, 0, 1]])  # The city hall and bridge 1; the campsite and bridge 2.
    firm = Conventions(ranks, np.zeros(2), np.full(2, np.inf), np.ones(2, bool), np.ones(2))
    pair = PartnerTeam(teamenvs.load_task("flood"), firm, np.array([[0, 1]]), 1.0, 0.3)
    return {
        "uncoached": score("flood", pair),
        "pooled+plan": score(coached(fitted("flood", pair, "pooled"), "plan"), pair),
        "default": score(coached(fitted("flood", pair)), pair),
    }


def strangers() -> Rows:
    rows = {}
    for task in "movers", "flood":
        command = [sys.executable, "-m", "coach", "cross-play", task, "--cost", str(COSTS[task]), "--json"]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        rows[task] = {name: value for name, value in report.items() if isinstance(value, float)}
    return rows


def heeding() -> Rows:
    import torch
    from stable_baselines3 import PPO

    from teamenvs.sb3 import SB3VecEnv, sb3_team

    torch.set_num_threads(1)
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "ent_coef": 0.01, "seed": 0}
    shaped = teamenvs.ShapingWrapper(teamenvs.make_vec("cleanup", 256), agents.OptimalPotential("cleanup"))
    rows = {}
    for task, env, gamma in ("flood", teamenvs.make_vec("flood", 256), 0.95), ("cleanup", shaped, 0.8):
        layers = {"activation_fn": torch.nn.ReLU}
        ppo = PPO("MlpPolicy", SB3VecEnv(env), learning_rate=3e-3, gamma=gamma, policy_kwargs=layers, **settings)
        rows |= taken_over(task, sb3_team(ppo.learn(1_000_000)))
    return rows


def taken_over(task: str, policy: teamenvs.Team) -> Rows:
    team = agents.heeding(policy, task)
    rows = {f"{task}: uncoached": score(task, team)}
    result = coach.evaluate(coached(fitted(task, team)), team, EPISODES, seed=1)
    share = team.steps_taken_over(EPISODES).mean() / result.episodes.lengths.mean()
    return rows | {f"{task}: coached": result.summary() | {"taken_over": share}}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (listening, habits, strangers, heeding)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="repeat for more; by default all")
    for part in parser.parse_args().part or parts:
        figures = parts[part]()
        save_results(f"partners_{part}", figures)
        for name, row in figures.items():
            print(f"{part}, {name}:", ", ".join(f"{key} {value:.2f}" for key, value in row.items()), flush=True)
