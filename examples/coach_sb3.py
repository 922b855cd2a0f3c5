"""Train PPO in mpe2's simple_spread, freeze it, and coach it. It needs: pip install mpe2 supersuit '.[sb3]'"""

import sys

import supersuit
from mpe2.simple_spread_v4 import parallel_env
from stable_baselines3 import PPO

import agents
import coach
import teamenvs

steps, episodes = map(int, sys.argv[1:] or (150_000, 3000))
envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(parallel_env()), 8, 0, "stable_baselines3")
ppo = PPO("MlpPolicy", envs, learning_rate=2e-3, n_steps=100, batch_size=400, n_epochs=4, gamma=0.9).learn(steps)

task = teamenvs.ExternalTask(parallel_env, horizon=25)
team = agents.heeding(teamenvs.policy_team(lambda obs: ppo.predict(obs, deterministic=True)[0]), task)
model = coach.train(task, team, episodes, advice="actions", member_cost=0.3)
for name, env in ("alone", task), ("coached", coach.CoachWrapper(parallel_env(), model)):
    scores = coach.evaluate(env, team, episodes // 10).summary()
    print(f"{name}: J {scores['objective']:.2f} ± {scores['objective_ci95']:.2f}, {scores['replaced']:.0%} replaced")
