"""The ladder: tasks in rising order of difficulty, and the fixed protocol by which a learner is scored on them."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from teamenvs.catalog import load_task
from teamenvs.common.errors import check_choice
from teamenvs.common.statistics import half_width
from teamenvs.data.recording import record
from teamenvs.task import Task
from teamenvs.teams import Team

_TEST_MAPS = "maps = { start = 1_000_000, stop = 2_000_000 }"


@dataclass(frozen=True)
class Rung:
    """A task of the ladder, with its protocol. Train on `name`, for at most `budget` steps, once for each of `seeds`.

    Attributes:
        name: of the task, for `make_vec` and all else that takes one.
        budget: in steps of the env, in each of which every agent acts.
        random_reward: the mean task reward of uniformly random play, which scores 0.
        reference_reward: that of the scripted team when a coach chooses its intents for free, which scores 1. In a
            kitchen it is that of the best scripted team or partners, uncoached.
        seeds: of training.
        episodes: how many a score is the mean of.
        test_seed: decides those episodes.
    """

    name: str
    budget: int
    random_reward: float
    reference_reward: float
    seeds: tuple[int, ...] = (0, 1, 2)
    episodes: int = 500
    test_seed: int = 1_000_000

    @property
    def test_task(self) -> Task:
        """The task in which teams are scored. A yard's has other maps than those of training."""
        return load_task(re.sub("(?m)^maps = .*", _TEST_MAPS, load_task(self.name).layout))

    def normalized(self, rewards: ArrayLike) -> np.ndarray:
        """Return the scores of episodes with these task `rewards`. A team can score below 0, and above 1."""
        return (np.asarray(rewards) - self.random_reward) / (self.reference_reward - self.random_reward)

    def score(self, team: Team) -> dict[str, float]:
        """Play the test episodes. Return the mean `score`, its 95% interval `score_ci95`, and the mean task `reward`.

        Raises:
            InputError: for a team that was made for another task.
        """
        rewards = record(self.test_task, team, self.episodes, self.test_seed).returns
        scores = self.normalized(rewards)
        return {"score": float(scores.mean()), "score_ci95": half_width(scores), "reward": float(rewards.mean())}


# The two rewards define the scale, so they stay as they are. benchmarks/ladder.py measures them again.
_RUNGS = (
    Rung("small_yard", 400_000, -1.97, 1.40),
    Rung("cramped_room", 400_000, 0.8, 220.0, episodes=100),
    Rung("village", 500_000, 0.94, 26.0),
    Rung("coordination_ring", 1_000_000, 0.0, 209.2, episodes=100),
    Rung("cleanup", 1_000_000, -150.0, -23.83),
    Rung("medium_yard", 1_500_000, -3.95, 3.60),
    Rung("yard", 10_000_000, -6.56, 6.14),
    Rung("forced_coordination", 10_000_000, 0.0, 275.8, episodes=100),
    Rung("counter_circuit", 20_000_000, 0.0, 150.8, episodes=100),
    Rung("city", 50_000_000, 1.1, 44.18),
)


def ladder() -> list[str]:
    """Return the names of the ladder's tasks, easiest first."""
    return [each.name for each in _RUNGS]


def rung(name: str) -> Rung:
    """Return the protocol of the ladder's task `name`.

    Raises:
        InputError: for a task that is not on the ladder.
    """
    return _RUNGS[ladder().index(check_choice("rung", name, ladder()))]
