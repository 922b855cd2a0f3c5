"""How well each learner reads intents, and how much each coach helps: means over five training sets.

Run: python benchmarks/coaching.py [TASK ...]
"""

import sys
from collections import defaultdict

import numpy as np

import agents
import coach
import teamenvs

TRAINING_SETS, EPISODES, TEST_SEED, TUNING_SEED = 5, 2000, 100, 200
DELTAS = {"movers": (2, 5, 10), "cleanup": (2, 5, 10), "flood": (0, 0.1, 0.3), "blackout": (0, 0.1, 0.3)}


def play(
    model: coach.Model, strategy: str, p_accept: float = 1, seed: int = TEST_SEED, **settings: float
) -> list[float]:
    """Return the mean objective and interventions of the coached scripted team."""
    env = coach.CoachWrapper(teamenvs.make_vec(model.task), model, strategy, p_accept=p_accept, **settings)
    result = coach.evaluate(env, agents.scripted_team(model.task, p_accept), EPISODES, seed)
    return [result.objective.mean(), result.interventions.mean()]


def play_value(model: coach.Model, p_accept: float = 1, first_step: int = 0) -> list[float]:
    """Play `value` with the delta that does best on other episodes."""
    delta = max(
        DELTAS[model.task.name],
        key=lambda delta: play(model, "value", p_accept, TUNING_SEED, delta=delta, first_step=first_step)[0],
    )
    return play(model, "value", p_accept, delta=delta, first_step=first_step)


def measure(name: str) -> tuple[dict[str, str], dict[str, str]]:
    team = agents.scripted_team(name)
    test = teamenvs.record(name, team, EPISODES, TEST_SEED)
    accuracies, scores = defaultdict(list), defaultdict(list)
    for seed in range(TRAINING_SETS):
        episodes = teamenvs.record(name, team, 500, seed, labelled=0.3)
        model = coach.fit(episodes, "btil")
        accuracies["`btil`, 30% labelled"].append(coach.infer(model, test).accuracy)
        scores["`btil` + `value`, from step 1"].append(play_value(model, first_step=1))
        scores["`btil` + `value`"].append(play_value(model))
        scores["`btil` + `value`, advice taken 70%"].append(play_value(model, 0.7))
        for data, subset in (
            ("50 episodes", episodes[135:185]),  # 15 of these are labelled.
            ("no labels", episodes.keep_labels(0)),
            ("30% labelled", episodes),
        ):
            model = coach.fit(subset)
            accuracies[f"`pooled`, {data}"].append(coach.infer(model, test).accuracy)
            scores[f"`pooled` + `plan`, {data}"].append(play(model, "plan"))
        scores["`pooled` + `plan`, advice taken 70%"].append(play(model, "plan", 0.7))
        scores["`pooled` + `once`"].append(play(model, "once"))
    accuracies["Ceiling"] = [coach.accuracy(agents.ceiling_beliefs(test), test)]
    scores["Uncoached"], scores["Centralized"] = [[test.returns.mean(), 0]], [[agents.optimal_value(name), 0]]
    return (
        {row: f"{np.mean(values):.3f}" for row, values in accuracies.items()},
        {row: "{:.2f} ({:.2f})".format(*np.mean(values, axis=0)) for row, values in scores.items()},
    )


def main() -> None:
    names = sys.argv[1:] or list(DELTAS)
    tables = zip(*map(measure, names), strict=True)
    for title, columns in zip(("Accuracy", "Objective (interventions)"), tables, strict=True):
        print(f"\n| {title} | {' | '.join(map(str.capitalize, names))} |\n|---|{'--:|' * len(names)}")
        for row in columns[0]:
            print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


if __name__ == "__main__":
    main()
