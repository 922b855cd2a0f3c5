"""SuperSuit's wrappers on Movers: each agent remembers its last four observations, in eight copies of the env.

For stable-baselines3, teamenvs.sb3.SB3VecEnv is faster than this route and can be seeded.
"""

import numpy as np
import supersuit

from teamenvs import movers_v0

env = supersuit.frame_stack_v2(movers_v0.parallel_env(), 4)
envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 8, base_class="gymnasium")

random = np.random.default_rng(0)
obs, infos = envs.reset(seed=0)
total = 0.0
for _ in range(200):
    obs, rewards, terminations, truncations, infos = envs.step(random.integers(6, size=envs.num_envs))
    total += rewards.mean()
print(f"observations: {obs.shape}")
print(f"reward in 200 steps: {total:.0f}")
