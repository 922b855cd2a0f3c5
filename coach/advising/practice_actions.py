"""Trying advice about actions on a team, between spells of learning from it."""

from functools import partial

import numpy as np

from coach.advising.arena import Play, deaf_team_error, episodes_at_once, new_seed, rounds
from coach.learning.acceptance import PAccept, told_rates
from coach.model import ActionModel, Model
from coach.values.actions.critic import as_advice
from coach.values.actions.fitting import ActionFitter
from coach.values.actions.imagining import Explorer
from coach.values.actions.inputs import legal_actions
from coach.values.actions.simulators import Steps
from coach.values.interface import Decide, Settings, View
from teamenvs import ExternalTask, Task
from teamenvs.task import NONE

ROUNDS = 5
FIRST_EXPLORATION, LAST_EXPLORATION = 0.3, 0.1
EXPLORATION_WITH_RULES = 0.25  # Of that: there it need only show who listens, and where advice can lead.
_PROBE = 8  # The episodes after which a team is first checked for listening. The number doubles while in doubt.
USUAL_STEPS, FEWEST_EPISODES, MOST_EPISODES = 200_000, 100, 3000
_DEAF = 0.1  # A member who surely takes less than this share of advice.


def usual_episodes(task: Task | ExternalTask) -> int:
    """The default budget."""
    return min(max(USUAL_STEPS // task.horizon, FEWEST_EPISODES), MOST_EPISODES)


def practise_actions(
    task: Task | ExternalTask, settings: Settings, p_accept: PAccept, play: Play, budget: int, rng: np.random.Generator
) -> Model:
    """Return a model with a critic that was learned in `budget` episodes."""
    fitter = ActionFitter(task, settings, told_rates(p_accept, task.num_agents), rng)
    sizes, most = rounds(budget, -(-budget // ROUNDS)), episodes_at_once(task)
    model, tally = ActionModel(task, {"p_accept": fitter.acceptance.tolist()}), np.zeros((3, task.num_agents))
    effort = budget / (0.8 * usual_episodes(task))  # The rest of a budget goes to the final trial.
    is_in_doubt = True
    for index, size in enumerate(sizes):
        done = index / len(sizes)
        rate = np.interp(done, (0, 1), (FIRST_EXPLORATION, LAST_EXPLORATION))
        explorer = partial(
            _explorer, rate * (EXPLORATION_WITH_RULES if isinstance(task, Task) else 1), fitter.price(done), rng
        )
        left, part = size, _PROBE
        while left:
            part = min(part if is_in_doubt and not index else left, left, most)
            steps = fitter.remember(play(model, explorer, part, new_seed(rng)).episodes)
            left, part = left - part, 2 * part
            if is_in_doubt and not index:
                is_in_doubt = not _surely_listens(tally := tally + _tally(steps), settings.advisable)
        fitter.learn(min(effort, effort**0.5), done, (index + 1) / len(sizes))
        model = ActionModel(task, {"p_accept": fitter.acceptance.tolist()}, fitter.critic)
    return model


def _explorer(rate: float, price: float, rng: np.random.Generator, model: ActionModel, settings: Settings) -> Decide:
    """Follow the critic, if there is one yet, but now and then give a run of random advice."""
    task, critic, explore = model.task, model.trained_critic, None
    acceptance = (settings.p_accept * settings.advisable)[None]

    def decide(view: View) -> tuple[np.ndarray, np.ndarray]:
        nonlocal explore
        explore = explore or Explorer(len(view.state), rng)
        messages, gain = np.full(len(view.state), NONE), np.zeros(len(view.state))
        if critic:
            messages, gain = critic.best_messages(view.state, view.steps_left, acceptance)
        allowed = legal_actions(task, view.state) & settings.advisable[:, None]
        return as_advice(explore(np.where(gain > price, messages, NONE), allowed, rate), *allowed.shape[1:]), gain

    return decide


def _tally(steps: Steps) -> np.ndarray:
    """For each member [3, A]: how often random advice was played, how often chance would have it, and was given."""
    is_told = steps.advice != NONE
    by_chance = is_told / np.maximum(steps.legal.sum(axis=2), 1)
    return np.sum([is_told & (steps.actions == steps.advice), by_chance, is_told], axis=1)


def _surely_listens(tally: np.ndarray, advisable: np.ndarray) -> bool:
    """Return whether some member does, or refuse a team in which surely none does."""
    played, by_chance, told = tally[:, advisable]
    if (played - by_chance + 2 * np.sqrt(by_chance) < _DEAF * (told - by_chance)).all():
        raise deaf_team_error("actions", "advised_action")
    return bool((played - by_chance > 5 * np.sqrt(by_chance)).any())
