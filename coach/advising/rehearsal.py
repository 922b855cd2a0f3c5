"""Trying a coach on the learned team before it meets the real one.

Some values rest on guesses: where the team will be, or what advice that is kept will be worth. So a few ways of
guessing are each tried beside silence, on the same random numbers, and the best is kept.

A coach that guesses the state may advise what makes no sense by the time it is heard, such as the truck to a member
with empty hands. No episode shows what a member does then, so such a coach must beat silence even if it gets stuck.
"""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from coach.advising.coach import Coach
from coach.advising.published import Silence
from coach.learning.simulation import LearnedTeam, own_rows
from coach.model import Model
from coach.values.interface import Decide, Settings
from teamenvs import make_vec
from teamenvs.task import NONE, with_rules

_SEED = 271828  # Unlike any that users score a coach with.

Candidate = Callable[[Model, Settings], Decide]


def best_rehearsed(model: Model, settings: Settings, candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate with the highest J, or silence if none beats that."""
    if not (settings.delay or settings.sensor):
        return _race(model, settings, [Silence, *candidates], False)
    return _race(model, settings, [Silence, _race(model, settings, candidates, False)], True)


def _race(model: Model, settings: Settings, candidates: Sequence[Candidate], gets_stuck: bool) -> Candidate:
    """Each round drops the worse half."""
    task, totals = with_rules(model.task, "a rehearsal"), dict.fromkeys(candidates, 0.0)
    size = int(np.clip(min(4096 // task.num_agents**2, 50_000 // task.horizon), 48, 1024)) // (1 + (len(totals) > 2))
    seed = _SEED - gets_stuck
    while len(totals) > 1:
        for each in totals:
            totals[each] += _objective(model, settings, each, size, seed, gets_stuck)
        totals, seed = dict(sorted(totals.items(), key=lambda pair: -pair[1])[: -(-len(totals) // 2)]), seed + 1
    return next(iter(totals))


def _objective(model: Model, settings: Settings, candidate: Candidate, size: int, seed: int, gets_stuck: bool) -> float:
    env = make_vec(model.task, size)
    env.shows_finals, world = False, env.world
    coach = Coach(world, model, candidate, copy.deepcopy(settings))  # A user's sensor may remember.
    team, total, is_playing = LearnedTeam(model, env, settings.p_accept.tolist()), 0.0, np.ones(size, bool)
    obs, infos = env.reset(seed=seed)
    team.reset(seed)
    held = world.silence.intents
    while is_playing.any():
        coach.see()
        said = coach.say(coach.decide())
        heard = np.where(said.intents == NONE, held, said.intents)
        actions = team.act(obs, infos | {"advice": heard})
        if gets_stuck:
            held = np.where((own_rows(team.staying, heard) < 0.5) & ~world.first[:, None], heard, NONE)
        obs, rewards, _, _, infos = env.step(actions)
        total += (rewards - said.cost) @ is_playing
        is_playing &= ~world.first
    return total / size
