"""Trying a coach on the learned team before it meets the real one.

Some values rest on guesses: where the team will be, or what advice that is kept will be worth. So a few ways of
guessing are each tried beside silence, on the same random numbers, and the best is kept.

A coach that guesses the state may advise what makes no sense by the time it is heard, such as the truck to a member
with empty hands. No episode shows what a member does then, so such a coach rehearses with members who get stuck.
"""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from coach.advising.coach import Coach
from coach.advising.published import Silence
from coach.learning.simulation import LearnedTeam, own_rows
from coach.model import Model
from coach.values.interface import Decide, Settings
from coach.values.search.subtasks import described
from teamenvs import make_vec
from teamenvs.task import NONE, implements, with_rules

_SEED = 271828  # Unlike any that users score a coach with.

Candidate = Callable[[Model, Settings], Decide]


def best_rehearsed(model: Model, settings: Settings, candidates: Sequence[Candidate]) -> Candidate:
    """Return the candidate with the highest J, or silence if none beats that. Each round drops the worse half."""
    task = with_rules(model.task, "a rehearsal")
    totals: dict[Candidate, float] = dict.fromkeys([Silence, *candidates], 0.0)
    size = int(np.clip(min(4096 // task.num_agents**2, 50_000 // task.horizon), 48, 1024)) // (1 + (len(totals) > 2))
    seed = _SEED
    while len(totals) > 1:
        for each in totals:
            totals[each] += _objective(model, settings, each, size, seed)
        totals, seed = dict(sorted(totals.items(), key=lambda pair: -pair[1])[: -(-len(totals) // 2)]), seed + 1
    return next(iter(totals))


def _objective(model: Model, settings: Settings, candidate: Candidate, size: int, seed: int) -> float:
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
        if settings.delay or settings.sensor:
            held = np.where(_is_stale(team, heard) & ~world.first[:, None], heard, NONE)
        obs, rewards, _, _, infos = env.step(actions)
        total += (rewards - said.cost) @ is_playing
        is_playing &= ~world.first
    return total / size


def _is_stale(team: LearnedTeam, heard: np.ndarray) -> np.ndarray:
    """Which of the intents `heard[N, A]` the model would drop at once, or do not suit what a member carries."""
    task, is_dropped = team.world.task, own_rows(team.staying, heard) < 0.5
    if not (implements(task, "describe_subtasks") and (subtasks := described(task, team.world.states)).carry.any()):
        return is_dropped
    is_pointless = np.take_along_axis(subtasks.needs, heard, axis=1) == 0
    return is_dropped | np.where(subtasks.holds == NONE, is_pointless, subtasks.intents_for(heard) != heard)
