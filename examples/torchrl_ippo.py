"""From a third-party trainer to a coached team: train TorchRL's IPPO, record it, fit a model of it, and coach it.

The policy is trained on the bare PettingZoo env, and never learns of advice: `agents.heeding` follows that for it.
"""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MaskedCategorical, MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import agents
import coach
import teamenvs
from teamenvs import flood_v0

ROLLOUT, EPOCHS, MINIBATCH = 600, 8, 200

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=18_000, help="joint steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)

flood = flood_v0.parallel_env()
task = flood.task
env = PettingZooWrapper(flood, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, use_mask=True, seed=0)


def network(outputs, key):
    """One that the agents share, and in which each reads only its own observation."""
    sizes = task.observation_size, outputs, task.num_agents
    layers = MultiAgentMLP(*sizes, centralized=False, share_params=True, depth=1, num_cells=64)
    return TensorDictModule(layers, in_keys=[("agents", "observation")], out_keys=[("agents", key)])


logits = network(len(task.actions), "logits")
actor = ProbabilisticActor(
    logits,
    in_keys={"logits": ("agents", "logits"), "mask": ("agents", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
    return_log_prob=True,
)
ppo = ClipPPOLoss(actor, network(1, "state_value"), entropy_coeff=0.01)
keys = {name: ("agents", name) for name in ("reward", "done", "terminated")}
ppo.set_keys(action=env.action_key, value=("agents", "state_value"), **keys)
ppo.make_value_estimator(ValueEstimators.GAE, gamma=0.95, lmbda=0.9)
optimizer = torch.optim.Adam(ppo.parameters(), 5e-3)

for _ in range(max(options.steps // ROLLOUT, 1)):
    with torch.no_grad():
        steps = env.rollout(min(ROLLOUT, options.steps), actor, break_when_any_done=False)
        ppo.value_estimator(steps, params=ppo.critic_network_params, target_params=ppo.target_critic_network_params)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(steps)).split(MINIBATCH):
            losses = ppo(steps[rows])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()


class TrainedTeam:
    def reset(self, seed=None):
        """The network has no memory."""

    @torch.no_grad()
    def act(self, obs, infos):
        mask = torch.from_numpy(infos["action_mask"]).bool()
        return MaskedCategorical(logits.module(torch.from_numpy(obs)), mask=mask).sample().numpy()


team = agents.heeding(TrainedTeam(), task)
model = coach.fit(teamenvs.record(task, team, episodes=500))
print(f"IPPO: J {coach.evaluate(task, team, 500).objective.mean():.2f}")

batch = teamenvs.make_vec(task, 500)
for name in "coached", "after an update":
    env = coach.CoachWrapper(batch, model, cost=0.1)
    result = coach.evaluate(env, team, 500)
    share = team.steps_taken_over(500).mean() / result.episodes.lengths.mean()
    print(f"{name}: J {result.objective.mean():.2f}, with {share:.0%} of its steps taken over")
    if name == "coached":  # Only coached episodes show what this team does when it is advised.
        model = model.update(teamenvs.record(env, team, episodes=200, seed=2))
