"""A coach's poor view of what members do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teamenvs.common.errors import check_per_member
from teamenvs.task import NONE


@dataclass(frozen=True)
class Sensor:
    """Misses or misreads each member's action. Each rate is one number, or one for each member.

    In a step in which its action is not read rightly, a member is hidden: the coach sees neither that action nor the
    member's own part of the state, such as its position and load. It reckons where the member has gone, until it next
    reads it rightly. The rest of the state, such as which sites are done, is seen, and so is the first state.
    But where that contradicts its reckoning, as when a lost member lifts a box, it keeps to the reckoning meanwhile.

    For a sensor of your own, subclass this and write `read`. The filter allows for the `noise` that you declare.

    Args:
        noise: the probability that an action which is not missed is read as another, all being equally likely.
        dropout: the probability that an action is missed.

    Raises:
        InputError: for a rate that is not from 0 to 1.
    """

    noise: float | Sequence[float] = 0.0
    dropout: float | Sequence[float] = 0.0

    def __post_init__(self) -> None:
        for name in "noise", "dropout":
            rates = check_per_member(name, given := getattr(self, name), np.size(given)).tolist()
            object.__setattr__(self, name, tuple(rates) if np.ndim(given) else rates[0])

    def read(self, states: np.ndarray, actions: np.ndarray, num_actions: int, draws: np.ndarray) -> np.ndarray:
        """Return the actions [N, A] that the coach is shown, with -1 for one that is missed.

        Args:
            states: those [N, F] in which the members acted.
            actions: what they did [N, A].
            num_actions: K.
            draws: [N, A, 3], uniform from 0 to 1 and decided by the env's seed. Use no other randomness.
        """
        others = (actions + 1 + (draws[..., 2] * (num_actions - 1)).astype(np.int64)) % num_actions
        return np.where(draws[..., 0] < self.dropout, NONE, np.where(draws[..., 1] < self.noise, others, actions))
