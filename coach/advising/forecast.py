"""Where a team will be when delayed advice arrives, by its model."""

import copy

import numpy as np

from coach.learning.behaviour import checked_dynamics, checked_policy
from coach.learning.filtering import BatchFilter
from coach.learning.simulation import dynamics_in
from coach.model import Model
from coach.values.interface import View
from teamenvs import Features, Task
from teamenvs.task import NONE


def forecast(model: Model, beliefs: BatchFilter | None, view: View, on_the_way: np.ndarray) -> View:
    """Return the view that is expected once `on_the_way[D, N, A]` has been heard, one in each of the next D steps.

    Members take their likeliest actions. Those are guesses, so the beliefs learn nothing from them. With no rules to
    play them by, only the advice and the time move on.
    """
    task, states, belief = model.task, view.state, view.belief
    reader = copy.deepcopy(beliefs.reader) if beliefs and model.filter_reader() else None  # With what it remembers.
    for advice in on_the_way:
        if beliefs:
            taken = (beliefs.acceptance * (advice != NONE))[..., None]
            belief = (1 - taken) * belief + taken * (advice[..., None] == np.arange(len(task.intents)))
            if isinstance(task, Task):
                actions = likeliest_actions(model, states, belief)
                before, states = states, likeliest_states(task, states, actions)
                if reader:
                    dynamics = dynamics_in(reader.read(states, actions, np.zeros(len(states), bool)))
                else:
                    dynamics = checked_dynamics(model, before, actions, states)
                belief = (belief[:, :, None] @ dynamics)[:, :, 0]
    outlook = View(
        states, np.ascontiguousarray(belief), (view.steps_left - len(on_the_way)).clip(1), view.interventions,
        first=view.first, task=task, acceptance=view.acceptance,
    )  # fmt: skip
    outlook.is_spare = view.is_spare
    return outlook


def likeliest_actions(model: Model, states: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """Return each member's likeliest action [N, A] in `states[N, F]`, under `belief[N, A, X]`."""
    return (belief[:, :, None] @ checked_policy(model, states))[:, :, 0].argmax(axis=2)


def likeliest_states(task: Features, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return the likeliest states [N, F] after `actions[N, A]`. They stay as they are at the end, or with no rules."""
    if not isinstance(task, Task):
        return states
    outcomes = task.outcomes(states, actions)
    likeliest = np.arange(len(states)), outcomes.chances.argmax(axis=1)
    return np.where(outcomes.finished[likeliest][:, None], states, outcomes.successors[likeliest])
