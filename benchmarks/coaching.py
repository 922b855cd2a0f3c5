"""How well each learner reads intents, and how much each coach helps: means over five training sets.

Run: python benchmarks/coaching.py [TASK ...]
"""

import sys
from collections import defaultdict

import numpy as np
from results import save_results

import agents
import coach
import teamenvs

TRAINING_SETS, EPISODES, TEST_SEED, TUNING_SEED = 5, 2000, 100, 200
DELTAS = {"movers": (2, 5, 10), "cleanup": (2, 5, 10), "flood": (0, 0.1, 0.3), "blackout": (0, 0.1, 0.3)}


def play(model: coach.Model, strategy: str | None = None, seed: int = TEST_SEED, **settings: float) -> list[float]:
    """Return the mean objective and interventions of the coached scripted team."""
    env = coach.CoachWrapper(teamenvs.make_vec(model.task), model, strategy, **settings)
    result = coach.evaluate(env, agents.scripted_team(model.task), EPISODES, seed)
    return [result.objective.mean(), result.interventions.mean()]


def play_value(model: coach.Model, first_step: int = 0) -> list[float]:
    """Play `value` as published, with the delta that does best on other episodes."""
    settings = {"p_accept": 1, "first_step": first_step}
    delta = max(DELTAS[model.task.name], key=lambda each: play(model, "value", TUNING_SEED, delta=each, **settings)[0])
    return play(model, "value", delta=delta, **settings)


def measure(name: str) -> dict[str, dict[str, np.ndarray]]:
    team = agents.scripted_team(name)
    test = teamenvs.record(name, team, EPISODES, TEST_SEED)
    accuracies, scores = defaultdict(list), defaultdict(list)
    for seed in range(TRAINING_SETS):
        episodes = teamenvs.record(name, team, 500, seed, labelled=0.3)
        model = coach.fit(episodes, "btil")
        accuracies["`btil`, 30% labelled"].append(coach.infer(model, test).accuracy)
        scores["`btil` + `value`, from step 1"].append(play_value(model, first_step=1))
        scores["`btil` + `value`"].append(play_value(model))
        for data, subset in (
            ("50 episodes", episodes[135:185]),  # 15 of these are labelled.
            ("30% labelled", episodes),
            ("no labels", episodes.keep_labels(0)),
        ):
            model = coach.fit(subset, "pooled")
            accuracies[f"The default, {data}"].append(coach.infer(model, test).accuracy)
        scores["The default, no labels"].append(play(model))
    accuracies["Ceiling"] = [coach.accuracy(agents.ceiling_beliefs(test), test)]
    scores["Uncoached"], scores["Centralized"] = [[test.returns.mean(), 0]], [[agents.optimal_value(name), 0]]
    tables = {"Accuracy": accuracies, "Objective (interventions)": scores}
    return {title: {row: np.mean(each, axis=0) for row, each in rows.items()} for title, rows in tables.items()}


def cell(figure: np.ndarray) -> str:
    return "{:.2f} ({:.2f})".format(*figure) if figure.ndim else f"{figure:.3f}"


def main() -> None:
    figures = {name: measure(name) for name in sys.argv[1:] or DELTAS}
    for title, rows in next(iter(figures.values())).items():
        print(f"\n| {title} | {' | '.join(map(str.capitalize, figures))} |\n|---|{'--:|' * len(figures)}")
        for row in rows:
            print(f"| {row} | {' | '.join(cell(task[title][row]) for task in figures.values())} |")
    if not sys.argv[1:]:
        save_results("coaching", figures)


if __name__ == "__main__":
    main()
