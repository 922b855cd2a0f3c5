"""Train a small CNN with stable-baselines3 to follow intents in the yard, then coach it on maps that it never saw."""

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import agents
import coach
import teamenvs
from teamenvs import yard_v0
from teamenvs.sb3 import SB3VecEnv, sb3_team


class WindowCNN(BaseFeaturesExtractor):
    """Convolves the agent's window, and sets its load and the offset to its target beside the result."""

    def __init__(self, observation_space, task, filters=16):
        channels, view, _ = task.grid_shape
        columns = torch.arange(task.observation_size)
        # Not the intent's one-hot: an item's number means nothing on another map.
        others = torch.cat([columns[task.blocks["load"]], columns[task.blocks["intent"]][len(task.intents) :]])
        super().__init__(observation_space, filters * (view - 2) ** 2 + len(others))
        self.grid, self.grid_shape, self.others = task.blocks["grid"], task.grid_shape, others
        self.convolve = nn.Sequential(nn.Conv2d(channels, filters, 3), nn.ReLU(), nn.Flatten())

    def forward(self, obs):
        return torch.cat([self.convolve(obs[:, self.grid].reshape(-1, *self.grid_shape)), obs[:, self.others]], 1)


def train(task, steps, seed=0):
    """Return a team whose members share one policy. It plays in an `IntentWrapper`, with any number of agents."""
    # Distraction shows the policy the changes of mind that advice will bring.
    env = SB3VecEnv(agents.IntentWrapper(teamenvs.make_vec(task, 128), progress_reward=0.5, distraction=0.02))
    policy = {"features_extractor_class": WindowCNN, "features_extractor_kwargs": {"task": task}}
    ppo = PPO(
        "MlpPolicy", env, learning_rate=lambda left: 4e-3 * left, n_steps=16, batch_size=1024, n_epochs=3, gamma=0.8,
        gae_lambda=0.6, ent_coef=0.03, policy_kwargs=policy | {"activation_fn": nn.ReLU}, seed=seed,
    )  # fmt: skip
    return sb3_team(ppo.learn(steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="agent steps to train for")
    parser.add_argument("--episodes", type=int, default=500, help="to fit the coach on, and to score")
    options = parser.parse_args()
    torch.set_num_threads(1)

    seen, unseen = yard_v0.make_task(maps=range(1000)), yard_v0.make_task(maps=range(10**6, 10**9))
    team = train(seen, options.steps)
    played = teamenvs.record(agents.IntentWrapper(teamenvs.make_vec(seen, options.episodes)), team, options.episodes)
    batch = teamenvs.make_vec(unseen, options.episodes)
    for name, inner in {"uncoached": batch, "coached": coach.CoachWrapper(batch, coach.fit(played))}.items():
        result = coach.evaluate(agents.IntentWrapper(inner), team, options.episodes).summary()
        print(f"{name}: J {result['objective']:.2f} ± {result['objective_ci95']:.2f}")
