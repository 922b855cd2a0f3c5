"""Trying a coach on the learned team before it meets the real one.

Under limits, values rest on guesses: where the team will be, or what advice that is kept will be worth. So a few ways
of guessing are each tried beside silence, on the same random numbers, and the best is kept.
"""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from coach.advising.coach import Coach
from coach.advising.published import Silence
from coach.learning.simulation import LearnedTeam
from coach.model import Model
from coach.values.interface import Decide, Settings
from teamenvs import make_vec
from teamenvs.task import with_rules

_SEED = 271828  # Unlike any that users score a coach with.

Candidate = Callable[[Model, Settings], Decide]


def best_rehearsed(model: Model, settings: Settings, candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate with the highest J, or silence if none beats that."""
    entered: list[Candidate] = [Silence, *candidates]
    return max(entered, key=lambda candidate: _objective(model, settings, candidate))


def _objective(model: Model, settings: Settings, candidate: Candidate) -> float:
    task = with_rules(model.task, "a rehearsal")
    env = make_vec(task, int(np.clip(min(4096 // task.num_agents**2, 50_000 // task.horizon), 48, 1024)))
    env.shows_finals, p_accept = False, settings.p_accept.tolist()
    coach = Coach(env.world, model, candidate, copy.deepcopy(settings), p_accept)  # A user's sensor may remember.
    team, total, is_playing = LearnedTeam(model, env, p_accept), 0.0, np.ones(env.num_envs, bool)
    obs, infos = env.reset(seed=_SEED)
    team.reset(_SEED)
    while is_playing.any():
        coach.see()
        said = coach.say(coach.decide())
        obs, rewards, _, _, infos = env.step(team.act(obs, infos | {"advice": said.intents}))
        total += (rewards - said.cost) @ is_playing
        is_playing &= ~env.world.first
    return total / env.num_envs
