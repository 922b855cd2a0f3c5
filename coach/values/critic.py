"""A learned value of the team's intents, and the advice that follows from it.

V(state, beliefs) is a sum over intents. Each term reads the intent's context, and the members' encodings weighted by
the belief that they hold it. So a coalition can be scored at one intent alone, and joint advice needs no X^A.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from coach.learning.behaviour import Behaviour
from coach.learning.beliefs import TIE
from coach.learning.networks import Array, Shapes, Weights, layer, linear, relu, scaled, unflattened
from coach.values.actions.critic import ActionCritic, limit_error
from coach.values.critic_inputs import CriticInputs, critic_inputs
from coach.values.interface import ON_COURSE, Settings, Values, View
from coach.values.packing import best_partition
from coach.values.rationing import reserve_price
from teamenvs import Features, InputError, Task
from teamenvs.task import NONE

WIDTH, HEAD_WIDTH = 48, 32
BLOCK = 6  # The best joint intent of this many members is exact. A larger team is improved a block at a time.


class Encoding(NamedTuple):
    members: Array  # [N, A, X, H]: what each member adds to each intent by holding it.
    context: Array  # [N, X, H]


class Listeners(NamedTuple):
    """The members, before any advice."""

    belief: np.ndarray  # [N, A, X]
    acceptance: np.ndarray  # [N, A]: 0 for a member that cannot be advised.
    belief_if_ignored: np.ndarray  # [N, A, X]


def shapes(members: int, intents: int, pair_features: int, shared_features: int) -> Shapes:
    found = layer("pair", pair_features + 1, WIDTH) | layer("shared", shared_features, WIDTH)
    for name in "member", "intent", "context", "team":
        found |= layer(name, WIDTH, WIDTH)
    found |= layer("head", WIDTH, HEAD_WIDTH) | layer("value", HEAD_WIDTH, 1)
    return found | {"members": (members, 1, WIDTH), "intents": (intents, WIDTH)}


def standardised(raw: CriticInputs, scalings: Weights) -> CriticInputs:
    """An intent that is not available shows nothing but that."""
    flags = raw.available[..., None]
    pairs = np.concatenate([scaled(raw.pairs, scalings["pair_scaling"]) * flags, ~flags], axis=-1)
    return CriticInputs(pairs, scaled(raw.shared, scalings["shared_scaling"]), raw.available)


def encode(weights: Weights, seen: CriticInputs) -> Encoding:
    common = linear(weights, "shared", seen.shared)[:, None, None] + weights["intents"]
    hidden = relu(linear(weights, "pair", seen.pairs) + common + weights["members"])
    intents = relu(linear(weights, "intent", hidden.mean(1)))
    context = linear(weights, "context", intents) + linear(weights, "team", intents.mean(1))[:, None]
    return Encoding(linear(weights, "member", hidden), context)


def value(weights: Weights, encoding: Encoding, beliefs: Array) -> Array:
    """Return V [N] for `beliefs[N, A, X]`, in the critic's own unit, and less a trend that depends on time alone."""
    return _terms(weights, _pooled(encoding, beliefs)).sum(1)


def best_joint(
    weights: Weights, encoding: Encoding, available: np.ndarray, listeners: Listeners
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best `advice[N, A]`, and the beliefs that follow it. Members who cannot listen are not advised."""
    beliefs, acceptance, if_ignored = listeners
    advice, after = np.full(beliefs.shape[:2], NONE), beliefs.copy()
    for block in _blocks(np.flatnonzero(acceptance.any(axis=0))):
        bits, accept = 1 << np.arange(len(block)), acceptance[:, block, None]
        inside = np.arange(1 << len(block))[:, None] & bits > 0  # Who is in each coalition.
        is_free = available[:, block].any(axis=2) & (accept[..., 0] > 0)
        after[:, block] = np.where(is_free[..., None], (1 - accept) * if_ignored[:, block], beliefs[:, block])
        joining = (encoding.members[:, block] * accept[..., None]).swapaxes(1, 2)
        scores = _terms(weights, _pooled(encoding, after)[:, :, None] + inside.astype(beliefs.dtype) @ joining)
        is_barred = (bits @ ~available[:, block])[..., None] & np.arange(len(inside)) > 0
        chosen = inside[best_partition(np.where(is_barred, -np.inf, scores), is_free @ bits)].swapaxes(1, 2)
        after[:, block] += accept * chosen
        advice[:, block] = np.where(is_free, chosen.argmax(axis=2), NONE)
    return advice, after


def worth_telling(
    weights: Weights, encoding: Encoding, available: np.ndarray, listeners: Listeners, message_price: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `best_joint`'s `advice[N, A]`, less messages that are needless or too dear, and its V net of them."""
    advice, after = best_joint(weights, encoding, available, listeners)
    is_on_course = np.take_along_axis(listeners.belief, advice.clip(0)[..., None], 2)[..., 0] >= ON_COURSE
    advice[is_on_course], after[is_on_course] = NONE, listeners.belief[is_on_course]
    worth = value(weights, encoding, after)
    for member in range(advice.shape[1] if message_price else 0):
        without = after.copy()
        without[:, member] = listeners.belief[:, member]
        spared = (otherwise := value(weights, encoding, without)) >= worth - message_price
        advice[spared, member], after[spared], worth[spared] = NONE, without[spared], otherwise[spared]
    return advice, worth - message_price * (advice != NONE).sum(axis=1)


def _blocks(members: np.ndarray) -> list[np.ndarray]:
    """They overlap by half, so that what one settles can be undone with other partners."""
    if len(members) <= BLOCK:
        return [members]
    return [np.roll(members, -start)[:BLOCK] for start in range(0, len(members), BLOCK // 2)]


def _pooled(encoding: Encoding, beliefs: Array) -> Array:
    return encoding.context + (encoding.members * beliefs[..., None]).sum(1)


def _terms(weights: Weights, pooled: Array) -> Array:
    return linear(weights, "value", relu(linear(weights, "head", relu(pooled))))[..., 0] / pooled.shape[1] ** 0.5


class Critic:
    """What `coach.train` found.

    Args:
        task: the task that it was trained in.
        settings: plain data. It has the numbers of `features` of a pair and of the whole, the `unit` of V in the
            task's reward, the `horizon`, the `CoachWrapper` settings that it was `trained_at`, and whether it
            `is_silent`.
        vector: the weights and then the scalings, end to end.
    """

    def __init__(self, task: Features, settings: dict[str, Any], vector: np.ndarray) -> None:
        self._settings, self._vector = settings, vector
        pair, shared = settings["features"]
        scalings: Shapes = {"pair_scaling": (2, pair), "shared_scaling": (2, shared)}
        self._weights = unflattened(vector, shapes(task.num_agents, len(task.intents), pair, shared) | scalings)
        self._unit, self._horizon = float(settings["unit"]), int(settings["horizon"])
        self.trained_at: dict[str, Any] = settings["trained_at"]
        self.is_silent: bool = settings.get("is_silent", False)

    def entries(self) -> dict[str, Any]:
        """Return what a model file holds of it."""
        return {"critic": self._vector, "critic_settings": json.dumps(self._settings | {"is_silent": self.is_silent})}

    @classmethod
    def from_entries(cls, task: Features, entries: Mapping[str, np.ndarray]) -> Self | None:
        if "critic" not in entries:
            return None
        # In files of 0.2 the cost is only in the report of the training, which `update` dropped.
        cost = json.loads(str(entries["settings"])).get("training", {}).get("cost", task.advice_cost)
        stored = {"trained_at": {"cost": cost, "member_cost": 0.0}} | json.loads(str(entries["critic_settings"]))
        return cls(task, stored, entries["critic"])

    def best_advice(self, task: Features, view: View, acceptance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best `advice[N, A]`, whether or not it pays, and its `gain[N]` over silence."""
        weights = self._weights
        seen = standardised(critic_inputs(task, view.state, view.steps_left.clip(1, self._horizon)), weights)
        encoding = encode(weights, seen)
        listeners = Listeners(view.belief, acceptance, view.belief_if_ignored)
        message_price = self.trained_at["member_cost"] / self._unit
        advice, advised = worth_telling(weights, encoding, seen.available, listeners, message_price)
        return advice, self._unit * (advised - value(weights, encoding, view.belief))


class CriticValues(Values):
    """Values from the model's trained critic. They hold only at the prices that it was trained at."""

    def __init__(self, model: Behaviour, settings: Settings, variant: int = 0) -> None:
        super().__init__(model, settings, variant)
        if (critic := getattr(model, "trained_critic", None)) is None:
            raise InputError(
                "this model has not learned what advice is worth: use coach.train(model, team), "
                "or the strategy 'none' to only watch"
            )
        self._critic: Critic | ActionCritic = critic
        self._gains = model.settings.get("critic_gains")
        if settings.budget is not None and self._gains is None:
            raise InputError("this critic does not know what gains to keep a budget for: use coach.train again")
        is_of_actions, tried = isinstance(critic, ActionCritic), model.settings.get("training", {})
        for name in "delay", "sensor":
            if (given := getattr(settings, name)) and is_of_actions:
                raise limit_error(name)
            if given and not isinstance(model.task, Task) and tried.get(name) != repr(given):  # There is no rehearsal.
                raise InputError(f"the critic was not tried with this {name}: use coach.train(..., {name}={given!r})")
        if not set(np.flatnonzero(settings.advisable)) <= set(tried.get("advisable", range(len(settings.advisable)))):
            raise InputError(f"the critic was trained with advisable={tried['advisable']}, and knows no other member")
        self.margin += settings.member_cost * is_of_actions  # It addresses one member. The other's gain is net.
        for name, trained in critic.trained_at.items():
            if (given := getattr(settings, name)) != trained:
                raise InputError(
                    f"the critic was trained at a {name} of {trained}, and cannot value advice at {given}: "
                    f"leave {name} out, or use coach.train(..., {name}={given})"
                )

    def best_advice(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        advice, gain = self._critic.best_advice(self.model.task, view, self.acceptance(view))
        if self._gains and self.settings.budget is not None:
            gain = gain - (reserve_price(self._gains, view.steps_left, self.budget_left(view)) - self.margin).clip(0)
        advice[(gain <= self.margin + TIE) | self._critic.is_silent] = NONE
        return advice, gain
