"""Training with stable-baselines3, and playing with what it trained."""

import copy
import inspect
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from teamenvs.common.arrays import as_array
from teamenvs.common.errors import InputError, check_choice, check_count, import_extra
from teamenvs.common.rng import STEP, Purpose
from teamenvs.envs.dense import agent_rewards
from teamenvs.envs.renderer import Renderer
from teamenvs.envs.vector import VecEnv
from teamenvs.seating import is_ours
from teamenvs.single_agent import SingleAgentVectorEnv
from teamenvs.task import NONE
from teamenvs.teams import ArrayTeam, Team, check_is_team

if not TYPE_CHECKING:
    import_extra("stable_baselines3", "sb3")

import torch
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy

__all__ = ["SB3VecEnv", "sb3_team"]

_MOST_PICTURES = 16


class SB3VecEnv(vec_env.VecEnv):
    """A batch of N envs, bare or wrapped, as N x A envs for one shared policy. Row `n * A + a` is agent a of env n.

    Every agent gets the team's reward, but with its own `dense_reward` and `intent_reward` in place of their means.
    Each row's info holds `task_reward`; at an episode's end also `terminal_observation` and `TimeLimit.truncated`.
    `batch_infos` holds all of the batch's latest infos, as arrays. The suite's Gymnasium vector envs are taken too,
    with A = 1.

    A Monitor's `episode`, whose return is unshaped, goes to one of an env's A rows, each in turn. So
    `evaluate_policy`, `EvalCallback` and `ep_rew_mean` count every episode once.

    The deadline belongs to the task and agents see the time left, so by default it counts as a true ending.
    With `bootstrap_timeouts`, SB3 adds the value of the last observation instead.

    Args:
        env: a `make_vec()` batch, bare or wrapped, or one of the suite's Gymnasium vector envs.
        bootstrap_timeouts: whether a truncated episode's last observation is given a value.
        render_mode: `rgb_array`, as `VecVideoRecorder` needs; `human`; or None for that of `env`.

    Raises:
        InputError: for any other env.
    """

    def __init__(self, env: Any, bootstrap_timeouts: bool = False, render_mode: str | None = None) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, ("rgb_array", "human"))
        self.render_mode = render_mode or getattr(env, "render_mode", None)
        if isinstance(env, SingleAgentVectorEnv):
            env = env.batch
        if not isinstance(getattr(env, "unwrapped", None), VecEnv):
            raise InputError(f"SB3VecEnv takes a teamenvs.make_vec() batch, bare or wrapped, not {type(env).__name__}")
        self.env = env
        self.bootstrap_timeouts = bootstrap_timeouts
        self.batch_infos: dict[str, np.ndarray] = {}
        self._members = len(env.possible_agents)
        self._returns = np.zeros(env.num_envs)
        self._episodes = np.zeros(env.num_envs, np.int64)  # That each env has finished since the reset.
        self._actions: np.ndarray | None = None
        self._started = time.time()
        agent = env.possible_agents[0]
        super().__init__(env.num_envs * self._members, env.observation_space(agent), env.action_space(agent))
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": Renderer.FRAMES_PER_SECOND}

    def reset(self) -> np.ndarray:
        obs, self.batch_infos = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._episodes[:] = 0
        return obs.reshape(self.num_envs, -1)

    def step_async(self, actions: np.ndarray) -> None:
        actions = as_array("actions", actions).copy()
        if actions.shape != (shape := (self.num_envs, *(self.action_space.shape or ()))):
            raise InputError(f"actions must have shape {shape}, one per agent and env, not {actions.shape}")
        self._actions = actions.reshape(-1, self._members, *shape[1:])

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        actions, self._actions = self._actions, None
        if actions is None:
            raise InputError("call step_async() before step_wait()")
        obs, team_rewards, terminated, truncated, infos = self.env.step(actions)
        self.batch_infos = infos
        rewards, dones = agent_rewards(team_rewards, infos).ravel(), (terminated | truncated).repeat(self._members)
        return obs.reshape(self.num_envs, -1), rewards, dones, self._row_infos(truncated, infos)

    def action_masks(self) -> np.ndarray:
        """The actions [N x A, K] that exist now, as sb3-contrib's MaskablePPO asks for them."""
        self.env.unwrapped.require_reset("action_masks")
        return self.batch_infos["action_mask"].reshape(self.num_envs, -1).astype(bool)

    def get_images(self) -> list[Any]:
        """Return a picture [H, W, 3] of each of the first 16 envs, which `render` tiles."""
        bare = self.env.unwrapped
        return [bare.render(env) for env in range(min(bare.num_envs, _MOST_PICTURES))]

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute of the batch or of a wrapper, once for each of the rows `indices`."""
        return [getattr(self._owner(attr_name), attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute on the wrapper, or the batch, that has it. `indices` must be all the rows."""
        self._require_all(f"set {attr_name}", indices)
        setattr(self._owner(attr_name), attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Call a method of the batch, once; every row gets the same result. `action_masks` gives each its own."""
        if method_name == "action_masks":
            return list(self.action_masks()[list(self._get_indices(indices))])
        self._require_all(f"call {method_name}", indices)
        return [getattr(self.env, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        # As a Monitor, so that evaluate_policy reads the unshaped return from infos.
        return [wrapper_class is Monitor] * len(list(self._get_indices(indices)))

    def _owner(self, name: str) -> Any:
        """Wrappers forward reads but not writes, so find the outermost that has the attribute itself."""
        if name in ("render_mode", "action_masks"):
            return self
        env = self.env
        while env is not None and name not in vars(env) and not hasattr(type(env), name):
            env = vars(env).get("env")
        return self.env if env is None else env

    def _require_all(self, what: str, indices: Any) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError(f"cannot {what} for only some envs: they are one batch")

    def _row_infos(self, truncated: np.ndarray, infos: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
        members, task_rewards = self._members, infos["task_reward"]
        rows: list[dict[str, Any]] = [{"task_reward": reward} for reward in task_rewards.repeat(members).tolist()]
        self._returns += task_rewards - infos.get("advice_cost", 0)  # In the coach's seat, that makes J.
        ended = np.flatnonzero(infos["first"])
        seconds = round(time.time() - self._started, 6)
        final_obs, lengths = infos["final_obs"], self.env.unwrapped.world.last.clock[:, STEP] + 1
        for env in ended.tolist():
            for member in range(members):
                row = rows[env * members + member]
                row["terminal_observation"] = final_obs[env, member].copy()
                row["TimeLimit.truncated"] = bool(self.bootstrap_timeouts and truncated[env])
            # `evaluate_policy` waits for a share of the episodes from each row, and gives the last rows the most.
            turn = members - 1 - self._episodes[env] % members
            episode = {"r": self._returns.item(env), "l": lengths.item(env), "t": seconds}
            rows[env * members + turn]["episode"] = episode
        self._returns[ended] = 0
        self._episodes[ended] += 1
        return rows


class _Player(NamedTuple):
    """A policy, and any of `VecNormalize`'s `(obs_rms, epsilon, clip_obs)`. That itself cannot be copied twice."""

    policy: Any
    scaling: tuple[Any, float, float] | None

    def scaled(self, obs: np.ndarray) -> np.ndarray:
        if self.scaling is None:
            return obs
        moments, epsilon, limit = self.scaling
        return ((obs - moments.mean) / np.sqrt(moments.var + epsilon)).clip(-limit, limit).astype(np.float32)


class SB3Team(ArrayTeam):
    """Draws actions from the team's own seed, so that play depends on neither torch's nor the batch size."""

    def __init__(self, players: _Player | dict[int, _Player], teammates: Team | None, deterministic: bool) -> None:
        super().__init__()
        self._players = players  # One for all, or one for each seat.
        self._teammates = teammates
        self.inner_teams = () if teammates is None else (check_is_team(teammates),)
        self._deterministic = deterministic
        self._memories: dict[int, Any] = {}
        self.intents: np.ndarray | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "SB3Team":
        # A policy keeps its last distribution, and torch cannot copy one that is still in the graph of training.
        for policy, _ in self._players.values() if isinstance(self._players, dict) else [self._players]:
            if (last := getattr(getattr(policy, "action_dist", None), "distribution", None)) is not None:
                memo[id(last)] = None
        memo[id(self)] = copied = copy.copy(self)
        vars(copied).update(copy.deepcopy(vars(self), memo))
        return copied

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._memories = {}
        if self._teammates is not None:
            self._teammates.reset(seed)

    def act(self, obs: Any, infos: Any) -> Any:
        if isinstance(obs, Mapping) and isinstance(infos, Mapping) and not all(map(is_ours, map(infos.get, obs))):
            raise InputError("sb3_team needs the infos of an env of teamenvs. In any other env, use policy_team")
        return super().act(obs, infos)

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        masks, members = infos["action_mask"], obs.shape[1]
        players = self._players if isinstance(self._players, dict) else dict.fromkeys(range(members), self._players)
        if max(players) >= members or (self._teammates is None and len(players) != members):
            raise InputError(f"the models take the seats {list(players)}, but the task has {members} agents")
        probs = np.ones(masks.shape)
        for seat, player in players.items():
            probs[:, seat] = self._probs(seat, player, obs[:, seat], masks[:, seat], first)
        actions = probs.argmax(axis=2) if self._deterministic else self.rng.choose(Purpose.ACTION, probs)
        if self._teammates is None:
            return actions
        is_model = np.isin(np.arange(members), list(players))
        actions = np.where(is_model, actions, self._teammates.act(obs, infos))
        if (intents := getattr(self._teammates, "intents", None)) is not None:
            self.intents = np.where(is_model, infos.get("intent", NONE), intents)
        return actions

    @torch.no_grad()
    def _probs(self, seat: int, player: _Player, obs: np.ndarray, masks: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Return one member's chance [N, K] of each action."""
        policy = player.policy
        if policy.observation_space.shape != obs.shape[1:]:
            raise InputError(
                f"the model of agent_{seat} takes observations of shape {policy.observation_space.shape}, "
                f"but this task's have shape {obs.shape[1:]}"
            )
        obs = player.scaled(obs)
        if not hasattr(policy, "get_distribution"):  # A value learner, such as DQN.
            return np.eye(masks.shape[1])[policy.predict(obs, deterministic=True)[0]]
        if policy.training:
            policy.set_training_mode(False)
        seen = torch.tensor(obs, device=policy.device)
        takes = inspect.signature(policy.get_distribution).parameters
        if "lstm_states" in takes:
            layers, _, width = policy.lstm_hidden_state_shape
            blank = torch.zeros((layers, len(obs), width), device=policy.device)
            starts = torch.tensor(first, dtype=torch.float32, device=policy.device)
            choice, self._memories[seat] = policy.get_distribution(
                seen, self._memories.get(seat, (blank, blank)), starts
            )
        elif "action_masks" in takes:
            choice = policy.get_distribution(seen, masks.astype(bool))
        else:
            choice = policy.get_distribution(seen)
        return choice.distribution.probs.cpu().numpy()


def sb3_team(
    model: Any,
    *,
    teammates: Team | None = None,
    seat: int = 0,
    deterministic: bool = False,
    vec_normalize: vec_env.VecNormalize | None = None,
) -> Team:
    """Make a team from a trained model that all agents share, or from a list with one for each.

    With `teammates`, such as a scripted team, the model plays only `seat` and they play the others.
    MaskablePPO gets its masks and RecurrentPPO its memory; DQN always takes its best action.

    Args:
        model: a stable-baselines3 model or policy, or a list with one for each agent.
        teammates: a team that plays the other seats.
        seat: the agent that the model plays, beside `teammates`.
        deterministic: whether to take the likeliest action, rather than draw one from the team's seed.
        vec_normalize: the `VecNormalize` that the model was trained in. None is that of the model's own env, if any.

    Returns:
        A team that plays the model's current weights. A copy of it, as the seats make, keeps those of that moment.

    Raises:
        InputError: for what is no such model, a `seat` with no teammates, or a model that was trained on normalised
            observations and has been loaded without its `VecNormalize`.
    """
    if isinstance(model, Sequence) and not isinstance(model, str) and model and teammates is None:
        return SB3Team({seat: _player(each, vec_normalize) for seat, each in enumerate(model)}, None, deterministic)
    if teammates is None:
        if seat != 0:
            raise InputError("a model that plays one seat needs teammates for the others")
        return SB3Team(_player(model, vec_normalize), None, deterministic)
    return SB3Team({check_count("seat", seat, least=0): _player(model, vec_normalize)}, teammates, deterministic)


def _player(model: Any, normalizer: Any) -> _Player:
    policy = getattr(model, "policy", model)
    if not isinstance(policy, BasePolicy):
        raise InputError(f"expected a stable-baselines3 model, such as PPO.load(path) returns, not {model!r}")
    if not isinstance(normalizer, vec_env.VecNormalize | None):
        raise InputError(f"vec_normalize must be a VecNormalize, such as its load() returns, not {normalizer!r}")
    if normalizer is None and model is not policy:
        normalizer = model.get_vec_normalize_env()
        if normalizer is None and _was_normalized(model):
            raise InputError(
                "the model was trained inside a VecNormalize, and SB3 saves that apart from it: "
                "pass vec_normalize=VecNormalize.load(path, env)"
            )
    is_scaled = normalizer is not None and normalizer.norm_obs
    return _Player(policy, (normalizer.obs_rms, normalizer.epsilon, normalizer.clip_obs) if is_scaled else None)


def _was_normalized(model: Any) -> bool:
    """A saved model holds its last observations, and under `VecNormalize` or off-policy the originals too."""
    seen, original = (vars(model).get(name) for name in ("_last_obs", "_last_original_obs"))
    if seen is None:  # It was loaded with an env.
        return original is not None and isinstance(model, OnPolicyAlgorithm)
    return original is not None and not all(map(model.observation_space.contains, seen))
