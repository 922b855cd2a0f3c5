"""Self-play on Cleanup with stable-baselines3: one PPO policy for both agents, helped by reward shaping."""

import argparse

import torch
from stable_baselines3 import PPO

import agents
import teamenvs
from teamenvs.sb3 import SB3VecEnv, sb3_team

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--task", default="cleanup")
parser.add_argument("--steps", type=int, default=1_000_000, help="agent steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)

env = teamenvs.ShapingWrapper(teamenvs.make_vec(options.task, 256), agents.OptimalPotential(options.task))
settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "policy_kwargs": {"activation_fn": torch.nn.ReLU}}
model = PPO("MlpPolicy", SB3VecEnv(env), learning_rate=3e-3, gamma=0.8, ent_coef=0.01, seed=0, **settings)
model.learn(options.steps)

print(f"PPO: {teamenvs.record(options.task, sb3_team(model)).returns.mean():.2f}")
print(f"optimal: {agents.optimal_value(options.task):.2f}")
