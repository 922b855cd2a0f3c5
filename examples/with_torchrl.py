"""Flood in TorchRL, through its PettingZoo wrapper: a shared, masked policy plays one episode."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper, check_env_specs
from torchrl.modules import MaskedCategorical, MultiAgentMLP, ProbabilisticActor

from teamenvs import flood_v0

torch.manual_seed(0)
flood = flood_v0.parallel_env()
task = flood.task
env = PettingZooWrapper(flood, return_state=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, use_mask=True, seed=0)
check_env_specs(env)

network = MultiAgentMLP(task.observation_size, len(task.actions), task.num_agents, centralized=False, share_params=True)
policy = ProbabilisticActor(
    TensorDictModule(network, in_keys=[("agents", "observation")], out_keys=[("agents", "logits")]),
    in_keys={"logits": ("agents", "logits"), "mask": ("agents", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
)
episode = env.rollout(task.horizon, policy)
print(f"steps: {len(episode)}")
print(f"people saved: {episode['next', 'agents', 'reward'][:, 0].sum():.0f}")
