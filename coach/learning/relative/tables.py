"""The relative learner's parameters: a few small tables, each estimated as events over exposure.

Actions and intents are chosen in proportion to weights (Luce's choice model), where events over exposure is the
minorize-maximize update. The team shares tables by feature, and each member's factors multiply them.
"""

from typing import NamedTuple

import numpy as np

from coach.learning.relative import features
from coach.learning.relative.features import CARRYING, CHANGES, CROWDS, EFFECTS, NOBODY, OPEN, ROLES, STATUSES
from teamenvs import Features

EVENTS, EXPOSURE = 0, 1  # The first axis of tallies.
_STRENGTH = 10.0  # The exposure that a coarser estimate is worth, on top of that which would bring one event.
_LEAST_SPREAD = 1e-6


class Tables(NamedTuple):
    """Weights, or with a leading axis of 2, the tallies behind them. Features are flat indices."""

    policy: np.ndarray  # [effects x statuses]: the weight of an action
    first: np.ndarray  # [statuses]: of an episode's first intent
    leave: np.ndarray  # [changes]: the probability of giving up an intent
    enter: np.ndarray  # [statuses]: the weight of the intent that is taken up next
    join: np.ndarray  # [crowds]: the probability of turning to where teammates were
    policy_factors: np.ndarray  # [A, effects, K]
    first_factors: np.ndarray  # [A, X]
    enter_factors: np.ndarray  # [A, X]


_SHAPES = (EFFECTS, *STATUSES), STATUSES, CHANGES, STATUSES, CROWDS
SHARED = len(_SHAPES)  # So many of the tables hold on any map.


def empty_tallies(task: Features) -> Tables:
    members, intents = task.num_agents, len(task.intents)
    factors = (members, EFFECTS, len(task.actions)), (members, intents), (members, intents)
    shapes = *((int(np.prod(shape)),) for shape in _SHAPES), *factors
    return Tables(*(np.zeros((2, *shape)) for shape in shapes))


def estimate(tallies: Tables, with_factors: bool = True) -> Tables:
    shared = zip(tallies[:SHARED], _SHAPES, _priors(), strict=True)
    policy_factors = _factors(tallies.policy_factors.swapaxes(1, 2)).swapaxes(0, 1).copy()  # Pooled by effect.
    factors = policy_factors, _factors(tallies.first_factors), _factors(tallies.enter_factors)
    weights = Tables(
        *(_backed_off(tally.reshape(2, *shape), prior).ravel() for tally, shape, prior in shared),
        *(factors if with_factors else map(np.ones_like, factors)),
    )
    weights.join[NOBODY] = 0
    return weights


def team_habits(tallies: Tables) -> dict[str, float]:
    """Sum the tallies up for a report, leaving out what never arose."""
    actions = tallies.policy[EVENTS].reshape(EFFECTS, ROLES, -1)[:, [OPEN, CARRYING]].sum(axis=(1, 2))
    shares = {
        "pursues": (actions[[features.CLOSER, features.ATTEMPT]].sum(), actions.sum()),
        "gives_up": tallies.leave.reshape(2, *CHANGES)[:, OPEN, OPEN].sum(axis=(1, 2)),
        "joins": tallies.join.reshape(2, *CROWDS)[:, features.TOO_FEW, 0].sum(axis=1),
    }
    return {name: float(events / exposure) for name, (events, exposure) in shares.items() if exposure >= 1}


def _priors() -> tuple[np.ndarray, ...]:
    """With no data, members mostly head for a target that makes sense, and keep it. That names the hidden states."""
    policy = np.full(EFFECTS, 0.05)
    policy[[features.CLOSER, features.ATTEMPT]], policy[features.ABSENT] = 1, 0.001
    makes_sense = np.isin(np.arange(ROLES), (OPEN, CARRYING))
    choice = np.where(makes_sense, 1, 0.02)
    leave = np.where(makes_sense, 0.02, np.where(np.eye(ROLES), 0.2, 0.9))
    return policy, choice, leave, choice, np.full(features.CROWD_KINDS, 0.03)


def _backed_off(tally: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Refine `prior`, which covers the leading axes, an axis at a time. Each level is the next one's Gamma prior."""
    for axes in range(prior.ndim, tally.ndim):
        events, exposure = tally.sum(axis=tuple(range(axes + 1, tally.ndim)))
        prior = prior.reshape(prior.shape + (1,) * (axes - prior.ndim))
        strength = _STRENGTH + 1 / prior
        prior = (events + strength * prior) / (exposure + strength)
    return prior


def _factors(tally: np.ndarray) -> np.ndarray:
    """Return factors [..., A, W] around 1, by empirical Bayes: they stray as far as the events outspread chance."""
    events, exposure = tally

    def total(values: np.ndarray) -> np.ndarray:
        return values.sum(axis=(-2, -1), keepdims=True) + 1e-12

    expected = exposure * total(events) / total(exposure)
    spread = (total((events - expected) ** 2 - expected) / total(expected**2)).clip(_LEAST_SPREAD, 1)
    return (1 + spread * events) / (1 + spread * expected)
