"""Training with TorchRL, and playing with what it trained."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from teamenvs.common.errors import InputError, import_extra
from teamenvs.common.rng import Purpose
from teamenvs.envs.dense import agent_rewards
from teamenvs.envs.vector import VecEnv
from teamenvs.teams import ArrayTeam, Team

if not TYPE_CHECKING:
    import_extra("torchrl", "torchrl")

import torch
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

__all__ = ["TorchRLEnv", "torchrl_team"]

GROUP = "agents"


class TorchRLEnv(EnvBase):
    """A batch of N envs, bare or wrapped, as one TorchRL env with `batch_size` [N].

    The group `agents` holds `observation[N, A, D]`, `action_mask[N, A, K]`, `action[N, A]` and `reward[N, A, 1]`, in
    which each agent has its own `dense_reward`. Beside it are `state[N, S]` and `task_reward`, `done`, `terminated`
    and `truncated`, each [N, 1].

    The batch restarts an env when its episode ends, and cannot restart just some at another time. So for shorter
    episodes set its `max_cycles`, not a `StepCounter`'s `max_steps`.

    Args:
        env: a `make_vec()` batch, bare or wrapped.
        seed: of the first reset, as for `set_seed`. None is a random one.
        bootstrap_timeouts: whether the deadline only truncates. Agents see the time left, so by default it terminates.
        device: of the tensors.

    Raises:
        InputError: for any other env. In play, for a reset of only some envs that are in mid-episode.
    """

    def __init__(self, env: Any, seed: int | None = None, bootstrap_timeouts: bool = False, device: Any = None) -> None:
        if not isinstance(getattr(env, "unwrapped", None), VecEnv):
            raise InputError(f"TorchRLEnv takes a teamenvs.make_vec() batch, bare or wrapped, not {type(env).__name__}")
        super().__init__(device=device, batch_size=[env.num_envs])
        self.batch, self.bootstrap_timeouts, self.group_map = env, bootstrap_timeouts, {GROUP: env.possible_agents[:]}
        self._seed, self._now = seed, dict[str, np.ndarray]()
        size, members, actions = env.num_envs, len(env.possible_agents), len(env.task.actions)

        def grouped(**specs: Any) -> Composite:
            return Composite({GROUP: Composite(specs, shape=(size, members))}, shape=(size,))

        seen = grouped(
            observation=Bounded(0, 1, (size, members, *env.observation_space("agent_0").shape)),
            action_mask=Categorical(2, (size, members, actions), dtype=torch.bool),
        )
        seen["state"], seen["task_reward"] = Bounded(0, 1, (size, *env.state_space.shape)), Unbounded((size, 1))
        self.observation_spec = seen
        self.action_spec = grouped(action=Categorical(actions, (size, members)))
        self.reward_spec = grouped(reward=Unbounded((size, members, 1)))
        flags = {name: Categorical(2, (size, 1), dtype=torch.bool) for name in ("done", "terminated", "truncated")}
        self.done_spec = Composite(flags, shape=(size,))

    def render(self, mode: str = "rgb_array") -> Any:
        """Draw the first env, as pixels [height, width, 3] or, with the `mode` `ansi`, as text."""
        return self.batch.render(mode=mode)

    def _set_seed(self, seed: int | None) -> None:
        self._seed, self._now = seed, {}

    def _reset(self, tensordict: Any = None, **kwargs: Any) -> TensorDict:
        """TorchRL asks for the envs that have just ended. Those have begun again already."""
        asked = None if tensordict is None else tensordict.get("_reset", None)
        if asked is None or not self._now or (running := asked.cpu().numpy()[:, 0] & ~self.batch.world.first).any():
            if asked is not None and self._now and not asked.all():
                raise InputError(
                    f"env {running.argmax()} cannot be reset in mid-episode without the rest of its batch. "
                    "For shorter episodes, use make_vec(task, num_envs, max_cycles)"
                )
            obs, infos = self.batch.reset(seed=self._seed)
            self._seed = None
            self._see(obs, infos)
        no = np.zeros(len(self._now["state"]), bool)
        return self._packed({name: each.copy() for name, each in self._now.items()}, np.zeros(len(no)), no, no, {})

    def _step(self, tensordict: Any) -> TensorDict:
        obs, rewards, terminated, truncated, infos = self.batch.step(tensordict.get((GROUP, "action")).cpu().numpy())
        shown = self._see(obs, infos)
        if len(ended := np.flatnonzero(infos["first"])):
            shown, world = {name: each.copy() for name, each in shown.items()}, self.batch.world
            shown["observation"][ended], shown["state"][ended] = infos["final_obs"][ended], infos["final_state"][ended]
            shown["action_mask"][ended] = world.task.observations(world.next_states[ended])[1]
        terminated |= truncated & (not self.bootstrap_timeouts)
        return self._packed(shown, infos["task_reward"], terminated, truncated, self._rewards(rewards, infos))

    def _rewards(self, rewards: np.ndarray, infos: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"reward": agent_rewards(rewards, infos)[..., None]}

    def _see(self, obs: np.ndarray, infos: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        self._now = {"observation": obs, "action_mask": infos["action_mask"].astype(bool), "state": self.batch.state()}
        return self._now

    def _packed(
        self, shown: dict[str, np.ndarray], task_reward: np.ndarray, terminated: np.ndarray, truncated: np.ndarray,
        rewards: dict[str, np.ndarray],
    ) -> TensorDict:  # fmt: skip
        own = {name: torch.from_numpy(each) for name, each in (shown | rewards).items()}
        columns = {"done": terminated | truncated, "terminated": terminated, "truncated": truncated}
        columns["task_reward"] = task_reward.astype(np.float32)
        shared: Any = {name: torch.from_numpy(each[:, None]) for name, each in columns.items()}
        shared |= {"state": own.pop("state"), GROUP: TensorDict(own, shown["observation"].shape[:2])}
        return TensorDict(shared, self.batch_size, device=self.device)


class TorchRLTeam(ArrayTeam):
    """Draws from the policy's logits by the team's own seed, so that play depends on neither torch's nor the batch."""

    def __init__(self, policy: Callable[[Any], Any], deterministic: bool) -> None:
        super().__init__()
        self._policy, self._deterministic = policy, deterministic

    @torch.no_grad()
    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        masks = infos["action_mask"].astype(bool)
        seen = TensorDict({"observation": torch.tensor(obs), "action_mask": torch.tensor(masks)}, obs.shape[:2])
        weights = next(iter(getattr(self._policy, "parameters", list)()), torch.empty(0))
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            answer = self._policy(TensorDict({GROUP: seen}, obs.shape[:1]).to(weights.device))[GROUP].cpu()
        if self._deterministic or "logits" not in answer:
            return answer["action"].numpy()
        return self.rng.choose(Purpose.ACTION, answer["logits"].masked_fill(~seen["action_mask"], -np.inf).softmax(-1))


def torchrl_team(policy: Callable[[Any], Any], *, deterministic: bool = False) -> Team:
    """Make a team from a TorchRL policy that reads `observation` and `action_mask` in the group `agents`.

    Args:
        policy: it writes the group's `action`, and has no memory. If it also writes `logits`, actions are drawn from
            those. Any other, such as QMIX's, takes its best action.
        deterministic: whether to take the likeliest action in any case.

    Raises:
        InputError: if `policy` cannot be called, or is recurrent.
    """
    if not callable(policy) or "is_init" in getattr(policy, "in_keys", ()):
        raise InputError(f"expected a TorchRL policy with no memory, not this {type(policy).__name__}")
    return TorchRLTeam(policy, deterministic)
