"""Trying a coach on the learned team before it meets the real one.

Some values rest on guesses: where the team will be, or what advice that is kept will be worth. So a few ways of
guessing are each tried beside silence, on the same random numbers, and the best is kept.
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
    """Return the candidate with the highest J, or silence if none beats that. Each round drops the worse half."""
    task, totals = with_rules(model.task, "a rehearsal"), dict.fromkeys([Silence, *candidates], 0.0)
    size = int(np.clip(min(4096 // task.num_agents**2, 50_000 // task.horizon), 48, 1024)) // (1 + (len(totals) > 2))
    seed = _SEED
    while len(totals) > 1:
        totals = {each: total + _objective(model, settings, each, size, seed) for each, total in totals.items()}
        totals, seed = dict(sorted(totals.items(), key=lambda pair: -pair[1])[: -(-len(totals) // 2)]), seed + 1
    return next(iter(totals))


def _objective(model: Model, settings: Settings, candidate: Candidate, size: int, seed: int) -> float:
    env = make_vec(model.task, size)
    env.shows_finals, p_accept = False, settings.p_accept.tolist()
    coach = Coach(env.world, model, candidate, copy.deepcopy(settings), p_accept)  # A user's sensor may remember.
    team, total, is_playing = LearnedTeam(model, env, p_accept), 0.0, np.ones(env.num_envs, bool)
    obs, infos = env.reset(seed=seed)
    team.reset(seed)
    while is_playing.any():
        coach.see()
        said = coach.say(coach.decide())
        obs, rewards, _, _, infos = env.step(team.act(obs, infos | {"advice": said.intents}))
        total += (rewards - said.cost) @ is_playing
        is_playing &= ~env.world.first
    return total / env.num_envs
