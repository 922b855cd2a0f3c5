"""Train a neural team to follow intents, then record it, fit a model of it, and coach it."""

import argparse

import torch
from stable_baselines3 import PPO

import agents
import coach
import teamenvs
from teamenvs.sb3 import SB3VecEnv, sb3_team

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--task", default="movers")
parser.add_argument("--steps", type=int, default=1_000_000, help="agent steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)

batch = teamenvs.make_vec(options.task, 256)
# Distraction shows the policy the changes of mind that advice will bring.
env = SB3VecEnv(agents.IntentWrapper(batch, progress_reward=0.2, distraction=0.02))
settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "policy_kwargs": {"activation_fn": torch.nn.ReLU}}
ppo = PPO("MlpPolicy", env, learning_rate=3e-3, gamma=0.8, ent_coef=0.01, seed=0, **settings)
team = sb3_team(ppo.learn(options.steps))

model = coach.fit(teamenvs.record(agents.IntentWrapper(batch), team))
for name, inner in {"uncoached": batch, "coached": coach.CoachWrapper(batch, model)}.items():
    result = coach.evaluate(agents.IntentWrapper(inner), team, 1000, seed=1).summary()
    print(f"{name}: J {result['objective']:.2f} ± {result['objective_ci95']:.2f}")
