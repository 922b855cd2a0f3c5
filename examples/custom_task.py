"""A task of your own, in plain NumPy, and a team of your own: recorded without labels, fitted and coached.

Two friends in a corridor must wave at the same end, but cannot see each other.
"""

import numpy as np

import coach
import teamenvs

LENGTH = 7
ENDS = np.array([0, LENGTH - 1])
LEFT, RIGHT, WAVE = range(3)


class Rendezvous(teamenvs.Task):
    def __init__(self) -> None:
        self.name = "rendezvous"
        self.agent_names = ("Ada", "Bo")
        self.actions = ("left", "right", "wave")
        self.intents = ("west", "east")
        cells = tuple(f"cell_{cell}" for cell in range(LENGTH))
        self.fields = {"pos_0": cells, "pos_1": cells, "met": ("no", "yes")}
        self.sight = {"cell": LENGTH}
        self.horizon = 20
        self.advice_cost = 1.0

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array([[2, 4, 0], [4, 2, 0]]), np.array([0.5, 0.5])

    def write_outcomes(self, states: np.ndarray, actions: np.ndarray, outcomes: teamenvs.Outcomes) -> None:
        cells = (states[:, :2] + (actions == RIGHT) - (actions == LEFT)).clip(0, LENGTH - 1)
        tries = self.attempts(states, actions)
        met = (tries[:, 0] >= 0) & (tries[:, 0] == tries[:, 1])
        outcomes.successors[:, 0] = np.column_stack([cells, met])
        outcomes.chances[:, 0], outcomes.rewards[:, 0], outcomes.finished[:, 0] = 1, -1, met

    def write_observations(self, states: np.ndarray, obs: np.ndarray, masks: np.ndarray) -> None:
        obs[..., self.blocks["cell"]] = states[:, :2, None] == np.arange(LENGTH)

    # The pooled learner needs contexts and, without labels, attempts.

    def policy_contexts(self, states: np.ndarray) -> list[teamenvs.Context]:
        own_cell, member = states[:, :2, None], np.arange(2)[:, None]
        return [teamenvs.Context(2, [own_cell]), teamenvs.Context(20, [member])]

    def dynamics_contexts(self, before: np.ndarray, after: np.ndarray) -> list[teamenvs.Context]:
        return [teamenvs.Context(1, []), teamenvs.Context(10, [after[:, :2, None]])]

    def attempts(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        cells = states[:, :2]
        return np.where((actions == WAVE) & np.isin(cells, ENDS), cells > 0, -1)


def main() -> dict[str, float]:
    task, rng = Rendezvous(), np.random.default_rng(0)

    def friend(obs: np.ndarray, end: int) -> tuple[int, int]:
        """Walk to an end and wave. Take any advice, and now and then think again."""
        advice, cell = obs[task.blocks["advice"]], obs[task.blocks["cell"]].argmax()
        if advice.any():
            end = int(advice.argmax())
        elif end < 0 or rng.random() < 0.05:
            end = int(rng.integers(2))
        return (WAVE if cell == ENDS[end] else RIGHT if end else LEFT), end

    team = teamenvs.policy_team(friend, memory=-1)
    model = coach.fit(teamenvs.record(task, team, episodes=300))
    env = teamenvs.make_vec(task, 100)
    scores = {
        "uncoached": coach.evaluate(env, team, 500).summary()["objective"],
        "coached": coach.evaluate(coach.CoachWrapper(env, model), team, 500).summary()["objective"],
    }
    print(scores)
    return scores


if __name__ == "__main__":
    main()
