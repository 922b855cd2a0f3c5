"""Seeded runs through the whole main job, with every setting passed, so that no better default can move them."""

import json
from pathlib import Path

import agents
import coach
import teamenvs

SAMPLES = Path(__file__).parent / "samples"
LAYOUTS = {"depot": SAMPLES / "depot.toml", "valley": SAMPLES / "valley.toml", "flood": "flood", "triage": "triage"}


def results(name):
    task = teamenvs.load_task(LAYOUTS[name])
    team = agents.scripted_team(task, p_accept=0.8, temperature=0.3, distraction=0.02)
    episodes = teamenvs.record(task, team, 100, seed=3, labelled=0.5)
    found = {"recorded": float(episodes.returns.mean())}
    for learner in "pooled", "btil":
        model = coach.fit(episodes, learner, p_accept=1.0)
        found[f"{learner} log-likelihood"] = coach.infer(model, episodes, p_accept=1.0).log_likelihood
        for strategy in "plan", "value", "once":
            env = coach.CoachWrapper(teamenvs.make_vec(task, 64), model, strategy, cost=0.1, delta=0.0, p_accept=0.8)
            found[f"{learner} {strategy}"] = float(coach.evaluate(env, team, 100, seed=4).objective.mean())
    return found


if __name__ == "__main__":
    print(json.dumps({name: results(name) for name in LAYOUTS}, indent=0))
