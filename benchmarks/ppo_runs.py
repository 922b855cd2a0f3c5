"""One PPO run on a team task: plain, shaped, or through IntentWrapper."""

from typing import Any, NamedTuple

import numpy as np
import torch
from harness import sized, timed
from stable_baselines3 import PPO

import agents
import coach
import teamenvs
from teamenvs.sb3 import SB3VecEnv, sb3_team

AGENTS_AT_ONCE = sized(768, 64)  # 384 envs of two agents, or 256 of three.
ROLLOUT = 32
CHECKPOINTS = sized(10, 1)
TRAINING, CURVE_EPISODES, EPISODES = sized((500, 200, 2000), (4, 4, 4))
SCORING_SEED = 1000


class Settings(NamedTuple):
    gamma: float
    entropy: float
    progress_reward: float = 0.0


class TimedVecEnv(SB3VecEnv):
    """Counts the CPU time of the env, its wrappers and the adapter."""

    seconds = 0.0

    def step(self, actions: Any) -> Any:
        result, seconds = timed(super().step, actions)
        self.seconds += seconds
        return result


def training_env(task: teamenvs.Task, variant: str, settings: Settings) -> Any:
    env = teamenvs.make_vec(task, AGENTS_AT_ONCE // task.num_agents)
    if variant == "shaped":
        return teamenvs.ShapingWrapper(env, agents.OptimalPotential(task))
    if variant == "intent":  # Distraction shows the policy the changes of mind that advice will bring.
        return agents.IntentWrapper(env, progress_reward=settings.progress_reward, distraction=0.02)
    return env


def play(model: PPO, task: teamenvs.Task, variant: str, episodes: int) -> teamenvs.Episodes:
    env = teamenvs.make_vec(task, episodes)
    env = agents.IntentWrapper(env) if variant == "intent" else env
    return teamenvs.record(env, sb3_team(model), episodes, SCORING_SEED)


def value_left(played: teamenvs.Episodes) -> float:
    """What the optimal team would make of the last states with a new clock. It ranks teams that never finish."""
    last_states = played.states[played.offsets[1:] - 1]
    return float(agents.OptimalPotential(played.task)(last_states, np.full(len(played), played.task.horizon)).mean())


def coaching(model: PPO, task: teamenvs.Task) -> dict[str, dict[str, float]]:
    """Fit a coach to an intent-wrapped team, and compare on the same luck."""
    team, batch = sb3_team(model), teamenvs.make_vec(task, TRAINING)
    fitted = coach.fit(teamenvs.record(agents.IntentWrapper(batch), team, TRAINING, seed=0), "pooled")
    alone = coach.evaluate(agents.IntentWrapper(batch), team, EPISODES, SCORING_SEED)
    watched = coach.CoachWrapper(batch, fitted, "plan", p_accept=1)
    coached = coach.evaluate(agents.IntentWrapper(watched), team, EPISODES, SCORING_SEED)
    return {"uncoached": alone.summary(), "coached": coached.summary()}


def measure_yardsticks(name: str) -> dict[str, float]:
    task, random = teamenvs.load_task(name), np.random.default_rng(0)
    teams = {
        "Random": teamenvs.policy_team(lambda obs: random.integers(len(task.actions), size=len(obs)), batched=True),
        "Scripted": agents.scripted_team(task),
    }
    means = {key: teamenvs.record(task, team, EPISODES, SCORING_SEED).returns.mean() for key, team in teams.items()}
    return means | {"Optimal": agents.optimal_value(task)}


def train(name: str, variant: str, settings: Settings, rollouts: int, seed: int) -> tuple[PPO, dict[str, Any]]:
    """Return the model, and its learning curve and timings."""
    torch.set_num_threads(1)
    task = teamenvs.load_task(name)
    env = TimedVecEnv(training_env(task, variant, settings))
    env.reset()
    env.step([0] * env.num_envs)  # Loads the kernels before the clock starts.
    env.seconds = seconds = 0.0
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=3e-3,
        n_steps=ROLLOUT,
        batch_size=2048,
        n_epochs=4,
        gamma=settings.gamma,
        gae_lambda=0.9,
        ent_coef=settings.entropy,
        policy_kwargs={"activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=seed,
        device="cpu",
    )
    steps, rewards = [0], [play(model, task, variant, CURVE_EPISODES).returns.mean()]
    for checkpoint in range(1, CHECKPOINTS + 1):
        seconds += timed(model.learn, rollouts // CHECKPOINTS * ROLLOUT * env.num_envs, reset_num_timesteps=False)[1]
        steps.append(model.num_timesteps)
        played = play(model, task, variant, EPISODES if checkpoint == CHECKPOINTS else CURVE_EPISODES)
        rewards.append(played.returns.mean())
    timings = {"seconds": seconds, "env_seconds": env.seconds}
    return model, {"steps": steps, "rewards": rewards, "value_left": value_left(played), **timings}
