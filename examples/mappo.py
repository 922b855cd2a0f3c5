"""MAPPO in one file, on the batched and coached env: a shared actor, and a critic that sees the whole state.

On the task's reward alone it saves only the people whom one member can. So each member is given an intent, which advice
can replace, and is paid for progress toward it.
"""

import argparse

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import agents
import coach
import teamenvs

ENVS, ROLLOUT, EPOCHS, MINIBATCH = 256, 32, 4, 1024
GAMMA, LAMBDA, CLIP, ENTROPY = 0.8, 0.9, 0.2, 0.01

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--task", default="flood")
parser.add_argument("--steps", type=int, default=300_000, help="joint steps to train for")
options = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)

task = teamenvs.load_task(options.task)
model = coach.fit(teamenvs.record(task, agents.scripted_team(task)))
batch = teamenvs.make_vec(task, ENVS)
env = agents.IntentWrapper(coach.CoachWrapper(batch, model), progress_reward=0.2, distraction=0.02)


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs))


state_size = env.state_space.shape[0] + task.num_agents * len(task.intents)
actor, critic = network(task.observation_size, len(task.actions)), network(state_size, 1)
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], 3e-3)


def whole_state(obs):
    """The env's state, and everybody's intent."""
    return np.hstack([env.state(), obs[..., task.blocks["intent"]].reshape(ENVS, -1)])


def policy(obs, masks):
    return Categorical(logits=actor(obs).masked_fill(masks == 0, -1e9))


@torch.no_grad()
def collect(obs, infos):
    """Play ROLLOUT steps. Return the last obs and infos, and the experience with one row per env and step."""
    rows = []
    for _ in range(ROLLOUT):
        seen, masks, state = map(torch.from_numpy, (obs, infos["action_mask"], whole_state(obs)))
        choice = policy(seen, masks)
        actions = choice.sample()  # [N, A]
        obs, rewards, terminated, truncated, infos = env.step(actions.numpy())
        # The deadline is part of the task, so truncation ends the return too.
        outcome = torch.from_numpy(np.stack([rewards, ~(terminated | truncated)]).astype(np.float32))
        rows.append((seen, masks, state, actions, choice.log_prob(actions), *outcome))
    seen, masks, states, actions, log_probs, rewards, goes_on = map(torch.stack, zip(*rows, strict=True))

    values = critic(torch.cat([states, torch.from_numpy(whole_state(obs))[None]]))[..., 0]
    advantages = rewards + GAMMA * goes_on * values[1:] - values[:-1]
    for step in reversed(range(ROLLOUT - 1)):
        advantages[step] += GAMMA * LAMBDA * goes_on[step] * advantages[step + 1]
    experience = seen, masks, states, actions, log_probs, advantages, advantages + values[:-1]
    return obs, infos, [column.flatten(0, 1) for column in experience]


def update(seen, masks, states, actions, log_probs, advantages, returns):
    choice = policy(seen, masks)
    ratios = (choice.log_prob(actions) - log_probs).exp()
    advantages = ((advantages - advantages.mean()) / (advantages.std() + 1e-8))[:, None]
    gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
    error = (critic(states)[:, 0] - returns).square().mean()
    optimizer.zero_grad()
    (0.5 * error - gain - ENTROPY * choice.entropy().mean()).backward()
    optimizer.step()


class ActorTeam:
    def reset(self, seed=None):
        """The actor has no memory."""

    @torch.no_grad()
    def act(self, obs, infos):
        return policy(torch.from_numpy(obs), torch.from_numpy(infos["action_mask"])).sample().numpy()


obs, infos = env.reset(seed=0)
for _ in range(max(options.steps // (ENVS * ROLLOUT), 1)):
    obs, infos, experience = collect(obs, infos)
    for _ in range(EPOCHS):
        for rows in torch.randperm(ENVS * ROLLOUT).split(MINIBATCH):
            update(*(column[rows] for column in experience))

for name, inner in {"uncoached": batch, "coached": coach.CoachWrapper(batch, model)}.items():
    print(f"MAPPO, {name}: J {coach.evaluate(agents.IntentWrapper(inner), ActorTeam(), 1000).objective.mean():.2f}")
