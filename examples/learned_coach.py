"""PPO takes the coach's seat on Flood, and is compared with the built-in strategies."""

import argparse

import gymnasium
import torch
from stable_baselines3 import PPO

import agents
import coach
import teamenvs
from coach.gym import LearnedStrategy
from teamenvs.sb3 import SB3VecEnv

COST = 0.1  # Flood's advice is free by default, which leaves no reason to be silent.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_500_000, help="steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)

team = agents.scripted_team("flood")
team_model = coach.fit(teamenvs.record("flood", team))
env = SB3VecEnv(gymnasium.make_vec("coach/FloodCoach-v0", 512, team=team, model=team_model, cost=COST))
settings = {"n_steps": 32, "batch_size": 2048, "n_epochs": 4, "policy_kwargs": {"activation_fn": torch.nn.ReLU}}
ppo = PPO("MlpPolicy", env, learning_rate=3e-3, gamma=1.0, ent_coef=0.005, seed=0, **settings)
with torch.no_grad():
    # Start mostly silent: a team that gets new advice at every step goes nowhere, and teaches nothing.
    ppo.policy.action_net.bias[0] = 5
ppo.learn(options.steps)

learned = LearnedStrategy(lambda obs: ppo.predict(obs, deterministic=True)[0])
for name, strategy in {"none": "none", "once": "once", "plan": "plan", "PPO": learned}.items():
    coached = coach.CoachWrapper(teamenvs.make_vec("flood", 500), team_model, strategy, cost=COST)
    result = coach.evaluate(coached, team, seed=1)
    print(f"{name}: J {result.objective.mean():.2f}, {result.interventions.mean():.1f} interventions")
