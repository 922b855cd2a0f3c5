"""How well each learner reads intents: means over five training sets."""

from collections import defaultdict

import numpy as np
from harness import TEAM_TASKS, Rows, main, sized

import agents
import coach
import teamenvs

TRAINING_SETS, TRAINING, EPISODES, TEST_SEED = sized(5, 1), sized(500, 200), sized(2000, 10), 100


def measure(name: str) -> dict[str, float]:
    team = agents.scripted_team(name)
    test, accuracies = teamenvs.record(name, team, EPISODES, TEST_SEED), defaultdict(list)
    for seed in range(TRAINING_SETS):
        episodes = teamenvs.record(name, team, TRAINING, seed, labelled=0.3)
        for row, learner, subset in (
            ("`btil`, 30% labelled", "btil", episodes),
            ("The default, 50 episodes", None, episodes[135:185]),  # 15 of these are labelled.
            ("The default, no labels", None, episodes.keep_labels(0)),
            ("The default, 30% labelled", None, episodes),
        ):
            accuracies[row].append(coach.infer(coach.fit(subset, learner), test).accuracy)
    accuracies["Ceiling"] = [coach.accuracy(agents.ceiling_beliefs(test), test)]
    return {row: np.mean(values) for row, values in accuracies.items()}


def learners() -> Rows:
    columns = [measure(name) for name in TEAM_TASKS]
    yield "Accuracy", *map(str.capitalize, TEAM_TASKS)
    for row in columns[0]:
        yield row, *(f"{column[row]:.3f}" for column in columns)


if __name__ == "__main__":
    main(learners)
