"""Somebody else's environment, described just well enough to be coached."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from teamenvs.common.arrays import checked_array, checked_numbers
from teamenvs.common.errors import InputError, check_count, check_number
from teamenvs.task.fingerprint import digest
from teamenvs.task.flattening import flattened, has_state, mask_in
from teamenvs.task.floats import FloatFeatures
from teamenvs.task.team import TeamSpec

# Two tasks of one random env are told apart only if each saw the same start in all its n probes, and the two differ.
# Whatever the env's odds, that has a probability of at most 2 / 4**n.
_MOST_PROBES, _FEWEST_PROBES, _PROBE_SECONDS, _RESETS_A_PROBE = 12, 3, 3.0, 3
_OBSERVED = "the observations"


class ExternalTask(FloatFeatures):
    """Any PettingZoo `ParallelEnv` with discrete actions, as a task that can be recorded, learned and coached.

    The env is only ever reset and stepped, never copied or rewound. A few are made and closed at once, one after
    another, to check the arguments. Members are in the order of its `possible_agents`.

    Args:
        make_env: returns a new env each time that it is called.
        intents: the names of the X things that a member may be trying to do. Advice about actions needs none.
        features: `env -> floats`, what the coach sees now. With intents they are [A, X, P], how each intent looks to
            each member, and the rows of agents out of play are ignored. It is called with what `make_env` returned,
            after each reset and each step but the last. By default the coach reads `env.state()`, or the
            observations if there is none or there are intents. Images are averaged down to about 1,000 numbers.
        available: `env -> bool [X] or [A, X]`, the intents that can be held now. By default all can.
        horizon: the most steps in an episode. An env that goes on longer is truncated.
        advice_cost: what an intervention costs, in the team's reward.
        reward: `{agent: reward} -> float`, the team's reward for a step. By default it is the sum.
        name: what messages call the task. By default it is the name in the env's metadata.

    Raises:
        InputError: for an env that is not parallel or has other than `Discrete` actions, or features that are not
            finite numbers of that shape.
    """

    def __init__(
        self,
        make_env: Callable[[], Any],
        intents: Sequence[str] | None = None,
        features: Callable[[Any], Any] | None = None,
        available: Callable[[Any], Any] | None = None,
        *,
        horizon: int,
        advice_cost: float = 0.0,
        reward: Callable[[Mapping[Any, float]], float] | None = None,
        name: str | None = None,
    ) -> None:
        functions = {"make_env": make_env, "features": features, "available": available, "reward": reward}
        for argument, function in functions.items():
            if not callable(function) and (function is not None or argument == "make_env"):
                raise InputError(f"{argument} must be a function, not {type(function).__name__}")
        if available and intents is None:
            raise InputError("available says which intents can be held, so it needs intents")
        self.make_env, self._features, self._available, self._reward = make_env, features, available, reward
        names = () if intents is None else _checked_intents(intents)
        horizon, advice_cost = check_count("horizon", horizon), check_number("advice_cost", advice_cost, least=0)

        deadline = time.monotonic() + _PROBE_SECONDS
        with self.opened() as env:
            self.action_spaces = _action_spaces(env)
            self.agents, self._intent_count = tuple(self.action_spaces), len(names)
            actions = tuple(f"action_{index}" for index in range(max(space.n for space in self.action_spaces.values())))
            observations, _ = env.reset(seed=0)
            self._source = "features(env)" if features else "env.state()" if not names and has_state(env) else _OBSERVED
            self._sizes = [_size_seen(env, agent, observations) for agent in self.agents if self._source == _OBSERVED]
            self._shape_seen = shape = self._seen(env, observations).shape
            if names and (len(shape) != 3 or shape[:2] != (len(self.agents), len(names)) or not shape[2]):
                raise InputError(
                    f"features(env) must have shape [{len(self.agents)}, {len(names)}, P], "
                    f"for the possible agents and the intents, not {list(shape)}"
                )
            name = name or getattr(env, "metadata", {}).get("name") or type(env).__name__
            super().__init__(name, tuple(map(str, self.agents)), actions, names, shape, False, horizon, advice_cost)
            if not names:
                self.feature_shape = self._flat_shape
            starts = self._starts(env)
        self._sample = self._sure_start(starts, deadline)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """Make an env for a `with` block, and close it however the block ends."""
        env = self.make_env()
        try:
            yield env
        finally:
            if hasattr(env, "close"):
                env.close()

    def rule_parameters(self) -> dict[str, Any]:
        """Return what a model depends on. Another map of the same game, with the same features, is the same world."""
        return super().rule_parameters() | {"the number of actions": len(self.actions)} | self._sample

    def is_same_world(self, other: TeamSpec) -> bool:
        """Return whether the tasks agree in all the `rule_parameters` that both have."""
        if self is other or not isinstance(other, ExternalTask):
            return self is other
        return not self.fingerprint().changed_from(dict(other.fingerprint().parameters))

    def check_env(self, env: Any) -> None:
        """Raise an `InputError` unless `env` has the agents and the actions of those from `make_env`."""
        if list((found := _action_spaces(env)).items()) != list(self.action_spaces.items()):
            raise InputError(f"the task {self.name!r} has the agents and actions {self.action_spaces}, not {found}")

    def without_intents(self) -> "ExternalTask":
        """Return the task as a coach of actions sees it: a state is all the features, and then the action masks."""
        if not self.intents:
            return self
        task = copy.copy(self)
        task.intents, task.feature_shape = (), self._flat_shape
        return task

    def action_masks(self, states: np.ndarray) -> np.ndarray:
        """Return which actions [N, A, K] can be played in `states[N, F]`, if the task has no intents."""
        return states[:, math.prod(self._shape_seen) :].reshape(len(states), self.num_agents, len(self.actions)) > 0.5

    def read(self, env: Any, playing: Sequence[Any], observations: Any, infos: Any) -> np.ndarray:
        """Return the state [F] of an env that has just given `observations` and `infos`, with some agents `playing`.

        Raises:
            InputError: for features or masks that are not finite numbers of the right shape.
        """
        features = self._seen(env, observations)
        if features.shape != self._shape_seen:
            advice = "Keep a row for each possible agent and each intent, and use `available` for intents that are gone"
            raise InputError(
                f"{self._source} changed shape, from {list(self._shape_seen)} to {list(features.shape)}. "
                + (advice if self._intent_count else "Give the ExternalTask features of one shape")
            )
        available: Any = np.True_
        if self.intents and self._available:
            available = self.checked_flags("available(env)", self._available(env))
        if self._intent_count and len(playing) < len(self.agents):
            is_playing = np.array([[agent in playing] for agent in self.agents])
            features, available = np.where(is_playing[..., None], features, 0), available & is_playing
        features = checked_numbers(self._source, features, None)
        if self.intents:
            return self.pack(features[None], available)[0]
        return np.concatenate([features.ravel(), self._masks(playing, observations, infos).ravel()])

    def team_reward(self, rewards: Mapping[Any, float]) -> float:
        """Return the team's reward for the agents' `rewards`."""
        rewards = widened(rewards)
        total: Any = sum(rewards.values()) if self._reward is None else self._reward(rewards)
        return check_number("the team's reward", total.item() if getattr(total, "size", None) == 1 else total)

    @property
    def _flat_shape(self) -> tuple[int]:
        return (math.prod(self._shape_seen) + self.num_agents * len(self.actions),)

    def _seen(self, env: Any, observations: Any) -> np.ndarray:
        if self._features:
            return checked_array(self._source, self._features(env), None)
        if self._source != _OBSERVED:
            return flattened(env.state())
        rows = np.zeros((len(self.agents), max(self._sizes)))
        for row, agent, size in zip(rows, self.agents, self._sizes, strict=True):
            if agent in observations:
                if len(numbers := flattened(observations[agent])) != size:
                    raise InputError(
                        f"the observation of {agent} changed size, from {size} numbers to {len(numbers)}. "
                        "Give the ExternalTask features of one shape"
                    )
                row[:size] = numbers
        if not (count := self._intent_count):
            return rows
        return np.concatenate([rows[:, None].repeat(count, axis=1), np.tile(np.eye(count), (len(rows), 1, 1))], axis=2)

    def _masks(self, playing: Sequence[Any], observations: Any, infos: Any) -> np.ndarray:
        masks = np.zeros((self.num_agents, len(self.actions)), np.float32)
        for row, (agent, space) in zip(masks, self.action_spaces.items(), strict=True):
            if agent in playing:
                given = mask_in(observations.get(agent), infos.get(agent))
                row[: space.n] = (
                    given is None or checked_array(f"the action mask of {agent}", given, (int(space.n),)) != 0
                )
        return masks

    def _sure_start(self, starts: set[tuple[str, str]], deadline: float) -> dict[str, str]:
        """A function cannot be compared, but what it makes of a given start can, unless either is random.

        An env may draw at each reset, or once for each instance. One that is slow to open is probed less.
        """
        for probes in range(1, _MOST_PROBES):
            if len(starts) > 1 or (probes >= _FEWEST_PROBES and time.monotonic() > deadline):
                break
            with self.opened() as env:
                starts = starts | self._starts(env)
        return dict(starts) if len(starts) == 1 else {}

    def _starts(self, env: Any) -> set[tuple[str, str]]:
        """Return the digests of what the agents see, and of the features, after a few resets with one seed."""
        starts = set()
        for _ in range(_RESETS_A_PROBE):
            observations, infos = env.reset(seed=0)
            state = self.read(env, env.agents, observations, infos)
            features = self.unpack(state[None])[0].astype(np.float32)  # As stored files have them.
            rounded = features.astype(np.float64).round(3) + 0.0  # No -0.
            starts.add((f"the features of the start {digest(observations)}", digest(rounded)))
        return starts


def widened(rewards: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return the agents' rewards in double precision: a sum of int8 overflows, and float16 loses a small cost."""
    return {
        agent: np.asarray(reward, np.float64)[()] if hasattr(reward, "dtype") else reward
        for agent, reward in rewards.items()
    }


def _size_seen(env: Any, agent: Any, observations: Any) -> int:
    """An agent that comes into play later has no observation yet."""
    return len(flattened(observations[agent] if agent in observations else env.observation_space(agent).sample()))


def _checked_intents(intents: Any) -> tuple[str, ...]:
    names = tuple(intents) if np.iterable(intents) and not isinstance(intents, str) else ()
    if not names or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise InputError(f"intents must be a list of different names, not {intents!r}")
    return tuple(map(str, names))


def _action_spaces(env: Any) -> dict[Any, spaces.Discrete]:
    if isinstance(env, AECEnv) or not getattr(env, "possible_agents", None):
        kind = "the AEC form; use its parallel_env()" if isinstance(env, AECEnv) else type(env).__name__
        raise InputError(f"an ExternalTask needs a PettingZoo ParallelEnv with possible_agents, not {kind}")
    found = {agent: env.action_space(agent) for agent in env.possible_agents}
    for agent, space in found.items():
        if not isinstance(space, spaces.Discrete):
            raise InputError(
                f"an ExternalTask needs discrete actions, and those of {agent} are {space}. "
                "Logs of continuous actions can be learned from, with Episodes.from_arrays"
            )
    return found
