"""Running the filter over recorded episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.behaviour import Behaviour, check_same_world
from coach.learning.beliefs import TIE
from coach.learning.following import rows_at_once, traces
from coach.learning.smoothing import smooth
from teamenvs import Episodes
from teamenvs.common.arrays import checked_numbers
from teamenvs.common.limits import check_memory
from teamenvs.data.episodes import check_episodes
from teamenvs.task import NONE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """What the filter believed at each of the R rows of some episodes, before it saw that row's action.

    Attributes:
        beliefs: [R, A, X], after the row's advice.
        beliefs_before_advice: [R, A, X].
        accuracy: see `coach.accuracy`. It is None without labels.
        log_likelihood: of one member's action, on average, in nats. For continuous actions it is a log-density.
        acceptance: the probability [R, A] that each member would take the row's advice, given the rows before.
    """

    beliefs: np.ndarray
    beliefs_before_advice: np.ndarray
    accuracy: float | None
    log_likelihood: float
    acceptance: np.ndarray
    _smooth: Callable[[], np.ndarray]
    _episodes: Episodes

    @cached_property
    def smoothed(self) -> np.ndarray:
        """Beliefs [R, A, X] in hindsight, given all of an episode's actions. They are worked out when first read."""
        return self._smooth()

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each step, as `teamcoach infer` writes them.

        After `episode` and `step`, each member m has its `likeliest_m` intent, and a probability `p_m_INTENT` for each.
        """
        import pandas as pd

        episodes, rows, intents = self._episodes, self._episodes.action_rows, self._episodes.task.intents
        columns = {"episode": np.take(episodes.ids, episodes.row_episodes[rows]), "step": episodes.row_steps[rows]}
        for member, own in enumerate(self.beliefs[rows].swapaxes(0, 1)):
            columns[f"likeliest_{member}"] = pd.Categorical.from_codes(own.argmax(axis=1), intents)
            columns |= {f"p_{member}_{name}": own[:, intent] for intent, name in enumerate(intents)}
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        accuracy = "no labels" if self.accuracy is None else f"accuracy {self.accuracy:.3f}"
        return f"<Inference of beliefs {self.beliefs.shape}: {accuracy}, log-likelihood {self.log_likelihood:.3f}>"


def infer(model: Behaviour, episodes: Episodes, p_accept: PAccept = None) -> Inference:
    """Run the filter, which is the forward algorithm, over recorded episodes. Labels only score the result.

    Args:
        model: a `coach.Model` of the episodes' task.
        episodes: from `teamenvs.record` or `teamenvs.read_episodes`.
        p_accept: how often members are assumed to take advice: one number, or one for each member. None is
            inferred, as `CoachWrapper` does.

    Raises:
        InputError: if the model was learned on another task.
    """
    check_episodes("infer", episodes, needs_steps=False)
    check_same_world(model, episodes.task)
    members, intents = model.first_intents.shape
    size = len(episodes.states) * members * (18 * intents + 64)  # Both beliefs, and what scoring them takes.
    size += min(len(episodes.states), rows_at_once(model)) * members * 16 * (intents**2 + 4 * intents + 5)  # A run.
    check_memory(f"inferring the intents of {len(episodes):,} episodes", size, "Infer a slice of them at a time")
    beliefs, priors = np.empty((2, len(episodes.states), members, intents))
    action_probs, acceptance = np.ones((2, len(episodes.states), members))
    prior = acceptance_prior(model, p_accept)
    for rows, trace in traces(model, episodes, prior):
        beliefs[rows], priors[rows], _, acceptance[rows], action_probs[rows], _ = trace
    with np.errstate(divide="ignore"):
        log_likelihood = float(np.log(action_probs).sum()) / max(int(episodes.acted.sum()), 1)
    hindsight = partial(smooth, model, episodes, prior, beliefs, action_probs)
    return Inference(beliefs, priors, accuracy(beliefs, episodes), log_likelihood, acceptance, hindsight, episodes)


def accuracy(beliefs: np.ndarray, episodes: Episodes) -> float | None:
    """Return the share of labels that are the likeliest intent, averaged over episodes. Ties share the credit.

    Args:
        beliefs: [R, A, X], for the rows of `episodes`.
        episodes: whose intents are the labels. With none, the result is None.
    """
    check_episodes("accuracy", episodes, needs_steps=False)
    beliefs = checked_numbers("beliefs", beliefs, (*episodes.intents.shape, len(episodes.task.intents)))
    is_labelled = episodes.intents != NONE
    if not is_labelled.any():
        return None
    is_likeliest = beliefs >= beliefs.max(axis=2, keepdims=True) - TIE
    hits = np.take_along_axis(is_likeliest, episodes.intents[..., None], axis=2)[..., 0] & is_labelled
    credit = episodes.totals((hits / is_likeliest.sum(axis=2)).sum(axis=1))
    labels = episodes.totals(is_labelled.sum(axis=1))
    return float(np.mean(credit[labels > 0] / labels[labels > 0]))
