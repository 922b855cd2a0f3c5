"""Ad hoc teamwork on Flood: PPO learns to play the police beside a scripted firefighter."""

import argparse

import gymnasium
import torch
from stable_baselines3 import PPO

import agents
import coach.gym  # noqa: F401
import teamenvs
from teamenvs.sb3 import SB3VecEnv, sb3_team

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000, help="steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)

scripted = agents.scripted_team("flood")
env = SB3VecEnv(gymnasium.make_vec("coach/FloodSeat-v0", 512, seat=0, teammates=scripted))
settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "policy_kwargs": {"activation_fn": torch.nn.ReLU}}
model = PPO("MlpPolicy", env, learning_rate=3e-3, ent_coef=0.02, seed=0, **settings)
model.learn(options.steps)

mixed = sb3_team(model, teammates=scripted, seat=0)
for name, team in {"two scripted members": scripted, "PPO beside a scripted member": mixed}.items():
    print(f"{name}: {teamenvs.record('flood', team, 2000, seed=1).returns.mean():.2f}")
