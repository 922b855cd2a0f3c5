"""The filter during play."""

from collections.abc import Sequence

import numpy as np

from coach.learning.inference import condition, predict, take_advice
from coach.learning.model import Model
from teamenvs._core.errors import check_per_member
from teamenvs._core.jit import kernel
from teamenvs._core.rng import STEP
from teamenvs.envs.world import World
from teamenvs.tabular import state_code
from teamenvs.task import NONE


class Tracker:
    """Follows N episodes. Call `observe` after every reset and step, and `advise` with any advice given.

    `belief[N, A, X]` includes the advice, and `belief_before_advice` does not. `rows[N]` are the states' indices
    in the tabular model. All its arrays change in place.
    """

    def __init__(self, model: Model, size: int, p_accept: float | Sequence[float] = 1.0) -> None:
        self.model = model
        self.p_accept = check_per_member("p_accept", p_accept, model.task.num_agents)
        self.belief = np.tile(model.first_intents, (size, 1, 1))
        self.belief_before_advice = self.belief.copy()
        self.rows, self.steps_left, self.interventions = np.zeros((3, size), np.int64)
        self.is_advised = np.zeros(size, bool)

    def observe(self, world: World) -> None:
        chain = self.model.chain
        table = chain.table
        _observe(
            table.strides, table.index_of_code, table.successors, table.chances, chain.arrival_of,
            self.model.first_intents, chain.policy, chain.dynamics,
            world.states, world.actions, world.rng.clock, world.max_cycles,
            self.belief, self.belief_before_advice, self.rows, self.steps_left, self.interventions,
        )  # fmt: skip

    def advise(self, advice: np.ndarray) -> int:
        """Take in `advice[N, A]`, of valid int64 intents or -1. Return how many episodes were advised."""
        return _advise(advice, self.p_accept, self.belief, self.interventions, self.is_advised)


@kernel
def _observe(
    strides: np.ndarray, index_of_code: np.ndarray, successors: np.ndarray, probs: np.ndarray,
    arrival_of: np.ndarray, first_intents: np.ndarray, policy: np.ndarray, dynamics: np.ndarray,
    states: np.ndarray, actions: np.ndarray, clock: np.ndarray, max_cycles: int,
    belief: np.ndarray, prior: np.ndarray, rows: np.ndarray, steps_left: np.ndarray, interventions: np.ndarray,
) -> None:  # fmt: skip
    members, intents = first_intents.shape
    for env in range(len(states)):
        before, is_first = rows[env], clock[env, STEP] == 0
        rows[env] = index_of_code[state_code(states[env], strides)]
        steps_left[env] = max_cycles - clock[env, STEP]
        if is_first:
            interventions[env] = 0
        else:
            joint = arrival = 0
            for member in range(members):
                joint = joint * policy.shape[3] + actions[env, member]
            for outcome in range(successors.shape[2]):
                if successors[before, joint, outcome] == rows[env] and probs[before, joint, outcome] > 0:
                    arrival = arrival_of[before, joint, outcome]
            for member in range(members):
                condition(belief[env, member], policy[before, member], actions[env, member])
                predict(belief[env, member], dynamics[arrival, member], prior[env, member])
        for member in range(members):
            for intent in range(intents):
                if is_first:
                    prior[env, member, intent] = first_intents[member, intent]
                belief[env, member, intent] = prior[env, member, intent]


@kernel
def _advise(
    advice: np.ndarray, p_accept: np.ndarray, belief: np.ndarray, interventions: np.ndarray, is_advised: np.ndarray
) -> int:
    count = 0
    for env in range(len(advice)):
        is_advised[env] = False
        for member in range(advice.shape[1]):
            take_advice(belief[env, member], advice[env, member], p_accept[member])
            is_advised[env] |= advice[env, member] != NONE
        interventions[env] += is_advised[env]
        count += is_advised[env]
    return count
