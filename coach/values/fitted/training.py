"""Fitting V by Watkins's Q(lambda), while the model plays its own task and is coached by the values so far.

The constants were chosen on the kitchen's scripted cooks.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from coach.learning.behaviour import Behaviour, checked_dynamics, checked_policy
from coach.learning.simulation import own_policy, own_rows
from coach.values.fitted.network import ValueNetwork
from coach.values.interface import Settings, View
from coach.values.offers import best_offer
from teamenvs.common.rng import Purpose
from teamenvs.envs.task_world import TaskWorld
from teamenvs.task import NONE, with_rules

ENVS, ROUNDS = 512, 96
DISCOUNT = 0.96
KEPT = 0.5  # Only an intent that a member would keep for a step, with this probability, is worth advising.
_WARM_UP, _STRETCH, _EPOCHS, _BATCH = 100, 16, 2, 256
_TRACE, _RATE = 0.7, 0.003
_EXPLORATION, _TOGETHER = 0.05, 0.3  # The probability of a random intent in a step, and of one for a teammate too.


class Fit(NamedTuple):
    """The network, and a sorted sample of what the best advice gained in a step of simulated play."""

    network: ValueNetwork
    gains: np.ndarray


class _Play(NamedTuple):
    """One step of N episodes or, stacked, several."""

    inputs: np.ndarray  # [N, I]
    joints: np.ndarray  # The joint intent that was played.
    played: np.ndarray  # Its V.
    expected: np.ndarray  # V before the intents were drawn, with the best advice if that pays.
    gains: np.ndarray
    is_random: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


def fit_values(model: Behaviour, settings: Settings) -> Fit:
    network, rng = ValueNetwork(with_rules(model.task, "the fitted strategy")), np.random.default_rng(0)
    steps = _simulate(model, settings, network)
    rewards = np.array([step.rewards for step in islice(steps, _WARM_UP)])
    network.rescale(float(abs(rewards).max()) / 4 or 1.0, rewards[_WARM_UP // 2 :].mean() / (1 - DISCOUNT))
    latest, gains = [next(steps)], []
    for round_ in range(ROUNDS):
        latest = [latest[-1], *islice(steps, _STRETCH)]
        play = _Play(*map(np.stack, zip(*latest, strict=True)))
        inputs, joints, targets = np.concatenate(play.inputs), play.joints.ravel(), _returns(play).ravel()
        for _ in range(_EPOCHS):
            for batch in rng.permutation(len(targets)).reshape(-1, _BATCH):
                network.update(inputs[batch], joints[batch], targets[batch], _RATE * (1 - round_ / ROUNDS))
        gains.append(play.gains[:, ::8])
    network.freeze()
    return Fit(network, np.sort(gains[ROUNDS // 2 :], axis=None))


def _returns(play: _Play) -> np.ndarray:
    """The lambda-returns [T - 1, N] of T steps. A trace ends at a random intent, and a cut-off step teaches nothing."""
    returns = play.played.copy()
    for step in reversed(range(len(returns) - 1)):
        surprise = ~play.is_random[step + 1] * (returns[step + 1] - play.played[step + 1])
        later = ~play.terminated[step] * (play.expected[step + 1] + _TRACE * surprise)
        returns[step] = np.where(play.truncated[step], play.played[step], play.rewards[step] + DISCOUNT * later)
    return returns[:-1]


def _simulate(model: Behaviour, settings: Settings, network: ValueNetwork) -> Iterator[_Play]:
    """The simulated coach knows each member's last intent, but not its next."""
    task = with_rules(model.task, "the fitted strategy")
    world, members, price = TaskWorld(task, ENVS, None, restarts=True), task.num_agents, settings.cost + settings.delta
    _, masks = world.reset(seed=0)
    rng, acceptance = world.rng, np.tile(settings.p_accept * settings.advisable, (ENVS, 1))
    belief = model.initial_beliefs(world.states)
    kept = np.ones_like(belief)
    while True:
        states = world.states.copy()
        values = network.values(inputs := network.inputs(states))
        view = View(states, belief, world.steps_left, np.zeros(ENVS, np.int64))
        advice, gains = best_offer(values, values, view, acceptance, settings, kept >= KEPT)
        expected = _expectation(values, belief) + np.maximum(gains - price, 0)

        draws = rng.uniforms(Purpose.DISTRACTION, members)
        is_random = draws < np.where((draws < _EXPLORATION).any(axis=1, keepdims=True), _TOGETHER, 0)
        intents = rng.choose(Purpose.INTENT, np.where(is_random[..., None], kept + 0.02, belief))
        is_taken = (gains > price)[:, None] & (rng.uniforms(Purpose.ACCEPTANCE, members) < acceptance)
        intents = np.where(is_taken & (advice != NONE) & ~is_random, advice, intents)
        world.actions[:] = rng.choose(Purpose.ACTION, own_policy(checked_policy(model, states), intents, masks))
        _, masks, _ = world.step()

        joints = np.ravel_multi_index(tuple(intents.T), (len(task.intents),) * members)
        outcome = world.rewards.copy(), world.terminated.copy(), world.truncated.copy()
        yield _Play(inputs, joints, values[np.arange(ENVS), joints], expected, gains, is_random.max(axis=1), *outcome)
        dynamics = checked_dynamics(model, states, world.actions, world.next_states)
        belief, kept = own_rows(dynamics, intents), dynamics.diagonal(axis1=2, axis2=3)
        if world.first.any():
            belief[world.first] = model.initial_beliefs(world.states[world.first])


def _expectation(values: np.ndarray, belief: np.ndarray) -> np.ndarray:
    """The mean [N] of `values[N, Y]` under `belief[N, A, X]`."""
    for member in range(belief.shape[1]):
        values = belief[:, member, None] @ values.reshape(len(belief), belief.shape[2], -1)
    return values.ravel()
