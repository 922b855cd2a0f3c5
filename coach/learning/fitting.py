"""Choosing a learner and running it."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from coach.learning.acceptance import PAccept, told_rates
from coach.learning.acceptance_fitting import learn_with_acceptance
from coach.learning.behaviour import Behaviour, Learned
from coach.learning.btil import Btil
from coach.learning.cloning.learner import Cloning
from coach.learning.forward_backward import Contradiction
from coach.learning.guided import Guided
from coach.learning.neural.learner import Neural
from coach.learning.pooled import Pooled
from coach.learning.relative.model import Relative
from teamenvs import Episodes, Features, InputError, UnsupportedError
from teamenvs.common.errors import check_choice
from teamenvs.data.episodes import check_episodes
from teamenvs.data.hindsight import is_labelled_by_hindsight
from teamenvs.tabular import is_small
from teamenvs.task import implements
from teamenvs.task.floats import FloatFeatures

Learner = str | Callable[[Episodes], Behaviour]
LEARNERS: dict[str, type[Learned]] = {kind.learner: kind for kind in (Guided, Pooled, Relative, Btil, Neural, Cloning)}


def learn(
    episodes: Episodes,
    learner: Learner | None,
    p_accept: PAccept,
    ignore_labels: bool,
    options: dict[str, Any],
) -> Behaviour:
    """See `coach.fit`."""
    check_episodes("fit", episodes)
    if not episodes.task.intents:
        raise InputError("fit learns intents, and this task names none: give it some, or use coach.train(task, team)")
    if (episodes.advised_actions >= 0).any():
        raise InputError("fit learns the members' own actions, and some of these were advised: record others")
    accept = told_rates(p_accept, episodes.task.num_agents)
    if ignore_labels:
        episodes = episodes.keep_labels(0)
    if learner is None:
        learner = learner_for(episodes)
    if callable(learner):
        return learner(episodes, **options)
    for name in options:
        check_choice(f"option of {learner}", name, options_of(learner))
    kind = LEARNERS[check_choice("learner", learner, LEARNERS)]
    if isinstance(episodes.task, FloatFeatures) and kind not in (Neural, Cloning):
        raise UnsupportedError(f"the {learner} learner needs discrete states; float features need the neural one")
    try:
        model = learn_with_acceptance(partial(kind.learn, episodes, **options), episodes, accept)
    except Contradiction as error:
        raise InputError(f"{episodes.locate(error.row)}: {error}") from None
    model.settings |= {"ignore_labels": bool(ignore_labels), "episodes": len(episodes)}
    model.episodes = episodes
    return model


def options_used(learner: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The options with which a built-in learner made the model that has these `settings`."""
    return {name: settings[name] for name in options_of(learner) if name in settings}


def learner_for(episodes: Episodes) -> str:
    """Labels by hindsight mark players who were only watched, such as people. Their pauses and styles need a memory."""
    return "cloning" if is_labelled_by_hindsight(episodes) else default_learner(episodes.task)


def default_learner(task: Features) -> str:
    """A fixed rule of the task: `guided` learns each cell by heart, which only a small task's episodes allow."""
    if isinstance(task, FloatFeatures):
        return "neural"
    if not implements(task, "describe_subtasks", "distances", "distances_after", "attempts"):
        return "pooled"
    return "guided" if is_small(task) else "relative"


def options_of(learner: str) -> list[str]:
    """A built-in learner's arguments, after the episodes and `p_accept`."""
    return list(inspect.signature(LEARNERS[check_choice("learner", learner, LEARNERS)].learn).parameters)[2:]
