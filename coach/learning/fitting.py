"""Choosing a learner and running it."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from coach.learning import btil, pooled
from coach.learning.inference import Contradiction
from coach.learning.model import Model
from teamenvs import Episodes, InputError
from teamenvs._core.errors import check_choice, check_per_member
from teamenvs.data.episodes import check_episodes

Learner = str | Callable[[Episodes], Model]
LEARNERS: dict[str, Callable[..., Model]] = {"pooled": pooled.learn, "btil": btil.learn}


def fit(
    episodes: Episodes,
    learner: Learner = "pooled",
    *,
    p_accept: float | Sequence[float] = 1.0,
    ignore_labels: bool = False,
    **options: Any,
) -> Model:
    """Learn a team model with `pooled`, `btil`, or your own `(episodes) -> Model`.

    `p_accept` is how often the members of coached episodes took advice. `options` go to the learner:
    `rounds` for `pooled`; `max_updates` and `tolerance` for `btil`.
    """
    check_episodes("fit", episodes)
    accept = check_per_member("p_accept", p_accept, episodes.task.num_agents)
    if ignore_labels:
        episodes = episodes.keep_labels(0)
    if callable(learner):
        model = learner(episodes, **options)
        if not isinstance(model, Model):
            raise InputError(f"a learner must return a coach.Model, not {type(model).__name__}")
        return model
    for name in options:
        check_choice(f"option of {learner}", name, options_of(learner))
    try:
        model = LEARNERS[check_choice("learner", learner, LEARNERS)](episodes, accept, **options)
    except Contradiction as error:
        raise InputError(f"{episodes.locate(error.row)}: {error}") from None
    model.settings |= {"p_accept": accept.tolist(), "ignore_labels": bool(ignore_labels)}
    return model


def options_of(learner: str) -> list[str]:
    """A built-in learner's arguments, after the episodes and `p_accept`."""
    return list(inspect.signature(LEARNERS[check_choice("learner", learner, LEARNERS)]).parameters)[2:]
