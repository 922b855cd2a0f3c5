"""TorchRL's PPO loss, with a critic that reads the state, on the first rung of the ladder."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import teamenvs
from teamenvs.torchrl import TorchRLEnv, torchrl_team

ENVS, ROLLOUT, EPOCHS, MINIBATCH = 250, 16, 3, 500

parser = argparse.ArgumentParser(description=__doc__)
rung = teamenvs.rung(teamenvs.ladder()[0])
parser.add_argument("--steps", type=int, default=rung.budget, help="of the env")
options = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)

batch = teamenvs.DenseWrapper(teamenvs.make_vec(rung.name, ENVS))
env, task = TorchRLEnv(batch, seed=0), batch.task
logits = MLP(task.observation_size, len(task.actions), num_cells=[128, 64], activation_class=torch.nn.ReLU)
values = MLP(batch.state_space.shape[0], (task.num_agents, 1), num_cells=[128, 64], activation_class=torch.nn.ReLU)
actor = ProbabilisticActor(
    TensorDictModule(logits, in_keys=[("agents", "observation")], out_keys=[("agents", "logits")]),
    in_keys={"logits": ("agents", "logits"), "mask": ("agents", "action_mask")},
    out_keys=[env.action_key],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
    return_log_prob=True,
)
ppo = ClipPPOLoss(actor, TensorDictModule(values, ["state"], [("agents", "value")]), entropy_coeff=0.01)
ppo.set_keys(action=env.action_key, **{name: ("agents", name) for name in ("value", "reward", "done", "terminated")})
ppo.make_value_estimator(ValueEstimators.GAE, gamma=0.95, lmbda=0.9)
optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)

latest = env.reset()
for _ in range(max(options.steps // (ENVS * ROLLOUT), 1)):
    with torch.no_grad():
        rows = []
        for _ in range(ROLLOUT):
            row, latest = env.step_and_maybe_reset(actor(latest))
            rows.append(row)
        steps = torch.stack(rows, 1)
        for name in "done", "terminated":  # The loss wants them for each agent.
            steps["next", "agents", name] = steps["next", name][..., None].expand_as(steps["next", "agents", "reward"])
        ppo.value_estimator(steps, params=ppo.critic_network_params, target_params=ppo.target_critic_network_params)
    steps = steps.reshape(-1)
    for _ in range(EPOCHS):
        for some in torch.randperm(ENVS * ROLLOUT).split(MINIBATCH):
            losses = ppo(steps[some])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()

print("score {score:.2f} ± {score_ci95:.2f}, reward {reward:.2f}".format(**rung.score(torchrl_team(actor))))
