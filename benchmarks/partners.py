"""The default coach with teams that ignore it, have firm conventions, never met, or were trained without it."""

import json
import subprocess
import sys
from typing import Any

import numpy as np
from actions import RandomTeam
from harness import Rows, entry, main, needs, sized

import agents
import coach
import teamenvs
from agents.scripted.conventions import Conventions
from agents.scripted.population import PartnerTeam

TRAINING, UPDATE, EPISODES = sized(500, 20), sized(100, 4), sized(1000, 4)
COSTS = {"movers": 1.0, "cleanup": 1.0, "flood": 0.1}


def fitted(task: str, team: teamenvs.Team, learner: str | None = None) -> coach.Model:
    return coach.fit(teamenvs.record(task, team, TRAINING, seed=0, labelled=0.3), learner)


def coached(model: coach.Model, *strategy: str, **told: Any) -> coach.CoachWrapper:
    task = model.task
    return coach.CoachWrapper(teamenvs.make_vec(task, EPISODES), model, *strategy, cost=COSTS[task.name], **told)


def score(env: Any, team: teamenvs.Team) -> str:
    return entry(coach.evaluate(env, team, EPISODES, seed=1).summary())


def listening() -> Rows:
    task = sized("movers", "flood")
    model = fitted(task, agents.scripted_team(task))
    truths = {"Both": [1, 1], "Both, 70% of the time": [0.7, 0.7], "Only agent 0": [1, 0], "Neither": [0, 0]}
    yield "Takes advice", "Trusting", "Inferring", "Updated", "Told"
    for name in sized(truths, ["Only agent 0"]):
        team = agents.scripted_team(task, truths[name])
        updated = model.update(teamenvs.record(coached(model), team, UPDATE, seed=2, labelled=0))
        envs = coached(model, p_accept=1), coached(model), coached(updated), coached(model, p_accept=truths[name])
        yield name, *(score(env, team) for env in envs)


def deaf() -> Rows:
    counts = {"movers": 1000, "cleanup": 1000, "flood": 1000, "blackout": 1000, "village": 200, "yard": 200}
    yield "Task", "All listen", "All but the last", "All, 70% of the time", "None"
    for name, count in sized(counts | {"city": 40, "county": 100}, {"flood": 4}).items():
        task = teamenvs.load_task(name)
        played = teamenvs.record(task, agents.scripted_team(task), TRAINING if count > 100 else sized(200, 20), 0, 0.3)
        env = coach.CoachWrapper(teamenvs.make_vec(task, count), coach.fit(played))
        teams = [agents.scripted_team(task, rate) for rate in (1, [1] * (task.num_agents - 1) + [0], 0.7, 0)]
        yield name, *(entry(coach.evaluate(env, team, count, seed=1).summary()) for team in teams)


def habits() -> Rows:
    ranks = np.array([[0, 1, 3, 2], [3, 2, 0, 1]])  # The city hall and bridge 1; the campsite and bridge 2.
    firm = Conventions(ranks, np.zeros(2), np.full(2, np.inf), np.ones(2, bool), np.ones(2))
    pair = PartnerTeam(teamenvs.load_task("flood"), firm, np.array([[0, 1]]), 1.0, 0.3)
    envs = "flood", coached(fitted("flood", pair, "pooled"), "plan"), coached(fitted("flood", pair))
    yield "Uncoached", "`pooled+plan`", "The default"
    yield [score(env, pair) for env in envs]


def strangers() -> Rows:
    yield "Task", "Self-play", "Cross-play", "Cross-play, coached", "Share of the gap recovered"
    for task in sized(("movers", "flood"), ("flood",)):
        options = "--cost", str(COSTS[task]), "--json", *sized((), ("-n", "4"))
        command = [sys.executable, "-m", "coach", "cross-play", task, *options]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        keys = "self_play", "cross_play", "cross_play_coached", "recovered"
        yield task.capitalize(), *("" if report[key] is None else f"{report[key]:.2f}" for key in keys)


def heeding() -> Rows:
    needs("stable_baselines3")
    import torch
    from stable_baselines3 import PPO

    from teamenvs.sb3 import SB3VecEnv, sb3_team

    torch.set_num_threads(1)
    settings: dict[str, Any] = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "ent_coef": 0.01, "seed": 0}
    yield "Team", "Uncoached", "Coached", "Replaced", "Random team, coached"
    for task, variant, gamma in ("flood", "plain", 0.95), (sized("cleanup", "flood"), "shaped", 0.8):
        env = teamenvs.make_vec(task, sized(256, 32))
        env = teamenvs.ShapingWrapper(env, agents.OptimalPotential(task)) if variant == "shaped" else env
        layers = {"activation_fn": torch.nn.ReLU}
        ppo = PPO("MlpPolicy", SB3VecEnv(env), learning_rate=3e-3, gamma=gamma, policy_kwargs=layers, **settings)
        team = agents.heeding(sb3_team(ppo.learn(sized(1_000_000, 1))), task)
        env, random = coached(fitted(task, team)), agents.heeding(RandomTeam(team.task), task)
        own, control = (coach.evaluate(env, each, EPISODES, seed=1).summary() for each in (team, random))
        shares = [f"{each['replaced']:.0%}" for each in (own, control)]
        name = f"{task.capitalize()}, {variant}"
        yield name, score(task, team), entry(own), shares[0], f"{control['objective']:.2f} ({shares[1]})"


if __name__ == "__main__":
    main(listening, deaf, habits, strangers, heeding)
