"""How good a learned model is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from coach.learning.behaviour import Behaviour, check_same_world
from coach.learning.fitting import Learner, learn, options_used
from coach.learning.forward_backward import NoLabelsError
from coach.learning.inference import infer
from coach.learning.relative.model import Relative
from coach.learning.relative.tables import team_habits
from coach.learning.simulation import own_policy
from teamenvs import Episodes, InputError, UnsupportedError
from teamenvs.common.rng import CounterRNG, Purpose
from teamenvs.data.episodes import check_episodes
from teamenvs.data.hindsight import completions_of
from teamenvs.task import NONE, with_rules

RUNS, STEPS = 1000, 20
_HELD_OUT_EVERY = 5
_START_EPISODES = 500
_MOST_SIMULATED = 32  # Members times intents. A larger team never holds one intent, and takes long to simulate.


@dataclass(frozen=True)
class Report:
    """How good a model is. The first two are None where there are too few episodes, or no labels, to measure them.

    Attributes:
        log_likelihood: of one member's action, on average, in the held-out episodes.
        accuracy: in the held-out episodes.
        completions: for each intent that the whole simulated team holds, the shares of runs whose first completed
            sub-task is the "intended" one, an "other", or "none". It is empty if the task has no `completions`, or
            if members times intents pass 32.
        habits: what the `relative` learner found, as probabilities in a step. A member with an open target "pursues"
            it by coming closer or attempting it, "gives_up" on it, or "joins" teammates who wait at another.
    """

    log_likelihood: float | None
    accuracy: float | None
    completions: dict[str, dict[str, float]]
    habits: dict[str, float] = field(default_factory=dict)


def report(
    model: Behaviour,
    episodes: Episodes,
    learner: Learner | None = None,
    *,
    p_accept: float | Sequence[float] | None = None,
    ignore_labels: bool | None = None,
    seed: int = 0,
) -> Report:
    """Judge a model that `fit` learned from `episodes`.

    The learner runs again without every fifth episode, and is scored on those. `model` itself is simulated.

    Args:
        model: what `fit` returned.
        episodes: what it was given.
        learner: the learner that it was given. A built-in learner's model remembers this, and the next two.
        p_accept: as given to `fit`.
        ignore_labels: as given to `fit`.
        seed: of the simulations.

    Raises:
        InputError: for a model of your own with no `learner`, or episodes of another task.
    """
    check_episodes("report", episodes)
    check_same_world(model, episodes.task)
    settings, options = model.settings, {}
    p_accept = settings.get("p_accept", 1.0) if p_accept is None else p_accept
    ignore_labels = settings.get("ignore_labels", False) if ignore_labels is None else ignore_labels
    if learner is None:
        if (learner := getattr(model, "learner", None)) is None:
            raise InputError(f"pass the learner that made this {type(model).__name__}: it is needed to fit again")
        options = options_used(learner, settings)

    is_held_out = np.arange(1, len(episodes) + 1) % _HELD_OUT_EVERY == 0
    log_likelihood = accuracy = None
    if episodes.lengths[is_held_out].any() and episodes.lengths[~is_held_out].any():
        with suppress(NoLabelsError):  # All of a member's labels may be among those held out.
            partial = learn(episodes[~is_held_out], learner, p_accept, ignore_labels, options)
            scored = infer(partial, episodes[is_held_out], p_accept)
            log_likelihood, accuracy = scored.log_likelihood, scored.accuracy
    completions, behaviour = {}, getattr(model, "behaviour", model)
    if model.first_intents.size <= _MOST_SIMULATED:
        with suppress(UnsupportedError):
            completions = _completions(model, episodes[:_START_EPISODES], p_accept, seed)
    habits = team_habits(behaviour.tallies) if isinstance(behaviour, Relative) else {}
    return Report(log_likelihood, accuracy, completions, habits)


def _completions(
    model: Behaviour, episodes: Episodes, p_accept: float | Sequence[float], seed: int
) -> dict[str, dict[str, float]]:
    """Have the whole team hold each intent, from recorded states in which a member may have just taken it up."""
    task, rows = with_rules(model.task, "simulating a model"), episodes.action_rows
    begins = (episodes.row_steps == 0) | np.roll((completions_of(episodes) != NONE).any(axis=1), 1)
    rows = rows[begins[rows]]
    weights = infer(model, episodes, p_accept).beliefs[rows].sum(axis=1) + 1e-12
    rng = CounterRNG()
    rng.reset(seed)
    generator = np.random.default_rng(rng.key)
    shares = {}
    for intent, name in enumerate(task.intents):
        starts = generator.choice(rows, RUNS, p=weights[:, intent] / weights[:, intent].sum())
        intended, other = _simulate(model, episodes.states[starts], intent, rng)
        shares[name] = {"intended": intended / RUNS, "other": other / RUNS, "none": (RUNS - intended - other) / RUNS}
    return shares


def _simulate(model: Behaviour, states: np.ndarray, intent: int, rng: CounterRNG) -> tuple[int, int]:
    """Count the runs whose first completed sub-task is the intended one, and those where it is another."""
    task, runs = with_rules(model.task, "simulating a model"), np.arange(len(states))
    intents = np.full((len(states), task.num_agents), intent)
    is_open, intended = np.ones(len(states), bool), 0
    for step in range(STEPS):
        rng.tick(np.full(len(states), step == 0))
        actions = rng.choose(Purpose.ACTION, own_policy(model.policy(states), intents, task.observations(states)[1]))
        outcomes = task.outcomes(states, actions)
        after = outcomes.successors[runs, rng.choose(Purpose.OUTCOME, outcomes.chances[:, None])[:, 0]]
        completed = task.completions(states, actions, after)
        intended += int((is_open & (completed == intent).any(axis=1)).sum())
        states, is_open = after, is_open & (completed == NONE).all(axis=1)
    return intended, int((~is_open).sum()) - intended
