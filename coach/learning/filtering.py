"""Running the filter over recorded episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from coach.learning.chain import check_distributions
from coach.learning.inference import condition, predict, take_advice
from coach.learning.model import Model
from teamenvs import Episodes, InputError, Task
from teamenvs._core.errors import check_per_member
from teamenvs._core.jit import kernel
from teamenvs.data.episodes import check_episodes
from teamenvs.task import NONE

TIE = 1e-9
_CHUNK_EPISODES = 500


@dataclass(frozen=True, eq=False)
class Inference:
    """What the filter believed at each row of some episodes, before it saw that row's action."""

    beliefs: np.ndarray  # [R, A, X], after the row's advice
    beliefs_before_advice: np.ndarray  # [R, A, X]
    accuracy: float | None  # None without labels.
    log_likelihood: float  # Of one member's action, on average.


def infer(model: Model, episodes: Episodes, p_accept: float | Sequence[float] = 1.0) -> Inference:
    """Filter every episode. Labels are used only to score the result."""
    check_episodes("infer", episodes, needs_steps=False)
    check_same_world(model, episodes.task)
    accept = check_per_member("p_accept", p_accept, model.task.num_agents)
    prior = np.empty((len(episodes.states), *model.first_intents.shape))
    beliefs, total = np.empty_like(prior), 0.0
    for start, stop in pairwise([*episodes.offsets[:-1:_CHUNK_EPISODES], episodes.offsets[-1]]):
        rows = slice(start, stop)
        states, actions = episodes.states[rows], episodes.actions[rows]
        policy = np.ascontiguousarray(model.policy(states), np.float64)
        dynamics = np.ascontiguousarray(model.dynamics(states[:-1], actions[:-1].clip(0), states[1:]), np.float64)
        check_distributions("policy", policy, (*prior[rows].shape, len(model.task.actions)))
        check_distributions("dynamics", dynamics, (*prior[rows][:-1].shape, prior.shape[2]))
        total += _filter(
            model.first_intents, policy, dynamics, actions, episodes.advice[rows], accept,
            prior[rows], beliefs[rows], np.empty(prior.shape[2]),
        )  # fmt: skip
    choices = max(int(episodes.lengths.sum()) * model.task.num_agents, 1)
    return Inference(beliefs, prior, accuracy(beliefs, episodes), total / choices)


def accuracy(beliefs: np.ndarray, episodes: Episodes) -> float | None:
    """The share of labels that are the likeliest intent in `beliefs[R, A, X]`, averaged over episodes.

    Ties share the credit.
    """
    is_labelled = episodes.intents != NONE
    if not is_labelled.any():
        return None
    is_likeliest = beliefs >= beliefs.max(axis=2, keepdims=True) - TIE
    hits = np.take_along_axis(is_likeliest, episodes.intents[..., None], axis=2)[..., 0] & is_labelled
    credit = episodes.totals((hits / is_likeliest.sum(axis=2)).sum(axis=1))
    labels = episodes.totals(is_labelled.sum(axis=1))
    return float(np.mean(credit[labels > 0] / labels[labels > 0]))


def check_same_world(model: Model, task: Task) -> None:
    if not isinstance(model, Model):
        raise InputError(f"expected a model from coach.fit or coach.load, not {type(model).__name__}")
    if not model.task.is_same_world(task):
        raise wrong_layout(model.task.name, task)


def wrong_layout(learned_on: str, task: Task) -> InputError:
    return InputError(f"the model was learned on {learned_on!r}, whose layout is not that of this {task.name!r}")


@kernel
def _filter(
    first: np.ndarray, policy: np.ndarray, dynamics: np.ndarray, actions: np.ndarray, advice: np.ndarray,
    p_accept: np.ndarray, prior: np.ndarray, beliefs: np.ndarray, belief: np.ndarray,
) -> float:  # fmt: skip
    """Fill `prior` and `beliefs`, and return the log-likelihood of all actions. `belief[X]` is scratch."""
    total = 0.0
    for member in range(len(first)):
        for row in range(len(actions)):
            is_first = row == 0 or actions[row - 1, member] == NONE
            if not is_first:
                predict(belief, dynamics[row - 1, member], prior[row, member])
            for intent in range(len(belief)):
                if is_first:
                    prior[row, member, intent] = first[member, intent]
                belief[intent] = prior[row, member, intent]
            take_advice(belief, advice[row, member], p_accept[member])
            for intent in range(len(belief)):
                beliefs[row, member, intent] = belief[intent]
            if actions[row, member] != NONE:
                total += np.log(condition(belief, policy[row, member], actions[row, member]))
    return total
