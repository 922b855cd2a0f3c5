"""How well each learner reads intents: means over five training sets. Run: python benchmarks/accuracy.py"""

from collections import defaultdict

import numpy as np
from results import print_table, save_tables

import agents
import coach
import teamenvs

TASKS = ("movers", "cleanup", "flood", "blackout")
TRAINING_SETS, EPISODES, TEST_SEED = 5, 2000, 100


def measure(name: str) -> dict[str, float]:
    team = agents.scripted_team(name)
    test, accuracies = teamenvs.record(name, team, EPISODES, TEST_SEED), defaultdict(list)
    for seed in range(TRAINING_SETS):
        episodes = teamenvs.record(name, team, 500, seed, labelled=0.3)
        for row, learner, subset in (
            ("`btil`, 30% labelled", "btil", episodes),
            ("The default, 50 episodes", None, episodes[135:185]),  # 15 of these are labelled.
            ("The default, no labels", None, episodes.keep_labels(0)),
            ("The default, 30% labelled", None, episodes),
        ):
            accuracies[row].append(coach.infer(coach.fit(subset, learner), test).accuracy)
    accuracies["Ceiling"] = [coach.accuracy(agents.ceiling_beliefs(test), test)]
    return {row: np.mean(values) for row, values in accuracies.items()}


def main() -> None:
    figures = {name: measure(name) for name in TASKS}
    rows = ([row, *(f"{column[row]:.3f}" for column in figures.values())] for row in figures[TASKS[0]])
    print_table(["Accuracy", *map(str.capitalize, TASKS)], rows)
    save_tables("accuracy")


if __name__ == "__main__":
    main()
