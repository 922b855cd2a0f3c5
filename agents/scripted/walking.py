"""Planning from distances, for layouts where value iteration on the table costs too much or loses its way."""

from agents.planning.solvers import SOLO_DISCOUNT
from teamenvs.common.jit import subkernel

# Discounting makes all actions look alike to a member who is much farther than this from its target.
SURE_DISTANCE = 20
_FOREVER = 1 / (1 - SOLO_DISCOUNT)  # The worth of being paid 1 in every step.


@subkernel
def walking_value(distance: int, distance_after: int, is_attempt: bool) -> float:
    """Q of a lone member who earns 1 for each attempt on its target, and loses 1 in any other step.

    Beyond `SURE_DISTANCE` the member is as sure of its way as it is there.
    """
    steps = distance_after - max(distance - SURE_DISTANCE, 0)
    return (1 if is_attempt else -1) + SOLO_DISCOUNT * _FOREVER * (2 * SOLO_DISCOUNT**steps - 1)
